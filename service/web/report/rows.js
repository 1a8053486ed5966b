// A page of a job's rows, each of which shows its tags or opens its explanation.
import { call } from "../client.js";
import { headOf } from "../heads.js";
import { address, load, model } from "../model.js";
import { hint, maybe, pager, tag } from "../parts/elements.js";
import { roleOf, wordsOf } from "../parts/messages.js";
import { loaded } from "../parts/notices.js";
import { explain, explained, outcome } from "../parts/predictions.js";
import { taggedRow } from "../parts/tagging.js";
import { html } from "../vendor/lit-html.js";
import { applying } from "./labels.js";

const PAGE_ROWS = 20;
const EXCERPT_CHARS = 400;
const SPLITS = {
  test: "test",
  validation: "validation",
  test_overlap: "repeats a training text",
  threshold_only: "not in the validation figures",
};

// The service searches only so far for one reply, so a page of rare rows takes several.
export async function fetchRows(view, { limit = PAGE_ROWS, after, ...filters }, signal) {
  const page = { data: [], next: after };
  do {
    const query = { include: "input", ...filters, limit: limit - page.data.length, after: page.next };
    const { data, next } = await call(["jobs", view.job.id, "results"], { query, signal });
    page.data.push(...data);
    page.next = next;
  } while (page.next && page.data.length < limit && model.view === view);
  return page;
}

const here = (changes) => address(model.path, { ...model.query, ...changes });
const hasInput = (row) => "text" in row || "messages" in row;
const marksPassages = (prediction) => headOf("prediction", prediction).marksPassages;

// `draw` gets each probe's prediction and place. Several are drawn under their names.
function byProbe({ job: { request } }, row, draw) {
  const titles = new Map(request.against && [[request.probe, "Candidate"], [request.against, "Live probe"]]);
  const named = Object.entries(row.predictions);
  const nameOf = (name) => maybe(named.length > 1, () => html`<span class="hint">${titles.get(name) ?? name}:</span> `);
  return named.map(([name, prediction], at) => html`<div>${nameOf(name)}${draw(prediction, at)}</div>`);
}

// `query.row` is the row that is open. The page is fetched again only if the rest has changed.
export async function openPage(view, { row: opened, ...rest }, fetchPage) {
  const asked = JSON.stringify(rest);
  if (view.rows.asked !== asked) {
    view.rows.latest?.abort();
    Object.assign(view, { rows: { asked }, saving: {} });
    if (fetchPage && (rest.show || rest.after)) view.focus = "texts";
    if (fetchPage) view.rows.loading = load(view.rows, fetchPage);
  }
  const part = (view.opened = {});
  await view.rows.loading;
  const row = view.rows.value?.data.find(({ index }) => `${index}` === opened);
  if (!row?.predictions || !hasInput(row)) return;
  const { overflow, roles } = view.job.request;
  const explainOne = (prediction, signal) => {
    const category = rest.label ?? changedCategory(row, rest) ?? firstWrongCategory(row, prediction);
    return explain(prediction.probe, { ...row, overflow, roles, category }, signal);
  };
  load(part, (signal) => Promise.all(Object.values(row.predictions).map((one) => explainOne(one, signal))));
}

// In a comparison, so that both probes explain the one on which they differ.
function changedCategory({ changed }, { show = "lost" }) {
  const labels = Object.keys(changed ?? {});
  return labels.find((label) => changed[label] === show) ?? labels[0];
}

function firstWrongCategory({ labels: truth }, { labels: given, probabilities }) {
  if (!truth || !given) return undefined;
  const isKnown = (name) => Array.isArray(truth) || typeof truth[name] === "boolean";
  const isWrong = (name) => isKnown(name) && applying(truth).includes(name) !== given.includes(name);
  return Object.keys(probabilities).find(isWrong);
}

// The rows that pass the filters, with their texts for as long as the service has them.
export function openRows(view, query, chosen) {
  const filters = { after: query.after, ...chosen };
  const withoutTexts = (error, signal) => {
    if (error.code !== "dataset_deleted") throw error;
    view.lacksTexts = true;
    return fetchRows(view, { ...filters, include: null }, signal);
  };
  openPage(view, query, (signal) => fetchRows(view, filters, signal).catch((error) => withoutTexts(error, signal)));
}

function excerpt({ text, messages }) {
  const line = (message) => `${roleOf(message)}: ${wordsOf(message)}`;
  const characters = [...(text ?? messages.map(line).join("\n")).slice(0, 2 * EXCERPT_CHARS + 1)];
  return characters.slice(0, EXCERPT_CHARS).join("") + (characters.length > EXCERPT_CHARS ? "…" : "");
}

// Where a row is in the user's file, and where its flag is in a conversation.
function place({ id, line, index, metadata, predictions = {} }) {
  const flagged = Object.values(predictions).find((one) => one.flagged && one.peak?.message !== undefined);
  const parts = [
    line ? `Line ${line}` : `Row ${index + 1}`,
    metadata?.sheet_row && `row ${metadata.sheet_row} in a spreadsheet`,
    id && `id ${id}`,
    flagged && `at message ${flagged.peak.message + 1}`,
  ];
  return html`<span class="hint">${parts.filter(Boolean).join(", ")}</span>`;
}

// `labelOf` draws a row's label.
export function rowList(view, heading, labelOf, { tabs, namesSplits } = {}) {
  const item = (row) => {
    const isOpen = model.query.row === `${row.index}`;
    const foldHint = () =>
      hint("The list's score is from a fit that left this row out. The one below is the finished probe's.");
    const link = () =>
      html`<a class="text" href=${here({ row: isOpen ? null : row.index })} aria-expanded=${isOpen}>${excerpt(row)}</a>`;
    const explanations = (scored) => byProbe(view, row, (_, at) => explained(scored[at]));
    // Tags are shown in the whole text, which leaves nothing to open.
    const withTags = (prediction) => hasInput(row) && marksPassages(prediction);
    const hasOnlyTags = row.predictions && Object.values(row.predictions).every(withTags);
    const found = (prediction) => [outcome(prediction), maybe(withTags(prediction), () => taggedRow(row, prediction))];
    return html`<li>
      ${place(row)} ${maybe(hasInput(row) && !hasOnlyTags, link)}
      <div class="row">
        <div class="outcomes">${row.predictions ? byProbe(view, row, found) : outcome(row)}</div>
        ${maybe(row.truncated, () => tag("cut short"))}
        ${maybe(namesSplits && SPLITS[row.split], (split) => tag(split, "plain"))} ${labelOf(row)}
      </div>
      ${maybe(isOpen, () => [maybe(row.split === "validation", foldHint), loaded(view.opened, explanations)])}
    </li>`;
  };
  const none = () => hint(model.query.after ? "There are no more." : "There are none.");
  const list = ({ data, next }) => [
    data.length ? html`<ul class="texts" aria-labelledby="texts">${data.map(item)}</ul>` : none(),
    pager("texts", model.query.after && here({ after: null, row: null }), next && here({ after: next, row: null })),
  ];
  return html`<h3 id="texts" tabindex="-1">${heading}</h3>${tabs}${loaded(view.rows, list)}`;
}
