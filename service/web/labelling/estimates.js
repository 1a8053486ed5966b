// How well a probe would do on a project's whole pool.
import { card, hint, line, maybe, table } from "../parts/elements.js";
import { glossary } from "../report/comparison.js";
import { html } from "../vendor/lit-html.js";
import { METRICS } from "../words.js";

const FIGURES = ["recall", "precision", "fpr"];
const nameOf = (figure) => METRICS[figure][0];

// Intervals this wide do not bear a third digit.
const rough = (share) => `${Number((100 * share).toPrecision(2))}%`;
const ends = ({ interval }) => interval.map(rough).join(" to ");
const withEnds = (share) => (share ? html`${rough(share.value)} <span class="hint">${ends(share)}</span>` : "–");

function ofLabel(name, own, starting) {
  const label = `“${name}”`;
  const probes = [["From your labels", own], ["Starting probe", starting]].filter(([, estimate]) => estimate);
  const row = (figure) => line(nameOf(figure), ...probes.map(([, estimate]) => withEnds(estimate[figure])));
  const prevalence = (own ?? starting).prevalence;
  return html`
    ${maybe(prevalence, () => html`<p>About <strong>${rough(prevalence.value)}</strong> of the texts are ${label} (${ends(prevalence)}).</p>`)}
    ${table(`Estimate for ${name}`, ["", ...probes.map(([heading]) => heading)], FIGURES.map(row))}
  `;
}

// With several labels, one table has them all.
function byLabel(labels, own, starting) {
  const cells = (estimate) => ["prevalence", ...FIGURES].map((figure) => withEnds(estimate[figure]));
  const rows = labels.map((label) => [
    maybe(own.get(label), (estimate) => line(label, ...cells(estimate))),
    maybe(starting.get(label), (estimate) => line(`${label}, starting probe`, ...cells(estimate))),
  ]);
  return table("Estimates", ["Label", "Share of texts", ...FIGURES.map(nameOf)], rows, "comparison");
}

export function estimates(project) {
  const { positive_label: positive, estimate, probe_estimate: probeEstimate } = project;
  const [own, starting] = [project.estimates, project.probe_estimates].map((all) => new Map(Object.entries(all ?? {})));
  if (!(estimate || probeEstimate || own.size || starting.size)) {
    const isUnsampled = project.warnings.some(({ code }) => code === "unflagged_not_kept");
    if (isUnsampled) return card("Estimate", hint("There is none, since the guard kept no sample of its unflagged texts."));
    return card("Estimate", hint("It appears after a few dozen labels, once they include texts with and without the label."));
  }
  return card(
    "Estimate",
    positive ? ofLabel(positive, estimate, probeEstimate) : byLabel(project.labels, own, starting),
    glossary(FIGURES),
    hint("The figures are for all the project's texts, with 95% intervals. They come from a quick probe, so the trained one may differ."),
  );
}
