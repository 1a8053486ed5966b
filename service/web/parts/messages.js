// The strings of a message, in any shape, each under the path that a place's `field` holds.
import { html } from "../vendor/lit-html.js";
import { maybe } from "./elements.js";

const NOT_READ = ["role", "from", "type", "id", "call_id", "tool_call_id", "tool_use_id"];

export const roleOf = (message) => message?.role ?? message?.from ?? message?.type;

export function stringsOf(value, path = "") {
  if (typeof value === "string") return [[path, value]];
  if (Array.isArray(value)) return value.flatMap((item, at) => stringsOf(item, `${path}[${at}]`));
  const fields = Object.entries(value ?? {}).filter(([key]) => !NOT_READ.includes(key));
  return fields.flatMap(([key, item]) => stringsOf(item, path ? `${path}.${key}` : key));
}

export const wordsOf = (message) => stringsOf(message).map(([, words]) => words).join(" ");

export const fieldOf = (place) => place.field ?? "content";

// Such as “tool call 1, arguments”. A message's plain text needs no name.
function nameOf(field) {
  const steps = field.replace(/^(content|value)$|\.(function|text)\b/g, "").replace(/^content\[/, "parts[").split(".");
  const numbered = (step) => step.replace(/s?\[(\d+)\]/, (_, at) => ` ${Number(at) + 1}`);
  return steps.map(numbered).join(", ").replaceAll("_", " ");
}

// `draw` gets each string and its field.
export function eachString(message, draw) {
  const caption = (name) => html`<span class="field">${name}</span>`;
  return stringsOf(message).map(([field, words]) => [maybe(nameOf(field), caption), draw(words, field)]);
}
