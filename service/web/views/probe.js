// One probe: naming, exporting, calibrating and calling it.
import { call, download, hasKey, listAll } from "../client.js";
import { draft } from "../drafts.js";
import { fileChooser } from "../files/chooser.js";
import { asData, asTraffic, chosenFile, useFor } from "../files/chosen.js";
import { HEADS, thresholdsOf } from "../heads.js";
import { act, address, load, update } from "../model.js";
import { button, card, facts, field, form, hint, link, maybe, submit } from "../parts/elements.js";
import { loaded, problem } from "../parts/notices.js";
import { CONTROLS, overflowChoice, readingOf, readName, readRate, rolesChoice } from "../parts/options.js";
import { mayMove, nameTable, outcomeOfMove, pointName } from "../parts/names.js";
import { positiveChoice, positiveOf } from "../parts/positive.js";
import { fileNames, filesOf, trainedOn } from "../parts/sources.js";
import { startJob } from "../parts/submissions.js";
import { newThreshold, thresholdForm } from "../parts/tag_threshold.js";
import { tagThresholdFacts, thresholdFacts } from "../parts/thresholds.js";
import { html } from "../vendor/lit-html.js";
import { describe, optionsOf, when } from "../words.js";
import { headline } from "./probes.js";

export const title = ({ found }) => (found.value ? `Probe: ${describe(found.value.probe)}` : "Probe");

export function start(reference) {
  const key = `calibrate ${reference}`;
  const calibration = { typed: draft(key, { rate: "1" }), chosen: chosenFile(key) };
  const naming = { typed: draft(`name ${reference}`) };
  return { reference, found: {}, naming, rollback: {}, saving: {}, calibration, threshold: newThreshold(reference) };
}

export function open(view) {
  const fetchProbe = async () => {
    const [probe, aliases, all] = await Promise.all([call(["probes", view.reference]), listAll(["aliases"]), listAll(["guards"])]);
    const guards = all.filter(({ probes }) => Object.values(probes).includes(probe.id));
    const file = filesOf(probe, await fileNames(trainedOn(probe)));
    useFor(view.calibration.chosen, asTraffic(probe.labels));
    useFor(view.threshold.chosen, { labels_optional: true }); // so that it is not judged as rows to train on
    return { probe, file, guards, aliases: aliases.filter((alias) => alias.probe === probe.id) };
  };
  return load(view.found, fetchProbe, { keepValue: true });
}

function about({ saving, reference }, { probe, file, guards }) {
  const flags = (threshold) => html`<h3>Flags “${threshold.label}”</h3>${facts(thresholdFacts(threshold, probe.test))}`;
  const origin = probe.imported_from ? ", imported" : [", by ", link("this job", ["jobs", probe.job])];
  const save = () => act(saving, () => download(["probes", probe.id, "export"], {}, `${reference}.safetensors`));
  return card(
    "About",
    facts([
      ["Id", probe.id],
      ["Trained on", file],
      ["Made", [when(probe.created_at), origin]],
      ["Options", optionsOf(probe.spec)],
      ["Model", probe.model],
      ["Labels", probe.labels.join(", ")],
      [probe.calibrated_from ? "Before calibration" : "On test rows", headline(probe)],
      ["Calibrated from", probe.calibrated_from && link(probe.calibrated_from, ["probes", probe.calibrated_from])],
      ["Guards that use it", guards.length && guards.map(({ name }, at) => [at ? ", " : "", link(name, ["guards", name])])],
    ]),
    thresholdsOf(probe).map(flags),
    maybe(probe.tag_threshold, (threshold) => html`<h3>Threshold</h3>${facts(tagThresholdFacts(threshold, probe.test))}`),
    html`<p class="row start">
      <a class="button primary" href=${address(["score"], { probe: reference })}>Score with it</a> ${button("Export", save)}
    </p>`,
    problem(saving.error),
  );
}

function names(view, { probe, aliases }) {
  const { naming } = view;
  const give = async () => {
    const name = readName(naming.typed.name);
    if (!name) throw new Error("Type a name first.");
    view.rollback.done = null;
    if (!(await pointName(naming, name, probe.id))) return;
    update(naming.typed, { name: "" });
    await open(view);
  };
  const reload = () => {
    naming.done = null;
    return open(view);
  };
  return card(
    "Names",
    aliases.length ? nameTable(aliases, () => "this probe", view.rollback, reload) : hint("No name points at it."),
    outcomeOfMove(view.rollback),
    form(naming, give, html`
      ${field(CONTROLS.alias, naming.typed, "name", { placeholder: "such as review-tone" })}
      ${submit("Name it", naming)} ${outcomeOfMove(naming)}`),
  );
}

function calling({ reference }, { probe, aliases }) {
  const name = reference === probe.id ? (aliases[0]?.name ?? probe.id) : reference;
  const url = new URL(".", location.href).href.slice(0, -1);
  const header = hasKey() ? `  -H "Authorization: Bearer $PROBESERVE_API_KEY" \\\n` : "";
  const [inJson, inPython] = HEADS[probe.task].marksPassages ? [', "mask": true', ", mask=True"] : ["", ""];
  const curl = `curl ${url}/v1/score \\\n${header}  --json '{"probes": ["${name}"], "texts": ["Your text."]${inJson}}'`;
  const python = [
    "from probeserve import Client\n",
    `client = Client("${url}")${hasKey() ? "  # it reads PROBESERVE_API_KEY" : ""}`,
    `print(client.score(["${name}"], ["Your text."]${inPython}))`,
  ];
  const sample = (title, code) => html`<h3>${title}</h3><pre><code>${code}</code></pre>`;
  return card("Call it", sample("With curl", curl), sample("With the SDK", python.join("\n")));
}

function calibrating({ calibration: part }, { probe }) {
  const { typed, chosen } = part;
  const needsClass = HEADS[probe.task].flagsOneClass && !probe.positive_label;
  const calibrate = async () => {
    const request = { probe: probe.id, target_fpr: readRate(typed.rate), alias: readName(typed.name) };
    if (needsClass) request.positive_label = positiveOf(typed, probe.labels);
    if (needsClass && !request.positive_label) throw new Error("Choose the “Class to flag”.");
    if (chosen.file && !(await mayMove(request.alias, "the calibrated probe"))) return;
    return startJob("calibrate", { ...request, ...readingOf(typed) }, await asData(chosen));
  };
  return card(
    "Calibrate",
    hint("Choose harmless texts like the ones it will score. You get a new probe that flags only the share you set."),
    form(part, calibrate, html`
      ${fileChooser("Choose harmless texts", chosen)}
      <div class="fields">
        ${field(CONTROLS.target_fpr, typed, "rate")}
        ${maybe(needsClass, () => positiveChoice(typed, probe.labels))}
        ${overflowChoice(typed)} ${rolesChoice(typed)}
        ${field("Name for the new probe", typed, "name", { placeholder: "optional" })}
      </div>
      ${submit("Calibrate", part)} ${problem(part.error)}`),
  );
}

export function draw(view) {
  const cards = (found) => html`
    <div class="beside">${about(view, found)} ${names(view, found)}</div>
    ${calling(view, found)} ${maybe(HEADS[found.probe.task].hasClasses, () => calibrating(view, found))}
    ${maybe(HEADS[found.probe.task].marksPassages, () => thresholdForm(view.threshold, found.probe))}
  `;
  return loaded(view.found, cards);
}
