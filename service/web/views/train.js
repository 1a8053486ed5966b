// From a file to a training job.
import { call, readSchema } from "../client.js";
import { headOf } from "../heads.js";
import { act, load, update } from "../model.js";
import { card, checkboxes, field, hint, maybe, selectInto, submit, submitting } from "../parts/elements.js";
import { loaded, problem } from "../parts/notices.js";
import { CHOICES, CONTROLS, overflowChoice, readLayers, readName, readRate } from "../parts/options.js";
import { asData, fileChooser, newFile } from "../parts/files.js";
import { mayMove } from "../parts/names.js";
import { startJob } from "../parts/submissions.js";
import { html } from "../vendor/lit-html.js";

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

function classesOf({ chosen }) {
  const labels = chosen.preview.value?.labels;
  return labels && headOf("labelSummary", labels).flagsOneClass ? Object.keys(labels.counts) : [];
}

function readRequest(view) {
  const request = { purpose: view.purpose, task: view.task, model: view.model, overflow: view.overflow };
  Object.assign(request, { layers: readLayers(view.layers), alias: readName(view.name) });
  if (view.methods.length) request.specs = view.methods.map((method) => ({ method }));
  if (view.rate?.trim()) request.target_fpr = readRate(view.rate);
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
  const positive = () => selectInto(CONTROLS.positive_label, [[null, "not chosen"], ...classes], view, "positive");
  return html`
    <div class="fields">
      ${selectInto(CONTROLS.purpose, CHOICES.purpose, view, "purpose")}
      ${selectInto(CONTROLS.task, [[null, "as the file suggests"], ...CHOICES.task], view, "task")}
      ${maybe(classes.length, positive)}
      ${field(CONTROLS.alias, view, "name", { placeholder: "for the best probe; optional" })}
    </div>
    <details>
      <summary>Methods and options</summary>
      ${checkboxes(CONTROLS.specs, methods, view.methods, (ticked) => update(view, { methods: ticked }))}
      ${hint("With none ticked, the service tries those that suit the purpose.")}
      <div class="fields">
        ${selectInto("Model", models, view, "model")}
        ${field(CONTROLS.layers, view, "layers", { placeholder: "the middle; or 8, 15 or 8-12" })}
        ${field(CONTROLS.max_tokens, view, "maxTokens", { placeholder: "512" })}
        ${overflowChoice(view, "as suits the purpose")}
        ${field(CONTROLS.target_fpr, view, "rate", { placeholder: view.purpose === "monitor" ? "1" : "no threshold" })}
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
