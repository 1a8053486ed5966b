// All that the page knows about each kind of target. A new kind is one more entry.
import { button, checkboxes, maybe, select, tag } from "./parts/elements.js";
import { html } from "./vendor/lit-html.js";
import { count } from "./words.js";

const MOST_CLASSES = 4;
const TAGGING_METHODS = /^token_/;
const ANSWERS = [
  [true, "yes"],
  [false, "no"],
  [null, "unknown"],
];

// With two classes or many. The other kinds say how they differ.
const classification = {
  name: "classes",
  owns: {}, // what no other kind owns, among the replies that do not name their `task`
  metrics: ["accuracy", "auroc"],
  metricsWithoutThreshold: ["log_loss", "ece"],
  chosenBy: "log_loss",
  hasClasses: true, // which it can get wrong, and flag
  flagsOneClass: true,
  takesSeveral: false, // labels for one text
  marksPassages: false, // in place of one answer for a whole text
  mistakes: ["wrong", "Texts that it got wrong"], // the list that shows them, and its link
  takesMethod: (method) => !TAGGING_METHODS.test(method),
  subjectOf: (explanation) => `“${explanation.label}”`,
  labelOf: (row) => row.label,
  labelControl: (classes, label, change) => select("Label", classes, label, change),
  // For a text that may have no label yet.
  answerControl: (classes, label, change) => select("Label", [[null, "not given"], ...classes], label, change),
  outcome(prediction) {
    const { label, probabilities, flagged } = prediction;
    if (flagged === undefined) return labelsWithChances([label], prediction);
    // A threshold may flag a class that is not the likeliest.
    const likeliest = Object.keys(probabilities).sort((a, b) => probabilities[b] - probabilities[a]);
    const chances = likeliest.slice(0, MOST_CLASSES).map((name) => `“${name}” ${probabilities[name].toFixed(3)}`);
    return html`${maybe(!flagged, () => html`<strong>Not flagged</strong>`)}${marks(prediction)} ${chances.join(", ")}`;
  },
};

export const HEADS = {
  classification,
  regression: {
    ...classification,
    name: "quantities",
    owns: {
      result: ({ labels }) => !labels.length,
      prediction: (scores) => "value" in scores,
      evaluation: ({ metrics }) => "rmse" in metrics,
    },
    mistakes: ["largest", "Its largest misses"],
    metrics: ["r2", "rmse", "spearman"],
    metricsWithoutThreshold: [],
    chosenBy: "rmse",
    hasClasses: false,
    flagsOneClass: false,
    subjectOf: () => "the value",
    labelControl(_, label, change) {
      // A number input would silently drop the comma of 3,5.
      const take = ({ target }) => {
        const typed = target.value.trim().replace(",", ".");
        const isNumber = typed !== "" && Number.isFinite(Number(typed));
        target.setCustomValidity(isNumber ? "" : "A label here is a number, such as 3.5.");
        target.value = isNumber ? typed : label;
        if (target.reportValidity()) change(typed);
      };
      return html`<label>Label <input size="10" autocomplete="off" .value=${label} @change=${take} /></label>`;
    },
    outcome: ({ value }) =>
      html`Predicted <strong>${Math.abs(value) < 1000 ? value.toPrecision(4) : value.toFixed(1)}</strong>`,
  },
  multi_label: {
    ...classification,
    name: "several categories",
    owns: {
      result: ({ probes }) => probes.some((probe) => !probe.tag_threshold && (probe.test ?? probe.validation)?.by_label),
      prediction: (scores) => "labels" in scores && !("tags" in scores),
      labelSummary: (summary) => summary.multi_label && !summary.tagging,
      evaluation: ({ by_label: byLabel, metrics }) => byLabel && !("char_f1_by_text" in metrics),
    },
    metrics: ["auroc", "macro_f1"],
    flagsOneClass: false,
    takesSeveral: true,
    labelOf: (row) => row.labels ?? [row.label],
    labelControl(categories, labels, change) {
      if (!Array.isArray(labels)) {
        const answer = (name) => (said) => change({ ...labels, [name]: said });
        return categories.map((name) => select(name, ANSWERS, labels[name] ?? null, answer(name)));
      }
      const known = labels.filter((name) => categories.includes(name));
      const others = labels.filter((name) => !categories.includes(name));
      return checkboxes("Labels", categories, known, (ticked) => change([...ticked, ...others]));
    },
    answerControl(categories, labels, change) {
      const none = labels ? maybe(labels.length === 0, () => "None applies.") : button("None applies", () => change([]));
      return [this.labelControl(categories, labels ?? [], change), none];
    },
    outcome: (prediction) => labelsWithChances(prediction.labels, prediction),
  },
  // It has no control for a label, since a whole text's label says nothing of its passages.
  tagging: {
    name: "tags on passages",
    owns: {
      result: ({ probes }) => probes.some((probe) => probe.tag_threshold),
      prediction: (scores) => "tags" in scores,
      labelSummary: (summary) => summary.tagging,
      evaluation: ({ metrics }) => "char_f1_by_text" in metrics,
    },
    metrics: ["char_f1", "char_f1_by_text", "char_precision", "char_recall", "exact_f1"],
    metricsWithoutThreshold: [],
    chosenBy: "mean_f1",
    hasClasses: false,
    flagsOneClass: false,
    takesSeveral: false,
    marksPassages: true,
    mistakes: classification.mistakes,
    takesMethod: (method) => TAGGING_METHODS.test(method),
    outcome({ tags }) {
      const counts = [...Map.groupBy(tags, ({ label }) => label)].map(([label, own]) => `${label} (${own.length})`);
      return tags.length ? html`<strong>${count(tags.length, "tag")}</strong>: ${counts.join(", ")}` : html`<strong>No tags</strong>`;
    },
  },
};

// Such as headOf("prediction", prediction).
export const headOf = (kind, reply) => Object.values(HEADS).find(({ owns }) => owns[kind]?.(reply)) ?? classification;

// Of a card or a calibration's result: its one threshold, or each category's.
export const thresholdsOf = ({ threshold, thresholds = {} }) => (threshold ? [threshold] : Object.values(thresholds));

export const recallOf = (calibration, label) => calibration.recall ?? calibration.recall_by_label?.[label];

const marks = ({ flagged, review }) => [
  maybe(flagged, () => tag("flagged", "alarm")),
  maybe(review, () => tag("for review")),
];

function labelsWithChances(labels, prediction) {
  const chances = labels.map((name) => prediction.probabilities[name].toFixed(3)).join(", ");
  const names = labels.join(", ") || "No category";
  return html`<strong>${names}</strong>${chances && ` with probability ${chances}`} ${marks(prediction)}`;
}

export const isOfOneLayer = (probe) => probe.method !== "blend";
