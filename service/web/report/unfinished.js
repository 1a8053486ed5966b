// A job that failed or was cancelled, and running it again.
import { act } from "../model.js";
import { button, card, hint, link, maybe } from "../parts/elements.js";
import { mayMove } from "../parts/names.js";
import { problem } from "../parts/notices.js";
import { startJob } from "../parts/submissions.js";
import { html } from "../vendor/lit-html.js";

// By kind: the address of the form that starts one. A reading job belongs to its project, and has none.
const FORMS = {
  train: () => [["train"]],
  score: ({ probes }) => [["score"], { probe: probes[0], input: "file" }],
  calibrate: ({ probe }) => [["probes", probe]],
  compare: () => null,
};

async function runAgain({ id, kind, request }) {
  if (!(await mayMove(request.alias, "this job's probe"))) return;
  return startJob(kind, request, { identity: id, store: async () => ({}) });
}

export function draw({ job, rerun }) {
  const waysOn = (formOf) => [
    html`<p class="row start">
      ${button("Run it again", () => act(rerun, () => runAgain(job)))}
      ${maybe(formOf(job.request), (form) => link("Back to the form", ...form))}
    </p>`,
    hint("Running it again uses the same rows and options."),
    problem(rerun.error),
  ];
  return card(job.error ? "The job failed" : "The job was cancelled", problem(job.error), maybe(FORMS[job.kind], waysOn));
}
