// A decision's text or conversation, with the passages that set its rules' scores.
import { hint, maybe } from "../parts/elements.js";
import { eachString, fieldOf } from "../parts/messages.js";
import { taggedContent } from "../parts/tags.js";
import { html } from "../vendor/lit-html.js";
import { shortName } from "../words.js";

const FITS_UNSCROLLED = { characters: 300, turns: 3 };

const drawn = new WeakMap(); // by decision, since the page is drawn again at each key press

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
  const rulesAt = (field) => rules.filter(({ passage }) => fieldOf(passage) === field);
  const said = (text, field) => html`<p class="said" dir="auto">${marked(text, rulesAt(field))}</p>`;
  return html`<li><span class="role">${message.role}</span> <div>${eachString(message, said)}</div></li>`;
}

// Passages and tags may cross, so a decision that has both shows its text twice.
function content(decision) {
  const { rules, is_masked: isMasked } = decision;
  const tags = rules.flatMap((rule) => rule.kept_tags ?? []);
  const labels = rules.flatMap((rule) => (rule.kept_tags ? rule.labels : []));
  const tagged = () => html`<div class="kept" tabindex="0" role="group" aria-label="Kept text with its tags">${taggedContent(decision, tags, labels)}</div>`;
  const isCut = rules.some((rule) => rule.kept_tags && rule.num_tags > rule.tags.length);
  return [
    maybe(!tags.length || rules.some(({ passage }) => passage), () => withPassages(decision)),
    maybe(tags.length, tagged),
    maybe(isCut, () => hint("Only each rule's first tags were logged.")),
    maybe(isMasked, () => hint("The text was kept masked.")),
  ];
}

function withPassages({ text, messages, rules: all }) {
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
