// A text or a conversation with its tags in colour. Each tag is followed by its label, so colour is never needed.
import { html, nothing } from "../vendor/lit-html.js";
import { count } from "../words.js";
import { hint } from "./elements.js";
import { eachString, roleOf } from "./messages.js";

const HUES = [250, 60, 150, 330, 195, 100, 290, 20];

const labelsIn = (tags) => [...new Set(tags.map(({ label }) => label))];

// A label has one colour wherever the same `labels` are given.
function colours(tags, labels) {
  const all = [...new Set([...labels.toSorted(), ...labelsIn(tags).sort()])];
  return new Map(all.map((label, at) => [label, `--hue: ${HUES[at % HUES.length]}`]));
}

export const placeOf = ({ message = 0, field = "content" }) => `${message} ${field}`;

const nameOf = ({ label, fault }) => html`<bdi class="name">${fault ? `${fault} ${label}` : label}</bdi>`;

// Tags may overlap, so the text is cut at every edge.
function marked(text, tags, colourOf) {
  if (!tags.length) return text;
  const characters = [...text]; // offsets count code points, and JavaScript's indices do not
  const starting = Map.groupBy(tags, ({ start }) => start);
  const cuts = [...new Set([0, ...tags.flatMap(({ start, end }) => [start, end]), characters.length])].sort((a, b) => a - b);
  let covering = [];
  return cuts.slice(1).map((end, at) => {
    const start = cuts[at];
    const words = characters.slice(start, end).join("");
    covering = [...covering.filter((tag) => tag.end > start), ...(starting.get(start) ?? [])];
    if (!covering.length) return words;
    const kinds = new Set(covering.map(({ fault }) => fault ?? "sound"));
    const scores = covering.filter(({ score }) => score != null).map(({ label, score }) => `${label} ${score.toFixed(3)}`);
    const names = covering.filter((tag) => tag.end === end).map(nameOf);
    const style = colourOf.get(covering.at(-1).label);
    return html`<mark class="tagged ${[...kinds].join(" ")}" title=${scores.join(", ") || nothing} .style=${style}>${words}${names}</mark>`;
  });
}

// One string, to stand inside an element. A tag may have a `score`, and a `fault`: "missed" or "false".
export const taggedText = (text, tags, labels = []) => marked(text, tags, colours(tags, labels));

// A whole text or conversation. Tags name their string with `message` and `field`.
export function taggedContent({ text, messages }, tags = [], labels = []) {
  const colourOf = colours(tags, labels);
  const unshown = Map.groupBy(tags, placeOf);
  const said = (words, place) => {
    const own = unshown.get(placeOf(place)) ?? [];
    unshown.delete(placeOf(place));
    return html`<p class="said" dir="auto">${marked(words, own, colourOf)}</p>`;
  };
  const turn = (sent, message) => html`<li>
    <span class="role">${roleOf(sent)}</span> ${eachString(sent, (words, field) => said(words, { message, field }))}
  </li>`;
  const content = messages ? html`<ol class="turns">${messages.map(turn)}</ol>` : said(text, {});
  const elsewhere = (own) =>
    hint(`Not marked: ${count(own.length, "tag")} (${labelsIn(own).join(", ")}) in ${own[0].field ?? "content"} of message ${own[0].message + 1}.`);
  return [content, [...unshown.values()].map(elsewhere)];
}
