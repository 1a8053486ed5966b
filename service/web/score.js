// Scoring a typed text, and shading its tokens by what each contributed.

import { call } from "./api.js";
import { byId, hint, html, reporting, show, tint } from "./dom.js";

let probe = null;
let latest = 0;

export function chooseProbe(id) {
  probe = id;
  latest++;
  show(byId("prediction"));
  if (byId("text").value.trim()) reporting("score-error", score);
}

byId("score").addEventListener("submit", (event) => {
  event.preventDefault();
  reporting("score-error", score);
});

async function score() {
  const [turn, id, text] = [++latest, probe, byId("text").value];
  const { explain } = (await call(`v1/probes/${id}`)).capabilities;
  const [result] = (await call("v1/score", { probes: [id], texts: [text], explain })).results;
  if (turn !== latest) return;
  const { label: one, labels = [one], probabilities, value, flagged, explanation } = result.predictions[id];
  const label = probabilities && (labels.join(", ") || "No category");
  const chances = probabilities && labels.map((name) => probabilities[name].toFixed(3)).join(", ");
  const chance = chances && ` with probability ${chances}`;
  const decision = flagged && html("span", { class: "tag" }, "flagged");
  show(
    byId("prediction"),
    html("p", {}, html("strong", {}, label ?? (Math.abs(value) < 1000 ? value.toPrecision(4) : value.toFixed(1))), chance, decision),
    explanation ? shaded(text, explanation) : hint("This method's score is not a sum over tokens."),
    result.truncated && hint(`Only the first ${result.num_tokens} tokens were read.`),
  );
}

function shaded(text, { spans, label, bias, mean_term: mean, within_text_term: within }) {
  const characters = [...text]; // offsets count code points, and JavaScript's indices do not
  const slice = (start, end) => characters.slice(start, end).join("");
  const largest = spans.reduce((most, span) => Math.max(most, Math.abs(span.contribution)), 1e-12);
  const signed = (x) => `${x < 0 ? "" : "+"}${x.toFixed(2)}`;
  const pieces = spans.map(({ start, end, contribution }, at) => {
    const side = contribution < 0 ? "against" : "accent";
    const look = { class: side, title: signed(contribution), style: tint(side, Math.abs(contribution) / largest) };
    return [slice(spans[at - 1]?.end ?? 0, start), html("span", look, slice(start, end))];
  });
  return [
    html("div", { class: "shaded" }, pieces, slice(spans.at(-1).end)),
    hint(
      `Blue raises ${label === undefined ? "the value" : `“${label}”`}, and orange, underlined, lowers it. `,
      `Bias ${signed(bias)}, mean activation ${signed(mean)}, within the text ${signed(within)}.`,
    ),
  ];
}
