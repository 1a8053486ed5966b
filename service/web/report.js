// A finished job: verdicts, warnings, the methods side by side, and the chosen probe's plots.

import { byId, card, hint, html, show, table, tint, warnings } from "./dom.js";
import { chart, whisker } from "./plots.js";
import { chooseProbe } from "./score.js";

const VERDICTS = {
  none: "No gain over mean pooling",
  nonlinearity: "The gain is from nonlinearity",
  cooccurrence: "The gain is from co-occurrence",
  both: "The gain is from nonlinearity and co-occurrence",
  inconclusive: "Inconclusive",
};
const MAX_CONFUSED_CLASSES = 20;

const evaluation = (entry) => entry.test ?? entry.validation;
const layersOf = (probe) => probe.layers.toSorted((a, b) => a - b).join(", ");
const heading = (name, scope = "col") => html("th", { scope }, name.replace("_", " "));

export function showReport(job) {
  const { probes, verdicts, labels, recommendation, best_probe: best } = job.result;
  const metrics = labels.length ? ["accuracy", "auroc", "log_loss", "ece"] : ["r2", "rmse", "spearman"];
  const byLabel = evaluation(probes.find((p) => p.id === best))?.by_label;
  if (byLabel) metrics.splice(0, 2, "auroc", "macro_f1");
  if (job.request.target_fpr) metrics.push("fpr", "recall");
  const repeats = (p) => job.request.specs.filter((spec) => spec.method === p.method).length > 1;
  const nameOf = (p) => (repeats(p) ? `${p.method} #${p.spec_index + 1}` : p.method);

  const verdict = ({ layer, gain_from: from, message }) =>
    html("div", { class: "verdict" }, html("strong", {}, `${VERDICTS[from]} at layer ${layer}`), html("p", {}, message));
  const advice = recommendation && html("p", { class: "recommendation" }, html("strong", {}, recommendation.message));
  show(
    byId("summary"),
    card("Report", advice, verdicts.map(verdict), warnings(job.warnings), comparison(job.result, metrics, nameOf)),
  );

  const byLayer = layerChart(probes, metrics[0], nameOf);
  const option = (p) =>
    html("option", { value: p.id, selected: p.id === best }, `${nameOf(p)}, layer ${layersOf(p)}`);
  show(byId("chosen"), probes.map(option));
  byId("chosen").onchange = () => {
    const probe = probes[byId("chosen").selectedIndex];
    show(byId("plots"), byLayer, probe.plots && probePlots(probe.plots, labels), byLabel && categories(probe));
    chooseProbe(probe.id);
  };
  byId("chosen").onchange();
  byId("probe").hidden = false;
}

function comparison({ probes, baselines, best_probe: best }, metrics, nameOf) {
  const [first, ...others] = metrics;
  const entries = [...probes, ...baselines];
  const bounds = entries.flatMap((entry) => evaluation(entry)?.metrics[first]?.interval ?? []);
  const row = (entry) => {
    const found = evaluation(entry)?.metrics ?? {};
    const cell = (name, ...more) => html("td", {}, found[name]?.value.toFixed(3) ?? "–", more);
    const name = entry.id ? nameOf(entry) : entry.name.replaceAll("_", " ");
    const range = found[first]?.interval.map((x) => x.toFixed(3)).join("–");
    return html(
      "tr",
      { class: entry.id ? "" : "baseline" },
      html("th", { scope: "row" }, name, entry.id === best && html("span", { class: "tag" }, "best")),
      html("td", {}, entry.layers && layersOf(entry)),
      cell(first, range && html("span", { class: "hint" }, ` ${range}`)),
      html("td", { class: "whisker" }, found[first] && whisker(found[first], bounds)),
      others.map((metric) => cell(metric)),
    );
  };
  const head = [heading("method"), heading("layer"), heading(first), html("td", { class: "whisker" })];
  const rows = `${evaluation(probes[0])?.num_rows ?? 0} ${probes[0].test ? "test" : "validation"} rows`;
  return [
    table("Methods side by side", [head, others.map((name) => heading(name))], entries.map(row)),
    hint(`On ${rows}, with 95% intervals. The best probe was chosen on validation data.`),
  ];
}

function layerChart(probes, metric, nameOf) {
  const layers = [...new Set(probes.map((p) => p.layers[0]))].sort((a, b) => a - b);
  const measured = probes.filter((p) => p.method !== "blend" && evaluation(p)?.metrics[metric]);
  if (layers.length < 2 || !measured.length) return null;
  const point = (p) => [p.layers[0], evaluation(p).metrics[metric].value];
  const series = [...Map.groupBy(measured, nameOf)].map(([name, own]) => ({
    name,
    points: own.map(point).sort((a, b) => a[0] - b[0]),
  }));
  const title = `${{ r2: "R²", auroc: "AUROC" }[metric] ?? "Accuracy"} by layer`;
  return card(title, chart(series, { x: "layer", y: metric, xTicks: layers, dots: true }));
}

function probePlots({ roc, calibration, confusion, scatter }, labels) {
  if (!labels.length) {
    const axes = { x: "actual", y: "predicted", dots: true, lines: false, diagonal: true };
    return card("Predicted against actual", chart([{ points: scatter }], axes));
  }
  const unit = { range: [0, 1], diagonal: true };
  const curves = Object.entries(roc).map(([name, points]) => ({ name, points }));
  const bins = [{ points: calibration.map((bin) => [bin.confidence, bin.accuracy]) }];
  return [
    card("ROC", chart(curves, { x: "false-positive rate", y: "true-positive rate", ...unit })),
    card("Calibration", chart(bins, { x: "confidence", y: "accuracy", dots: true, ...unit })),
    confusion.length > 0 && card("Confusion matrix", confusionTable(confusion, labels)),
  ];
}

function categories(probe) {
  const row = ([label, { num_positives: count, metrics }]) => {
    const cells = [count, metrics.auroc?.value.toFixed(3), metrics.f1?.value.toFixed(3)];
    return html("tr", {}, html("th", { scope: "row" }, label), cells.map((cell) => html("td", {}, cell ?? "–")));
  };
  const head = ["category", "positives", "auroc", "f1"].map((name) => heading(name));
  return card("By category", table("By category", head, Object.entries(evaluation(probe).by_label).map(row)));
}

function confusionTable(cells, labels) {
  const counts = labels.map(() => labels.map(() => 0));
  for (const [actual, predicted, count] of cells) counts[actual][predicted] = count;
  const totals = counts.map((row) => row.reduce((a, b) => a + b));
  const commonest = [...labels.keys()].sort((a, b) => totals[b] - totals[a]);
  const shown = commonest.slice(0, MAX_CONFUSED_CLASSES).sort((a, b) => a - b);
  const name = (at, scope) => html("th", { scope, title: labels[at] }, labels[at]);
  const cell = (row, column) => {
    const style = tint(row === column ? "accent" : "against", counts[row][column] / (totals[row] || 1));
    return html("td", { style }, counts[row][column]);
  };
  const rows = shown.map((row) => html("tr", {}, name(row, "row"), shown.map((at) => cell(row, at))));
  const part = shown.length < labels.length ? ` These are the ${shown.length} commonest.` : "";
  return [
    table("Confusion matrix", [html("td"), shown.map((at) => name(at, "col"))], rows, "confusion"),
    hint(`Rows are actual classes, and columns predicted ones.${part}`),
  ];
}
