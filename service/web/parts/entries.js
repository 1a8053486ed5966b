// Reading what the user types. Each throws an error that names the control.
import { find } from "../client.js";
import { confirm } from "../model.js";
import { describe, when } from "../words.js";

const MOST_LAYERS = 1000;

export function readLayers(typed = "") {
  const text = typed.trim().toLowerCase();
  if (!text || text === "all") return text || null;
  return text.split(/\s*,\s*|(?<=\d)\s+(?=\d)/).flatMap((piece) => {
    const [, first, last = first] = piece.match(/^(\d+)(?:\s*[-–]\s*(\d+))?$/) ?? [];
    const length = last - first + 1;
    if (!(length > 0 && length <= MOST_LAYERS))
      throw new Error("“Layers” takes numbers such as 8, 15 or 8-12, or “all”.");
    return Array.from({ length }, (_, at) => Number(first) + at);
  });
}

export function readRate(typed = "") {
  const rate = Number(typed.replace("%", "").replace(",", ".")) / 100;
  if (!(rate > 0 && rate < 1)) throw new Error("“False flags, in %” takes a number between 0 and 100.");
  return rate;
}

export function readName(typed = "") {
  const name = typed.trim();
  if (!name || /^[a-z0-9][\w.-]{0,127}$/i.test(name)) return name || null;
  const like =
    name
      .toLowerCase()
      .match(/[a-z0-9]+/g)
      ?.join("-")
      .slice(0, 128) ?? "review-tone";
  throw new Error(`“Name” takes letters, digits, dots and dashes, with no spaces, such as ${like}.`);
}

export async function mayMove(name, to) {
  const present = name && (await find(["aliases", name]));
  if (!present) return true;
  const card = await find(["probes", present.probe]);
  const now = `${describe(card)}, of ${when(card.created_at)}`;
  return confirm(`“${name}” now points at ${now}. Whatever calls it will get ${to} instead.`, "Move the name");
}
