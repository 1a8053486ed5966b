// The names in use, and every probe.
import { call, find } from "../client.js";
import { HEADS } from "../heads.js";
import { address, load, model } from "../model.js";
import { card, hint, line, link, maybe, pager, table } from "../parts/elements.js";
import { loaded } from "../parts/notices.js";
import { eventTable, nameTable, outcomeOfMove } from "../parts/names.js";
import { fileNames, filesOf, trainedOn } from "../parts/sources.js";
import { html } from "../vendor/lit-html.js";
import { METRICS, describe, exactlyWhen, figure } from "../words.js";

export const title = () => "Probes";
export const start = () => ({ lists: {}, history: {}, rollback: {} });

const summary = (probe, nameOf) => `${describe(probe)}, from ${filesOf(probe, nameOf)}`;

async function fetchEvents(name, after) {
  const events = await call(["aliases", name, "events"], { query: { limit: 20, after } });
  const ids = [...new Set(events.data.map(({ probe }) => probe))].filter(Boolean);
  const probes = (await Promise.all(ids.map((id) => find(["probes", id])))).filter(Boolean);
  const nameOf = await fileNames(probes.flatMap(trainedOn));
  return { ...events, summaries: new Map(probes.map((probe) => [probe.id, summary(probe, nameOf)])) };
}

export function open(view, { after, names_after: namesAfter, history, events_after: eventsAfter }) {
  if (history) load(view.history, () => fetchEvents(history, eventsAfter));
  if (history && history !== view.name) view.focus = "history";
  view.name = history;
  const fetchLists = async () => {
    const names = await call(["aliases"], { query: { limit: 20, after: namesAfter } });
    const [probes, ...named] = await Promise.all([
      call(["probes"], { query: { limit: 20, after } }),
      ...names.data.map(({ probe }) => call(["probes", probe])),
    ]);
    return { names, named, probes, nameOf: await fileNames([...probes.data, ...named].flatMap(trainedOn)) };
  };
  return load(view.lists, fetchLists, { keepValue: true });
}

export function headline({ task, test }) {
  const [name] = HEADS[task].metrics;
  return test?.metrics[name] ? `${METRICS[name][0]} ${figure(test.metrics, name)}` : "";
}

function pages(things, key, next) {
  const at = (cursor) => address(["probes"], { ...model.query, [key]: cursor });
  return pager(things, model.query[key] && at(null), next && at(next));
}

function nameHistory({ name, history }) {
  const list = ({ data, next, summaries }) => [
    eventTable(data, (id) => summaries.get(id)),
    pages("events", "events_after", next),
  ];
  return html`<h3 id="history" tabindex="-1">History of “${name}”</h3>${loaded(history, list)}`;
}

function lists(view, { names, named, probes, nameOf }) {
  const summarise = (id) => summary(named.find((one) => one.id === id), nameOf);
  const linkTo = (probe) => link(describe(probe), ["probes", probe.id]);
  const row = (probe) => line(linkTo(probe), filesOf(probe, nameOf), headline(probe), exactlyWhen(probe.created_at));
  const reload = () => open(view, model.query);
  return [
    card(
      "Names",
      hint("Programs call a name, so that you can change the probe behind it. Open a probe to give it one."),
      names.data.length ? nameTable(names.data, summarise, view.rollback, reload) : hint("There are none yet."),
      outcomeOfMove(view.rollback),
      pages("names", "names_after", names.next),
      maybe(view.name, () => nameHistory(view)),
    ),
    card(
      "All probes",
      probes.data.length
        ? table("All probes", ["Probe", "File", "On test rows", "Made"], probes.data.map(row), "list")
        : hint("There are none yet."),
      pages("probes", "after", probes.next),
    ),
  ];
}

export const draw = (view) => loaded(view.lists, (value) => lists(view, value));
