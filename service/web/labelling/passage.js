// The text or the conversation to label. Its start, or its span, takes the focus and so comes into view.
import { hint, maybe } from "../parts/elements.js";
import { eachString, fieldOf } from "../parts/messages.js";
import { html, nothing } from "../vendor/lit-html.js";

function marked(text, span) {
  if (!span) return text;
  const characters = [...text]; // offsets count code points
  const slice = (start, end) => characters.slice(start, end).join("");
  return html`${slice(0, span.start)}<mark id="passage" tabindex="-1">${slice(span.start, span.end)}</mark>${slice(span.end)}`;
}

function scope({ messages, span }, roles) {
  if (span) return hint("Label the marked passage. The rest is its context.");
  return maybe(messages && roles, () => hint(`Label only these turns: ${roles.join(", ")}.`));
}

export function passage(shown, roles) {
  const { row, text, messages, span } = shown;
  const turn = (message, at) => {
    const spanIn = (field) => span?.message === at && fieldOf(span) === field && span;
    const said = (words, field) => html`<p class="words" dir="auto">${marked(words, spanIn(field))}</p>`;
    return html`<li><span class="role">${message.role}</span> ${eachString(message, said)}</li>`;
  };
  return html`<div class="passage" tabindex="0" role="region" aria-label="Text to label">
    <h2 id=${span ? nothing : "passage"} class="hint" tabindex="-1">Row ${row}</h2>
    ${scope(shown, roles)}
    ${messages ? html`<ol class="turns">${messages.map(turn)}</ol>` : html`<p class="words" dir="auto">${marked(text, span)}</p>`}
  </div>`;
}
