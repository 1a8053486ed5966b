// A finished scoring job, and its rows.
import { headOf } from "../heads.js";
import { model } from "../model.js";
import { card, facts, hint, line, link, maybe, table } from "../parts/elements.js";
import { warnings } from "../parts/notices.js";
import { html } from "../vendor/lit-html.js";
import { METRICS, count, figure, percent } from "../words.js";
import { glossary } from "./comparison.js";
import { downloads } from "./downloads.js";
import { applying } from "./labels.js";
import { LISTS, faultLinks } from "./lists.js";
import { categoryTable } from "./plots.js";
import { openRows, rowList } from "./rows.js";
import { labelTable } from "./tags.js";

const MOST_LABELS = 20;

const listOf = ({ show }) => LISTS.get(show) ?? LISTS.get("all");
const filtersOf = (query) => ({ probe: query.probe, sort: query.sort, ...listOf(query).filters(query) });

export const open = (view, query) => openRows(view, query, filtersOf(query));

// Two names of one probe have one result.
export function namesOf({ request, result: { probes } }) {
  return probes.map(({ id }, at) => [request.probes.length === probes.length ? request.probes[at] : id, id]);
}

function totalFacts({ by_label: byLabel, num_flagged: flagged, num_review: review }, numRows) {
  const share = (number) => number !== null && `${number.toLocaleString("en")} (${percent(number / numRows)})`;
  const commonest = Object.entries(byLabel).sort((a, b) => b[1] - a[1]).slice(0, MOST_LABELS);
  const predicted = commonest.map(([label, number]) => `“${label}” ${share(number)}`);
  return facts([["Flagged", share(flagged)], ["For review", share(review)], ["Predicted", predicted.join(", ")]]);
}

function summary(job) {
  const { result } = job;
  const nameOf = (probe) => link(namesOf(job)[result.probes.indexOf(probe)][0], ["probes", probe.id]);
  const measured = result.probes.filter(({ test }) => test);
  const metrics = Object.keys(METRICS).filter((name) => measured.some(({ test }) => test.metrics[name]));
  const row = (probe) => line(nameOf(probe), ...metrics.map((name) => figure(probe.test.metrics, name)));
  const totals = (probe) => [maybe(result.probes.length > 1, () => html`<h3>${nameOf(probe)}</h3>`), totalFacts(probe.totals, result.num_rows)];
  const byLabel = (probe) => {
    const drawTable = headOf("evaluation", probe.test).marksPassages ? labelTable : categoryTable;
    return html`<h3>By label: ${nameOf(probe)}</h3>${drawTable(probe.test, faultLinks(job, { probe: probe.id }))}`;
  };
  return html`
    <p>${count(result.num_rows, "row")}, scored by ${result.probes.map((probe, at) => [at ? ", " : "", nameOf(probe)])}.</p>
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

function listLinks({ job: { result }, rows, lacksTexts }) {
  const { show, sort } = model.query;
  const predictions = rows.value?.data.flatMap((row) => Object.values(row.predictions ?? {})) ?? [];
  const canFlag = predictions.some((one) => "flagged" in one) || result.probes.some(({ totals }) => totals?.num_flagged != null);
  const judged = lacksTexts ? [] : result.probes.filter(({ test }) => test);
  const mistakes = new Map(judged.map(({ test }) => headOf("evaluation", test).mistakes));
  const offered = [["all", "All texts"], ...(canFlag ? [["flagged", "Only flagged texts"]] : []), ...mistakes];
  const order = () =>
    link(sort ? "In the file's order" : "Highest score first", model.path, { ...model.query, sort: sort ? null : "score", after: null, row: null });
  return html`<p class="row start">
    ${offered.filter(([list]) => list !== (show ?? "all")).map(([list, words]) => link(words, model.path, { show: list, sort }))}
    ${maybe(show !== "largest", order)}
  </p>`;
}

function rows(view) {
  const { query } = model;
  const order = filtersOf(query).sort === "score" ? ", the highest score first" : "";
  return card(
    "Scores",
    listLinks(view),
    downloads(view, filtersOf(query)),
    maybe(view.lacksTexts, () => hint("The file was deleted from the service, so only the scores are left.")),
    rowList(view, `All texts${listOf(query).words(query)}${order}`, labelOf),
  );
}

export const draw = (view) => [card("Result", summary(view.job), warnings(view.job.warnings)), rows(view)];
