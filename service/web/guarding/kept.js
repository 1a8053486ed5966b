// A decision's text or conversation, with the passages that set its rules' scores.
import { hint, maybe } from "../parts/elements.js";
import { html } from "../vendor/lit-html.js";
import { shortName } from "./rules.js";

const NOT_READ = ["role", "type", "id", "tool_call_id"];
const FITS_UNSCROLLED = { characters: 300, turns: 3 };

const drawn = new WeakMap(); // by decision, since the page is drawn again at each key press

// Each string with its path, which is what a passage's `field` holds.
function stringsOf(value, path = "") {
  if (typeof value === "string") return [[path, value]];
  if (Array.isArray(value)) return value.flatMap((item, at) => stringsOf(item, `${path}[${at}]`));
  const fields = Object.entries(value ?? {}).filter(([key]) => !NOT_READ.includes(key));
  return fields.flatMap(([key, item]) => stringsOf(item, path ? `${path}.${key}` : key));
}

// The rules' passages may overlap.
function marked(text, rules) {
  if (!rules.length) return text;
  const characters = [...text]; // offsets count code points
  const ends = rules.flatMap(({ passage }) => [passage.start, passage.end]);
  const cuts = [...new Set([0, ...ends, characters.length])].sort((a, b) => a - b);
  return cuts.slice(1).map((end, at) => {
    const words = characters.slice(cuts[at], end).join("");
    const covering = rules.filter(({ passage }) => passage.start < end && end <= passage.end);
    const kind = covering.some(({ status }) => status === "flagged") ? "flagged" : "highest";
    return covering.length ? html`<mark class=${kind} title=${covering.map(({ probe }) => probe).join(", ")}>${words}</mark>` : words;
  });
}

function turn(message, rules) {
  const string = ([path, text]) => html`
    ${maybe(path !== "content", () => html`<code class="hint">${path}</code>`)}
    <p class="said" dir="auto">${marked(text, rules.filter(({ passage }) => (passage.field ?? "content") === path))}</p>
  `;
  return html`<li><span class="role">${message.role}</span> <div>${stringsOf(message).map(string)}</div></li>`;
}

function content({ text, messages, rules: all }) {
  if (text === undefined && !messages) return hint("The text was not kept.");
  const rules = all.filter(({ passage }) => passage);
  const turns = () => messages.map((message, at) => turn(message, rules.filter(({ passage }) => passage.message === at)));
  const mayScroll = messages?.length > FITS_UNSCROLLED.turns || JSON.stringify(messages ?? text).length > FITS_UNSCROLLED.characters;
  const quoted = ({ probe, passage }) => {
    const where = messages ? ` in message ${passage.message + 1}` : "";
    return html`<p class="hint">${shortName(probe)} flagged${where}: <q dir="auto">${passage.text.trim()}</q></p>`;
  };
  return html`<div class="kept" tabindex="0" role="group" aria-label="Kept text">
      ${messages ? html`<ol>${turns()}</ol>` : html`<p class="said" dir="auto">${marked(text, rules)}</p>`}
    </div>
    ${maybe(mayScroll, () => rules.filter(({ status }) => status === "flagged").map(quoted))}`;
}

export function keptText(decision) {
  if (!drawn.has(decision)) drawn.set(decision, content(decision));
  return drawn.get(decision);
}
