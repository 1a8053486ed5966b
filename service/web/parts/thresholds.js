// What is known of a threshold. The rate that was aimed at is never given as the rate that it has.
import { count, percent, precise } from "../words.js";

// Release 0.2.0 stored only the interval of a calibrated rate.
function rate(value, interval) {
  const ends = interval.map(percent).join(" to ");
  return value == null ? ends : `${percent(value)} (${ends})`;
}

// For `facts`. `test` is the probe's evaluation on its test rows, if that was made at this threshold.
export function thresholdFacts(threshold, test) {
  const { label, value, review_value: floor, target_fpr: aim, num_negatives: harmless } = threshold;
  const { fpr_interval: rates, review_fpr_interval: reviewRates } = threshold;
  const tested = (test?.by_label?.[label] ?? test)?.metrics.fpr;
  return [
    ["Flagged above", precise(value)],
    ["Set on", aim && `${count(harmless, "harmless text")}, aiming at ${percent(aim)} false flags`],
    ["False flags to expect", rates && rate(threshold.expected_fpr, rates)],
    ["False flags on test rows", tested && rate(tested.value, tested.interval)],
    ["For review above", floor !== null && precise(floor)],
    ["Flagged or for review", reviewRates && rate(threshold.review_expected_fpr, reviewRates)],
  ];
}

// The same, of a probe that tags.
export function tagThresholdFacts({ value, target_recall: aim, num_tags: tags }, test) {
  const goal = aim ? `aiming at ${percent(aim)} recall` : "for the best F1";
  const tested = (name) => test?.metrics[name] && rate(test.metrics[name].value, test.metrics[name].interval);
  return [
    ["Tagged above", precise(value)],
    ["Set on", tags && `${count(tags, "known tag")}, ${goal}`],
    ["Recall on test rows", tested("char_recall")],
    ["Precision on test rows", tested("char_precision")],
  ];
}

// Since a flagged class need not be the likeliest.
export function thresholdNote(thresholds) {
  const rules = thresholds.map(({ label, value }) => `“${label}” is above ${precise(value)}`);
  return rules.length ? `It flags when ${rules.join(", or ")}.` : "It has no threshold, so it flags nothing. Calibrate it to set one.";
}
