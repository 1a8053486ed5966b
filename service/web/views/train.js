// From a file to a training job.
import { call, readSchema } from "../client.js";
import { clearDraft, draft } from "../drafts.js";
import { fileChooser } from "../files/chooser.js";
import { asData, chosenFile, forget, useFor } from "../files/chosen.js";
import { rowLabelCounts } from "../files/preview.js";
import { HEADS, headOf } from "../heads.js";
import { load, update } from "../model.js";
import { button, card, checkboxes, facts, field, folded, form, hint, maybe, select, selectInto, submit } from "../parts/elements.js";
import { loaded, problem } from "../parts/notices.js";
import { CHOICES, CONTROLS, overflowChoice, readLayers, readName, readRate } from "../parts/options.js";
import { mayMove } from "../parts/names.js";
import { positiveChoice, positiveOf } from "../parts/positive.js";
import { startJob } from "../parts/submissions.js";
import { html } from "../vendor/lit-html.js";
import { METHODS } from "../words.js";

// The service's defaults, in words.
const OF_WHOLE_TEXTS = { methods: "those that suit the purpose", layers: "the middle", overflow: "as suits the purpose" };
const OF_TAGGING = { methods: "all of them", layers: "three", overflow: "the default: read them whole" };

const blank = () => ({ purpose: "classify", methods: [] });

export const title = () => "Train probes";
export const start = () => ({ typed: draft("train", blank()), chosen: chosenFile("train"), offer: {}, sending: {} });

// The preview says what would stop a job of this task.
function chooseTask({ typed, chosen }, task) {
  useFor(chosen, { task });
  update(typed, { task });
}

export function open(view) {
  chooseTask(view, view.typed.task ?? null);
  load(view.offer, async () => {
    const [{ components }, models] = await Promise.all([readSchema(), call(["models"])]);
    const { specs } = Object.values(components.schemas).find((schema) => schema.properties?.specs).properties;
    const methodOf = ({ $ref }) => components.schemas[$ref.split("/").pop()].properties.method.const;
    return { methods: specs.items.oneOf.map(methodOf), models: models.data.map(({ name }) => name) };
  });
}

const labelsOf = ({ chosen }) => chosen.preview.value?.labels;
const headFor = (view) => HEADS[view.typed.task] ?? headOf("labelSummary", labelsOf(view) ?? {});

function classesOf(view) {
  const labels = labelsOf(view);
  return labels && headFor(view).flagsOneClass && !labels.multi_label ? Object.keys(rowLabelCounts(labels)) : [];
}

const tickedMethods = (view) => view.typed.methods.filter(headFor(view).takesMethod);

// A control that is hidden keeps its value, which is not sent.
function readGoal(view) {
  const { purpose, rate, recall } = view.typed;
  if (headFor(view).marksPassages) return recall?.trim() ? { target_recall: readRate(recall, "target_recall") } : {};
  return { purpose, ...(rate?.trim() && { target_fpr: readRate(rate) }) };
}

function readRequest(view) {
  const { task, model, overflow, layers, name, maxTokens } = view.typed;
  const request = { ...readGoal(view), task, model, overflow, layers: readLayers(layers), alias: readName(name) };
  const methods = tickedMethods(view);
  if (methods.length) request.specs = methods.map((method) => ({ method }));
  if (maxTokens?.trim()) {
    if (!/^\s*[1-9]\d*\s*$/.test(maxTokens)) throw new Error("“Tokens to read” takes a whole number.");
    request.max_tokens = Number(maxTokens);
  }
  return { ...request, positive_label: positiveOf(view.typed, classesOf(view)) };
}

async function train(view) {
  await view.chosen.reading; // the file's labels decide which controls count
  const request = readRequest(view);
  if (view.chosen.file && !(await mayMove(request.alias, "this job's best probe"))) return;
  return startJob("train", request, await asData(view.chosen));
}

function methodsAndOptions(view, { methods: all, models }) {
  const { typed } = view;
  const { marksPassages, takesMethod } = headFor(view);
  const methods = all.filter(takesMethod);
  const defaults = marksPassages ? OF_TAGGING : OF_WHOLE_TEXTS;
  const usualRate = typed.purpose === "monitor" ? "1" : "no threshold";
  return html`
    ${checkboxes(CONTROLS.specs, methods, tickedMethods(view), (ticked) => update(typed, { methods: ticked }))}
    ${hint(`With none ticked, the service tries ${defaults.methods}.`)}
    <details>
      <summary>What each method does</summary>
      <div class="hint">${facts(methods.map((method) => [method, METHODS[method]]))}</div>
    </details>
    <div class="fields">
      ${selectInto("Model", models, typed, "model")}
      ${field(CONTROLS.layers, typed, "layers", { placeholder: `${defaults.layers}; or 8, 15 or 8-12` })}
      ${field(CONTROLS.max_tokens, typed, "maxTokens", { placeholder: "512" })}
      ${overflowChoice(typed, defaults.overflow)}
      ${maybe(!marksPassages, () => field(CONTROLS.target_fpr, typed, "rate", { placeholder: usualRate }))}
    </div>
  `;
}

function options(view, offer) {
  const { typed } = view;
  const classes = classesOf(view);
  const { marksPassages } = headFor(view);
  const tasks = [[null, "as the file suggests"], ...CHOICES.task];
  const recall = () => field(CONTROLS.target_recall, typed, "recall", { placeholder: "whatever gives the best F1" });
  return html`
    <div class="fields">
      ${maybe(!marksPassages, () => selectInto(CONTROLS.purpose, CHOICES.purpose, typed, "purpose"))}
      ${select(CONTROLS.task, tasks, typed.task, (task) => chooseTask(view, task))}
      ${maybe(classes.length, () => positiveChoice(typed, classes))} ${maybe(marksPassages, recall)}
      ${field(CONTROLS.alias, typed, "name", { placeholder: "for the best probe; optional" })}
    </div>
    ${folded("Methods and options", typed, methodsAndOptions(view, offer))}
  `;
}

export function draw(view) {
  const { chosen, sending } = view;
  const lead = "Choose a file of labelled texts. The report will recommend a probe and show its mistakes.";
  const clear = () => {
    forget(chosen);
    clearDraft("train", blank());
    chooseTask(view, null);
  };
  const chooser = fileChooser("Choose labelled texts", chosen, { task: (task) => chooseTask(view, task) });
  return form(sending, () => train(view), html`
    ${card("Data", hint(lead), chooser)}
    ${card("Training", loaded(view.offer, (offer) => options(view, offer)))}
    <div class="bar">${submit("Train", sending)} ${button("Clear the form", clear)} ${problem(sending.error)}</div>`);
}
