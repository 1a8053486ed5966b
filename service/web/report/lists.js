// The lists of a job's rows, and the links to them.
import { link } from "../parts/elements.js";
import { html } from "../vendor/lit-html.js";

const labelled = ({ label }) => (label ? ` labelled “${label}”` : "");

// By the address's `show`: what follows "texts" in its heading, and its filters.
export const LISTS = new Map(
  Object.entries({
    all: { words: labelled, filters: ({ label }) => ({ label }) },
    cell: {
      words: (query) => `${labelled(query)} and predicted “${query.predicted}”`,
      filters: ({ label, predicted }) => ({ label, predicted }),
    },
    wrong: { words: (query) => `${labelled(query)} that it got wrong`, filters: ({ label }) => ({ label, wrong: true }) },
    flagged: { words: (query) => `${labelled(query)} that it flagged`, filters: ({ label }) => ({ label, flagged: true }) },
    missed: { words: (query) => `${labelled(query)} that it did not flag`, filters: ({ label }) => ({ label, flagged: false }) },
    misses: { words: ({ label }) => ` where it missed “${label}”`, filters: ({ label }) => ({ missed: label }) },
    alarms: { words: ({ label }) => ` where it wrongly found “${label}”`, filters: ({ label }) => ({ false_alarm: label }) },
    largest: { words: () => ", the largest misses first", filters: () => ({ sort: "miss" }) },
  }),
);

// For a table of categories or of tags' labels. `query` is what the job's address needs besides.
export function faultLinks(job, query) {
  const open = (words, show, label) => link(html`${words}<span class="unseen"> of ${label}</span>`, ["jobs", job.id], { ...query, show, label });
  return (label) => html`${open("Misses", "misses", label)} ${open("False alarms", "alarms", label)}`;
}
