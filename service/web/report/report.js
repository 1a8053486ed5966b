// A finished training job: the recommendation first, and then the evidence.
import { draft } from "../drafts.js";
import { headOf } from "../heads.js";
import { address, model } from "../model.js";
import { card, hint, link, maybe } from "../parts/elements.js";
import { nameMovedBy, promotionNote } from "../parts/names.js";
import { warnings } from "../parts/notices.js";
import { tryText } from "../parts/trying.js";
import { html } from "../vendor/lit-html.js";
import { comparison, nameIn } from "./comparison.js";
import { byDataset } from "./datasets.js";
import { listLinks, openRows, textList } from "./mistakes.js";
import { plots } from "./plots.js";
import { poolFigures } from "./pool.js";
import { tagFigures, tagVerdicts } from "./tags.js";

const GAINS = {
  none: "neither quadratic nor covariance beats mean",
  nonlinearity: "the gain is from nonlinearity",
  cooccurrence: "the gain is from co-occurrence",
  both: "the gain is from nonlinearity and co-occurrence",
  inconclusive: "there are too few test rows to tell",
};

function chosenProbe({ result }, query) {
  const withId = (id) => result.probes.find((probe) => probe.id === id);
  return withId(query.probe) ?? withId(result.best_probe);
}

export function open(view, query) {
  view.probe = chosenProbe(view.job, query);
  openRows(view, query);
}

export const namesOf = (job) => [[nameMovedBy(job), job.result.best_probe]];

function recommendation({ request, result, warnings: notices }) {
  const best = chosenProbe({ result }, {});
  return card(
    "Recommendation",
    html`<p class="recommendation">${result.recommendation?.message ?? `Use ${nameIn({ request }, best)}.`}</p>`,
    promotionNote({ request, result }),
    html`<p><a class="button primary" href=${address(["probes", best.id])}>Name, export or call it</a></p>`,
    warnings(notices),
  );
}

function verdicts(list) {
  const verdict = ({ layer, gain_from: from, message }) =>
    html`<details class="verdict"><summary>Layer ${layer}: ${GAINS[from]}</summary><p>${message}</p></details>`;
  return card(
    "What covariance adds",
    hint("Does the covariance method beat the mean, and why? Only mean, quadratic and covariance are compared."),
    list.map(verdict),
  );
}

export function draw(view) {
  const { job } = view;
  const probe = chosenProbe(job, model.query);
  const [drawVerdicts, figures] = headOf("result", job.result).marksPassages ? [tagVerdicts, tagFigures] : [verdicts, plots];
  return html`
    ${recommendation(job)} ${comparison(job, probe)} ${maybe(job.request.datasets, () => byDataset(job))}
    ${maybe(job.result.verdicts.length, () => drawVerdicts(job.result.verdicts))}
    <div class="row chosen">
      <h2>A closer look at ${nameIn(job, probe)}</h2>
      ${link("Name, export or call this probe", ["probes", probe.id])}
    </div>
    ${maybe(view.project && probe.validation, () => poolFigures(job, probe))}
    ${figures(job, probe)} ${card("Mistakes", listLinks(job, probe), textList(view))}
    ${card("Try a text", tryText(probe.id, draft(`trial ${job.id}`), view.trial))}
  `;
}
