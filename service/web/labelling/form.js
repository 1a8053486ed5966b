// From a file of unlabelled texts to a project.
import { call } from "../client.js";
import { clearDraft, draft } from "../drafts.js";
import { fileChooser } from "../files/chooser.js";
import { asData, asTraffic, chosenFile, forget, useFor } from "../files/chosen.js";
import { HEADS } from "../heads.js";
import { load, update } from "../model.js";
import { area, button, card, field, folded, form, hint, maybe, select, selectInto, submit } from "../parts/elements.js";
import { loaded, problem } from "../parts/notices.js";
import { CHOICES, CONTROLS, overflowChoice, readRate, readingOf, rolesChoice } from "../parts/options.js";
import { positiveChoice, positiveOf } from "../parts/positive.js";
import { probeChoices } from "../parts/sources.js";
import { startProject } from "../parts/submissions.js";
import { html } from "../vendor/lit-html.js";

const MOST_EXAMPLE_BOXES = 40;
const TASKS = CHOICES.task.filter(([task]) => HEADS[task].hasClasses);

const suits = ({ task }) => !HEADS[task].marksPassages;

// The examples are by label, which may be any word.
const blank = () => ({ task: TASKS[0][0], examples: Object.create(null) });

export const newForm = () => ({
  typed: draft("project", blank()),
  chosen: chosenFile("project"),
  offer: {},
  card: {},
  starting: {},
});

export function openForm(part) {
  useFor(part.chosen, asTraffic());
  part.loading ??= load(part.offer, async () => {
    const [probes, models] = await Promise.all([probeChoices({ suits }), call(["models"])]);
    return { probes, models: models.data.map(({ name }) => name) };
  });
}

const linesOf = (typed = "") => [...new Set(typed.split("\n").map((line) => line.trim()))].filter(Boolean);

// A single line is split at its commas.
function labelsOf({ labels = "" }) {
  const lines = linesOf(labels);
  return lines.length === 1 ? linesOf(lines[0].replaceAll(",", "\n")) : lines;
}

function examplesOf(typed) {
  const pairs = labelsOf(typed).flatMap((label) => linesOf(typed.examples[label]).map((text) => ({ text, label })));
  if (!HEADS[typed.task].takesSeveral) return pairs;
  const byText = [...Map.groupBy(pairs, ({ text }) => text)];
  return byText.map(([text, own]) => ({ text, labels: own.map(({ label }) => label) }));
}

async function start({ typed, chosen }) {
  const { task, probe, model } = typed;
  const labels = labelsOf(typed);
  if (!labels.length) throw new Error("Type the “Labels” first.");
  const request = { name: typed.name?.trim() || chosen.file?.name, labels, task, examples: examplesOf(typed) };
  Object.assign(request, { probe, model: probe ? null : model, ...readingOf(typed) });
  if (HEADS[task].flagsOneClass) request.positive_label = positiveOf(typed, labels);
  if (typed.rate?.trim()) request.target_fpr = readRate(typed.rate);
  return startProject(request, await asData(chosen, (id) => ({ datasets: [id] })));
}

async function fetchCard(probe, signal) {
  const found = await call(["probes", probe], { signal });
  if (!suits(found)) throw new Error("This probe tags passages, and a project labels whole texts. Choose another.");
  return found;
}

// The probe fills in the question, unless the user has begun to.
async function chooseProbe({ typed, card: found }, probe) {
  update(typed, { probe });
  await load(found, async (signal) => probe && fetchCard(probe, signal));
  if (typed.probe !== probe) return;
  const { task, labels, positive_label: positive } = found.value ?? {};
  if (labels?.length && !labelsOf(typed).length) update(typed, { task, positive, labels: labels.join("\n") });
}

function options(typed, models) {
  const unset = typed.probe ? "as the probe does" : "the default";
  return html`<div class="fields">
    ${maybe(!typed.probe, () => selectInto("Model", models, typed, "model"))}
    ${overflowChoice(typed, unset)} ${rolesChoice(typed, unset)}
    ${field(CONTROLS.target_fpr, typed, "rate", { placeholder: "whatever gives the best F1" })}
  </div>`;
}

function question(part, { probes, models }) {
  const { typed } = part;
  const labels = labelsOf(typed);
  const examples = (label) => area(`Examples of “${label}”`, typed.examples, label);
  return html`
    <div class="fields">
      <div>${area("Labels", typed, "labels")} ${hint("One to a line, such as safe and unsafe.")}</div>
      <div>
        ${selectInto(CONTROLS.task, TASKS, typed, "task")}
        ${maybe(HEADS[typed.task].flagsOneClass && labels.length, () => positiveChoice(typed, labels))}
      </div>
      ${select("Start from a probe", [[null, "none"], ...probes], typed.probe, (probe) => chooseProbe(part, probe))}
      ${field("Project name", typed, "name", { placeholder: "that of the file" })}
    </div>
    ${problem(part.card.error)}
    ${maybe(labels.length, () => [
      hint("Without a probe to start from, type about three examples of each label, one to a line."),
      html`<div class="beside">${labels.slice(0, MOST_EXAMPLE_BOXES).map(examples)}</div>`,
    ])}
    ${folded("Options", typed, options(typed, models))}
  `;
}

export function drawForm(part) {
  const { chosen, starting } = part;
  const clear = () => {
    forget(chosen);
    part.card = {};
    update(clearDraft("project", blank()));
  };
  const lead = "Choose a file of unlabelled texts, such as a log. You will label only those that teach a probe the most.";
  const fields = [fileChooser("Choose texts", chosen), loaded(part.offer, (offer) => question(part, offer))];
  return form(starting, () => start(part), html`
    ${card("New project", hint(lead), fields)}
    <div class="bar">
      ${submit("Start labelling", starting)} ${button("Clear the form", clear)} ${problem(starting.error)}
    </div>`);
}
