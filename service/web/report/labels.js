// Correcting labels, and training again on them.
import { call } from "../client.js";
import { headOf } from "../heads.js";
import { act, model, update } from "../model.js";
import { button, hint, maybe, tag } from "../parts/elements.js";
import { problem } from "../parts/notices.js";
import { startJob } from "../parts/submissions.js";
import { html } from "../vendor/lit-html.js";
import { count } from "../words.js";

const correctionsOf = (job) => (model.corrections[job.id] ??= new Map());

// `labels` lists the categories that apply, or says yes, no or unknown of each.
export const applying = (labels) =>
  Array.isArray(labels) ? labels : Object.keys(labels).filter((name) => labels[name]);

// The same for labels that say the same.
function meaningOf(label) {
  if (typeof label === "string") return label;
  const said = Array.isArray(label) ? label : Object.entries(label).filter(([, answer]) => answer !== null);
  return JSON.stringify(said.toSorted());
}

export function labelControl(job, row) {
  const corrections = correctionsOf(job);
  const head = headOf("result", job.result);
  const original = head.labelOf(row);
  const label = corrections.get(row.index)?.label ?? original;
  const correct = (value) => {
    if (meaningOf(value) === meaningOf(original)) corrections.delete(row.index);
    else corrections.set(row.index, { ...row, label: value });
    update();
  };
  const control = head.labelControl(job.result.labels, label, correct);
  return html`<div class="correction">${maybe(corrections.has(row.index), () => tag("corrected"))}${control}</div>`;
}

// As the `data` of `startJob`.
function correctedData(job) {
  const revisions = [...Map.groupBy(correctionsOf(job).values(), (row) => row.dataset)].map(([id, rows]) => ({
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
  const next = await startJob("train", { ...job.request, alias: null, promote: "always" }, correctedData(job));
  correctionsOf(job).clear();
  return next;
}

export function rerun({ job, project, rerun: part }) {
  const bar = (size) => html`<div class="bar">
    ${button(`Train again with ${count(size, "corrected label")}`, () => act(part, () => trainAgain(job)))}
    ${hint("Your file stays as it is. If you change a test label to agree with a probe, the next probe looks better than it is.")}
    ${maybe(project, () => hint("The corrections go to the new job only. The project keeps its own labels."))}
    ${problem(part.error)}
  </div>`;
  return maybe(correctionsOf(job).size, bar);
}
