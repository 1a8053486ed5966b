// What each token added to a score: as shading on the text, and as figures.
import { html } from "../vendor/lit-html.js";
import { signed } from "../words.js";
import { hint, line, table, tint } from "./elements.js";

const STRONGEST = 6;

export const largestOf = (explanation) =>
  (explanation?.spans ?? []).reduce((most, span) => Math.max(most, Math.abs(span.contribution)), 0);

// A span without a contribution is a peak.
export function shaded(text, spans, largest) {
  const characters = [...text]; // offsets count code points, and JavaScript's indices do not
  const slice = (start, end) => characters.slice(start, end).join("");
  const piece = ({ start, end, contribution }, at) => {
    const before = slice(spans[at - 1]?.end ?? 0, start);
    if (contribution === undefined) return html`${before}<mark>${slice(start, end)}</mark>`;
    const side = contribution < 0 ? "against" : "accent";
    const style = tint(side, Math.abs(contribution) / (largest || 1));
    const title = signed(contribution, largest);
    return html`${before}<span class=${side} title=${title} .style=${style}>${slice(start, end)}</span>`;
  };
  return html`<div class="shaded">${spans.map(piece)}${slice(spans.at(-1)?.end ?? 0)}</div>`;
}

// `stringAt` gives the string that a span points into, if the page shows it.
export function contributions(explanation, subject, stringAt) {
  const { spans, bias, mean_term: mean, within_text_term: within } = explanation;
  const split = new Map();
  const words = (span) => {
    const place = `${span.message} ${span.field}`;
    if (!split.has(place)) split.set(place, stringAt(span) && [...stringAt(span)]);
    return split.get(place)?.slice(span.start, span.end).join("") ?? `(in ${span.field})`;
  };
  const strongest = spans.toSorted((a, b) => Math.abs(b.contribution) - Math.abs(a.contribution)).slice(0, STRONGEST);
  const added = (value) => signed(value, Math.abs(strongest[0]?.contribution ?? 0));
  const row = (span) => line(words(span), added(span.contribution));
  const quoted = (span) => html`<span><q>${words(span).trim() || "␣"}</q> ${added(span.contribution)}</span> `;
  return html`
    ${hint(`Blue tokens raise ${subject}, and underlined orange ones lower it.`)}
    <p class="strongest">Strongest: ${strongest.map(quoted)}</p>
    <details>
      <summary>What every token added</summary>
      ${hint(`Any text starts at ${added(bias)}. Its average token adds ${added(mean)}, and the way its tokens differ adds ${added(within)}.`)}
      ${table("Contributions", ["Token", "Added"], spans.map(row), "narrow")}
    </details>
  `;
}
