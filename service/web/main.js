// The frame around the views, and which of them the address opens.
import { setKey } from "./client.js";
import { saveDrafts } from "./drafts.js";
import { hasUnsavedLabels, resumeLabels } from "./guarding/labels.js";
import { queueOf, sync } from "./labelling/queue.js";
import { readUnsaved } from "./labelling/storage.js";
import { address, model, onChange, update } from "./model.js";
import { card, field, form, hint, submit } from "./parts/elements.js";
import { problem } from "./parts/notices.js";
import { hasUntrainedCorrections } from "./report/labels.js";
import { html, nothing, render } from "./vendor/lit-html.js";
import * as guard from "./views/guard.js";
import * as guards from "./views/guards.js";
import * as job from "./views/job.js";
import * as jobs from "./views/jobs.js";
import * as probe from "./views/probe.js";
import * as probes from "./views/probes.js";
import * as project from "./views/project.js";
import * as projects from "./views/projects.js";
import * as score from "./views/score.js";
import * as train from "./views/train.js";

// A view has `start`, which gives its state; `open`, for each address of it; `title`; and `draw`.
// It may have `press`, for keys.
const SECTIONS = new Map([
  ["train", { name: "Train", index: train }],
  ["projects", { name: "Label", index: projects, item: project }],
  ["jobs", { name: "Jobs", index: jobs, item: job }],
  ["probes", { name: "Probes", index: probes, item: probe }],
  ["score", { name: "Score", index: score }],
  ["guards", { name: "Guards", index: guards, item: guard }],
]);
const LOST = { start: () => ({}), open() {}, title: () => "There is no such page", draw: () => nothing };

let shown = LOST;

function readAddress() {
  const [path, query] = location.hash.slice(1).split(/\?(.*)/);
  const isOldLink = path.startsWith("job_"); // as 0.1.0 wrote them
  const parts = isOldLink ? ["jobs", path] : path.split("/").filter(Boolean);
  return { path: parts.length ? parts : ["train"], query: Object.fromEntries(new URLSearchParams(query)) };
}

function open({ afresh = false } = {}) {
  const { path, query } = readAddress();
  const isAnother = afresh || path.join("/") !== model.path.join("/");
  Object.assign(model, { path, query });
  if (isAnother) {
    shown = SECTIONS.get(path[0])?.[path[1] ? "item" : "index"] ?? LOST;
    model.question?.resolve(false);
    model.view = shown.start(path[1]);
    render(nothing, document.body); // so that no control carries over
  }
  shown.open(model.view, query);
  for (const id of Object.keys(readUnsaved())) sync(queueOf(id)); // after a reload, or a key prompt
  if (isAnother) resumeLabels();
  update();
  return isAnother;
}

function keyCard(part) {
  const use = async () => {
    setKey(part.key ?? "");
    model.keyForm = null;
    open({ afresh: true });
  };
  return card(
    "This service needs a key",
    hint("What you have typed is kept."),
    form(part, use, field("API key", part, "key", { type: "password" }), submit("Use key", part), problem(part.error)),
  );
}

function question({ text, yes, resolve }) {
  return html`<dialog aria-labelledby="question" @close=${({ target }) => resolve(target.returnValue === "yes")}>
    <form method="dialog">
      <p id="question">${text}</p>
      <div class="row"><button autofocus>Leave it</button> <button class="primary" value="yes">${yes}</button></div>
    </form>
  </dialog>`;
}

function frame(title) {
  const link = ([path, { name }]) =>
    html`<a href=${address([path])} aria-current=${model.path[0] === path ? "page" : nothing}>${name}</a>`;
  return html`
    <header>
      <strong><img src="static/icon.svg" alt="" width="26" height="26" /> probeserve</strong>
      <nav aria-label="Sections">${[...SECTIONS].map(link)}<a href="docs">API</a></nav>
    </header>
    <main>
      <h1 tabindex="-1">${title}</h1>
      ${model.keyForm ? keyCard(model.keyForm) : shown.draw(model.view)}
    </main>
    ${model.question ? question(model.question) : nothing}
  `;
}

const withAncestors = (node) => (node ? [node, ...withAncestors(node.parentElement)] : []);

// If the focused element has gone, the keyboard goes on from what was around it.
function keepFocusNear([focused, ...ancestors]) {
  if (focused.isConnected) return;
  const nearest = ancestors.find((node) => node.matches("main *") && node.isConnected) ?? document.querySelector("h1");
  if (!nearest.hasAttribute("tabindex")) nearest.tabIndex = -1;
  nearest.focus({ preventScroll: true });
}

function draw() {
  const title = shown.title(model.view);
  const focused = withAncestors(document.activeElement);
  document.title = `${title} · probeserve`;
  render(frame(title), document.body);
  document.querySelector("dialog:not([open], [data-asked])")?.showModal();
  document.querySelector("dialog")?.setAttribute("data-asked", "");
  const wanted = model.view.focus && document.getElementById(model.view.focus);
  if (wanted) {
    model.view.focus = null;
    wanted.blur(); // or, if it has the focus already, it would not scroll into view
    wanted.focus();
  } else keepFocusNear(focused);
}

onChange(draw);
addEventListener("hashchange", () => {
  if (open()) document.querySelector("h1").focus();
});
addEventListener("keydown", (event) => {
  if (!model.keyForm && !model.question) shown.press?.(model.view, event);
});
addEventListener("beforeunload", (event) => {
  const isUnsent = hasUntrainedCorrections() || hasUnsavedLabels() || Object.keys(readUnsaved()).length;
  if (!saveDrafts() || isUnsent) event.preventDefault(); // a reload keeps what is unsent, but closing the tab does not
});
open();
