// Scoring a text or a conversation, and showing what set its score.
import { call, newKey } from "../client.js";
import { HEADS, headOf } from "../heads.js";
import { model, update } from "../model.js";
import { html, nothing } from "../vendor/lit-html.js";
import { count } from "../words.js";
import { button, hint, maybe, select } from "./elements.js";
import { eachString, fieldOf, roleOf, stringsOf } from "./messages.js";
import { inPageWords, warnings } from "./notices.js";
import { contributions, largestOf, shaded } from "./shading.js";
import { tagsAndMask } from "./tagging.js";

const MOST_LINKS = 10;

// `category` is the one to shade, if the probe has several.
export async function explain(probe, { text, messages, span, overflow, roles, category }, signal) {
  const { id, task, capabilities, overflow: own } = await call(["probes", probe], { signal });
  const input = messages ? { conversations: [messages] } : { texts: [text] };
  const mask = !span && (overflow ?? own) === "window"; // the service masks only what it reads whole
  const details = HEADS[task].marksPassages ? { mask } : { explain: capabilities.explain, per_message: !!messages };
  const body = { probes: [id], ...input, spans: span && [span], overflow, roles, ...details };
  const [result] = (await call(["score"], { body, signal })).results;
  return { text, messages, result, prediction: result.predictions[id], category, key: newKey() };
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
    ${maybe(result.truncated, () => hint(`Only ${count(result.num_tokens, "token")} of it were read.`))}
    ${warnings(result.warnings)} ${evidence(scored, prediction)}
  </div>`;
}

function flaggedTurns({ flagged, peak, peaks = {}, messages = [] }) {
  const places = flagged ? [peak, ...Object.values(peaks), ...messages.filter((scores) => scores.flagged)] : [];
  return [...new Set(places.map((place) => place?.message))].filter((at) => at !== undefined).sort((a, b) => a - b);
}

// Only the whole conversation has a verdict, so a turn never contradicts it.
function turnOutcome(prediction, at) {
  const parts = prediction.messages?.filter((scores) => scores.message === at) ?? [];
  const own = parts.find((scores) => scores.flagged) ?? parts[0];
  if (!own) return "not scored by itself";
  const caveat = own.flagged && !prediction.flagged ? "(above the threshold, though the whole conversation is not)" : "";
  const scores = outcome({ ...own, flagged: undefined, review: undefined });
  return html`by itself: ${scores} ${caveat}`;
}

function conversation({ messages, key }, prediction, passage) {
  const flagged = flaggedTurns(prediction);
  const turn = (message, at) => {
    const said = (words, field) => passage(words, (place) => place.message === at && fieldOf(place) === field);
    return html`<li id="${key}-${at}" tabindex="-1" class=${flagged.includes(at) ? "flagged" : nothing}>
      <p><span class="role">Message ${at + 1}, ${roleOf(message)}</span> ${turnOutcome(prediction, at)}</p>
      ${eachString(message, said)}
    </li>`;
  };
  const jump = (at) => button(`Go to flagged message ${at + 1}`, () => update(model.view, { focus: `${key}-${at}` }));
  return html`${maybe(flagged.length, () => html`<p class="row start">${flagged.slice(0, MOST_LINKS).map(jump)}</p>`)}
    <ol class="turns">${messages.map(turn)}</ol>`;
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
    ${messages ? conversation(scored, prediction, passage) : passage(text)}
    ${explanation ? figures() : hint(note)}
  `;
}
