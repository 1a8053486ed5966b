// Every job, newest first.
import { call } from "../client.js";
import { HEADS } from "../heads.js";
import { address, load, model } from "../model.js";
import { hint, line, link, pager, table } from "../parts/elements.js";
import { loaded } from "../parts/notices.js";
import { datasetsOf, fileNames } from "../parts/sources.js";
import { html } from "../vendor/lit-html.js";
import { JOB_KINDS, aimOf, exactlyWhen, shortName } from "../words.js";

const REFRESH_MS = 3000;

const named = ({ alias }) => alias && `named “${alias}”`;

// By kind: what tells a job from the others on its file.
const DETAILS = {
  train: (request) => [
    HEADS[request.task]?.name,
    request.purpose === "monitor" && "a monitor",
    [...new Set(request.specs.map(({ method }) => method))].join(", "),
    request.layers && `layers ${[request.layers].flat().join(", ")}`,
    aimOf(request),
    named(request),
  ],
  score: ({ probes }) => [`by ${probes.map(shortName).join(", ")}`],
  calibrate: (request) => [
    `of ${shortName(request.probe)}`,
    aimOf(request) || `threshold ${request.threshold}`,
    named(request),
  ],
  compare: ({ probe, against }) => [`${shortName(probe)} against ${shortName(against)}`],
  read: () => [],
};

export const title = () => "Jobs";
export const start = () => ({});

export async function open(view, { after }, keepValue = false) {
  clearTimeout(view.timer);
  const fetchPage = async (signal) => {
    const page = await call(["jobs"], { query: { limit: 20, summary: true, after }, signal });
    return { ...page, nameOf: await fileNames(page.data.flatMap(datasetsOf)) };
  };
  await load(view, fetchPage, { keepValue });
  const mayChange = view.error?.passing || view.value?.data.some((job) => !job.finished_at);
  if (!mayChange) return;
  clearTimeout(view.timer);
  view.timer = setTimeout(() => model.view === view && open(view, model.query, true), REFRESH_MS);
}

function list({ data, next, nameOf }) {
  if (!data.length) return hint("There are none yet. ", link("Train probes on a file.", ["train"]));
  const files = (job) => datasetsOf(job).map(nameOf).join(", ");
  const details = ({ kind, request }) => DETAILS[kind](request).filter(Boolean).join("; ");
  const what = (job) => html`${JOB_KINDS[job.kind]} <span class="hint">${details(job)}</span>`;
  const row = (job) => line(link(files(job), ["jobs", job.id]), what(job), job.status, exactlyWhen(job.created_at));
  return [
    table("Jobs", ["File", "Kind", "Status", "Sent"], data.map(row), "list"),
    pager("jobs", model.query.after && address(["jobs"]), next && address(["jobs"], { after: next })),
  ];
}

export const draw = (view) => html`<div class="card">${loaded(view, list)}</div>`;
