// The API's names and messages, in the words that the page uses.

export const CONTROLS = {
  text_column: "Text column",
  response_column: "Reply column",
  label_column: "Label column",
  label_columns: "Category columns",
  label_separator: "Between categories",
  sheet: "Sheet",
  encoding: "Encoding",
  format: "Format",
  header: "First row",
  on_invalid: "Skip bad rows",
  purpose: "Purpose",
  task: "Labels are",
  specs: "Methods",
  layers: "Layers",
  max_tokens: "Tokens to read",
  overflow: "Longer texts",
  positive_label: "Class to flag",
  target_fpr: "False flags, in %",
  alias: "Name",
};

const REWORDINGS = [
  [/`test` leaves them out, `test_with_overlap` does not/, "the figures leave them out"],
  [/`test` is null/, "there are no test figures"],
  [/`test`/g, "test figures"],
  [/`best_probe`/g, "the best probe"],
  [/`by_label`/g, "“By category”"],
  [/; `failed_fits` lists them/, ""],
  [/\bds_\w+, which/g, "the file that"],
  [/^rows\[(\d+)\][\w.]*:/, (_, position) => `Row ${Number(position) + 1}:`],
  [
    /set overflow to "window"( to read them whole)?|overflow "window" reads them all/g,
    "set “Longer texts” to “read them whole”",
  ],
  [/(?<=the label is empty; mend it), or/, ", choose “no labels” under “Label column”, or"],
  [
    /set task to "regression", or to "classification" if they are classes/g,
    "under “Labels are”, choose “quantities” or “classes”",
  ],
  [/set task to "multi_label"/g, "under “Labels are”, choose “as the file suggests”"],
  [/(set )?on_invalid=skip/g, "tick “Skip bad rows”"],
  [/(set )?labelled=false/g, "choose “no labels” under “Label column”"],
  [/set header=false/g, "choose “is data” under “First row”"],
  [/set format=text/g, "choose “text” under “Format”"],
  [/set label_columns to several columns of 0 and 1/g, "tick several “Category columns” of 0 and 1"],
  [/set (\w+_columns?|sheet|encoding)( to choose| to a name or a position)?/g, (all, name) => choose(name) ?? all],
  [/\b[a-z]+_[a-z]+\b|^(layers|specs|alias|task|sheet|encoding)(?=\S*:)/g, (name) => quoted(name) ?? name],
];
const quoted = (name) => (Object.hasOwn(CONTROLS, name) ? `“${CONTROLS[name]}”` : null);
const choose = (name) => quoted(name) && `choose the ${quoted(name)}`;

// What the service quotes is the user's own, and stays as it is.
const QUOTATION = /((?<!\w)'(?:[^'\\]|\\.)*')/;

export function inPageWords(message) {
  const reword = (part) => REWORDINGS.reduce((text, [from, to]) => text.replace(from, to), part);
  const text = message.split(QUOTATION).map((part, at) => (at % 2 ? part : reword(part)));
  return text.join("").replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase());
}

export const METRICS = {
  accuracy: ["Accuracy", "The share of texts that get the right class."],
  auroc: ["AUROC", "How often a text of the class scores above one that is not: 0.5 is chance, and 1 is perfect."],
  macro_f1: ["Macro F1", "Misses and false alarms in one figure, with every class counted alike: 1 is perfect."],
  f1: ["F1", "Misses and false alarms in one figure: 1 is perfect."],
  log_loss: ["Log loss", "Punishes confident mistakes. Lower is better."],
  ece: ["Calibration error", "How far the probabilities are from how often the probe is right. Lower is better."],
  fpr: ["False flags", "The share of harmless texts that are flagged."],
  recall: ["Recall", "The share of the texts to be caught that are flagged."],
  r2: ["R²", "The share of the labels' spread that is explained: 0 is guessing the mean, and 1 is perfect."],
  rmse: ["RMSE", "The typical miss, in the labels' units. Lower is better."],
  spearman: ["Spearman", "How well the predictions put the texts in order: 1 is perfect."],
};
export const LOWER_IS_BETTER = ["log_loss", "ece", "rmse"];
export const JOB_KINDS = { train: "Training", score: "Scoring", calibrate: "Calibration" };

export const rounded = (value, digits) => Number(value.toFixed(digits)).toFixed(digits); // never "-0.00"
export const figure = (metric) => (metric ? rounded(metric.value, 3) : "–");
export const range = (metric) => metric?.interval.map((end) => rounded(end, 3)).join(" to ");
// A threshold may be very near 0 or 1, and must not be shown as either.
export const precise = (chance) =>
  chance < 0.5 ? chance.toPrecision(3) : `${Number((1 - (1 - chance).toPrecision(3)).toFixed(15))}`;
export const percent = (share) => `${Number((100 * share).toPrecision(3))}%`;
export const count = (number, thing) => `${number.toLocaleString("en")} ${thing}${number === 1 ? "" : "s"}`;
export const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

// Of a spec, those named.
export const optionsOf = ({ method, ...options }, names = Object.keys(options)) =>
  names
    .filter((name) => name in options)
    .map((name) => `${name.replaceAll("_", " ")} ${options[name]}`)
    .join(", ");

// A default monitor's probes differ only in their window.
export function describe({ method, spec = {}, layers, calibrated_from: isCalibrated }, telling = ["window", "pool"]) {
  const options = optionsOf(spec, telling);
  const where = `layer${layers.length > 1 ? "s" : ""} ${layers.toSorted((a, b) => a - b).join(", ")}`;
  return `${method}${options && ` (${options})`}, ${where}${isCalibrated ? ", calibrated" : ""}`;
}
