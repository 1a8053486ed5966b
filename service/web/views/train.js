// From a file to a training job.
import { call, readSchema } from "../client.js";
import { HEADS, headOf } from "../heads.js";
import { act, load, update } from "../model.js";
import { card, checkboxes, field, hint, maybe, selectInto, submit, submitting } from "../parts/elements.js";
import { loaded, problem } from "../parts/notices.js";
import { CHOICES, CONTROLS, overflowChoice, readLayers, readName, readRate } from "../parts/options.js";
import { asData, fileChooser, newFile, rowLabelCounts } from "../parts/files.js";
import { mayMove } from "../parts/names.js";
import { startJob } from "../parts/submissions.js";
import { html } from "../vendor/lit-html.js";

// The service's defaults, in words.
const OF_WHOLE_TEXTS = { methods: "those that suit the purpose", layers: "the middle", overflow: "as suits the purpose" };
const OF_TAGGING = { methods: "all of them", layers: "three", overflow: "the default: read them whole" };

export const title = () => "Train probes";
export const start = () => ({ chosen: newFile({ needsLabels: true }), offer: {}, purpose: "classify", methods: [] });

export function open(view) {
  load(view.offer, async () => {
    const [{ components }, models] = await Promise.all([readSchema(), call(["models"])]);
    const { specs } = Object.values(components.schemas).find((schema) => schema.properties?.specs).properties;
    const methodOf = ({ $ref }) => components.schemas[$ref.split("/").pop()].properties.method.const;
    return { methods: specs.items.oneOf.map(methodOf), models: models.data.map(({ name }) => name) };
  });
}

const labelsOf = ({ chosen }) => chosen.preview.value?.labels;
const headFor = (view) => HEADS[view.task] ?? headOf("labelSummary", labelsOf(view) ?? {});

function classesOf(view) {
  const labels = labelsOf(view);
  return labels && headFor(view).flagsOneClass && !labels.multi_label ? Object.keys(rowLabelCounts(labels)) : [];
}

// A control that is hidden keeps its value, which is not sent.
function readGoal(view) {
  if (headFor(view).marksPassages) return view.recall?.trim() ? { target_recall: readRate(view.recall, "target_recall") } : {};
  return { purpose: view.purpose, ...(view.rate?.trim() && { target_fpr: readRate(view.rate) }) };
}

function readRequest(view) {
  const request = { ...readGoal(view), task: view.task, model: view.model, overflow: view.overflow };
  Object.assign(request, { layers: readLayers(view.layers), alias: readName(view.name) });
  const methods = view.methods.filter(headFor(view).takesMethod);
  if (methods.length) request.specs = methods.map((method) => ({ method }));
  if (view.maxTokens?.trim()) {
    if (!/^\s*[1-9]\d*\s*$/.test(view.maxTokens)) throw new Error("“Tokens to read” takes a whole number.");
    request.max_tokens = Number(view.maxTokens);
  }
  if (classesOf(view).includes(view.positive)) request.positive_label = view.positive;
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
  const rate = () => field(CONTROLS.target_fpr, view, "rate", { placeholder: view.purpose === "monitor" ? "1" : "no threshold" });
  const positive = () => selectInto(CONTROLS.positive_label, [[null, "not chosen"], ...classes], view, "positive");
  return html`
    <div class="fields">
      ${maybe(!marksPassages, () => selectInto(CONTROLS.purpose, CHOICES.purpose, view, "purpose"))}
      ${selectInto(CONTROLS.task, [[null, "as the file suggests"], ...CHOICES.task], view, "task")}
      ${maybe(classes.length, positive)}
      ${maybe(marksPassages, () => field(CONTROLS.target_recall, view, "recall", { placeholder: "whatever gives the best F1" }))}
      ${field(CONTROLS.alias, view, "name", { placeholder: "for the best probe; optional" })}
    </div>
    <details>
      <summary>Methods and options</summary>
      ${checkboxes(CONTROLS.specs, methods.filter(takesMethod), view.methods, (ticked) => update(view, { methods: ticked }))}
      ${hint(`With none ticked, the service tries ${defaults.methods}.`)}
      <div class="fields">
        ${selectInto("Model", models, view, "model")}
        ${field(CONTROLS.layers, view, "layers", { placeholder: `${defaults.layers}; or 8, 15 or 8-12` })}
        ${field(CONTROLS.max_tokens, view, "maxTokens", { placeholder: "512" })}
        ${overflowChoice(view, defaults.overflow)}
        ${maybe(!marksPassages, rate)}
      </div>
    </details>
  `;
}

export function draw(view) {
  const lead = "Choose a file of labelled texts. The report will recommend a probe and show its mistakes.";
  return html`<form @submit=${submitting(() => act(view, () => train(view)))}>
    ${card("Data", hint(lead), fileChooser("Choose labelled texts", view))}
    ${card("Training", loaded(view.offer, (offer) => options(view, offer)))}
    <div class="bar">${submit("Train", view)} ${problem(view.error)}</div>
  </form>`;
}
