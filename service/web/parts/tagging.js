// What a probe that tags found: in a text that was just scored, or in a job's row.
import { html } from "../vendor/lit-html.js";
import { hint, maybe } from "./elements.js";
import { placeOf, taggedContent } from "./tags.js";

const MOST_QUOTED = 10;

const drawn = new WeakMap(); // by prediction, since the page is drawn again at each key press

const labelsOf = ({ probabilities }) => Object.keys(probabilities);

export function tagsAndMask(input, prediction) {
  const masked = { text: prediction.masked_text, messages: prediction.masked_messages };
  const mask = () =>
    (masked.text ?? masked.messages)
      ? html`<h3>Masked</h3><div class="masked">${taggedContent(masked)}</div>`
      : hint("There is no masked text, since the probe was not set to read all of it.");
  return [taggedContent(input, prediction.tags, labelsOf(prediction)), maybe(prediction.tags.length, mask)];
}

function faultList(heading, tags) {
  const quoted = ({ text, label }, at) => html`${at ? ", " : ""}<q dir="auto">${text}</q> <bdi>${label}</bdi>`;
  const more = tags.length > MOST_QUOTED ? `, and ${tags.length - MOST_QUOTED} more` : "";
  return maybe(tags.length, () => hint(html`<strong>${heading}:</strong> `, tags.slice(0, MOST_QUOTED).map(quoted), more));
}

function drawRow(row, prediction) {
  const { tags, missed_tags: missed = [], false_tags: unfounded = [] } = prediction;
  const identity = (tag) => `${placeOf(tag)} ${tag.start}`;
  const falseOnes = new Set(unfounded.map(identity));
  const shown = [
    ...missed.map((tag) => ({ ...tag, fault: "missed" })),
    ...tags.map((tag) => (falseOnes.has(identity(tag)) ? { ...tag, fault: "false" } : tag)),
  ];
  return html`<div class="whole-text" tabindex="0" role="group" aria-label="Row ${row.index + 1}">
      ${taggedContent(row, shown, labelsOf(prediction))}
    </div>
    ${faultList("Missed", missed)} ${faultList("False", unfounded)}`;
}

export function taggedRow(row, prediction) {
  if (!drawn.has(prediction)) drawn.set(prediction, drawRow(row, prediction));
  return drawn.get(prediction);
}
