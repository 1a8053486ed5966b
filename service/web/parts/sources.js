// The names of the files behind jobs and probes.
import { find } from "../client.js";
import { describe, when } from "../words.js";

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
export const identify = (card, nameOf) => `${describe(card)}, from ${filesOf(card, nameOf)}, ${when(card.created_at)}`;

export async function identifyById(id) {
  const card = await find(["probes", id]);
  return card ? identify(card, await fileNames(trainedOn(card))) : "a probe that is gone";
}

export const datasetsOf = ({ request }) => request.datasets ?? [request.dataset];
