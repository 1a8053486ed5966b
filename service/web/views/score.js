// Scoring a text, a conversation or a file with any probe.
import { call } from "../client.js";
import { draft } from "../drafts.js";
import { fileChooser } from "../files/chooser.js";
import { asData, asTraffic, chosenFile, useFor } from "../files/chosen.js";
import { address, go, load, model, update } from "../model.js";
import { form, hint, link, maybe, select, submit } from "../parts/elements.js";
import { loaded, problem } from "../parts/notices.js";
import { overflowChoice, readingOf, rolesChoice } from "../parts/options.js";
import { probeChoices } from "../parts/sources.js";
import { startJob } from "../parts/submissions.js";
import { newConversation, tryConversation, tryText } from "../parts/trying.js";
import { html, nothing } from "../vendor/lit-html.js";

// The view keeps each one's input and its outcome under its key.
const INPUTS = new Map([
  ["text", { name: "A text", draw: tryText }],
  ["conversation", { name: "A conversation", draw: tryConversation }],
  ["file", { name: "A file", draw: scoreFile }],
]);

export const title = () => "Score";
export const start = () => ({
  choices: {},
  card: {},
  options: draft("score"),
  inputs: {
    text: draft("text to score"),
    conversation: draft("conversation to score", newConversation()),
    file: chosenFile("score", { keep_columns: "*" }),
  },
  outcomes: { text: {}, conversation: {}, file: {} },
});

export async function open(view, { probe, input }) {
  view.outcomes.file.error = null;
  view.probe = probe;
  if (probe && input === "file") view.expecting = expectLabels(view, probe);
  view.loading ??= load(view.choices, probeChoices);
  await view.loading;
  const first = view.choices.value?.[0]?.[0];
  // In the address, so that it can be shared.
  if (!view.probe && first && model.view === view) location.replace(address(["score"], { probe: first, input }));
}

async function expectLabels(view, probe) {
  useFor(view.inputs.file, { ...asTraffic(), ...view.inputs.file.use });
  await load(view.card, (signal) => call(["probes", probe], { signal }));
  if (view.probe === probe && view.card.value) useFor(view.inputs.file, asTraffic(view.card.value.labels));
}

function scoreFile(probe, chosen, part, reading) {
  const send = async () => {
    await model.view.expecting;
    return startJob("score", { probes: [probe], ...reading }, await asData(chosen, (id) => ({ datasets: [id] })));
  };
  const bar = html`<div class="bar">${submit("Score the file", part)} ${problem(part.error)}</div>`;
  return form(part, send, fileChooser("Choose texts", chosen), bar);
}

function forms(view, listed) {
  const probe = view.probe ?? listed[0]?.[0];
  if (!probe) return hint("There is no probe yet. ", link("Train one.", ["train"]));
  const input = INPUTS.has(model.query.input) ? model.query.input : "text";
  const reading = readingOf(input === "text" ? { overflow: view.options.overflow } : view.options);
  const tab = ([key, { name }]) =>
    html`<a href=${address(["score"], { probe: view.probe, input: key })} aria-current=${key === input || nothing}>${name}</a>`;
  return html`
    <div class="beside" @change=${() => update(view.outcomes.file, { error: null })}>
      ${select("Probe", listed, probe, (value) => go(["score"], { probe: value, input }))}
      ${overflowChoice(view.options)} ${maybe(input !== "text", () => rolesChoice(view.options))}
    </div>
    <nav class="tabs" aria-label="What to score">${[...INPUTS].map(tab)}</nav>
    ${INPUTS.get(input).draw(probe, view.inputs[input], view.outcomes[input], reading)}
  `;
}

export const draw = (view) => html`<div class="card">${loaded(view.choices, (listed) => forms(view, listed))}</div>`;
