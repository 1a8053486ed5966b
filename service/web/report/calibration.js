// A finished calibration job. Its rows are not shown, since they hold the old probe's flags.
import { startJob } from "../client.js";
import { recallOf, thresholdsOf } from "../heads.js";
import { act } from "../model.js";
import { button, card, facts, hint, link, maybe } from "../parts/elements.js";
import { problem, warnings } from "../parts/notices.js";
import { html } from "../vendor/lit-html.js";
import { count, figure, percent, precise } from "../words.js";

export function open() {}

function threshold(result, { label, value, review_value: floor, num_negatives: harmless, fpr_interval: rates }) {
  const recall = recallOf(result, label);
  return html`<h3>${label}</h3>
    ${facts([
      ["Flagged above", precise(value)],
      ["For review above", floor !== null && precise(floor)],
      ["Set on", harmless && count(harmless, "harmless text")],
      ["False flags", rates?.map(percent).join(" to ")],
      ["Recall", recall && figure(recall)],
    ])}`;
}

export function draw({ job: { request, result, warnings: notices }, rerun }) {
  const score = () => act(rerun, () => startJob("score", { probes: [result.probe], datasets: [request.dataset] }));
  return card(
    "Result",
    html`<p>This made ${link("a new probe", ["probes", result.probe])} with the same weights.
      ${maybe(request.alias, (name) => `“${name}” was pointed at it.`)}</p>`,
    thresholdsOf(result).map((one) => threshold(result, one)),
    warnings(notices),
    maybe(request.dataset, () => [
      hint("That range is a 95% interval for the share of false flags, on traffic like this file's."),
      button("See what it flags in this file", score),
      problem(rerun.error),
    ]),
  );
}
