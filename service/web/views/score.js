// Scoring a text, a conversation or a file with any probe.
import { act, address, go, load, model } from "../model.js";
import { hint, link, maybe, select, submit, submitting } from "../parts/elements.js";
import { loaded, problem } from "../parts/notices.js";
import { overflowChoice, readingOf, rolesChoice } from "../parts/options.js";
import { asData, fileChooser, newFile } from "../parts/files.js";
import { probeChoices } from "../parts/sources.js";
import { startJob } from "../parts/submissions.js";
import { newConversation, tryConversation, tryText } from "../parts/trying.js";
import { html, nothing } from "../vendor/lit-html.js";

// The view keeps each one's state under its key.
const INPUTS = new Map([
  ["text", { name: "A text", draw: tryText }],
  ["conversation", { name: "A conversation", draw: tryConversation }],
  ["file", { name: "A file", draw: scoreFile }],
]);

export const title = () => "Score";
export const start = () => ({
  choices: {},
  text: {},
  conversation: newConversation(),
  file: { chosen: newFile({ needsLabels: false }) },
});

export async function open(view, { probe, input }) {
  // New objects, so that another probe's answer has nowhere to land.
  if (view.probe !== probe) {
    view.text = { text: view.text.text };
    view.conversation = { messages: view.conversation.messages, paste: {} };
  }
  view.probe = probe;
  view.loading ??= load(view.choices, probeChoices);
  await view.loading;
  const first = view.choices.value?.[0]?.[0];
  // In the address, so that a reload keeps it.
  if (!view.probe && first && model.view === view) location.replace(address(["score"], { probe: first, input }));
}

function scoreFile(probe, part, reading) {
  const send = async () => {
    const data = await asData(part.chosen, (id) => ({ datasets: [id] }));
    return startJob("score", { probes: [probe], ...reading }, data);
  };
  return html`<form @submit=${submitting(() => act(part, send))}>
    ${fileChooser("Choose texts", part)}
    <div class="bar">${submit("Score the file", part)} ${problem(part.error)}</div>
  </form>`;
}

function forms(view, listed) {
  const probe = view.probe ?? listed[0]?.[0];
  if (!probe) return hint("There is no probe yet. ", link("Train one.", ["train"]));
  const choices = listed.some(([id]) => id === probe) ? listed : [probe, ...listed];
  const input = INPUTS.has(model.query.input) ? model.query.input : "text";
  const tab = ([key, { name }]) =>
    html`<a href=${address(["score"], { probe: view.probe, input: key })} aria-current=${key === input || nothing}>${name}</a>`;
  return html`
    <div class="beside">
      ${select("Probe", choices, probe, (value) => go(["score"], { probe: value, input }))}
      ${overflowChoice(view)} ${maybe(input !== "text", () => rolesChoice(view))}
    </div>
    <nav class="tabs" aria-label="What to score">${[...INPUTS].map(tab)}</nav>
    ${INPUTS.get(input).draw(probe, view[input], readingOf(view))}
  `;
}

export const draw = (view) => html`<div class="card">${loaded(view.choices, (listed) => forms(view, listed))}</div>`;
