// The API's names, in the words that the page uses.

export const METRICS = {
  accuracy: ["Accuracy", "The share of texts that get the right class."],
  auroc: ["AUROC", "How often a text of the class scores above one that is not: 0.5 is chance, and 1 is perfect."],
  macro_f1: ["Macro F1", "Misses and false alarms in one figure, with every class counted alike: 1 is perfect."],
  f1: ["F1", "Misses and false alarms in one figure: 1 is perfect."],
  log_loss: ["Log loss", "Punishes confident mistakes. Lower is better."],
  ece: ["Calibration error", "How far the probabilities are from how often the probe is right. Lower is better."],
  fpr: ["False flags", "The share of harmless texts that are flagged."],
  recall: ["Recall", "Of the texts that should be flagged, the share that are."],
  precision: ["Precision", "Of the texts that are flagged, the share that should be."],
  r2: ["R²", "The share of the labels' spread that is explained: 0 is guessing the mean, and 1 is perfect."],
  rmse: ["RMSE", "The typical error, in the labels' units. Lower is better."],
  spearman: ["Spearman", "How well the predictions put the texts in order: 1 is perfect."],
  char_f1: ["Character F1", "Missed and falsely tagged characters in one figure: 1 is perfect."],
  char_f1_by_text: ["F1 by text", "Each text's character F1, averaged. Finding nothing where there is nothing scores 1."],
  char_precision: ["Character precision", "Of the characters that are tagged, the share that should be."],
  char_recall: ["Character recall", "Of the characters that should be tagged, the share that are."],
  exact_f1: ["Exact F1", "A tag counts only if its start, its end and its label are all right: 1 is perfect."],
  mean_f1: ["Mean F1", "The mean of character F1 by text and exact F1: 1 is perfect."],
};
export const METHODS = {
  mean: "Weighs the average of a text's tokens. It is the simplest, and often enough.",
  last: "Weighs only a text's last token.",
  mass_mean: "Compares a text with each class's average. It needs few rows.",
  attention: "Learns which tokens matter, and weighs those.",
  rolling: "Scores every short passage and takes the highest, so it finds one bad part of a long text.",
  quadratic: "Like mean, but it can also learn that two things matter only together.",
  covariance: "Looks at which things occur together in the same token, which an average loses.",
  moment_kernel: "Like covariance, with every pair of things. It is slow on many rows.",
  bhattacharyya: "Compares how two texts' tokens are spread. It is slow on many rows.",
  signature: "Also sees what comes before what.",
  rfm: "Compares texts' averages, and learns which differences count.",
  blend: "Combines the job's other probes.",
  token_linear: "Tags each token by itself.",
  token_quadratic: "Tags each token by itself, and can learn that two things matter only together.",
  token_network: "Tags each token by reading it with its neighbours.",
};
export const BASELINES = {
  majority_class: "Always gives the commonest label.",
  mean_label: "Always gives the average label.",
  text_length: "Judges only by a text's length.",
  bag_of_words: "Judges only by which words a text has.",
  every_word: "Tags every word.",
  word_list: "Tags the words that were usually tagged in training.",
};
export const LOWER_IS_BETTER = ["log_loss", "ece", "rmse"];
export const JOB_KINDS = {
  train: "Training",
  score: "Scoring",
  calibrate: "Calibration",
  compare: "Comparison",
  read: "Reading",
};

// Below these sizes three decimals would say too little. The SDK's `figures.py` has the same rules.
const SMALL = { rmse: 0.1, fpr: 0.001 };

const rounded = (value, digits) => Number(value.toFixed(digits)).toFixed(digits); // never "-0.00"
const shown = (value, name) => (value && Math.abs(value) < SMALL[name] ? value.toPrecision(3) : rounded(value, 3));
// Of one of an evaluation's `metrics`, which may lack it.
export const figure = (metrics, name) => (metrics?.[name] ? shown(metrics[name].value, name) : "–");
export const range = (metrics, name) => metrics?.[name]?.interval.map((end) => shown(end, name)).join(" to ");

// With enough decimals to show two digits of the largest of its kind.
export function signed(value, largest = Math.abs(value)) {
  const decimals = largest ? Math.max(2, 1 - Math.floor(Math.log10(largest))) : 2;
  return rounded(value, Math.min(decimals, 100)).replace(/^(?!-)/, "+");
}

// A threshold may be very near 0 or 1, and must not be shown as either.
export const precise = (chance) =>
  chance < 0.5 ? chance.toPrecision(3) : `${Number((1 - (1 - chance).toPrecision(3)).toFixed(15))}`;
export const percent = (share) => `${Number((100 * share).toPrecision(3))}%`;
export const count = (number, thing) => `${number.toLocaleString("en")} ${thing}${number === 1 ? "" : "s"}`;
export const when = (time, timeStyle = "short") =>
  new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle });
export const exactlyWhen = (time) => when(time, "medium");

// An id is too long for a heading, and only its end tells it from its neighbours.
export const shortName = (probe) => probe.replace(/^probe_[0-9a-f]{20}(?=[0-9a-f]{6}$)/, "probe_…");

// Of a spec, those named.
export const optionsOf = ({ method, ...options }, names = Object.keys(options)) =>
  names
    .filter((name) => name in options)
    .map((name) => `${name.replaceAll("_", " ")} ${options[name]}`)
    .join(", ");

// Of a request or a threshold.
export const aimOf = ({ target_fpr: fpr, target_recall: recall }) =>
  (fpr && `${percent(fpr)} false flags`) || (recall && `${percent(recall)} recall`) || "";

// Copies of one probe differ only in their thresholds.
function calibration({ threshold, tag_threshold: ofTags, thresholds = {} }) {
  const all = [threshold, ofTags, ...Object.values(thresholds)].filter(Boolean);
  const values = all.slice(0, 3).map(({ value }) => precise(value)).join(", ");
  return `, calibrated to ${values}${all.length > 3 ? ", …" : ""}${aimOf(all[0]) && ` for ${aimOf(all[0])}`}`;
}

// A default monitor's probes differ only in their window.
export function describe(card, telling = ["window", "pool"]) {
  const { method, spec = {}, layers, calibrated_from: isCalibrated } = card;
  const options = optionsOf(spec, telling);
  const where = `layer${layers.length > 1 ? "s" : ""} ${layers.toSorted((a, b) => a - b).join(", ")}`;
  return `${method}${options && ` (${options})`}, ${where}${isCalibrated ? calibration(card) : ""}`;
}
