// The best probe on each of a job's data sets.
import { card, hint, line, maybe, table, withInterval } from "../parts/elements.js";
import { METRICS } from "../words.js";
import { metricsOf } from "./comparison.js";

export function byDataset(job) {
  const { by_dataset: parts, controls, best_probe: best } = job.result;
  const metrics = metricsOf(job);
  const head = ["File", "Rows", ...metrics.map((name) => METRICS[name][0])];
  const row = (id, { num_rows: size, metrics: found }, note = "") =>
    line(`${parts[id].name ?? id}${note}`, size, ...metrics.map((name) => withInterval(found, name)));
  const own = Object.entries(parts)
    .filter(([, { test, validation }]) => test ?? validation)
    .map(([id, { test, validation }]) => (test ? row(id, test) : row(id, validation, " (validation)")));
  const heldOut = controls.filter(({ probe, dataset }) => dataset && probe === best);
  return card(
    "Each file",
    hint("The best probe, on each file's test rows. A file with one label has only some of the figures."),
    table("The best probe on each file", head, own),
    maybe(heldOut.length, () => [
      hint("The same probe, fitted without a file and tested on all of it. Expect about this on a new source."),
      table("Each file, held out", head, heldOut.map(({ dataset, test }) => row(dataset, test))),
    ]),
  );
}
