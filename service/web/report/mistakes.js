// The lists of texts that a probe got wrong.
import { headOf, thresholdsOf } from "../heads.js";
import { model } from "../model.js";
import { hint, link, maybe } from "../parts/elements.js";
import { html } from "../vendor/lit-html.js";
import { count } from "../words.js";
import { labelControl, rerun } from "./labels.js";
import { fetchRows, openPage, rowList } from "./rows.js";

// By the address's `show`: each list's heading, and the filters that it adds to the address's own.
const LISTS = new Map()
  .set("cell", {
    heading: ({ label, predicted }) => `Test texts labelled “${label}” and predicted “${predicted}”`,
    filters: { split: "test" },
  })
  .set("wrong", { heading: (query) => `${heldOut(query)} that it got wrong`, filters: { wrong: true } })
  .set("missed", { heading: (query) => `${heldOut(query)} that it did not flag`, filters: { flagged: false } })
  .set("flagged", { heading: (query) => `${heldOut(query)} that it flagged`, filters: { flagged: true } })
  .set("all", { heading: heldOut, filters: {} })
  .set("doubtful", { heading: () => "The labels that the best probe doubts most", fetch: fetchDoubtful });

function heldOut({ label }) {
  return label ? `Held-out texts labelled “${label}”` : "Held-out texts";
}

async function fetchDoubtful(view, signal) {
  const { job, probe } = view;
  const fetchOne = ({ index }) => fetchRows(view, { probe, limit: 1, after: index ? index - 1 : null }, signal);
  const pages = await Promise.all(job.result.suspect_rows.map(fetchOne));
  return { data: pages.flatMap((page) => page.data) };
}

export function openRows(view, query) {
  const { show, label, predicted, after } = query;
  const list = LISTS.get(show);
  const fetchFiltered = (signal) =>
    fetchRows(view, { probe: view.probe, label, predicted, after, ...list.filters }, signal);
  openPage(view, query, list && ((signal) => list.fetch?.(view, signal) ?? fetchFiltered(signal)));
}

export function listLinks({ id, result }, probe) {
  if (!result.recommendation)
    return hint("This job is from before the service kept held-out rows. Train again to see them.");
  if (!probe.test && !probe.validation) return hint("No rows were held out, so nothing was checked.");
  const open = (show, words, label) => link(words, ["jobs", id], { probe: probe.id, show, label });
  const head = headOf("result", result);
  const [threshold] = head.flagsOneClass ? thresholdsOf(probe) : [];
  // With a threshold, the flag is the decision, and not the likeliest class.
  const byFlag = (label) =>
    label === threshold.label
      ? open("missed", `Missed “${label}” texts`, label)
      : open("flagged", `Falsely flagged “${label}” texts`, label);
  const byClass = () => open("wrong", "Texts that it got wrong");
  const suspects = result.suspect_rows.length;
  const wereChecked = !head.marksPassages && result.recommendation.finding !== "nothing"; // the others cannot doubt a label
  const noDoubts = maybe(wereChecked, () => html`<span class="hint">No label is in doubt.</span>`);
  return html`<p class="row start">
    ${threshold ? result.labels.map(byFlag) : maybe(head.hasClasses || head.marksPassages, byClass)} ${open("all", "All held-out texts")}
    ${suspects ? open("doubtful", count(suspects, "doubtful label")) : noDoubts}
  </p>
  ${maybe(head.marksPassages, () => hint("A tag with a wrong edge or a wrong label is both missed and false."))}`;
}

export function textList(view) {
  const list = LISTS.get(model.query.show);
  const { marksPassages } = headOf("result", view.job.result);
  const correction = (row) => maybe(!marksPassages, () => labelControl(view.job, row));
  const drawList = () => rowList(view, list.heading(model.query), correction);
  return [maybe(list, drawList), rerun(view)];
}
