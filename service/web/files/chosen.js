// A chosen file and its options: having it read, and storing it.
import { call } from "../client.js";
import { clearDraft, draft } from "../drafts.js";
import { load } from "../model.js";
import { hasChanged } from "./changes.js";
import { writeList } from "./lists.js";

const COLUMNS = [
  ...["text", "response", "label", "tags", "id", "split", "group"].map((role) => `${role}_column`),
  ...["label_columns", "pair_columns"],
];
const LABELS = ["label_column", "label_columns", "pair_columns", "labelled"]; // each says where they are
// The options that give way when one is set. Another sheet, format or header has other columns.
const REPLACES = {
  label_column: LABELS,
  label_columns: [...LABELS, "label_separator"],
  label_separator: ["label_columns", "pair_columns"],
  pair_columns: [...LABELS, "label_separator", "text_column", "response_column", "tags_column"],
  response_column: ["pair_columns"],
  tags_column: ["pair_columns"],
  labelled: LABELS,
  header: [...COLUMNS, "header_line"],
  header_line: [...COLUMNS, "header"],
  ...Object.fromEntries(["format", "sheet", "delimiter"].map((option) => [option, COLUMNS])),
};

const byKey = new Map(); // a browser gives a file up at a reload, and so only its name is in the draft

// `defaults` are the options that each new file starts with.
export function chosenFile(name, defaults = {}) {
  const key = `file ${name}`;
  if (!byKey.has(key)) {
    byKey.set(key, { key, defaults, draft: draft(key, { options: {} }), file: null, use: {}, preview: {} });
  }
  return byKey.get(key);
}

const optionsOf = ({ draft: { options }, use }) =>
  Object.fromEntries(Object.entries({ ...options, ...use }).filter(([, value]) => `${value ?? ""}`.trim()));

const wasAsked = (chosen) => chosen.preview.asked === JSON.stringify(optionsOf(chosen));

// Whether the preview is of the options that are on screen.
export const isCurrent = (chosen) => !chosen.preview.busy && wasAsked(chosen);

async function send(file, options, signal) {
  if (await hasChanged(file)) throw new Error(`${file.name} has changed since you chose it. Choose it again.`);
  const body = new FormData();
  body.append("file", file);
  for (const [name, value] of Object.entries(options)) body.append(name, value);
  return call(["datasets", "upload"], { body, signal });
}

function read(chosen) {
  const options = optionsOf(chosen);
  chosen.preview.asked = JSON.stringify(options);
  const fetchPreview = (signal) => send(chosen.file, { ...options, dry_run: true }, signal);
  chosen.reading = load(chosen.preview, fetchPreview, { keepValue: true });
}

// A file of the same name is taken for the same one, corrected or chosen again after a reload.
export function choose(chosen, file) {
  if (chosen.draft.name !== file.name) clearDraft(chosen.key, { name: file.name, options: { ...chosen.defaults } });
  chosen.file = file;
  chosen.preview.value = null;
  read(chosen);
}

export function forget(chosen) {
  clearDraft(chosen.key, { options: {} });
  chosen.preview.latest?.abort();
  Object.assign(chosen, { file: null, preview: {} });
}

// Values are kept as the strings that are sent.
export function setOption(chosen, option, value) {
  const { options } = chosen.draft;
  const isSet = ![null, undefined, ""].includes(value) && !(value === "none" && COLUMNS.includes(option));
  for (const other of (isSet && REPLACES[option]) || []) delete options[other];
  options[option] = value == null ? undefined : `${value}`;
  if (option === "label_threshold") options[option] = options[option]?.replace(",", ".");
  read(chosen);
}

// The options that the user has set, of this file or of an earlier one of its name.
export function changedOptions({ draft: { options }, defaults }) {
  return Object.keys(options).filter((name) => (options[name] || undefined) !== defaults[name]);
}

export function resetOptions(chosen) {
  chosen.draft.options = { ...chosen.defaults };
  read(chosen);
}

// `use` has the options that the rest of the form decides, such as the task.
export function useFor(chosen, use) {
  chosen.use = use;
  if (chosen.file && (!wasAsked(chosen) || chosen.preview.error)) read(chosen);
}

// For texts that need no labels. A column is read as labels only if it has these.
export const asTraffic = (labels = []) => ({ labels_optional: true, expected_labels: writeList(labels) });

// The chosen file as the `data` of `startJob`. `fieldsFor` names a data set in the job's request.
export async function asData(chosen, fieldsFor = (dataset) => ({ dataset })) {
  if (!chosen.file) throw new Error("Choose a file first.");
  await chosen.reading;
  const [{ file }, options] = [chosen, optionsOf(chosen)];
  const store = async (note) => {
    const dataset = await send(file, options);
    note(dataset);
    return fieldsFor(dataset.id);
  };
  return { identity: [file.name, file.size, file.lastModified, options], store };
}
