// A job that failed or was cancelled, and running it again.
import { call } from "../client.js";
import { act, load } from "../model.js";
import { button, card, hint, link, maybe } from "../parts/elements.js";
import { mayMove } from "../parts/names.js";
import { problem } from "../parts/notices.js";
import { datasetsOf } from "../parts/sources.js";
import { startJob } from "../parts/submissions.js";
import { html } from "../vendor/lit-html.js";

// By kind: the address of the form that starts one. A reading job belongs to its project, and has none.
const FORMS = {
  train: () => [["train"]],
  score: ({ probes }) => [["score"], { probe: probes[0], input: "file" }],
  calibrate: ({ probe }) => [["probes", probe]],
  compare: () => null,
};

// An error names a row by its position, and the user knows it by its line.
export function open({ job, culprit }) {
  const position = Number(job.error?.field?.match(/^rows\[(\d+)\]/)?.[1]);
  const query = { limit: 1, after: position ? position - 1 : null };
  const fetchRow = async () => (await call(["datasets", datasetsOf(job)[0], "rows"], { query })).data[0];
  if (position >= 0) load(culprit, fetchRow);
}

async function runAgain({ id, kind, request }) {
  if (!(await mayMove(request.alias, "this job's probe"))) return;
  return startJob(kind, request, { identity: id, store: async () => ({}) });
}

export function draw({ job, rerun, culprit }) {
  const waysOn = (formOf) => [
    html`<p class="row start">
      ${button("Run it again", () => act(rerun, () => runAgain(job)))}
      ${maybe(formOf(job.request), (form) => link("Back to the form", ...form))}
    </p>`,
    hint("Running it again uses the same rows and options."),
    problem(rerun.error),
  ];
  const where = maybe(culprit.value?.line, (line) => hint(`That row is on line ${line} of your file.`));
  const title = job.error ? "The job failed" : "The job was cancelled";
  return card(title, problem(job.error), where, maybe(FORMS[job.kind], waysOn));
}
