// Options that several forms take. Each reader throws an error that names the control.
import { CHOICES, CONTROLS } from "../words.js";
import { selectInto } from "./elements.js";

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

export const overflowChoice = (part, unset = "as the probe does") =>
  selectInto(CONTROLS.overflow, [[undefined, unset], ...CHOICES.overflow], part, "overflow");
