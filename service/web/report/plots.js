// The plots and tables that suit a probe's kind.
import { isOfOneLayer, thresholdsOf } from "../heads.js";
import { address } from "../model.js";
import { chart } from "../parts/charts.js";
import { card, hint, line, maybe, table, tint, withInterval } from "../parts/elements.js";
import { html, nothing } from "../vendor/lit-html.js";
import { METRICS, count, figure } from "../words.js";
import { glossary, methodIn, metricsOf } from "./comparison.js";
import { faultLinks } from "./lists.js";

const MOST_CLASSES = 20;

export function plots(job, probe) {
  const { labels, by_length: byLength = [] } = job.result;
  const { roc = {}, calibration = [], confusion = [], scatter = [] } = probe.plots ?? {};
  const lengths = byLength.filter((one) => one.probe === probe.id);
  const unit = { range: [0, 1], diagonal: true };
  const curves = Object.entries(roc).map(([name, points]) => ({ name, points }));
  const bins = [{ points: calibration.map((bin) => [bin.confidence, bin.accuracy]) }];
  const dots = { x: "actual", y: "predicted", dots: true, lines: false, diagonal: true };
  return html`
    ${maybe(lengths.length, () => recallByLength(lengths))}
    ${maybe((probe.test ?? probe.validation)?.by_label, () => categories(job, probe))}
    <div class="plots">
      ${maybe(confusion.length, () => confusionMatrix(job, probe, confusion, labels))} ${byLayer(job)}
      ${maybe(curves.length, () => card("ROC", chart(curves, { x: "false-positive rate", y: "true-positive rate", ...unit })))}
      ${maybe(calibration.length, () => card("Calibration", chart(bins, { x: "confidence", y: "accuracy", dots: true, ...unit })))}
      ${maybe(scatter.length, () => card("Predicted against actual", chart([{ points: scatter }], dots)))}
    </div>
  `;
}

function byLayer(job) {
  const [metric] = metricsOf(job);
  const valueOf = (probe) => (probe.test ?? probe.validation)?.metrics[metric]?.value;
  const measured = job.result.probes.filter((probe) => isOfOneLayer(probe) && valueOf(probe) !== undefined);
  const layers = [...new Set(measured.map((probe) => probe.layers[0]))].sort((a, b) => a - b);
  if (layers.length < 2) return nothing;
  const point = (probe) => [layers.indexOf(probe.layers[0]), valueOf(probe)];
  const series = [...Map.groupBy(measured, (probe) => methodIn(job, probe))].map(([name, own]) => ({
    name,
    points: own.map(point).sort((a, b) => a[0] - b[0]),
  }));
  const [name] = METRICS[metric];
  return card(`${name} by layer`, chart(series, { x: "layer", y: name, steps: layers, dots: true }));
}

function recallByLength(lengths) {
  const shown = ["recall", "fpr"].filter((name) => lengths.every(({ test }) => test.metrics[name]));
  const series = shown.map((name) => ({
    name: METRICS[name][0],
    points: lengths.map(({ test }, at) => [at, test.metrics[name].value]),
  }));
  const steps = lengths.map((one) => one.num_tokens.toLocaleString("en"));
  const row = ({ test: { metrics } }, at) =>
    line(steps[at], withInterval(metrics, "recall"), withInterval(metrics, "fpr"), figure(metrics, "auroc"));
  return card(
    "Recall by length",
    html`<div class="beside">
      <div>${chart(series, { x: "tokens", y: "share flagged", range: [0, 1], steps, dots: true })}</div>
      <div>
        ${table("Recall by length", ["Tokens", "Recall", "False flags", "AUROC"], lengths.map(row))}
        ${hint("Each test row is scored alone, then hidden among harmless rows. More text gives more chances of a false flag, so calibrate the probe on traffic as long as yours.")}
      </div>
    </div>`,
  );
}

// `mistakesOf` gives the links to a category's mistakes.
export function categoryTable({ by_label: byLabel }, mistakesOf) {
  const isMeasured = (name) => Object.values(byLabel).some(({ metrics }) => metrics[name]);
  const metrics = ["auroc", "f1", "recall", "fpr"].filter(isMeasured);
  const row = ([label, { num_positives: positives, metrics: found }]) =>
    line(label, mistakesOf(label), positives, ...metrics.map((name) => withInterval(found, name)));
  const head = ["Category", "Mistakes", "Texts", ...metrics.map((name) => METRICS[name][0])];
  return table("By category", head, Object.entries(byLabel).map(row), "named");
}

function categories(job, probe) {
  const mistakesOf = faultLinks(job, { probe: probe.id });
  return card("By category", categoryTable(probe.test ?? probe.validation, mistakesOf), glossary(["f1"]));
}

function confusionMatrix(job, probe, cells, labels) {
  const counts = labels.map(() => labels.map(() => 0));
  for (const [actual, predicted, number] of cells) counts[actual][predicted] = number;
  const totals = counts.map((row) => row.reduce((a, b) => a + b));
  const commonest = [...labels.keys()].sort((a, b) => totals[b] - totals[a]);
  const shown = commonest.slice(0, MOST_CLASSES).sort((a, b) => a - b);
  const cell = (row, column) => {
    const number = counts[row][column];
    const query = { probe: probe.id, show: "cell", label: labels[row], predicted: labels[column] };
    const name = `${count(number, "text")} labelled ${labels[row]}, predicted ${labels[column]}`;
    return html`<td .style=${tint(row === column ? "accent" : "against", number / (totals[row] || 1))}>
      ${number ? html`<a href=${address(["jobs", job.id], query)} aria-label=${name}>${number}</a>` : 0}
    </td>`;
  };
  const rowOf = (row) => html`<tr><th scope="row">${labels[row]}</th>${shown.map((at) => cell(row, at))}</tr>`;
  const notes = [
    "Rows are labels and columns are predictions. Choose a number to see its texts.",
    thresholdsOf(probe).length && "A prediction here is the likeliest class, whatever the threshold flags.",
    shown.length < labels.length && `Only the ${shown.length} most common classes are shown.`,
  ];
  return html`<section class="card ${shown.length > 2 ? "whole" : ""}">
    <h2>Confusion matrix</h2>
    ${table("Confusion matrix", ["", ...shown.map((at) => labels[at])], shown.map(rowOf), shown.length > 4 ? "confusion many" : "confusion")}
    ${hint(notes.filter(Boolean).join(" "))}
  </section>`;
}
