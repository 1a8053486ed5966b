// A control for each guess that the reader makes.
import { update } from "../model.js";
import { checkbox, checkboxes, field, hint, maybe, select } from "../parts/elements.js";
import { CHOICES, CONTROLS } from "../parts/options.js";
import { html } from "../vendor/lit-html.js";
import { isCurrent, setOption } from "./chosen.js";
import { readList, writeList } from "./lists.js";
import { titleOf } from "./preview.js";

const FORMATS = ["csv", "tsv", "json", "jsonl", "xlsx", "parquet", "arrow", "text", "fasta", "fasttext", "conll"];
const ENCODINGS = ["utf-8", "utf-16", "cp1252", "cp1250", "cp1251", "mac-roman", "cp932", "gb18030", "big5", "cp949"];
const SEPARATORS = [...",;|/#+&"];
const NO_LABELS = Symbol();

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
  return select(CONTROLS[`${role}_column`], [[none, words], ...columnsOf(preview)], taken(chosen, preview, role) ?? none, choose);
}

function labelColumn(chosen, preview) {
  const { labelled, label_columns: categories, pair_columns: pair } = chosen.draft.options;
  const found = labelled === "false" ? NO_LABELS : taken(chosen, preview, "label");
  const unset = (pair && "the pair's names") || (categories && "the category columns") || (chosen.use.labels_optional && "none found");
  const choose = (value) => (value === NO_LABELS ? setOption(chosen, "labelled", false) : setOption(chosen, "label_column", value));
  const choices = [[null, unset || "not chosen"], ...columnsOf(preview), [NO_LABELS, "no labels"]];
  return select(CONTROLS.label_column, choices, found ?? null, choose);
}

export const columnChoices = (chosen, preview) => html`<div class="fields columns">
  ${column(chosen, preview, "text", [null, "not chosen"])} ${labelColumn(chosen, preview)}
  ${column(chosen, preview, "response", [null, "none"])} ${column(chosen, preview, "tags")}
  ${column(chosen, preview, "group")} ${column(chosen, preview, "split")}
</div>`;

// A value that advice has set is offered too.
function option(chosen, name, choices = CHOICES[name], unset = "detected") {
  const value = chosen.draft.options[name] ?? null;
  const all = [[null, unset], ...choices];
  const isOffered = all.some((choice) => [choice].flat()[0] === value);
  return select(CONTROLS[name], isOffered ? all : [...all, value], value, (picked) => setOption(chosen, name, picked));
}

function typed(chosen, name, placeholder) {
  // Enter would submit the form before the rows were seen.
  const take = (event) => {
    if (event.type === "keydown" && event.key !== "Enter") return;
    event.preventDefault();
    if (!isCurrent(chosen)) setOption(chosen, name, chosen.draft.options[name]);
  };
  return html`<div @change=${take} @keydown=${take}>${field(CONTROLS[name], chosen.draft.options, name, { placeholder })}</div>`;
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
    ${typed(chosen, "header_line", detected(read.header_line))} ${maybe(isWorkbook, () => typed(chosen, "sheet", detected(read.sheet)))}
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
  ${tick(chosen, "conversations", "false", true)} ${tick(chosen, "response_optional", "true")} ${tick(chosen, "spans", "false", true)}`;

const tags = (chosen) => html`<div class="fields">
  ${["tag_offsets", "tag_ends", "tag_text"].map((name) => option(chosen, name))}
  ${option(chosen, "tag_overlaps", CHOICES.tag_overlaps, "refuse the row")} ${typed(chosen, "tag_names", "such as O,B-PER,I-PER")}
</div>`;

export function otherChoices(chosen) {
  const { draft, preview: { value: preview, error } } = chosen;
  // It opens by itself for advice that only the user can fill in, and then stays open.
  const advice = [error, preview?.error, preview?.training_error, ...(preview?.warnings ?? [])].flatMap((one) => one?.advice ?? []);
  const isNeeded = advice.some(({ option: name, value }) => value === undefined && !/^(text|label|response|tags)_column$/.test(name));
  const keepOpen = ({ target }) => update(draft, { showsMore: target.open });
  return html`
    ${tick(chosen, "on_invalid", "skip")} ${tick(chosen, "keep_columns", "*")}
    <details .open=${draft.showsMore || isNeeded || Boolean(error ?? preview?.error)} @toggle=${keepOpen}>
      <summary>More about reading the file</summary>
      <h3>Layout</h3>${layout(chosen, preview?.read)} <h3>Labels</h3>${labels(chosen, preview)}
      <h3>Texts</h3>${texts(chosen, preview)} <h3>Tags</h3>${tags(chosen)}
    </details>
  `;
}
