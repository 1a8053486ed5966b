// A control for each guess that the reader makes.
import { button, checkbox, checkboxes, field, folded, hint, maybe, select } from "../parts/elements.js";
import { CHOICES, CONTROLS } from "../parts/options.js";
import { html } from "../vendor/lit-html.js";
import { changedOptions, isCurrent, resetOptions, setOption } from "./chosen.js";
import { readList, writeList } from "./lists.js";
import { titleOf } from "./preview.js";

const FORMATS = ["csv", "tsv", "json", "jsonl", "xlsx", "parquet", "arrow", "text", "fasta", "fasttext", "conll"];
const ENCODINGS = ["utf-8", "utf-16", "cp1252", "cp1250", "cp1251", "mac-roman", "cp932", "gb18030", "big5", "cp949"];
const SEPARATORS = [...",;|/#+&"];
const NO_LABELS = Symbol();
const ALWAYS_SHOWN = /^(text|label|response|tags|group|split)_column$|^(task|keep_columns)$/;

// The service takes a number for a position. So a column goes by its own if its name is a number, or is shared.
function referenceTo(preview, at) {
  const name = preview.columns[at];
  return /^\d+$/.test(name) || titleOf(preview, at) !== name ? `${at}` : name;
}

// Each as its value and its words.
const columnsOf = (preview) => [
  ...preview.columns.map((_, at) => [referenceTo(preview, at), titleOf(preview, at)]),
  ...preview.paths.map((path) => [path, path]),
];

// The column that has a role, or that was asked to.
function taken({ draft }, preview, role) {
  const at = preview.roles.indexOf(role);
  return draft.options[`${role}_column`] ?? (at < 0 ? undefined : referenceTo(preview, at));
}

function column(chosen, preview, role, [none, words] = ["none", "none"]) {
  const choose = (value) => setOption(chosen, `${role}_column`, value);
  const choices = [[none, words], ...columnsOf(preview)];
  return select(CONTROLS[`${role}_column`], choices, taken(chosen, preview, role) ?? none, choose);
}

function labelColumn(chosen, preview) {
  const { labelled, label_columns: categories, pair_columns: pair } = chosen.draft.options;
  const found = labelled === "false" ? NO_LABELS : taken(chosen, preview, "label");
  const elsewhere = (pair && "the pair's names") || (categories && "the category columns");
  const unset = elsewhere || (chosen.use.labels_optional ? "none found" : "not chosen");
  const choose = (value) => {
    if (value === NO_LABELS) return setOption(chosen, "labelled", false);
    delete chosen.draft.options.labelled;
    setOption(chosen, "label_column", value);
  };
  const choices = [[null, unset], ...columnsOf(preview), [NO_LABELS, "no labels"]];
  return select(CONTROLS.label_column, choices, found ?? null, choose);
}

export const columnChoices = (chosen, preview) => html`<div class="fields columns">
  ${column(chosen, preview, "text", [null, "not chosen"])} ${labelColumn(chosen, preview)}
  ${column(chosen, preview, "response", [null, "none"])} ${column(chosen, preview, "tags")}
  ${column(chosen, preview, "group")} ${column(chosen, preview, "split")}
</div>`;

function option(chosen, name, choices = CHOICES[name], unset = "detected") {
  const value = chosen.draft.options[name] ?? null;
  return select(CONTROLS[name], [[null, unset], ...choices], value, (picked) => setOption(chosen, name, picked));
}

function typed(chosen, name, placeholder) {
  // Enter would submit the form before the rows were seen.
  const take = (event) => {
    if (event.type === "keydown" && event.key !== "Enter") return;
    event.preventDefault();
    if (!isCurrent(chosen)) setOption(chosen, name, chosen.draft.options[name]);
  };
  const box = field(CONTROLS[name], chosen.draft.options, name, { placeholder });
  return html`<div @change=${take} @keydown=${take}>${box}</div>`;
}

// `value` is what the option is when the box is not as it starts.
function tick(chosen, name, value, isOnAtFirst = false) {
  const isSet = chosen.draft.options[name] === value;
  return checkbox(CONTROLS[name], isSet !== isOnAtFirst, () => setOption(chosen, name, isSet ? null : value));
}

function several(chosen, preview, name) {
  const choose = (ticked) => setOption(chosen, name, writeList(ticked));
  return checkboxes(CONTROLS[name], columnsOf(preview), readList(chosen.draft.options[name]), choose);
}

function layout(chosen, read = {}) {
  const detected = (value) => (value ? `detected: ${value}` : "detected");
  const isWorkbook = /\.xlsx$/i.test(chosen.file.name) || read.format === "xlsx";
  return html`<div class="fields">
    ${option(chosen, "format", FORMATS)} ${option(chosen, "encoding", ENCODINGS)}
    ${typed(chosen, "delimiter", detected(read.delimiter))} ${option(chosen, "quotes")} ${option(chosen, "header")}
    ${typed(chosen, "header_line", detected(read.header_line))}
    ${maybe(isWorkbook, () => typed(chosen, "sheet", detected(read.sheet)))}
  </div>`;
}

const labels = (chosen, preview) => html`
  <div class="fields">
    ${typed(chosen, "drop_labels", "such as ?, unsure")} ${typed(chosen, "merge_labels", "such as postive=positive")}
    ${option(chosen, "label_separator", SEPARATORS, "one label to a cell")} ${option(chosen, "decimal_mark")}
    ${typed(chosen, "label_threshold", "such as 0.5")}
  </div>
  ${tick(chosen, "merge_spellings", "false", true)}
  ${maybe(preview, () => [
    several(chosen, preview, "label_columns"),
    hint("If a text can have several labels, tick a column of 1s and 0s for each category."),
    several(chosen, preview, "pair_columns"),
    hint("If each line has a better and a worse text, tick both. Each becomes a row, labelled with its column's name."),
  ])}`;

const texts = (chosen, preview) => html`
  <div class="fields">${maybe(preview, () => column(chosen, preview, "id"))}</div>
  ${tick(chosen, "conversations", "false", true)} ${tick(chosen, "response_optional", "true")}
  ${tick(chosen, "spans", "false", true)}`;

const tags = (chosen) => html`<div class="fields">
  ${["tag_offsets", "tag_ends", "tag_text"].map((name) => option(chosen, name))}
  ${option(chosen, "tag_overlaps", CHOICES.tag_overlaps, "refuse the row")}
  ${typed(chosen, "tag_names", "such as O,B-PER,I-PER")}
</div>`;

// Whether the file is refused, or some advice needs a value for a control that is folded away.
function needsMore({ value: preview, error }) {
  const notices = [preview?.training_error, ...(preview?.warnings ?? [])];
  const isToFillIn = ({ option: name, value }) => value === undefined && !ALWAYS_SHOWN.test(name);
  return Boolean(error ?? preview?.error) || notices.some((notice) => notice?.advice?.some(isToFillIn));
}

// Some are set by advice, or come back with a file's name, and so are easy to overlook.
function whatIsSet(chosen) {
  const names = changedOptions(chosen).map((name) => `“${CONTROLS[name === "labelled" ? "label_column" : name]}”`);
  const reset = button("Reset how it is read", () => resetOptions(chosen));
  const said = hint(`You have set ${names.join(", ")}.`);
  return maybe(names.length, () => html`<div class="row start">${said} ${reset}</div>`);
}

export function otherChoices(chosen) {
  const { value: preview } = chosen.preview;
  const more = html`
    <h3>Layout</h3>${layout(chosen, preview?.read)} <h3>Labels</h3>${labels(chosen, preview)}
    <h3>Texts</h3>${texts(chosen, preview)} <h3>Tags</h3>${tags(chosen)}
  `;
  return html`
    ${tick(chosen, "on_invalid", "skip")} ${tick(chosen, "keep_columns", "*")}
    ${folded("More about reading the file", chosen.draft, more, { mustOpen: needsMore(chosen.preview) })}
    ${whatIsSet(chosen)}
  `;
}
