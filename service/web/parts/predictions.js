// Scoring a text or a conversation, and showing what set its score.
import { call, newKey } from "../client.js";
import { HEADS, headOf, thresholdsOf } from "../heads.js";
import { update } from "../model.js";
import { html } from "../vendor/lit-html.js";
import { count } from "../words.js";
import { hint, maybe, select } from "./elements.js";
import { fieldOf, stringsOf } from "./messages.js";
import { inPageWords, warnings } from "./notices.js";
import { contributions, largestOf, shaded } from "./shading.js";
import { tagsAndMask } from "./tagging.js";
import { thresholdNote } from "./thresholds.js";
import { conversation } from "./turns.js";

// `category` is the one to shade, if the probe has several.
export async function explain(probe, { text, messages, span, overflow, roles, category }, signal) {
  const card = await call(["probes", probe], { signal });
  const { id, task, capabilities, overflow: own } = card;
  const input = messages ? { conversations: [messages] } : { texts: [text] };
  const mask = !span && (overflow ?? own) === "window"; // the service masks only what it reads whole
  const details = HEADS[task].marksPassages ? { mask } : { explain: capabilities.explain, per_message: !!messages };
  const body = { probes: [id], ...input, spans: span && [span], overflow, roles, ...details };
  const [result] = (await call(["score"], { body, signal })).results;
  const about = { thresholds: thresholdsOf(card), isMonitor: card.purpose === "monitor" };
  return { text, messages, result, prediction: result.predictions[id], category, key: newKey(), ...about };
}

export function outcome(prediction) {
  if (prediction.error) return html`<span class="error">${inPageWords(prediction.error)}</span>`;
  return headOf("prediction", prediction).outcome(prediction);
}

export function explained(scored) {
  const { result, prediction } = scored;
  const evidence = headOf("prediction", prediction).marksPassages ? tagsAndMask : whatSetTheScore;
  return html`<div class="prediction">
    <p role="status">${outcome(prediction)}</p>
    ${maybe(scored.thresholds.length === 1, () => hint(thresholdNote(scored.thresholds)))}
    ${maybe(result.truncated, () => hint(`Only ${count(result.num_tokens, "token")} of it were read.`))}
    ${warnings(result.warnings)} ${evidence(scored, prediction)}
  </div>`;
}

function whatSetTheScore(scored, prediction) {
  const { text, messages, category } = scored;
  const categories = Object.keys(prediction.explanations ?? {});
  const explanation = categories.includes(category) ? prediction.explanations[category] : prediction.explanation;
  const peak = prediction.peaks?.[category] ?? prediction.peak;
  const spans = explanation?.spans ?? (peak ? [peak] : []);
  const passage = (words, isHere = () => true) => shaded(words, spans.filter(isHere), largestOf(explanation));
  const stringAt = (place) => (messages ? new Map(stringsOf(messages[place.message])).get(fieldOf(place)) : text);
  const shade = (chosen) => update(scored, { category: chosen });
  const choice = () => html`<div class="fields">${select("Category to shade", categories, explanation.label, shade)}</div>`;
  const figures = () => contributions(explanation, headOf("prediction", prediction).subjectOf(explanation), stringAt);
  const note = peak ? "The marked passage set the score." : "This method cannot say what each token added to the score.";
  return html`
    ${maybe(categories.length > 1, choice)}
    ${messages ? conversation(scored, passage, outcome) : passage(text)}
    ${explanation ? figures() : hint(note)}
  `;
}
