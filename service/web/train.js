// The form that uploads a file and submits a job.

import { call } from "./api.js";
import { byId, hint, html, reporting, show, warnings } from "./dom.js";

const form = byId("train");
const fields = form.elements;
let uploading = null;

export async function fillOptions() {
  const [schema, models] = await Promise.all([call("openapi.json"), call("v1/models")]);
  const { specs } = Object.values(schema.components.schemas).find((s) => s.properties?.specs).properties;
  const box = (method) => {
    const checked = specs.default.some((spec) => spec.method === method);
    const input = html("input", { type: "checkbox", name: "method", value: method, checked });
    return html("label", { class: "check" }, input, ` ${method}`);
  };
  const methodOf = ({ $ref }) => schema.components.schemas[$ref.split("/").pop()].properties.method.const;
  const boxes = specs.items.oneOf.map(methodOf).map(box);
  show(byId("methods"), html("legend", {}, "Methods"), boxes, hint("Left as they are, attention and a blend are added."));
  show(fields.model, models.data.map(({ name }) => html("option", { value: name }, name)));
}

async function upload() {
  const body = new FormData();
  body.append("file", byId("file").files[0]);
  for (const input of form.querySelectorAll("[data-upload]")) {
    if (input.type === "checkbox" ? input.checked : input.value) body.append(input.name, input.value);
  }
  show(byId("dataset"), hint("Reading the file…"));
  try {
    const dataset = await call("v1/datasets/upload", body);
    const labels = Object.entries(dataset.labels.counts).map(([name, n]) => `${name} (${n})`);
    const shown = labels.slice(0, 6).join(", ") + (labels.length > 6 ? ", …" : "");
    const size = html("strong", {}, `${dataset.num_rows.toLocaleString()} rows.`);
    show(byId("dataset"), html("p", {}, size, ` Labels: ${shown || "none"}`), warnings(dataset.warnings));
    return dataset;
  } catch (error) {
    uploading = null;
    show(byId("dataset"));
    byId("reading").open = true;
    throw error;
  }
}

async function submit() {
  const dataset = await (uploading ??= upload());
  const layers = fields.layers.value.match(/\d+/g)?.map(Number);
  const request = {
    dataset: dataset.id,
    specs: new FormData(form).getAll("method").map((method) => ({ method })),
    layers,
    ...Object.fromEntries(["model", "task", "alias"].map((name) => [name, fields[name].value || null])),
  };
  if (!request.specs.length) throw new Error("Choose at least one method.");
  // Left as they were, the boxes mean the default job, which adds its extras.
  if ([...form.querySelectorAll("[name=method]")].every((box) => box.checked === box.defaultChecked)) delete request.specs;
  try {
    location.hash = (await call("v1/jobs/train", request)).id;
  } catch (error) {
    byId("options").open = true;
    throw error;
  }
}

form.addEventListener("change", ({ target }) => {
  if (target.type !== "file" && !("upload" in target.dataset)) return;
  uploading = null;
  if (byId("file").files.length) reporting("train-error", () => (uploading = upload()));
});
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  await reporting("train-error", submit);
  form.ariaBusy = null;
});
