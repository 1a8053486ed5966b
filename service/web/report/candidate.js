// A finished comparison job: the verdict on each file, and the texts on which the two probes differ.
import { model } from "../model.js";
import { card, hint, line, link, maybe, table, tag, withInterval } from "../parts/elements.js";
import { inPageWords, warnings } from "../parts/notices.js";
import { html } from "../vendor/lit-html.js";
import { percent } from "../words.js";
import { downloads } from "./downloads.js";
import { openRows, rowList } from "./rows.js";
import { labelOf } from "./scores.js";

const CHANGES = {
  lost: "Catches lost",
  gained: "Catches gained",
  newly_flagged: "New false flags",
  cleared: "False flags cleared",
};

const shownIn = ({ show }) => (show === "all" || Object.hasOwn(CHANGES, show) ? show : "lost");
const filtersOf = (shown) => (shown === "all" ? {} : { changed: shown });
const sentence = (message) => `${inPageWords({ message })}.`;
const verdict = (passed) => (passed ? tag("passed") : tag("not passed", "alarm"));

export const open = (view, query) => openRows(view, query, filtersOf(shownIn(query)));

// If the job moved a name, that name is expected at the candidate.
export function namesOf({ request, result }) {
  const probes = new Map().set(request.probe, result.probe).set(request.against, result.against);
  if (result.promotion?.moved) probes.set(request.alias, result.probe);
  return [...probes];
}

function summary({ request, result, warnings: notices }) {
  const candidate = link(request.probe, ["probes", result.probe]);
  const live = link(request.against, ["probes", result.against]);
  return card(
    ["Result ", verdict(result.passed)],
    html`<p>${sentence(result.reason)}</p>`,
    hint("The candidate is ", candidate, ", and the live probe ", live, "."),
    maybe(result.promotion?.moved, () => hint(`“${request.alias}” was pointed at the candidate.`)),
    warnings(notices),
  );
}

function figures(name, own) {
  const pair = (words, metric, shares) =>
    line(words, ...[shares.probe, shares.against].map((share) => withInterval({ [metric]: share }, metric)));
  const rows = [
    maybe(own.recall, () => [pair("Recall", "recall", own.recall), line("Caught by it alone", own.num_gained, own.num_lost)]),
    maybe(own.fpr, () => pair("False flags", "fpr", own.fpr)),
    own.at_equal_fpr.map(({ fpr, recall }) => pair(`Recall at ${percent(fpr)} false flags`, "recall", recall)),
  ];
  return table(name, ["", "Candidate", "Live probe"], rows);
}

function dataset({ name, passed, reason, by_label: byLabel }, at) {
  const title = name ?? `Data set ${at + 1}`;
  const labels = Object.entries(byLabel);
  const part = ([label, own]) => [
    html`<h3>${label} ${maybe(labels.length > 1, () => verdict(own.passed))}</h3>`,
    figures(`${title}: ${label}`, own),
  ];
  return card([title, " ", verdict(passed)], html`<p>${sentence(reason)}</p>`, labels.map(part));
}

function rows(view) {
  const { job } = view;
  const shown = shownIn(model.query);
  const parts = Object.values(job.result.by_dataset).flatMap((own) => Object.values(own.by_label));
  const total = (change) => parts.reduce((sum, own) => sum + own[`num_${change}`], 0);
  const words = (change) => (change === "all" ? "All texts" : `${CHANGES[change]} (${total(change)})`);
  const others = [...Object.keys(CHANGES), "all"].filter((change) => change !== shown);
  return card(
    "Where they differ",
    html`<p class="row start">${others.map((show) => link(words(show), model.path, { show }))}</p>`,
    downloads(view, filtersOf(shown)),
    maybe(view.lacksTexts, () => hint("A file was deleted from the service, so only the scores are left.")),
    rowList(view, words(shown), labelOf),
  );
}

export const draw = (view) => [summary(view.job), Object.values(view.job.result.by_dataset).map(dataset), rows(view)];
