// A finished scoring or calibration job, and its rows.
import { download } from "../client.js";
import { act, address, model } from "../model.js";
import { button, card, hint, line, maybe, problem, table, warnings } from "../parts/elements.js";
import { html, nothing } from "../vendor/lit-html.js";
import { METRICS, count, figure, percent } from "../words.js";
import { glossary } from "./comparison.js";
import { fetchRows, openPage, rowList } from "./rows.js";

const hasRows = ({ request }) => request.datasets ?? request.dataset;

export function open(view, query) {
  const filters = { after: query.after, flagged: query.show === "flagged" || null };
  openPage(view, query, hasRows(view.job) && (() => fetchRows(view.job, filters)));
}

function scored({ request, result }) {
  const measured = result.probes.filter(({ test }) => test);
  const metrics = Object.keys(METRICS).filter((name) => measured.some(({ test }) => test.metrics[name]));
  const row = ({ id, test }) => line(id, ...metrics.map((name) => figure(test.metrics[name])));
  const link = (probe) => html` <a href=${address(["probes", probe])}>${probe}</a>`;
  return html`
    <p>${count(result.num_rows, "row")} went to${request.probes.map(link)}.
      ${maybe(result.num_errors, (errors) => `${errors} could not be scored, and each says why.`)}</p>
    ${maybe(measured.length, () => [
      table("Against the file's labels", ["Probe", ...metrics.map((name) => METRICS[name][0])], measured.map(row)),
      glossary(metrics),
    ])}
  `;
}

function calibrated({ request, result }) {
  const thresholds = result.threshold ? [result.threshold] : Object.values(result.thresholds);
  const row = ({ label, value, num_negatives: harmless, fpr_interval: rates }) => {
    const recall = result.recall ?? result.recall_by_label?.[label];
    return line(label, value.toPrecision(4), harmless, rates?.map(percent).join(" to ") ?? "–", figure(recall));
  };
  return html`
    <p>This made <a href=${address(["probes", result.probe])}>a new probe</a> with the same weights.
      ${maybe(request.alias, (name) => `“${name}” was pointed at it.`)}</p>
    ${table("Thresholds", ["Class", "Threshold", "Harmless texts", "False flags", "Recall"], thresholds.map(row))}
    ${hint("On traffic like this file's, false flags are within that range 95 times in 100.")}
  `;
}

function rows(view) {
  const { job, saving } = view;
  const query = { format: "csv", include: "input" };
  const save = () => act(saving, () => download(["jobs", job.id, "results"], query, `${job.id}.csv`));
  const onlyFlagged = model.query.show === "flagged";
  const canFlag = view.rows.value?.data.some((row) =>
    Object.values(row.predictions ?? {}).some((one) => "flagged" in one),
  );
  const filter = html`<a href=${address(model.path, { show: onlyFlagged ? null : "flagged" })}>${onlyFlagged ? "All texts" : "Only flagged texts"}</a>`;
  const labelOf = ({ label }) => maybe(label, () => html`<span class="hint">labelled ${label}</span>`);
  return card(
    "Scores",
    html`<p class="row start">${button("Download as CSV", save)} ${canFlag || onlyFlagged ? filter : nothing}</p>`,
    problem(saving.error),
    rowList(view, onlyFlagged ? "Flagged texts" : "All texts", labelOf),
  );
}

export function draw(view) {
  const { job } = view;
  return [
    card("Result", job.kind === "score" ? scored(job) : calibrated(job), warnings(job.warnings)),
    maybe(hasRows(job), () => rows(view)),
  ];
}
