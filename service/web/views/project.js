// One project: its rows are read, and then labelled one at a time.
import { call, download } from "../client.js";
import * as keys from "../labelling/controls.js";
import { estimates } from "../labelling/estimates.js";
import { passage } from "../labelling/passage.js";
import { queueOf, resume, sync } from "../labelling/queue.js";
import { act, confirm, model, pause, update } from "../model.js";
import { button, card, hint, link, maybe, submit, submitting } from "../parts/elements.js";
import { problem, warnings } from "../parts/notices.js";
import { markSeen, trainProject } from "../parts/submissions.js";
import { html, nothing } from "../vendor/lit-html.js";
import { count } from "../words.js";

const MOST_LABELS = 8;

export const title = ({ project }) => (project ? `Label: ${project.name ?? project.id}` : "Label");
export const start = (id) => ({ id, training: {}, managing: {} });

export function open(view) {
  view.isOutdated = true;
  view.following ??= follow(view).finally(() => (view.following = null));
}

export function press(view, event) {
  if (view.queue && !isGone(view)) keys.press(view.project, view.queue, event);
}

const isGone = ({ error, queue }) => [error, queue?.error].some((one) => one?.status === 404);

// Until the rows are read, and the estimate has seen every label.
async function follow(view) {
  while (view.isOutdated && model.view === view) {
    view.isOutdated = false;
    try {
      const wait = { reading: 0.5, ready: 30 }[view.project?.status];
      take(view, await call(["projects", view.id], { query: { wait } }));
    } catch (error) {
      update(view, { error, isOutdated: error.passing });
      if (error.passing) await pause();
    }
  }
}

function take(view, project) {
  markSeen(project.job);
  view.isOutdated ||= project.status !== "failed" && !project.is_current;
  update(view, { project, error: null });
  if (project.status !== "ready" || view.queue || model.view !== view) return;
  view.queue = queueOf(view.id);
  resume(view.queue, (counts) => {
    view.project.counts = counts;
    open(view);
  });
}

function reading({ progress: { done, total }, job }) {
  return card(
    "Reading the texts",
    html`<p id="stage">${done.toLocaleString("en")} of ${count(total, "row")}</p>
      <progress aria-labelledby="stage" max=${total} value=${done || nothing}></progress>`,
    hint("Each is read once, by ", link("this job", ["jobs", job]), ". You can leave and come back."),
  );
}

function lastAnswer({ answered, wasTooSoon }) {
  if (wasTooSoon) return "That press came as this text appeared, so it did not count.";
  if (!answered.length) return "";
  const { row, said } = answered.at(-1);
  const labels = (said.labels ?? [said.label]).map((label) => `“${label}”`).join(", ");
  return `Row ${row}: ${said.skip ? "skipped" : labels || "no label applies"}.`;
}

function labelling({ project, queue }) {
  const [shown] = queue.rows;
  const askAgain = () => resume(queue, queue.onSaved);
  const noRows = () =>
    queue.wantsRows
      ? hint("Loading…")
      : [html`<p>Every text is answered, or is with someone else.</p>`, button("Look again", askAgain)];
  const failure = (error) => [
    problem(error),
    maybe(queue.unsaved.length, (size) => html`<p class="error">This tab keeps ${count(size, "unsaved answer")}.</p>`),
    error.passing ? hint("Trying again…") : button("Try again", askAgain),
  ];
  return html`<section class="card">
    ${shown ? passage(shown, project.roles) : html`<div class="passage">${noRows()}</div>`}
    ${keys.controls(project, queue)}
    <p class="row hint"><span role="status">${lastAnswer(queue)}</span> <span>${queue.unsaved.length ? "Saving…" : "All saved"}</span></p>
    ${maybe(queue.error, failure)} ${warnings(queue.warnings)}
  </section>`;
}

async function train({ id, project, queue }) {
  await sync(queue);
  if (queue.unsaved.length) throw new Error("Some answers are not saved yet. Train once they are.");
  return trainProject(id, [queue.changes.count, project.counts.num_labelled]);
}

function progress(view) {
  const { project, training } = view;
  const { num_rows: rows, num_given: given, num_labelled: labelled, num_skipped: skipped, by_label: byLabel } = project.counts;
  const commonest = Object.entries(byLabel).sort((a, b) => b[1] - a[1]);
  const listed = commonest.slice(0, MOST_LABELS).map(([label, size]) => `${label} (${size})`);
  if (commonest.length > MOST_LABELS) listed.push("…");
  return card(
    "Progress",
    html`<p id="done"><strong>${labelled.toLocaleString("en")} labelled</strong> and ${skipped} skipped, of ${count(rows - given, "text")}</p>`,
    hint(given ? `Counting ${count(given, "example")} too: ` : "", listed.join(", ")),
    maybe(project.guard, (name) => hint("Its texts are from the log of ", link(name, ["guards", name]), ".")),
    warnings(project.warnings),
    maybe(project.warnings.some(({ advice }) => advice?.length), () => hint("Options are set when a project is started.")),
    html`<form @submit=${submitting(() => act(training, () => train(view)))}>
      <p>${submit("Train", training)}</p>
      ${hint("A few hundred labels are usually enough. You can train now, and label more later.")} ${problem(training.error)}
    </form>`,
  );
}

function management({ id, project, queue, managing }) {
  const save = async () => {
    if (queue) await sync(queue);
    await download(["projects", id, "rows"], { status: "labelled", format: "csv", bom: true }, `${id}.csv`);
  };
  const remove = async () => {
    const loss = `Delete this project and its ${count(project.counts.num_labelled, "label")}?`;
    const rest = project.guard ? "The guard's log, and the project's probes, stay." : "Its file, and the probes trained from it, stay.";
    if (!(await confirm(`${loss} ${rest}`, "Delete it"))) return;
    await call(["projects", id], { method: "DELETE" });
    return ["projects"];
  };
  return html`<p class="row start">
      ${button("Download the labels", () => act(managing, save))} ${button("Delete the project", () => act(managing, remove))}
    </p>
    ${problem(managing.error)}`;
}

function state(view) {
  const { project, queue } = view;
  if (project.error) return card("The texts could not be read", problem(project.error), hint("Start a new project."));
  if (!queue) return reading(project);
  return html`${labelling(view)} <div class="beside">${progress(view)} ${estimates(project)}</div>`;
}

export function draw(view) {
  if (isGone(view)) {
    return card("There is no such project", hint("It may have been deleted. ", link("See all projects.", ["projects"])));
  }
  // Below the text, which must not move under a finger.
  return [maybe(view.project, () => [state(view), management(view)]), maybe(!view.queue?.error, () => problem(view.error))];
}
