// Correcting labels, and training again on them.
import { call } from "../client.js";
import { draft, draftsOf, dropDrafts } from "../drafts.js";
import { headOf } from "../heads.js";
import { act, confirm, update } from "../model.js";
import { button, hint, link, maybe, tag } from "../parts/elements.js";
import { problem } from "../parts/notices.js";
import { startJob } from "../parts/submissions.js";
import { html } from "../vendor/lit-html.js";
import { count } from "../words.js";

// `rows` has them by the row's index. They stay once they are `sent`, since that job may never finish.
const correctionsOf = (job) => draft(`corrections ${job.id}`, { rows: {}, sent: null });

export const dropCorrections = (jobId) => dropDrafts(`corrections ${jobId}`);

export const hasCorrections = (job) => Object.keys(correctionsOf(job).rows).length > 0;

const areSent = ({ rows, sent }) => sent?.rows === JSON.stringify(rows);

export const hasUntrainedCorrections = () =>
  draftsOf("corrections ").some((own) => Object.keys(own.rows).length && !areSent(own));

// `labels` lists the categories that apply, or says yes, no or unknown of each.
export const applying = (labels) =>
  Array.isArray(labels) ? labels : Object.keys(labels).filter((name) => labels[name]);

// The same for labels that say the same.
function meaningOf(label) {
  if (typeof label === "string") return label;
  const said = Array.isArray(label) ? label : Object.entries(label).filter(([, answer]) => answer !== null);
  return JSON.stringify(said.toSorted());
}

export function labelControl({ job, rerun: part }, row) {
  const { rows: corrections } = correctionsOf(job);
  const head = headOf("result", job.result);
  const original = head.labelOf(row);
  const label = corrections[row.index]?.label ?? original;
  const correct = (value) => {
    if (meaningOf(value) === meaningOf(original)) delete corrections[row.index];
    else corrections[row.index] = { dataset: row.dataset, position: row.position, label: value };
    update(part, { error: null });
  };
  const control = head.labelControl(job.result.labels, label, correct);
  return html`<div class="correction">${maybe(corrections[row.index], () => tag("corrected"))}${control}</div>`;
}

// As the `data` of `startJob`.
function correctedData(job) {
  const byDataset = Map.groupBy(Object.values(correctionsOf(job).rows), (row) => row.dataset);
  const revisions = [...byDataset].map(([id, rows]) => ({
    id,
    relabel: Object.fromEntries(rows.map((row) => [row.position, row.label])),
  }));
  const store = async (note) => {
    const copies = new Map();
    for (const { id, relabel } of revisions) {
      const revised = await call(["datasets", id, "revise"], { body: { relabel } });
      note(revised);
      copies.set(id, revised.id);
    }
    const latest = (id) => copies.get(id) ?? id;
    const { dataset, datasets, test_dataset: test } = job.request;
    return { dataset: latest(dataset), datasets: datasets?.map(latest), test_dataset: latest(test) };
  };
  return { identity: revisions, store };
}

async function trainAgain(job) {
  // The name stays where it is, until the user has seen the new report.
  const request = { ...job.request, alias: null, promote: "always", previous_job: job.id };
  const corrections = correctionsOf(job);
  const rows = JSON.stringify(corrections.rows);
  const path = await startJob("train", request, correctedData(job));
  corrections.sent = { rows, path };
  return areSent(corrections) ? path : null; // a user who has corrected more meanwhile stays
}

async function discard(job, size) {
  if (await confirm(`Forget your ${count(size, "corrected label")}?`, "Forget them")) dropCorrections(job.id);
}

export function rerun({ job, project, rerun: part }) {
  const corrections = correctionsOf(job);
  const which = areSent(corrections) ? "these corrections" : "earlier corrections only";
  const aboutSent = ({ path }) => html`<p role="status">${link("A new job", path)} was started with ${which}.</p>`;
  const bar = (size) => html`<div class="bar">
    ${button(`Train again with ${count(size, "corrected label")}`, () => act(part, () => trainAgain(job)))}
    ${button("Discard", () => act(part, () => discard(job, size)), "Discard the corrections")}
    ${maybe(corrections.sent, aboutSent)}
    ${hint(
      "Your file stays as it is. ",
      "If you change a test label to agree with a probe, the next probe looks better than it is.",
    )}
    ${maybe(project, () => hint("The corrections go to the new job only. The project keeps its own labels."))}
    ${problem(part.error)}
  </div>`;
  return maybe(Object.keys(corrections.rows).length, bar);
}
