// The lists of a job's rows, and the links to them.
import { thresholdsOf } from "../heads.js";
import { link } from "../parts/elements.js";
import { html } from "../vendor/lit-html.js";

const labelled = (label) => (label ? ` labelled “${label}”` : "");

// By the address's `show`. From the query, each gives what follows "texts" in its heading, and its filters.
const LISTS = {
  all: ({ label }) => [labelled(label), { label }],
  cell: ({ label, predicted }) => [`${labelled(label)} and predicted “${predicted}”`, { label, predicted }],
  wrong: ({ label }) => [`${labelled(label)} that it got wrong`, { label, wrong: true }],
  flagged: ({ label }) => [`${labelled(label)} that it flagged`, { label, flagged: true }],
  missed: ({ label }) => [`${labelled(label)} that it did not flag`, { label, flagged: false }],
  misses: ({ label }) => [` where it missed “${label}”`, { missed: label }],
  alarms: ({ label }) => [` where it wrongly found “${label}”`, { false_alarm: label }],
  largest: () => [", the largest misses first", { sort: "miss" }],
};

// Null if the query names none.
export function listIn(query) {
  if (!Object.hasOwn(LISTS, query.show)) return null;
  const [words, filters] = LISTS[query.show](query);
  return { words, filters };
}

// The lists of a probe's mistakes, each as its link's words and its query.
export function mistakeLists(head, card, labels) {
  const [threshold] = head.flagsOneClass ? thresholdsOf(card) : [];
  const [show, words] = head.mistakes;
  // With a threshold, the flag is the decision, and not the likeliest class.
  const byFlag = (label) =>
    label === threshold.label
      ? [`Missed “${label}” texts`, { show: "missed", label }]
      : [`Falsely flagged “${label}” texts`, { show: "flagged", label }];
  return threshold ? labels.map(byFlag) : [[words, { show }]];
}

// For a table of categories or of tags' labels. `query` is what the job's address needs besides.
export function faultLinks(job, query) {
  const open = (words, show, label) =>
    link(html`${words}<span class="unseen"> of ${label}</span>`, ["jobs", job.id], { ...query, show, label });
  return (label) => html`${open("Misses", "misses", label)} ${open("False alarms", "alarms", label)}`;
}
