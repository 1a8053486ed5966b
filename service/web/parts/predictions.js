// Scoring a text or a conversation, and showing what set its score.
import { call } from "../client.js";
import { HEADS, headOf } from "../heads.js";
import { html, nothing } from "../vendor/lit-html.js";
import { count, signed } from "../words.js";
import { hint, line, maybe, table, tint } from "./elements.js";
import { inPageWords, warnings } from "./notices.js";
import { tagsAndMask } from "./tagging.js";

const STRONGEST = 6;

export async function explain(probe, { text, messages, span, overflow, roles }, signal) {
  const { id, task, capabilities, overflow: own } = await call(["probes", probe], { signal });
  const input = messages ? { conversations: [messages] } : { texts: [text] };
  const mask = !span && (overflow ?? own) === "window"; // the service masks only what it reads whole
  const details = HEADS[task].marksPassages ? { mask } : { explain: capabilities.explain, per_message: !!messages };
  const body = { probes: [id], ...input, spans: span && [span], overflow, roles, ...details };
  const [result] = (await call(["score"], { body, signal })).results;
  return { text, messages, result, prediction: result.predictions[id] };
}

export function outcome(prediction) {
  if (prediction.error) return html`<span class="error">${inPageWords(prediction.error)}</span>`;
  return headOf("prediction", prediction).outcome(prediction);
}

// All that a message says, of which only a plain `content` is shaded.
export function wordsOf({ role, content, ...more }) {
  const rest = Object.entries(typeof content === "string" ? more : { content, ...more }).filter(([, value]) => value);
  return {
    plain: typeof content === "string" ? content : "",
    other: rest.length ? JSON.stringify(Object.fromEntries(rest)) : "",
  };
}

export function explained({ result, prediction, ...input }) {
  const evidence = headOf("prediction", prediction).marksPassages ? tagsAndMask : whatSetTheScore;
  return html`<div class="prediction">
    <p role="status">${outcome(prediction)}</p>
    ${evidence(input, prediction)}
    ${maybe(result.truncated, () => hint(`Only ${count(result.num_tokens, "token")} of it were read.`))}
    ${warnings(result.warnings)}
  </div>`;
}

function whatSetTheScore({ text, messages }, prediction) {
  const { explanation, peak } = prediction;
  const largest = (explanation?.spans ?? []).reduce((most, span) => Math.max(most, Math.abs(span.contribution)), 0);
  const passage = (words, message) => {
    const isHere = (span) => span.message === message && !span.field;
    const spans = explanation?.spans ?? (peak ? [peak] : []);
    return shaded(words, spans.filter(isHere), largest);
  };
  const turn = (message, at) => {
    const turns = prediction.messages?.filter((scores) => scores.message === at) ?? [];
    const own = turns.find((scores) => scores.flagged) ?? turns[0];
    const isPeak = prediction.flagged && peak?.message === at;
    const { plain, other } = wordsOf(message);
    return html`<li class=${own?.flagged || isPeak ? "flagged" : nothing}>
      <p><span class="role">${message.role}</span> ${own ? outcome(own) : "not scored by itself"}</p>
      ${passage(plain, at)} ${maybe(other, () => html`<code>${other}</code>`)}
    </li>`;
  };
  return html`
    ${messages ? html`<ol class="turns">${messages.map(turn)}</ol>` : passage(text)}
    ${explanation ? contributions(prediction, (span) => (messages ? wordsOf(messages[span.message]).plain : text)) : nothing}
    ${maybe(!explanation, () => hint(peak ? "The marked passage set the score." : "This method cannot say what each token added to the score."))}
  `;
}

// A span without a contribution is a peak.
function shaded(text, spans, largest) {
  const characters = [...text]; // offsets count code points, and JavaScript's indices do not
  const slice = (start, end) => characters.slice(start, end).join("");
  const piece = ({ start, end, contribution }, at) => {
    const before = slice(spans[at - 1]?.end ?? 0, start);
    if (contribution === undefined) return html`${before}<mark>${slice(start, end)}</mark>`;
    const side = contribution < 0 ? "against" : "accent";
    const style = tint(side, Math.abs(contribution) / (largest || 1));
    return html`${before}<span class=${side} title=${signed(contribution, largest)} .style=${style}>${slice(start, end)}</span>`;
  };
  return html`<div class="shaded">${spans.map(piece)}${slice(spans.at(-1)?.end ?? 0)}</div>`;
}

function contributions(prediction, textOf) {
  const { spans, bias, mean_term: mean, within_text_term: within } = prediction.explanation;
  const subject = headOf("prediction", prediction).subjectOf(prediction.explanation);
  const split = new Map();
  const words = (span) => {
    if (span.field) return `(in ${span.field})`;
    if (!split.has(span.message)) split.set(span.message, [...textOf(span)]);
    return split.get(span.message).slice(span.start, span.end).join("");
  };
  const strongest = spans.toSorted((a, b) => Math.abs(b.contribution) - Math.abs(a.contribution)).slice(0, STRONGEST);
  const added = (value) => signed(value, Math.abs(strongest[0]?.contribution ?? 0));
  const row = (span) => line(words(span), added(span.contribution));
  return html`
    ${hint(
      `Blue tokens raise ${subject}, and underlined orange ones lower it. `,
      `Bias ${added(bias)}, mean activation ${added(mean)}, within the text ${added(within)}.`,
    )}
    <p class="strongest">Strongest: ${strongest.map((span) => html`<span><q>${words(span).trim() || "␣"}</q> ${added(span.contribution)}</span> `)}</p>
    <details>
      <summary>What every token added</summary>
      ${table("Contributions", ["Token", "Added"], spans.map(row), "narrow")}
    </details>
  `;
}
