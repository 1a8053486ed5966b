// What a file was read as: in sentences, and in its first rows.
import { hint, maybe, table } from "../parts/elements.js";
import { CHOICES } from "../parts/options.js";
import { taggedContent } from "../parts/tags.js";
import { html } from "../vendor/lit-html.js";
import { count } from "../words.js";

const MOST_LABELS = 8;
const MOST_ROWS = 5;
// In the order in which they are shown, so that a phone has room for those that matter.
const ROLES = "text label labels pair tags response tokens group split span id metadata".split(" ");
const ROLE_WORDS = { labels: "category", response: "reply", metadata: "kept" };

// Of a summary of labels: the counts of whole rows' labels, and not of tags.
export const rowLabelCounts = ({ tagging, counts, label_counts: own = {} }) => (tagging ? own : counts);

function listed(counts) {
  const labels = Object.entries(counts).map(([label, number]) => `${label} (${number})`);
  return labels.slice(0, MOST_LABELS).join(", ") + (labels.length > MOST_LABELS ? ", …" : "");
}

export function summary({ read: { format, encoding, sheet }, labels: all, rows, num_rows: size }) {
  const how = [format.toUpperCase(), encoding, sheet && `sheet ${sheet}`].filter(Boolean).join(", ");
  const labels = listed(rowLabelCounts(all));
  const withTags = `Tags: ${listed(all.counts) || "none"}${labels && `. Labels: ${labels}`}`;
  const found = all.tagging ? withTags : `Labels: ${labels || "none"}`;
  const chats = rows.some((row) => row.messages) ? " They hold conversations." : "";
  return `${count(size, "row")}, read as ${how}.${chats} ${found}`;
}

export function howItWasRead({ read: { delimiter, quotes, header_line: header, format, columns }, error }) {
  const between = new Map(CHOICES.delimiter).get(delimiter) ?? `“${delimiter}”`;
  const sentences = [
    delimiter && (delimiter === "none" ? "Each line is one cell." : `Cells are separated by ${between}.`),
    quotes === false && "Quotes are part of the texts.",
    header ? `The header is on line ${header}.` : (delimiter || format === "xlsx") && "There is no header.",
    !error && columns.group && `Rows with the same “${columns.group}” stay together, in training or in the test.`,
    !error && columns.split && `“${columns.split}” says which rows are for training, and which for the test.`,
  ];
  return maybe(sentences.some(Boolean), () => hint(sentences.filter(Boolean).join(" ")));
}

// A column with no name has its position for one, and so that is added where two names are alike.
export function titleOf({ columns }, at) {
  const isShared = columns.indexOf(columns[at]) !== columns.lastIndexOf(columns[at]);
  return isShared ? `${columns[at]} (column ${at})` : columns[at];
}

export function firstRows(preview) {
  const { roles, cells } = preview;
  const rank = (at) => (roles[at] ? ROLES.indexOf(roles[at]) : ROLES.length);
  const order = [...roles.keys()].sort((a, b) => rank(a) - rank(b));
  const roleOf = (at) => ROLE_WORDS[roles[at]] ?? roles[at] ?? "not read";
  const head = order.map((at) => html`${titleOf(preview, at)}<span class="role">${roleOf(at)}</span>`);
  const rows = cells.slice(0, MOST_ROWS).map((row) => html`<tr>${order.map((at) => html`<td>${row[at]}</td>`)}</tr>`);
  return table("First rows", head, rows, "cells");
}

// Offsets that were counted in another way show here as marks that miss their words.
export function firstTags({ rows, labels, read: { offsets } }) {
  const tagged = rows.filter(({ tags }) => tags?.length).slice(0, MOST_ROWS);
  const item = (row, at) => html`<li>
    <div class="whole-text" tabindex="0" role="group" aria-label="Tagged row ${at + 1}">
      ${taggedContent(row, row.tags, Object.keys(labels.counts))}
    </div>
  </li>`;
  const counting = ({ tag_offsets: unit, num_checked: checked }) =>
    hint(
      `Offsets were read as ${new Map(CHOICES.tag_offsets).get(unit)}. `,
      `${count(checked, "tag")} matched a text that the file quotes.`,
    );
  return html`<h3 id="first-tags">First tags</h3>
    ${hint(tagged.length ? "Check that each mark covers the right words." : "The first rows have none.")}
    <ul class="texts" aria-labelledby="first-tags">${tagged.map(item)}</ul>
    ${maybe(offsets, counting)}`;
}
