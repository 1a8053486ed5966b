// A finished scoring job, and its rows.
import { find } from "../client.js";
import { HEADS, headOf, thresholdsOf } from "../heads.js";
import { load, model } from "../model.js";
import { card, facts, hint, line, link, maybe, table } from "../parts/elements.js";
import { warnings } from "../parts/notices.js";
import { thresholdNote } from "../parts/thresholds.js";
import { html } from "../vendor/lit-html.js";
import { METRICS, count, figure, percent, shortName } from "../words.js";
import { glossary } from "./comparison.js";
import { downloads } from "./downloads.js";
import { applying } from "./labels.js";
import { faultLinks, listIn, mistakeLists } from "./lists.js";
import { categoryTable } from "./plots.js";
import { openRows, rowList } from "./rows.js";
import { labelTable } from "./tags.js";

const MOST_LABELS = 20;

const listOf = (query) => listIn(query) ?? listIn({ ...query, show: "all" });
const filtersOf = (query) => ({ probe: query.probe, sort: query.sort, ...listOf(query).filters });

// By id. Only a card says which label is flagged, and its probe may be gone.
async function fetchCards({ probes }) {
  const cardOf = async ({ id }) => [id, await find(["probes", id]).catch(() => null)];
  return Object.fromEntries(await Promise.all(probes.map(cardOf)));
}

export function open(view, query) {
  if (!view.cards.latest) load(view.cards, () => fetchCards(view.job.result));
  openRows(view, query, filtersOf(query));
}

// Two names of one probe have one result.
export function namesOf({ request, result: { probes } }) {
  return probes.map(({ id }, at) => [request.probes.length === probes.length ? request.probes[at] : id, id]);
}

const nameOf = (job, probe) => shortName(namesOf(job).find(([, id]) => id === probe)?.[0] ?? probe);

function totalFacts({ by_label: byLabel, num_flagged: flagged, num_review: review }, numRows) {
  const share = (number) => number !== null && `${number.toLocaleString("en")} (${percent(number / numRows)})`;
  const commonest = Object.entries(byLabel).sort((a, b) => b[1] - a[1]).slice(0, MOST_LABELS);
  const predicted = commonest.map(([label, number]) => `“${label}” ${share(number)}`);
  return facts([["Flagged", share(flagged)], ["For review", share(review)], ["Predicted", predicted.join(", ")]]);
}

function summary({ job, cards }) {
  const { result } = job;
  const linkTo = ({ id }) => link(nameOf(job, id), ["probes", id]);
  const measured = result.probes.filter(({ test }) => test);
  const metrics = Object.keys(METRICS).filter((name) => measured.some(({ test }) => test.metrics[name]));
  const row = (probe) => line(linkTo(probe), ...metrics.map((name) => figure(probe.test.metrics, name)));
  const totals = (probe) => [
    maybe(result.probes.length > 1, () => html`<h3>${linkTo(probe)}</h3>`),
    totalFacts(probe.totals, result.num_rows),
    maybe(HEADS[cards.value?.[probe.id]?.task]?.flagsOneClass, () => hint(thresholdNote(thresholdsOf(cards.value[probe.id])))),
  ];
  const byLabel = (probe) => {
    const drawTable = headOf("evaluation", probe.test).marksPassages ? labelTable : categoryTable;
    return html`<h3>By label: ${linkTo(probe)}</h3>${drawTable(probe.test, faultLinks(job, { probe: probe.id }))}`;
  };
  const links = result.probes.map((probe, at) => [at ? ", " : "", linkTo(probe)]);
  return html`
    <p>${count(result.num_rows, "row")}, scored by ${links}.</p>
    ${result.probes.filter((probe) => probe.totals).map(totals)}
    ${maybe(measured.length, () => [
      table("Against the file's labels", ["Probe", ...metrics.map((name) => METRICS[name][0])], measured.map(row)),
      glossary(metrics),
      measured.filter(({ test }) => test.by_label).map(byLabel),
    ])}
  `;
}

export function labelOf({ label, labels }) {
  const words = labels ? applying(labels).join(", ") || "with no category" : label;
  return maybe(words, () => html`<span class="hint">labelled ${words}</span>`);
}

// Each list is of one probe, since probes of one job may be of different kinds.
function mistakesOf({ job, cards, lacksTexts }) {
  const { probes } = job.result;
  const listsOf = ({ id, test }) => {
    const probe = cards.value[id] ?? {};
    const whose = probes.length > 1 ? `${nameOf(job, id)}: ` : "";
    const lists = mistakeLists(headOf("evaluation", test), probe, probe.labels);
    return lists.map(([words, query]) => [whose + words, { ...query, probe: id }]);
  };
  return lacksTexts || !cards.value ? [] : probes.filter(({ test }) => test).flatMap(listsOf);
}

function listLinks(view) {
  const { query, path } = model;
  const { show = "all", sort } = query;
  const predictions = view.rows.value?.data.flatMap((row) => Object.values(row.predictions ?? {})) ?? [];
  const hasFlags = view.job.result.probes.some(({ totals }) => totals?.num_flagged != null);
  const canFlag = hasFlags || predictions.some((one) => "flagged" in one); // an old job has no totals
  const flagged = canFlag ? [["Only flagged texts", { show: "flagged" }]] : [];
  const offered = [["All texts", { show: "all" }], ...flagged, ...mistakesOf(view)];
  const isOpen = (list) => list.show === show && list.label === query.label && list.probe === query.probe;
  const reordered = { ...query, sort: sort ? null : "score", after: null, row: null };
  return html`<p class="row start">
    ${offered.filter(([, list]) => !isOpen(list)).map(([words, list]) => link(words, path, { ...list, sort }))}
    ${maybe(show !== "largest", () => link(sort ? "In the file's order" : "Highest score first", path, reordered))}
  </p>`;
}

// Among several probes, the first gives the order unless the address names one.
function heading(job, query) {
  const { probes } = job.result;
  const { sort } = filtersOf(query);
  const probe = probes.length > 1 && (query.probe ?? (sort && probes[0].id));
  const order = sort === "score" ? ", the highest score first" : "";
  return `All texts${listOf(query).words}${order}${probe ? `, by ${nameOf(job, probe)}` : ""}`;
}

const rows = (view) =>
  card(
    "Scores",
    listLinks(view),
    downloads(view, filtersOf(model.query)),
    maybe(view.lacksTexts, () => hint("The file was deleted from the service, so only the scores are left.")),
    rowList(view, heading(view.job, model.query), labelOf),
  );

export const draw = (view) => [card("Result", summary(view), warnings(view.job.warnings)), rows(view)];
