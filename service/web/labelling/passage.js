// The text or the conversation to label. Its start, or its span, takes the focus and so comes into view.
import { hint, maybe } from "../parts/elements.js";
import { wordsOf } from "../parts/predictions.js";
import { html, nothing } from "../vendor/lit-html.js";

function marked(text, span) {
  if (!span) return text;
  const characters = [...text]; // offsets count code points
  const slice = (start, end) => characters.slice(start, end).join("");
  return html`${slice(0, span.start)}<mark id="passage" tabindex="-1">${slice(span.start, span.end)}</mark>${slice(span.end)}`;
}

function scope({ messages, span }, roles) {
  if (span?.field) {
    return hint(`Label only characters ${span.start + 1} to ${span.end} of ${span.field}, in message ${span.message + 1}.`);
  }
  if (span) return hint("Label the marked passage. The rest is its context.");
  return maybe(messages && roles, () => hint(`Label only these turns: ${roles.join(", ")}.`));
}

export function passage(shown, roles) {
  const { row, text, messages } = shown;
  const span = shown.span?.field ? null : shown.span;
  const turn = (message, at) => {
    const { plain, other } = wordsOf(message);
    return html`<li>
      <span class="role">${message.role}</span>
      <p class="words" dir="auto">${marked(plain, span?.message === at && span)}</p>
      ${maybe(other, () => html`<code>${other}</code>`)}
    </li>`;
  };
  return html`<div class="passage" tabindex="0" role="region" aria-label="Text to label">
    <h2 id=${span ? nothing : "passage"} class="hint" tabindex="-1">Row ${row}</h2>
    ${scope(shown, roles)}
    ${messages ? html`<ol class="turns">${messages.map(turn)}</ol>` : html`<p class="words" dir="auto">${marked(text, span)}</p>`}
  </div>`;
}
