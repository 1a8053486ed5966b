// A job's probes side by side, in the order of the figure that chose the best.
import { headOf } from "../heads.js";
import { address } from "../model.js";
import { whisker } from "../parts/charts.js";
import { card, facts, hint, maybe, table, tag, withInterval } from "../parts/elements.js";
import { html, nothing } from "../vendor/lit-html.js";
import { BASELINES, LOWER_IS_BETTER, METHODS, METRICS, count, describe, figure, optionsOf } from "../words.js";

export function metricsOf({ request, result }) {
  if (request.purpose === "monitor") return ["auroc", "recall", "fpr"];
  const { metrics, metricsWithoutThreshold } = headOf("result", result);
  return [...metrics, ...(request.target_fpr ? ["recall", "fpr"] : metricsWithoutThreshold)];
}

// The options that tell a spec from the job's others of its method.
function telling({ request }, spec) {
  const alike = Map.groupBy(request.specs, ({ method }) => method).get(spec.method);
  return Object.keys(spec).filter((name) => alike.some((other) => other[name] !== spec[name]));
}

export function methodIn(job, probe) {
  const spec = job.request.specs[probe.spec_index];
  return `${probe.method} ${optionsOf(spec, telling(job, spec))}`.trim();
}

export function nameIn(job, probe) {
  const spec = job.request.specs[probe.spec_index];
  return describe({ ...probe, spec }, telling(job, spec));
}

export const glossary = (metrics) =>
  html`<div class="hint">${facts([...new Set(metrics)].map((name) => METRICS[name]))}</div>`;

function methodGlossary({ probes, baselines }) {
  const methods = [...new Set(probes.map(({ method }) => method))].map((method) => [method, METHODS[method]]);
  const others = baselines.map(({ name }) => [name.replaceAll("_", " "), BASELINES[name]]);
  return html`<details>
    <summary>What these probes are</summary>
    ${hint(
      "A language model cuts each text into tokens, which are pieces of words, ",
      "and each of its layers gives every token some numbers. ",
      "A probe judges the text from those of one layer. A baseline uses no model.",
    )}
    <div class="hint">${facts([...methods, ...others])}</div>
  </details>`;
}

export function comparison(job, chosen) {
  const { probes, baselines, best_probe: best } = job.result;
  const chosenBy = job.request.select_by ?? headOf("result", job.result).chosenBy;
  const validationMetrics = (entry) => (entry.long_validation ?? entry.validation)?.metrics;
  const validation = (entry) => validationMetrics(entry)?.[chosenBy];
  const sign = LOWER_IS_BETTER.includes(chosenBy) ? 1 : -1;
  const loss = (probe) => (validation(probe) ? sign * validation(probe).value : Number.MAX_VALUE);
  const rank = (probe) => (probe.id === best ? -Infinity : loss(probe));
  const sorted = probes.toSorted((a, b) => rank(a) - rank(b));

  const [first, ...others] = probes[0].test ? metricsOf(job) : [];
  const bounds = [...probes, ...baselines].flatMap((entry) => entry.test?.metrics[first]?.interval ?? []);
  const link = (probe) => html`
    <a href=${address(["jobs", job.id], { probe: probe.id })} aria-current=${probe === chosen || nothing}>${nameIn(job, probe)}</a>
    ${maybe(probe.id === best && validation(probe), () => tag("best"))}`;
  const tested = (found) => html`
    <td>${withInterval(found, first)}</td>
    <td class="wide">${maybe(found[first], (metric) => whisker(metric, bounds))}</td>
    ${others.map((name) => html`<td>${figure(found, name)}</td>`)}`;
  const kindOf = (entry) => (entry.id ? "" : "baseline");
  const row = (entry) => html`<tr class=${entry === chosen ? "current" : kindOf(entry)}>
    <th scope="row">${entry.id ? link(entry) : entry.name.replaceAll("_", " ")}</th>
    <td>${figure(validationMetrics(entry), chosenBy)}</td>
    ${maybe(first, () => tested(entry.test?.metrics ?? {}))}
  </tr>`;

  const head = ["Probe", `${METRICS[chosenBy][0]}, validation`];
  if (first) head.push(METRICS[first][0], "", ...others.map((name) => METRICS[name][0]));
  const testRows = first && count(probes[0].test.num_rows, "test row");
  const rest = first ? `The other figures are on ${testRows}, with a 95% interval. Grey lines are baselines.` : "";
  const choice = probes.some(validation)
    ? "The validation figure chose the best."
    : "No rows were kept for validation.";
  return card(
    "Probes",
    table("Probes side by side", head, [...sorted, ...baselines].map(row), "comparison"),
    hint(`${choice} ${rest} Pick a probe to look at it below.`),
    methodGlossary(job.result),
    glossary(first ? [first, ...others, chosenBy] : [chosenBy]),
  );
}
