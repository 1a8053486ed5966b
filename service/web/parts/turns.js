// A scored conversation: each message's own score, and the way to those that are flagged.
import { model, update } from "../model.js";
import { html, nothing } from "../vendor/lit-html.js";
import { count } from "../words.js";
import { button, hint, maybe, tag } from "./elements.js";
import { eachString, fieldOf, roleOf } from "./messages.js";

const MOST_LINKS = 5;

// Of the labels that the probe flags, the one that is likeliest, with its probability.
function strongest({ probabilities }, thresholds) {
  const chances = thresholds.map(({ label }) => [label, probabilities[label]]);
  return chances.sort((a, b) => b[1] - a[1])[0];
}

// The passage that set the score comes first, and then the highest.
function flaggedTurns({ flagged, peak, peaks = {}, messages = [] }, thresholds) {
  const chanceOf = (scores) => strongest(scores, thresholds)[1];
  const highest = messages.filter((scores) => scores.flagged).sort((a, b) => chanceOf(b) - chanceOf(a));
  const places = flagged ? [peak, ...Object.values(peaks), ...highest] : [];
  return [...new Set(places.map((place) => place?.message))].filter((at) => at !== undefined);
}

// Only the whole conversation has a verdict, so a turn never contradicts it.
function turnScore(prediction, at, thresholds, outcome) {
  const parts = prediction.messages?.filter((scores) => scores.message === at) ?? [];
  const own = parts.find((scores) => scores.flagged) ?? parts[0];
  if (!own) return "has no score of its own";
  if (!thresholds.length) return outcome(own);
  const [label, chance] = strongest(own, thresholds);
  const mark = () => tag("above the threshold", prediction.flagged ? "alarm" : "plain");
  return html`“${label}” ${chance.toFixed(3)} ${maybe(own.flagged, mark)}`;
}

// `passage` shades a string, given which places are in it. `outcome` words any scores.
export function conversation({ messages, key, thresholds, isMonitor, prediction }, passage, outcome) {
  const flagged = flaggedTurns(prediction, thresholds);
  const turn = (message, at) => {
    const said = (words, field) => passage(words, (place) => place.message === at && fieldOf(place) === field);
    return html`<li id="${key}-${at}" tabindex="-1" class=${flagged.includes(at) ? "flagged" : nothing}>
      <p><span class="role">Message ${at + 1}, ${roleOf(message)}</span> ${turnScore(prediction, at, thresholds, outcome)}</p>
      ${eachString(message, said)}
    </li>`;
  };
  const jump = (at) => button(`Go to flagged message ${at + 1}`, () => update(model.view, { focus: `${key}-${at}` }));
  const more = (size) => html`<span class="hint">These score highest. Below, ${count(size, "other")} can be found in red.</span>`;
  const links = () => html`<p class="row start">
    ${flagged.slice(0, MOST_LINKS).map(jump)} ${maybe(Math.max(flagged.length - MOST_LINKS, 0), more)}
  </p>`;
  const caution = isMonitor ? "" : " This probe is not a monitor, so take those scores only as a guide.";
  return html`${maybe(flagged.length, links)}
    ${hint(`Each message is scored in the light of those before it.${caution}`)}
    <ol class="turns">${messages.map(turn)}</ol>`;
}
