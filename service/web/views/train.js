// From a file to a training job.
import { call, readSchema } from "../client.js";
import { clearDraft, draft } from "../drafts.js";
import { fileChooser } from "../files/chooser.js";
import { asData, chosenFile, forget, useFor } from "../files/chosen.js";
import { rowLabelCounts } from "../files/preview.js";
import { HEADS, headOf } from "../heads.js";
import { load, update } from "../model.js";
import { button, card, checkboxes, facts, field, form, hint, maybe, select, selectInto, submit } from "../parts/elements.js";
import { loaded, problem } from "../parts/notices.js";
import { CHOICES, CONTROLS, overflowChoice, readLayers, readName, readRate } from "../parts/options.js";
import { mayMove } from "../parts/names.js";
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

// A control that is hidden keeps its value, which is not sent.
function readGoal(view) {
  if (headFor(view).marksPassages) return view.typed.recall?.trim() ? { target_recall: readRate(view.typed.recall, "target_recall") } : {};
  return { purpose: view.typed.purpose, ...(view.typed.rate?.trim() && { target_fpr: readRate(view.typed.rate) }) };
}

function readRequest(view) {
  const request = { ...readGoal(view), task: view.typed.task, model: view.typed.model, overflow: view.typed.overflow };
  Object.assign(request, { layers: readLayers(view.typed.layers), alias: readName(view.typed.name) });
  const methods = view.typed.methods.filter(headFor(view).takesMethod);
  if (methods.length) request.specs = methods.map((method) => ({ method }));
  if (view.typed.maxTokens?.trim()) {
    if (!/^\s*[1-9]\d*\s*$/.test(view.typed.maxTokens)) throw new Error("“Tokens to read” takes a whole number.");
    request.max_tokens = Number(view.typed.maxTokens);
  }
  if (classesOf(view).includes(view.typed.positive)) request.positive_label = view.typed.positive;
  return request;
}

async function train(view) {
  const request = readRequest(view);
  if (view.chosen.file && !(await mayMove(request.alias, "this job's best probe"))) return;
  return startJob("train", request, await asData(view.chosen));
}

function options(view, { methods, models }) {
  const classes = classesOf(view);
  const { marksPassages, takesMethod } = headFor(view);
  const defaults = marksPassages ? OF_TAGGING : OF_WHOLE_TEXTS;
  const rate = () => field(CONTROLS.target_fpr, view.typed, "rate", { placeholder: view.typed.purpose === "monitor" ? "1" : "no threshold" });
  const positive = () => selectInto(CONTROLS.positive_label, [[null, "not chosen"], ...classes], view.typed, "positive");
  return html`
    <div class="fields">
      ${maybe(!marksPassages, () => selectInto(CONTROLS.purpose, CHOICES.purpose, view.typed, "purpose"))}
      ${select(CONTROLS.task, [[null, "as the file suggests"], ...CHOICES.task], view.typed.task, (task) => chooseTask(view, task))}
      ${maybe(classes.length, positive)}
      ${maybe(marksPassages, () => field(CONTROLS.target_recall, view.typed, "recall", { placeholder: "whatever gives the best F1" }))}
      ${field(CONTROLS.alias, view.typed, "name", { placeholder: "for the best probe; optional" })}
    </div>
    <details .open=${Boolean(view.typed.showsOptions)} @toggle=${({ target }) => update(view.typed, { showsOptions: target.open })}>
      <summary>Methods and options</summary>
      ${checkboxes(CONTROLS.specs, methods.filter(takesMethod), view.typed.methods, (ticked) => update(view.typed, { methods: ticked }))}
      ${hint(`With none ticked, the service tries ${defaults.methods}.`)}
      <details>
        <summary>What each method does</summary>
        <div class="hint">${facts(methods.filter(takesMethod).map((method) => [method, METHODS[method]]))}</div>
      </details>
      <div class="fields">
        ${selectInto("Model", models, view.typed, "model")}
        ${field(CONTROLS.layers, view.typed, "layers", { placeholder: `${defaults.layers}; or 8, 15 or 8-12` })}
        ${field(CONTROLS.max_tokens, view.typed, "maxTokens", { placeholder: "512" })}
        ${overflowChoice(view.typed, defaults.overflow)}
        ${maybe(!marksPassages, rate)}
      </div>
    </details>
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
  return form(sending, () => train(view), html`
    ${card("Data", hint(lead), fileChooser("Choose labelled texts", chosen, { task: (task) => chooseTask(view, task) }))}
    ${card("Training", loaded(view.offer, (offer) => options(view, offer)))}
    <div class="bar">${submit("Train", sending)} ${button("Clear the form", clear)} ${problem(sending.error)}</div>`);
}
