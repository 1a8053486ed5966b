// The control for each of the API's options. Each reader throws an error that names the control.
import { HEADS } from "../heads.js";
import { selectInto } from "./elements.js";

const MOST_LAYERS = 1000;

export const CONTROLS = {
  text_column: "Text column",
  response_column: "Reply column",
  label_column: "Label column",
  label_columns: "Category columns",
  label_separator: "Between categories",
  label_threshold: "Numbers count as 1 from",
  drop_labels: "Labels to drop",
  merge_labels: "Labels to merge",
  merge_spellings: "Merge labels that differ only in case or spacing",
  decimal_mark: "Decimal mark",
  pair_columns: "Pair columns",
  id_column: "Id column",
  group_column: "Group column",
  split_column: "Split column",
  keep_columns: "Keep the other columns, for downloads",
  response_optional: "Keep rows that have no reply",
  conversations: "Read messages in a cell as a conversation",
  spans: "Read span_start and span_end",
  tags_column: "Tags column",
  tag_offsets: "Offsets count",
  tag_ends: "A tag's end is",
  tag_text: "Offsets are in",
  tag_overlaps: "Overlapping tags",
  tag_names: "Names of numbered tags",
  sheet: "Sheet",
  encoding: "Encoding",
  format: "Format",
  header: "First row",
  header_line: "Header's line",
  delimiter: "Between cells",
  quotes: "Quotes",
  on_invalid: "Skip bad rows",
  purpose: "Purpose",
  task: "Labels are",
  specs: "Methods",
  layers: "Layers",
  max_tokens: "Tokens to read",
  overflow: "Longer texts",
  roles: "Turns to score",
  positive_label: "Class to flag",
  target_fpr: "False flags, in %",
  target_recall: "Recall to reach, in %",
  threshold: "Threshold",
  alias: "Name",
  on_error: "If a live rule fails",
  timeout_seconds: "Time limit, in seconds",
  "log.days": "Days to keep decisions",
  "log.texts": "Texts to keep",
  "log.sample": "Unflagged texts to keep, in %",
  skip_media: "Skip images, sounds and files",
};

// The values that a control offers, each with its words.
export const CHOICES = {
  header: Object.entries({ true: "names the columns", false: "is data" }),
  delimiter: Object.entries({ ",": "commas", ";": "semicolons", tab: "tabs", space: "spaces" }),
  quotes: Object.entries({ true: "enclose cells", false: "are part of the texts" }),
  decimal_mark: Object.entries({ ".": "a point, as in 3.68", ",": "a comma, as in 3,68" }),
  tag_offsets: Object.entries({ code_points: "code points", utf16: "UTF-16 units", utf8: "UTF-8 bytes" }),
  tag_ends: Object.entries({ exclusive: "after its last character", inclusive: "its last character" }),
  tag_text: Object.entries({ exact: "the text as it is", cleaned: "the text with CRLF as one, and no BOM" }),
  tag_overlaps: Object.entries({ merge: "merge those of one label" }),
  purpose: Object.entries({ classify: "Classify whole texts", monitor: "Monitor: find one bad turn" }),
  task: Object.entries(HEADS).map(([task, { name }]) => [task, name]),
  overflow: Object.entries({ truncate: "read the start", keep_end: "read the end", window: "read them whole" }),
  roles: Object.entries({
    user: "the user's",
    assistant: "the assistant's",
    "user,assistant,tool": "all but the system prompt",
  }),
};

export function readLayers(typed = "") {
  const text = typed.trim().toLowerCase();
  if (!text || text === "all") return text || null;
  return text.split(/\s*,\s*|(?<=\d)\s+(?=\d)/).flatMap((piece) => {
    const [, first, last = first] = piece.match(/^(\d+)(?:\s*[-–]\s*(\d+))?$/) ?? [];
    const length = last - first + 1;
    if (!(length > 0 && length <= MOST_LAYERS))
      throw new Error("“Layers” takes numbers such as 8, 15 or 8-12, or “all”.");
    return Array.from({ length }, (_, at) => Number(first) + at);
  });
}

export function readRate(typed = "", option = "target_fpr") {
  const rate = Number(typed.replace("%", "").replace(",", ".")) / 100;
  if (!(rate > 0 && rate < 1)) throw new Error(`“${CONTROLS[option]}” takes a number between 0 and 100.`);
  return rate;
}

export function readChance(typed = "") {
  const chance = Number(typed.replace(",", "."));
  if (!(chance > 0 && chance < 1)) throw new Error("“Threshold” takes a number between 0 and 1.");
  return chance;
}

export function readName(typed = "") {
  const name = typed.trim();
  if (!name || /^[a-z0-9][\w.-]{0,127}$/i.test(name)) return name || null;
  const words = name.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().match(/[a-z0-9]+/g);
  const like = words?.join("-").slice(0, 128) ?? "review-tone";
  throw new Error(`“Name” takes plain letters, digits, dots and dashes, with no spaces, such as ${like}.`);
}

export const overflowChoice = (part, unset = "as the probe does") =>
  selectInto(CONTROLS.overflow, [[undefined, unset], ...CHOICES.overflow], part, "overflow");

export const rolesChoice = (part, unset = "as the probe does") =>
  selectInto(CONTROLS.roles, [[undefined, unset], ...CHOICES.roles], part, "roles");

// What those two controls chose, as the fields of a request.
export const readingOf = ({ overflow, roles }) => ({ overflow, roles: roles?.split(",") });
