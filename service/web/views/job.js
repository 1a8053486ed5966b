// One job of any kind: its progress, and then its outcome.
import { call } from "../client.js";
import { act, load, model, pause, update } from "../model.js";
import { button, card, hint, link, maybe } from "../parts/elements.js";
import { findMoved, movedNote } from "../parts/names.js";
import { problem } from "../parts/notices.js";
import { datasetsOf, fileNames, projectOf } from "../parts/sources.js";
import { markSeen } from "../parts/submissions.js";
import * as calibration from "../report/calibration.js";
import * as candidate from "../report/candidate.js";
import { dropCorrections } from "../report/labels.js";
import * as reading from "../report/reading.js";
import * as report from "../report/report.js";
import * as scores from "../report/scores.js";
import * as unfinished from "../report/unfinished.js";
import { html, nothing } from "../vendor/lit-html.js";
import { JOB_KINDS } from "../words.js";

const STAGES = {
  tokenizing: ["Tokenizing", "texts"],
  extracting: ["Reading", "tokens"],
  fitting: ["Fitting", "probes"],
  scoring: ["Scoring", "rows"],
  evaluating: ["Evaluating", "rows"],
};

// Each has `open` and `draw`, and `namesOf`, which gives the names that the job used and their probes.
const OUTCOMES = { train: report, score: scores, calibrate: calibration, compare: candidate, read: reading };

export const title = ({ job, files }) => (job ? `${JOB_KINDS[job.kind]}: ${files}` : "Job");
export const start = (id) => ({
  id,
  cancelling: {},
  rerun: {}, // starting another job from this one
  moved: {}, // the names that have moved since
  culprit: {}, // the row that made it fail
  cards: {}, // of the probes that scored
  rows: {},
  opened: {}, // the explanations of one row
  saving: {},
  trial: {},
});

export function open(view, query) {
  markSeen(view.id);
  view.following ??= follow(view);
  if (view.job?.status === "succeeded") OUTCOMES[view.job.kind].open(view, query);
}

async function follow(view) {
  while (!view.job?.finished_at) {
    try {
      const job = await call(["jobs", view.id], { query: { wait: view.job ? 0.5 : 0 } });
      if (!view.job) view.project = await projectOf(job);
      view.files ??= datasetsOf(job).map(await fileNames(datasetsOf(job))).join(", ");
      Object.assign(view, { job, error: null });
    } catch (error) {
      if (error.code === "job_not_found") dropCorrections(view.id);
      update(view, { error });
      if (!error.passing) return;
      await pause();
    }
    if (model.view !== view) return;
    if (view.job?.status === "succeeded") {
      OUTCOMES[view.job.kind].open(view, model.query);
      load(view.moved, () => findMoved(OUTCOMES[view.job.kind].namesOf(view.job)));
    } else if (view.job?.finished_at) unfinished.open(view);
    update();
  }
}

function progress({ id, job, cancelling }) {
  const { stage, done, total } = job.progress;
  const [doing, unit] = STAGES[stage] ?? [];
  const words = doing
    ? `${doing}: ${done.toLocaleString("en")} of ${total.toLocaleString("en")} ${unit}`
    : "Waiting for a worker";
  const cancel = () => act(cancelling, () => call(["jobs", id, "cancel"], { method: "POST" }));
  return card(
    "In progress",
    html`<p id="stage">${words}</p>
      <progress aria-labelledby="stage" max=${total || nothing} value=${doing ? done : nothing}></progress>`,
    button("Cancel", cancel),
    problem(cancelling.error),
  );
}

function state(view) {
  const { job } = view;
  if (!job.finished_at) return progress(view);
  if (job.status !== "succeeded") return unfinished.draw(view);
  return [view.moved.value?.map(movedNote), OUTCOMES[job.kind].draw(view)];
}

export function draw(view) {
  if (view.error?.status === 404) {
    return card("There is no such job", hint("It may have been deleted. ", link("See all jobs.", ["jobs"])));
  }
  const project = (id) => html`<p>${link("Open its project", ["projects", id])}</p>`;
  const previous = (id) => html`<p>This trains again after ${link("an earlier report", ["jobs", id])}.</p>`;
  const links = [maybe(view.project, project), maybe(view.job?.request.previous_job, previous)];
  return [problem(view.error), links, maybe(view.job, () => state(view))];
}
