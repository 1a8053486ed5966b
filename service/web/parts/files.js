// Choosing a file, seeing how it is read, and storing it.
import { call } from "../client.js";
import { load, update } from "../model.js";
import { html } from "../vendor/lit-html.js";
import { count } from "../words.js";
import { checkbox, checkboxes, field, hint, maybe, select, table } from "./elements.js";
import { problem, retry, warnings } from "./notices.js";
import { CHOICES, CONTROLS } from "./options.js";
import { taggedContent } from "./tags.js";

const FORMATS = ["csv", "tsv", "json", "jsonl", "xlsx", "parquet", "text", "fasta", "fasttext", "conll"];
const ENCODINGS = ["utf-8", "utf-16", "cp1252", "cp1250", "cp1251", "mac-roman", "cp932", "gb18030", "big5", "cp949"];
const SEPARATORS = [...",;|/#+&"];
const NO_LABELS = Symbol();
const MOST_LABELS = 8;
const MOST_ROWS = 5;

export const newFile = ({ needsLabels }) => ({ needsLabels, file: null, options: {}, preview: {} });

// Of a summary of labels: the counts of whole rows' labels, and not of tags.
export const rowLabelCounts = ({ tagging, counts, label_counts: own = {} }) => (tagging ? own : counts);

async function send({ file, options }, more, signal) {
  // A browser refuses to read a file that was saved after it was chosen.
  const firstByte = await file.slice(0, 1).arrayBuffer().catch(() => null);
  if (!firstByte) throw new Error(`${file.name} has changed since you chose it. Choose it again.`);
  const body = new FormData();
  body.append("file", file);
  const asCsv = (names) => names.map((name) => `"${name.replaceAll('"', '""')}"`).join(",");
  for (const [name, value] of Object.entries({ ...options, ...more })) {
    const written = Array.isArray(value) ? asCsv(value) : (value ?? "");
    if (written !== "") body.append(name, written);
  }
  return call(["datasets", "upload"], { body, signal });
}

// The chosen file as the `data` of `startJob`. `fieldsFor` names a data set in the job's request.
export async function asData(chosen, fieldsFor = (dataset) => ({ dataset })) {
  if (!chosen.file) throw new Error("Choose a file first.");
  await chosen.reading;
  const { file } = chosen;
  const options = { ...chosen.options };
  const store = async (note) => {
    const dataset = await send({ file, options });
    note(dataset);
    return fieldsFor(dataset.id);
  };
  return { identity: [file.name, file.size, file.lastModified, options], store };
}

function read(chosen, changes = {}) {
  const options = Object.assign(chosen.options, changes);
  const look = async (signal) => {
    const preview = await send(chosen, { dry_run: true }, signal);
    const lacksLabels = preview.error?.field === "label_column" && !("labelled" in options);
    if (chosen.needsLabels || !lacksLabels) return preview;
    options.labelled = false;
    return send(chosen, { dry_run: true }, signal);
  };
  chosen.reading = load(chosen.preview, look, { keepValue: true });
}

// Another sheet, format or first row has other columns.
function readAnew(chosen, changes) {
  const columns = { text_column: null, response_column: null, label_column: null, label_columns: [], tags_column: null };
  read(chosen, { ...columns, ...changes });
}

// `form` holds the file as `chosen`.
export function fileChooser(name, form) {
  const { chosen } = form;
  const take = ({ target }) => {
    const [file] = target.files;
    if (!file) return;
    target.value = ""; // or choosing the same path again would say nothing
    Object.assign(chosen, { file, options: {} });
    chosen.preview.value = form.error = null;
    read(chosen);
  };
  const { value: preview, busy, error } = chosen.preview;
  return html`
    <p class="row start">
      <label class="file">${name}<input type="file" @change=${take} /></label>
      <span role="status">${chosen.file ? summary(chosen.file, preview, busy) : "CSV, TSV, JSON, JSONL, XLSX, Parquet, CoNLL or text."}</span>
    </p>
    ${problem(error ?? preview?.error)} ${retry(chosen.preview)} ${warnings(preview?.warnings)}
    ${maybe(preview?.columns.length, () => [firstRows(preview), columnChoices(chosen, preview)])}
    ${maybe(preview?.rows.some((row) => row.tags), () => firstTags(preview))}
    ${maybe(chosen.file, () => otherChoices(chosen))}
  `;
}

function summary(file, preview, busy) {
  if (busy) return html`<strong>${file.name}</strong>: reading…`;
  if (!preview || preview.error) return html`<strong>${file.name}</strong>`;
  const { format, encoding, sheet } = preview.read;
  const how = [format.toUpperCase(), encoding, sheet && `sheet ${sheet}`].filter(Boolean).join(", ");
  const { tagging, counts } = preview.labels;
  const labels = listed(rowLabelCounts(preview.labels));
  const found = tagging ? `Tags: ${listed(counts) || "none"}${labels && `. Labels: ${labels}`}` : `Labels: ${labels || "none"}`;
  const chats = preview.rows.some((row) => row.messages) ? " They hold conversations." : "";
  return html`<strong>${file.name}</strong>: ${count(preview.num_rows, "row")}, read as ${how}.${chats} ${found}`;
}

function listed(counts) {
  const labels = Object.entries(counts).map(([label, number]) => `${label} (${number})`);
  return labels.slice(0, MOST_LABELS).join(", ") + (labels.length > MOST_LABELS ? ", …" : "");
}

// Offsets that were counted in another way show here as marks that miss their words.
function firstTags({ rows, labels, read: { offsets } }) {
  const tagged = rows.filter(({ tags }) => tags?.length).slice(0, MOST_ROWS);
  const item = (row, at) => html`<li>
    <div class="whole-text" tabindex="0" role="group" aria-label="Tagged row ${at + 1}">
      ${taggedContent(row, row.tags, Object.keys(labels.counts))}
    </div>
  </li>`;
  const counting = ({ tag_offsets: unit, num_checked: checked }) =>
    hint(`Offsets were read as ${new Map(CHOICES.tag_offsets).get(unit)}. ${count(checked, "tag")} matched a text that the file quotes.`);
  return html`<h3 id="first-tags">First tags</h3>
    ${hint(tagged.length ? "Check that each mark covers the right words." : "The first rows have none.")}
    <ul class="texts" aria-labelledby="first-tags">${tagged.map(item)}</ul>
    ${maybe(offsets, counting)}`;
}

function firstRows({ columns, cells, read: { columns: byRole } }) {
  const roleOf = (column) => Object.keys(byRole).find((role) => [byRole[role]].flat().includes(column));
  const head = columns.map((column) => html`${column}<span class="role">${roleOf(column) ?? "not read"}</span>`);
  const rows = cells.slice(0, MOST_ROWS).map((row) => html`<tr>${row.map((cell) => html`<td>${cell}</td>`)}</tr>`);
  return table("First rows", head, rows, "cells");
}

// Of JSON, only the fields that might be read come with their cells.
const allColumns = ({ columns, read }) => [...new Set([...columns, ...read.ignored_columns])];

// The service takes a number for a position, so a column that is named by one goes by its own.
function referenceTo(name, { columns }) {
  const isAmbiguous = /^\d+$/.test(name) && columns.includes(name);
  return isAmbiguous ? `${columns.indexOf(name)}` : name;
}

function columnChoices(chosen, preview) {
  const { options } = chosen;
  const columns = allColumns(preview).map((name) => [referenceTo(name, preview), name]);
  const taken = (role) => options[`${role}_column`] ?? referenceTo(preview.read.columns[role] ?? null, preview);
  const column = (role, unset) => {
    const choose = (value) => read(chosen, { [`${role}_column`]: value });
    return select(CONTROLS[`${role}_column`], [[null, unset], ...columns], taken(role), choose);
  };
  const label = options.labelled === false ? NO_LABELS : taken("label");
  const chooseLabel = (value) => {
    const labelled = value !== NO_LABELS;
    read(chosen, { labelled, label_column: labelled ? value : null, label_columns: [] });
  };
  const labelChoices = [[null, "not chosen"], ...columns, [NO_LABELS, "no labels"]];
  return html`<div class="fields">
    ${column("text", "not chosen")} ${select(CONTROLS.label_column, labelChoices, label, chooseLabel)}
    ${column("tags", "none")} ${column("response", "none")}
  </div>`;
}

function otherChoices(chosen) {
  const { options, preview } = chosen;
  const option = (name, choices, { unset = "detected", reread = readAnew } = {}) => {
    const choose = (value) => reread(chosen, { [name]: value });
    return select(CONTROLS[name], [[null, unset], ...choices], options[name] ?? null, choose);
  };
  const typed = (name, reread, placeholder) => {
    // Enter would submit the form before the rows were seen.
    const take = (event) => {
      if (event.type === "keydown" && event.key !== "Enter") return;
      event.preventDefault();
      reread(chosen);
    };
    return html`<div @change=${take} @keydown=${take}>${field(CONTROLS[name], options, name, { placeholder })}</div>`;
  };
  const chooseCategories = (names) => {
    const references = names.map((name) => referenceTo(name, preview.value));
    read(chosen, { label_columns: references, labelled: true, label_column: null, label_separator: null });
  };
  const isCategory = (name) => options.label_columns?.includes(referenceTo(name, preview.value));
  const skip = (isOn) => read(chosen, { on_invalid: isOn ? "skip" : null });
  const isWorkbook = /\.xlsx$/i.test(chosen.file.name) || preview.value?.read.format === "xlsx";
  const isInDoubt = Boolean(preview.error ?? preview.value?.error ?? preview.value?.warnings.length);
  const keepOpen = ({ target }) => update(chosen, { showsMore: target.open });
  return html`
    ${checkbox(CONTROLS.on_invalid, options.on_invalid === "skip", skip)}
    <details .open=${isInDoubt || Boolean(chosen.showsMore)} @toggle=${keepOpen}>
      <summary>More about reading the file</summary>
      <div class="fields">
        ${option("format", FORMATS)} ${option("encoding", ENCODINGS)} ${option("header", CHOICES.header)}
        ${option("label_separator", SEPARATORS, { unset: "one label to a cell", reread: read })}
        ${maybe(isWorkbook, () => typed("sheet", readAnew))}
      </div>
      <div class="fields">
        ${["tag_offsets", "tag_ends", "tag_text"].map((name) => option(name, CHOICES[name], { reread: read }))}
        ${option("tag_overlaps", CHOICES.tag_overlaps, { unset: "refuse the row", reread: read })}
        ${typed("tag_names", read, "such as O,B-PER,I-PER")}
      </div>
      ${maybe(preview.value, (value) => [
        checkboxes(CONTROLS.label_columns, allColumns(value), allColumns(value).filter(isCategory), chooseCategories),
        hint("If a text can have several labels, tick a column of 1s and 0s for each category."),
      ])}
    </details>
  `;
}
