// Errors and warnings, with their advice in terms of the page's controls.
import { html } from "../vendor/lit-html.js";
import { button, maybe } from "./elements.js";
import { CHOICES, CONTROLS } from "./options.js";

const TICKED = ["on_invalid", "skip_media", "response_optional"];
const UNTICKED = ["merge_spellings", "conversations", "spans", "keep_columns"];
const INPUTS = { "texts[0]": "The text", "conversations[0]": "The conversation" };
// The service counts these from 0, and the page from 1.
const NUMBERED = { Row: /\brows\[(\d+)/, Rule: /^rules\[(\d+)/, Message: /^conversations\[0\]\[(\d+)/ };
const QUOTED = /(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")/; // the user's own words
const COUNTED = /\b(?:(?:message|such as row) \d+|messages \[[\d, .]+\])/;
const QUOTED_OR_COUNTED = new RegExp(`(${QUOTED.source})|${COUNTED.source}`, "g");

// Only a word, and not an id.
const capitalised = (text) => text.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase());

// Advice about an option that has no control is left out.
function instruction({ option, value }) {
  if (TICKED.includes(option)) return `tick “${CONTROLS[option]}”`;
  if (UNTICKED.includes(option)) return `untick “${CONTROLS[option]}”`;
  if (option === "labelled") return instruction({ option: "label_column", value: "no labels" });
  if (!CONTROLS[option]) return null;
  if (value === undefined) return `set “${CONTROLS[option]}”`;
  return `set “${CONTROLS[option]}” to “${new Map(CHOICES[option]).get(`${value}`) ?? value}”`;
}

function nameOfField(field) {
  const [name] = field.split(/[[.]/);
  for (const [thing, pattern] of Object.entries(NUMBERED)) {
    if (pattern.test(field)) return `${thing} ${Number(field.match(pattern)[1]) + 1}`;
  }
  const control = CONTROLS[field] ?? CONTROLS[name];
  return INPUTS[field] ?? (control ? `“${control}”` : field);
}

function countedFromOne(text) {
  const next = (counted) => counted.replace(/[[\]]/g, "").replace(/\d+/g, (number) => Number(number) + 1);
  return text.replace(QUOTED_OR_COUNTED, (found, quoted) => quoted ?? next(found));
}

export function inPageWords({ code, message, field, advice = [] }) {
  const opensWithField = field && message.startsWith(`${field}: `);
  const said = opensWithField ? message.slice(field.length) : message;
  const fact = (opensWithField ? nameOfField(field) : "") + (code ? countedFromOne(said) : said);
  const instructions = advice.map(instruction).filter(Boolean);
  return capitalised(instructions.length ? `${fact}. You can ${instructions.join(", or ")}.` : fact);
}

// With `follow`, each piece of advice that has its value is a button.
function notice({ code, message, field, advice: all = [] }, follow) {
  const isReady = (advice) => follow && advice.value !== undefined && instruction(advice);
  const { ready = [], rest = [] } = Object.groupBy(all, (advice) => (isReady(advice) ? "ready" : "rest"));
  const way = (advice) => button(capitalised(instruction(advice)), () => follow(advice));
  const ways = maybe(ready.length, () => html`<span class="ways">${ready.map(way)}</span>`);
  return [inPageWords({ code, message, field, advice: rest }), ways];
}

export const warnings = (list = [], follow) =>
  list.map((warning) => html`<p class="warning">${notice(warning, follow)}</p>`);

export const problem = (error, follow) =>
  maybe(error, () => html`<p class="error" role="alert">${notice(error, follow)}</p>`);

export const retry = (part) => maybe(part.error?.passing, () => button("Try again", part.retry));

// What `load` has put in a part of the model.
export function loaded(part, draw) {
  if (part.error) return [problem(part.error), retry(part)];
  return part.value ? draw(part.value) : maybe(part.busy, () => html`<p class="hint" role="status">Loading…</p>`);
}
