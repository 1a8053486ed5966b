// Which job is shown: the one named in the address, so that a report can be linked to.

import { call, setKey } from "./api.js";
import { byId, card, hint, html, reporting, show } from "./dom.js";
import { showReport } from "./report.js";
import { fillOptions } from "./train.js";

const UNITS = { tokenizing: "texts", extracting: "tokens", fitting: "probes" };
let watching = 0;

async function listJobs() {
  const { data } = await call("v1/jobs?kind=train&limit=20&summary=true");
  const when = new Intl.DateTimeFormat([], { dateStyle: "short", timeStyle: "short" });
  const link = (job) =>
    html(
      "a",
      { href: `#${job.id}`, "aria-current": location.hash === `#${job.id}` && "true" },
      job.request.alias ?? when.format(new Date(job.created_at)),
      html("span", { class: "hint" }, job.status),
    );
  const hadFocus = byId("jobs").contains(document.activeElement);
  const items = data.map((job) => html("li", {}, link(job)));
  show(byId("jobs"), items.length ? items : html("li", { class: "hint" }, "None yet."));
  if (hadFocus) byId("jobs").querySelector("[aria-current]")?.focus();
}

function showProgress(job) {
  if (byId("summary").dataset.running !== job.id) {
    const cancel = () => reporting("problem", () => call(`v1/jobs/${job.id}/cancel`, {}));
    const bar = html("progress", { id: "bar", "aria-labelledby": "stage" });
    const button = html("button", { onclick: cancel }, "Cancel");
    show(byId("summary"), card("Training", html("p", { id: "stage" }), bar, button));
    byId("summary").dataset.running = job.id;
  }
  const { stage, done, total } = job.progress;
  const count = `${done.toLocaleString()} of ${total.toLocaleString()} ${UNITS[stage]}`;
  byId("stage").textContent = total ? `${stage}: ${count}` : "Waiting for a worker";
  if (total) Object.assign(byId("bar"), { max: total, value: done });
}

function showEnd(job) {
  delete byId("summary").dataset.running;
  if (job.status === "succeeded") return showReport(job);
  const reason = job.error ? html("p", { class: "error" }, job.error.message) : hint("It left no probe.");
  show(byId("summary"), card(job.error ? "The job failed" : "The job was cancelled", reason));
}

async function watch() {
  const turn = ++watching;
  const id = encodeURIComponent(location.hash.slice(1));
  await listJobs();
  if (!id) return;
  byId("probe").hidden = true;
  for (let wait = 0; ; wait = 0.5) {
    let job;
    try {
      job = await call(`v1/jobs/${id}?wait=${wait}`);
    } catch (error) {
      if (!error.passing) throw error;
      reporting("problem", () => Promise.reject(error));
      await new Promise((resume) => setTimeout(resume, 2000));
    }
    if (turn !== watching) return;
    if (!job) continue;
    byId("problem").hidden = true;
    if (job.finished_at) return Promise.all([showEnd(job), listJobs()]);
    showProgress(job);
  }
}

const start = () => reporting("problem", () => Promise.all([fillOptions(), watch()]));

byId("key-form").addEventListener("submit", (event) => {
  event.preventDefault();
  setKey(byId("key").value.trim());
  byId("key-form").hidden = true;
  start();
});
addEventListener("hashchange", () => {
  reporting("problem", watch);
  byId("summary").focus();
});
start();
