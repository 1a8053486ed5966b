// A finished calibration job. Its rows are not shown, since they hold the old probe's flags.
import { recallOf, thresholdsOf } from "../heads.js";
import { act } from "../model.js";
import { button, card, facts, hint, link, maybe, withInterval } from "../parts/elements.js";
import { promotionNote } from "../parts/names.js";
import { problem, warnings } from "../parts/notices.js";
import { startJob } from "../parts/submissions.js";
import { thresholdFacts } from "../parts/thresholds.js";
import { html } from "../vendor/lit-html.js";

export function open() {}

function threshold(result, one) {
  const recall = recallOf(result, one.label);
  return html`<h3>${one.label}</h3>
    ${facts([...thresholdFacts(one), ["Recall", recall && withInterval({ recall }, "recall")]])}`;
}

export function draw({ job: { request, result, warnings: notices }, rerun }) {
  const score = () => act(rerun, () => startJob("score", { probes: [result.probe], datasets: [request.dataset] }));
  return card(
    "Result",
    html`<p>This made ${link("a new probe", ["probes", result.probe])} with the same weights.</p>`,
    promotionNote({ request, result }),
    thresholdsOf(result).map((one) => threshold(result, one)),
    warnings(notices),
    maybe(request.dataset, () => [
      hint("Each range is a 95% interval, for traffic like this file's."),
      button("See what it flags in this file", score),
      problem(rerun.error),
    ]),
  );
}
