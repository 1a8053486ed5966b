// What a report shows only of a probe that tags.
import { card, facts, hint, line, link, maybe, table, withInterval } from "../parts/elements.js";
import { tagThresholdFacts } from "../parts/thresholds.js";
import { html } from "../vendor/lit-html.js";
import { METRICS, count } from "../words.js";
import { faultLinks } from "./lists.js";

const OF_A_LABEL = ["char_f1", "char_precision", "char_recall", "exact_f1"];

const headings = (names) => names.map((name) => METRICS[name][0]);

// `mistakesOf` gives the links to a label's mistakes.
export function labelTable({ metrics, by_label: byLabel = {} }, mistakesOf) {
  const figures = (found) => OF_A_LABEL.map((name) => withInterval(found, name));
  const row = ([label, own]) => line(label, mistakesOf(label), own.num_positives, ...figures(own.metrics));
  const rows = [line(html`<strong>All labels</strong>`, "", "", ...figures(metrics)), Object.entries(byLabel).map(row)];
  return table("By label", ["Label", "Mistakes", "Texts", ...headings(OF_A_LABEL)], rows, "named");
}

function byLabel(job, probe, evaluation) {
  return card(
    "By label",
    labelTable(evaluation, faultLinks(job, { probe: probe.id })),
    hint(
      `On ${count(evaluation.num_rows, probe.test ? "test row" : "validation row")}, with 95% intervals. `,
      "For all labels together, a character is right whichever label it has.",
    ),
  );
}

export const tagFigures = (job, probe) => [
  maybe(probe.test ?? probe.validation, (evaluation) => byLabel(job, probe, evaluation)),
  card(
    "Threshold",
    facts(tagThresholdFacts(probe.tag_threshold, probe.test)),
    html`<p>${link("Set another threshold", ["probes", probe.id])}</p>`,
  ),
];

export const tagVerdicts = (list) => card("Does nonlinearity help?", list.map(({ message }) => html`<p>${message}</p>`));
