// A report's lists of the texts that a probe got wrong.
import { headOf } from "../heads.js";
import { address, model } from "../model.js";
import { hint, link, maybe } from "../parts/elements.js";
import { html, nothing } from "../vendor/lit-html.js";
import { count } from "../words.js";
import { downloads } from "./downloads.js";
import { hasCorrections, labelControl, rerun } from "./labels.js";
import { listIn, mistakeLists } from "./lists.js";
import { fetchRows, openPage, rowList } from "./rows.js";

const SPLITS = {
  test: ["Test", "No probe was trained or chosen on these."],
  validation: ["Validation", "These chose the best probe. Each was scored by a fit that left it out."],
};

const splitsOf = (probe) => Object.keys(SPLITS).filter((split) => probe[split]);

// Every list of mistakes is of one split, and the test comes first.
function splitOf(probe, { show, split }) {
  if (show === "cell") return "test"; // as the matrix is
  return splitsOf(probe).find((one) => one === split) ?? (show === "all" ? undefined : splitsOf(probe)[0]);
}

const filtersOf = (probe, query) => ({ probe: probe.id, split: splitOf(probe, query), ...listIn(query).filters });

async function fetchDoubtful(view, signal) {
  const { job, probe } = view;
  const fetchOne = ({ index }) =>
    fetchRows(view, { probe: probe.id, limit: 1, after: index ? index - 1 : null }, signal);
  const pages = await Promise.all(job.result.suspect_rows.map(fetchOne));
  return { data: pages.flatMap((page) => page.data) };
}

export function openRows(view, query) {
  const fetchFiltered = (signal) => fetchRows(view, { after: query.after, ...filtersOf(view.probe, query) }, signal);
  if (query.show === "doubtful") openPage(view, query, (signal) => fetchDoubtful(view, signal));
  else openPage(view, query, listIn(query) && fetchFiltered);
}

export function listLinks({ id, result }, probe) {
  if (!result.recommendation)
    return hint("This job is from before the service kept held-out rows. Train again to see them.");
  if (!probe.test && !probe.validation) return hint("No rows were held out, so nothing was checked.");
  const open = (words, query) => link(words, ["jobs", id], { probe: probe.id, ...query });
  const head = headOf("result", result);
  const suspects = result.suspect_rows.length;
  const wereChecked = !head.marksPassages && result.recommendation.finding !== "nothing"; // the others cannot doubt a label
  const noDoubts = maybe(wereChecked, () => html`<span class="hint">No label is in doubt.</span>`);
  const mistakes = mistakeLists(head, probe, result.labels).map((list) => open(...list));
  return html`<p class="row start">
    ${mistakes} ${open("All held-out texts", { show: "all" })}
    ${suspects ? open(count(suspects, "doubtful label"), { show: "doubtful" }) : noDoubts}
  </p>
  ${maybe(head.marksPassages, () => hint("A tag with a wrong edge or a wrong label is both missed and false."))}`;
}

function splitTabs(probe, shown) {
  const tab = (split) => {
    const there = address(model.path, { ...model.query, split, after: null, row: null });
    return html`<a href=${there} aria-current=${split === shown ? "true" : nothing}>${SPLITS[split][0]} rows</a>`;
  };
  return html`<nav class="tabs" aria-label="Which rows">${splitsOf(probe).map(tab)}</nav>
    ${maybe(shown, () => hint(SPLITS[shown][1]))}`;
}

export function textList(view) {
  const { job, probe } = view;
  const { query } = model;
  const correction = (row) => maybe(!headOf("result", job.result).marksPassages, () => labelControl(view, row));
  const filtered = (list) => {
    const split = splitOf(probe, query);
    const heading = `${SPLITS[split]?.[0] ?? "Held-out"} texts${list.words}`;
    const tabs = maybe(query.show !== "cell", () => splitTabs(probe, split));
    const rows = rowList(view, heading, correction, { tabs, namesSplits: !split });
    const note = hasCorrections(job) ? "Your corrections are not in it. They will be in the next report's." : "";
    return [rows, maybe(!view.rows.error, () => downloads(view, filtersOf(probe, query), note))];
  };
  const doubtful = () => rowList(view, "The labels that the best probe doubts most", correction, { namesSplits: true });
  return [query.show === "doubtful" ? doubtful() : maybe(listIn(query), filtered), rerun(view)];
}
