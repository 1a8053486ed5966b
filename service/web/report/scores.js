// A finished scoring job, and its rows.
import { download } from "../client.js";
import { headOf } from "../heads.js";
import { act, model } from "../model.js";
import { button, card, hint, line, link, maybe, table } from "../parts/elements.js";
import { problem, warnings } from "../parts/notices.js";
import { html } from "../vendor/lit-html.js";
import { METRICS, count, figure } from "../words.js";
import { glossary } from "./comparison.js";
import { applying } from "./labels.js";
import { openRows, rowList } from "./rows.js";
import { labelTable } from "./tags.js";

// By the address's `show`, which is also the filter's name. A list is offered if a prediction has its `field`.
const LISTS = new Map([
  ["flagged", { heading: "Flagged texts", words: "Only flagged texts", field: "flagged" }],
  ["wrong", { heading: "Texts with missed or false tags", words: "Only wrong texts", field: "missed_tags" }],
]);

export const open = (view, query) => openRows(view, query, LISTS.has(query.show) ? { [query.show]: true } : {});

function summary({ request, result }) {
  // Two names of one probe have one result.
  const names = request.probes.length === result.probes.length ? request.probes : result.probes.map(({ id }) => id);
  const nameOf = (probe) => link(names[result.probes.indexOf(probe)], ["probes", probe.id]);
  const measured = result.probes.filter(({ test }) => test);
  const metrics = Object.keys(METRICS).filter((name) => measured.some(({ test }) => test.metrics[name]));
  const row = (probe) => line(nameOf(probe), ...metrics.map((name) => figure(probe.test.metrics, name)));
  const taggers = measured.filter(({ test }) => headOf("evaluation", test).marksPassages);
  const byLabel = (probe) => html`<h3>By label: ${nameOf(probe)}</h3>${labelTable(probe.test)}`;
  return html`
    <p>${count(result.num_rows, "row")}, scored by ${result.probes.map((probe, at) => [at ? ", " : "", nameOf(probe)])}.</p>
    ${maybe(measured.length, () => [
      table("Against the file's labels", ["Probe", ...metrics.map((name) => METRICS[name][0])], measured.map(row)),
      glossary(metrics),
      taggers.map(byLabel),
    ])}
  `;
}

export function labelOf({ label, labels }) {
  const words = labels ? applying(labels).join(", ") || "with no category" : label;
  return maybe(words, () => html`<span class="hint">labelled ${words}</span>`);
}

function rows(view) {
  const { job, saving } = view;
  const query = { format: "csv", include: view.lacksTexts ? null : "input" };
  const save = () => act(saving, () => download(["jobs", job.id, "results"], query, `${job.id}.csv`));
  const shown = LISTS.get(model.query.show);
  const predictions = view.rows.value?.data.flatMap((row) => Object.values(row.predictions ?? {}));
  const offered = [...LISTS].filter(([, { field }]) => predictions?.some((one) => field in one));
  const filters = shown ? link("All texts", model.path) : offered.map(([show, { words }]) => link(words, model.path, { show }));
  return card(
    "Scores",
    html`<p class="row start">${button("Download as CSV", save)} ${filters}</p>`,
    problem(saving.error),
    maybe(view.lacksTexts, () => hint("The file was deleted from the service, so only the scores are left.")),
    rowList(view, shown?.heading ?? "All texts", labelOf),
  );
}

export const draw = (view) => [card("Result", summary(view.job), warnings(view.job.warnings)), rows(view)];
