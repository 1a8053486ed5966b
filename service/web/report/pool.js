// A probe from a project's labels. Its validation figures take the place of test rows.
import { card, hint, line, maybe, table, withInterval } from "../parts/elements.js";
import { METRICS } from "../words.js";
import { glossary } from "./comparison.js";

const SHOWN = ["recall", "precision", "fpr", "auroc", "accuracy"];
const UNWEIGHTED = ["too_few_random_rows", "weights_unused"];

export function poolFigures(job, probe) {
  const { metrics, by_label: byLabel } = probe.validation;
  const names = SHOWN.filter((name) => metrics[name]);
  const row = (name) => line(METRICS[name][0], withInterval(metrics, name));
  const isWeighted = !job.warnings.some(({ code }) => UNWEIGHTED.includes(code));
  const scope = isWeighted
    ? "The figures are weighted to stand for all the project's texts."
    : "The figures are not weighted, so they do not hold for the project's other texts.";
  return card(
    "Validation figures",
    table("Validation figures", ["", "With a 95% interval"], names.map(row), "narrow"),
    hint(`Each labelled text was scored by a fit that left it out. ${scope}`),
    maybe(byLabel, () => hint("They are averages over the categories.")),
    glossary(names),
  );
}
