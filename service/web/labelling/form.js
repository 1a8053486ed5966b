// From a file of unlabelled texts to a project.
import { call } from "../client.js";
import { HEADS } from "../heads.js";
import { act, load, update } from "../model.js";
import { area, card, field, hint, maybe, select, selectInto, submit, submitting } from "../parts/elements.js";
import { asData, fileChooser, newFile } from "../parts/files.js";
import { loaded, problem } from "../parts/notices.js";
import { CHOICES, CONTROLS, overflowChoice, readRate, readingOf, rolesChoice } from "../parts/options.js";
import { probeChoices } from "../parts/sources.js";
import { startProject } from "../parts/submissions.js";
import { html } from "../vendor/lit-html.js";

const MOST_EXAMPLE_BOXES = 40;
const TASKS = CHOICES.task.filter(([task]) => HEADS[task].hasClasses);

const suits = ({ task }) => !HEADS[task].marksPassages;

export function newForm() {
  const examples = Object.create(null); // by label, which may be any word
  return { chosen: newFile({ needsLabels: false }), offer: {}, card: {}, task: TASKS[0][0], examples };
}

export function openForm(form) {
  form.loading ??= load(form.offer, async () => {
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

function examplesOf(form) {
  const pairs = labelsOf(form).flatMap((label) => linesOf(form.examples[label]).map((text) => ({ text, label })));
  if (!HEADS[form.task].takesSeveral) return pairs;
  const byText = [...Map.groupBy(pairs, ({ text }) => text)];
  return byText.map(([text, own]) => ({ text, labels: own.map(({ label }) => label) }));
}

async function start(form) {
  const { task, probe, model, positive, chosen } = form;
  const labels = labelsOf(form);
  if (!labels.length) throw new Error("Type the “Labels” first.");
  const request = { name: form.name?.trim() || chosen.file?.name, labels, task, examples: examplesOf(form) };
  Object.assign(request, { probe, model: probe ? null : model, ...readingOf(form) });
  if (HEADS[task].flagsOneClass && labels.includes(positive)) request.positive_label = positive;
  if (form.rate?.trim()) request.target_fpr = readRate(form.rate);
  return startProject(request, await asData(chosen, (id) => ({ datasets: [id] })));
}

async function fetchCard(probe, signal) {
  const found = await call(["probes", probe], { signal });
  if (!suits(found)) throw new Error("This probe tags passages, and a project labels whole texts. Choose another.");
  return found;
}

// The probe fills in the question, unless the user has begun to.
async function chooseProbe(form, probe) {
  update(form, { probe });
  await load(form.card, async (signal) => probe && fetchCard(probe, signal));
  const { task, labels, positive_label: positive } = form.card.value ?? {};
  if (labels?.length && !labelsOf(form).length) update(form, { task, positive, labels: labels.join("\n") });
}

function question(form, { probes, models }) {
  const labels = labelsOf(form);
  const unset = form.probe ? "as the probe does" : "the default";
  const positive = () => selectInto(CONTROLS.positive_label, [[null, "not chosen"], ...labels], form, "positive");
  const examples = (label) => area(`Examples of “${label}”`, form.examples, label);
  return html`
    <div class="fields">
      <div>${area("Labels", form, "labels")} ${hint("One to a line, such as safe and unsafe.")}</div>
      <div>
        ${selectInto(CONTROLS.task, TASKS, form, "task")}
        ${maybe(HEADS[form.task].flagsOneClass && labels.length, positive)}
      </div>
      ${select("Start from a probe", [[null, "none"], ...probes], form.probe, (probe) => chooseProbe(form, probe))}
      ${field("Project name", form, "name", { placeholder: "that of the file" })}
    </div>
    ${problem(form.card.error)}
    ${maybe(labels.length, () => [
      hint("Without a probe to start from, type about three examples of each label, one to a line."),
      html`<div class="beside">${labels.slice(0, MOST_EXAMPLE_BOXES).map(examples)}</div>`,
    ])}
    <details>
      <summary>Options</summary>
      <div class="fields">
        ${maybe(!form.probe, () => selectInto("Model", models, form, "model"))}
        ${overflowChoice(form, unset)} ${rolesChoice(form, unset)}
        ${field(CONTROLS.target_fpr, form, "rate", { placeholder: "whatever gives the best F1" })}
      </div>
    </details>
  `;
}

export function drawForm(form) {
  const lead = "Choose a file of unlabelled texts, such as a log. You will label only those that teach a probe the most.";
  return html`<form @submit=${submitting(() => act(form, () => start(form)))}>
    ${card("New project", hint(lead), fileChooser("Choose texts", form), loaded(form.offer, (offer) => question(form, offer)))}
    <div class="bar">${submit("Start labelling", form)} ${problem(form.error)}</div>
  </form>`;
}
