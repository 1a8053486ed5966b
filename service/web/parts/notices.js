// Errors and warnings, with their advice in terms of the page's controls.
import { html } from "../vendor/lit-html.js";
import { button, maybe } from "./elements.js";
import { CHOICES, CONTROLS } from "./options.js";

// Advice about an option that has no control is left out.
function instruction({ option, value }) {
  if (["on_invalid", "skip_media"].includes(option)) return `tick “${CONTROLS[option]}”`;
  if (option === "labelled") return instruction({ option: "label_column", value: "no labels" });
  if (!CONTROLS[option]) return null;
  if (value === undefined) return `set “${CONTROLS[option]}”`;
  return `set “${CONTROLS[option]}” to “${new Map(CHOICES[option]).get(`${value}`) ?? value}”`;
}

function nameOfField(field) {
  const [name, index] = field.split(/[[\].]/);
  if (name === "rows" && index) return `Row ${Number(index) + 1}`;
  if (name === "rules" && index) return `Rule ${Number(index) + 1}`;
  const control = CONTROLS[field] ?? CONTROLS[name];
  return control ? `“${control}”` : field;
}

export function inPageWords({ message, field, advice = [] }) {
  const opensWithField = field && message.startsWith(`${field}: `);
  const fact = opensWithField ? nameOfField(field) + message.slice(field.length) : message;
  const instructions = advice.map(instruction).filter(Boolean);
  const text = instructions.length ? `${fact}. You can ${instructions.join(", or ")}.` : fact;
  return text.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase()); // a word, and not an id
}

export const warnings = (list = []) => list.map((warning) => html`<p class="warning">${inPageWords(warning)}</p>`);

export const problem = (error) => maybe(error, () => html`<p class="error" role="alert">${inPageWords(error)}</p>`);

export const retry = (part) => maybe(part.error?.passing, () => button("Try again", part.retry));

// What `load` has put in a part of the model.
export function loaded(part, draw) {
  if (part.error) return [problem(part.error), retry(part)];
  return part.value ? draw(part.value) : maybe(part.busy, () => html`<p class="hint" role="status">Loading…</p>`);
}
