// The names of the files behind jobs and probes.
import { call, find, listAll } from "../client.js";
import { describe, exactlyWhen } from "../words.js";

// A function from a data set's id to its name.
export async function fileNames(ids) {
  const distinct = [...new Set(ids)].filter(Boolean);
  const found = await Promise.all(distinct.map((id) => find(["datasets", id])));
  const name = (dataset) => (dataset ? (dataset.name ?? "unnamed rows") : "a file that is gone");
  const names = new Map(distinct.map((id, at) => [id, name(found[at]) + (found[at]?.parent ? " (corrected)" : "")]));
  return (id) => names.get(id) ?? "no file";
}

export const trainedOn = (card) => card.datasets ?? [card.dataset];

export const filesOf = (card, nameOf) => trainedOn(card).map(nameOf).join(", ");

// Enough for the user to tell one probe from another.
export const identify = (card, nameOf) =>
  `${describe(card)}, from ${filesOf(card, nameOf)}, ${exactlyWhen(card.created_at)}`;

export async function identifyById(id) {
  const card = await find(["probes", id]);
  return card ? identify(card, await fileNames(trainedOn(card))) : "a probe that is gone";
}

// For `select`: every name, and then the latest probes. Those of the latest that do not suit are left out, with their names.
export async function probeChoices({ suits = () => true } = {}) {
  const [names, latest] = await Promise.all([listAll(["aliases"]), call(["probes"], { query: { limit: 30 } })]);
  const nameOf = await fileNames(latest.data.flatMap(trainedOn));
  const unnamed = latest.data.filter(suits).map((card) => [card.id, identify(card, nameOf)]);
  const unsuited = latest.data.filter((card) => !suits(card)).map(({ id }) => id);
  return [...names.filter(({ probe }) => !unsuited.includes(probe)).map(({ name }) => [name, name]), ...unnamed];
}

export const datasetsOf = ({ request }) => request.datasets ?? [request.dataset];

// The id of the project whose rows or labels a job reads, if any.
export async function projectOf(job) {
  const [first] = datasetsOf(job);
  return job.request.project ?? (first && (await find(["datasets", first]))?.project);
}
