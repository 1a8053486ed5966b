// The lists of texts that a probe got wrong.
import { headOf, thresholdsOf } from "../heads.js";
import { address, model } from "../model.js";
import { hint, maybe } from "../parts/elements.js";
import { html, nothing } from "../vendor/lit-html.js";
import { count } from "../words.js";
import { labelControl, rerun } from "./labels.js";
import { fetchRows, openPage, rowList } from "./rows.js";

// By the address's `show`: each list's heading, and how to fetch it.
const LISTS = new Map([
  [
    "cell",
    {
      heading: ({ label, predicted }) => `Test texts labelled “${label}” and predicted “${predicted}”`,
      fetch: ({ job, probe }, { label, predicted, after }) =>
        fetchRows(job, { probe, split: "test", label, predicted, after }),
    },
  ],
  [
    "wrong",
    {
      heading: ({ label }) => `Held-out texts ${label ? `labelled “${label}” ` : ""}that it got wrong`,
      fetch: ({ job, probe }, { label, after }) => fetchRows(job, { probe, wrong: true, label, after }),
    },
  ],
  [
    "missed",
    {
      heading: ({ label }) => `Held-out texts labelled “${label}” that it did not flag`,
      fetch: ({ job, probe }, { label, after }) => fetchRows(job, { probe, flagged: false, label, after }),
    },
  ],
  [
    "flagged",
    {
      heading: ({ label }) => `Held-out texts labelled “${label}” that it flagged`,
      fetch: ({ job, probe }, { label, after }) => fetchRows(job, { probe, flagged: true, label, after }),
    },
  ],
  [
    "all",
    {
      heading: () => "Held-out texts",
      fetch: ({ job, probe }, { after }) => fetchRows(job, { probe, after }),
    },
  ],
  [
    "doubtful",
    {
      heading: () => "The labels that the best probe doubts most",
      async fetch({ job, probe }) {
        const fetchOne = ({ index }) => fetchRows(job, { probe, limit: 1, after: index ? index - 1 : null });
        const pages = await Promise.all(job.result.suspect_rows.map(fetchOne));
        return { data: pages.flatMap((page) => page.data) };
      },
    },
  ],
]);

export function openRows(view, query) {
  const list = LISTS.get(query.show);
  openPage(view, query, list && (() => list.fetch(view, query)));
}

export function listLinks({ id, result }, probe) {
  if (!result.recommendation)
    return hint("This job is from before the service kept held-out rows. Train again to see them.");
  if (!probe.test && !probe.validation) return hint("No rows were held out, so nothing was checked.");
  const link = (show, words, label) =>
    html`<a href=${address(["jobs", id], { probe: probe.id, show, label })}>${words}</a>`;
  const head = headOf("result", result);
  const [threshold] = head.flagsOneClass ? thresholdsOf(probe) : [];
  // With a threshold, the flag is the decision, and not the likeliest class.
  const byFlag = (label) =>
    label === threshold.label
      ? link("missed", `Missed “${label}” texts`, label)
      : link("flagged", `Falsely flagged “${label}” texts`, label);
  const byClass = () => link("wrong", "Texts that it got wrong");
  const suspects = result.suspect_rows.length;
  const wereChecked = result.recommendation.finding !== "nothing"; // such a probe cannot doubt a label
  return html`<p class="row start">
    ${threshold ? result.labels.map(byFlag) : maybe(head.hasClasses, byClass)} ${link("all", "All held-out texts")}
    ${suspects ? link("doubtful", count(suspects, "doubtful label")) : maybe(wereChecked, () => html`<span class="hint">No label is in doubt.</span>`)}
  </p>`;
}

export function textList(view) {
  const { job, probe } = view;
  const list = LISTS.get(model.query.show);
  const overlaps = model.query.show === "cell" && job.result.probes.find(({ id }) => id === probe).test_with_overlap;
  return [
    list ? rowList(view, list.heading(model.query), (row) => labelControl(job, row)) : nothing,
    maybe(overlaps, () =>
      hint("The list also has the test texts that stand in training, which the matrix leaves out."),
    ),
    rerun(view),
  ];
}
