// A finished calibration job. Its rows are not shown, since they may hold the old probe's flags.
import { recallOf, thresholdsOf } from "../heads.js";
import { act } from "../model.js";
import { button, card, facts, hint, line, link, maybe, table, withInterval } from "../parts/elements.js";
import { nameMovedBy, promotionNote } from "../parts/names.js";
import { problem, warnings } from "../parts/notices.js";
import { startJob } from "../parts/submissions.js";
import { tagThresholdFacts, thresholdFacts } from "../parts/thresholds.js";
import { html } from "../vendor/lit-html.js";

export function open() {}

export const namesOf = (job) => [[nameMovedBy(job), job.result.probe]];

function threshold(result, one) {
  const recall = recallOf(result, one.label);
  return html`<h3>${one.label}</h3>
    ${facts([...thresholdFacts(one), ["Recall", recall && withInterval({ recall }, "recall")]])}`;
}

function tagThreshold({ tag_threshold: own, recall, precision, recall_by_label: byLabel = {} }) {
  const shown = (metric) => metric && withInterval({ metric }, "metric");
  const rows = Object.entries(byLabel).map(([label, metric]) => line(label, shown(metric)));
  return [
    facts([...tagThresholdFacts(own), ["Character recall", shown(recall)], ["Character precision", shown(precision)]]),
    maybe(rows.length, () => table("Recall by label", ["Label", "Character recall"], rows, "narrow")),
  ];
}

export function draw({ job: { request, result, warnings: notices }, rerun }) {
  const score = () => act(rerun, () => startJob("score", { probes: [result.probe], datasets: [request.dataset] }));
  return card(
    "Result",
    html`<p>This made ${link("a new probe", ["probes", result.probe])} with the same weights.</p>`,
    request.alias ? promotionNote({ request, result }) : hint("No name was moved to it. Open it to give it one, or to score with it."),
    thresholdsOf(result).map((one) => threshold(result, one)),
    maybe(result.tag_threshold, () => tagThreshold(result)),
    warnings(notices),
    maybe(request.dataset, () => [
      hint("Each range is a 95% interval, for traffic like this file's."),
      button(`See what it ${result.tag_threshold ? "tags" : "flags"} in this file`, score),
      problem(rerun.error),
    ]),
  );
}
