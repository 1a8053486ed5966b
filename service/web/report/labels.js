// Mending labels, and training again on them.
import { call, startJob } from "../client.js";
import { headOf } from "../heads.js";
import { act, model, update } from "../model.js";
import { button, hint, maybe, tag } from "../parts/elements.js";
import { problem } from "../parts/notices.js";
import { html } from "../vendor/lit-html.js";
import { count } from "../words.js";

const mendsOf = (job) => (model.mends[job.id] ??= new Map());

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
  const mends = mendsOf(job);
  const head = headOf("result", job.result);
  const original = head.labelOf(row);
  const label = mends.get(row.index)?.label ?? original;
  const mend = (value) => {
    if (meaningOf(value) === meaningOf(original)) mends.delete(row.index);
    else mends.set(row.index, { ...row, label: value });
    update();
  };
  const control = head.labelControl(job.result.labels, label, mend);
  return html`<div class="mend">${maybe(mends.has(row.index), () => tag("mended"))}${control}</div>`;
}

async function trainAgain(job) {
  // The name stays where it is, until the user has seen the new report.
  const request = { ...job.request, alias: null, promote: "always" };
  for (const [id, rows] of Map.groupBy(mendsOf(job).values(), (row) => row.dataset)) {
    const relabel = Object.fromEntries(rows.map((row) => [row.position, row.label]));
    const revised = await call(["datasets", id, "revise"], { body: { relabel } });
    for (const field of ["dataset", "test_dataset"]) if (request[field] === id) request[field] = revised.id;
  }
  const next = await startJob("train", request);
  mendsOf(job).clear();
  return next;
}

export function rerun({ job, rerun: part }) {
  const bar = (size) => html`<div class="bar">
    ${button(`Train again with ${count(size, "mended label")}`, () => act(part, () => trainAgain(job)))}
    ${hint("Your file stays as it is. A test label that you change to agree with a probe flatters the next one.")}
    ${problem(part.error)}
  </div>`;
  return maybe(mendsOf(job).size, bar);
}
