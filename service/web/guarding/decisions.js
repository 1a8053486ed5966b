// A guard's log: a page of its decisions, and deleting them by their metadata.
import { call } from "../client.js";
import { act, address, confirm, load, model } from "../model.js";
import { button, hint, maybe, pager } from "../parts/elements.js";
import { loaded, problem, warnings } from "../parts/notices.js";
import { html } from "../vendor/lit-html.js";
import { count } from "../words.js";
import { decisionItem } from "./decision.js";
import { filterForm, filtersOf, isFiltered, metadataOf, newFilterForm, written } from "./filters.js";
import { forgetSaved } from "./labels.js";

const PAGE_SIZE = 20;

export const start = () => ({ page: {} });

export function open(part, query) {
  Object.assign(part, { form: newFilterForm(query), deleting: {} });
  fetchPage(part, query);
}

function fetchPage({ name, page }, query) {
  forgetSaved();
  const asked = { ...filtersOf(query), limit: PAGE_SIZE, after: query.after };
  return load(page, (signal) => call(["guards", name, "decisions"], { query: asked, signal }));
}

async function remove(part, pairs) {
  const { name, deleting } = part;
  deleting.reply = null;
  const loss = `Delete every decision with ${pairs.map(written).join(" and ")}, whatever the other filters say?`;
  if (!(await confirm(`${loss} Their texts and labels go too. The stats still count them.`, "Delete them"))) return;
  deleting.reply = await call(["guards", name, "decisions"], { method: "DELETE", body: { metadata: Object.fromEntries(pairs) } });
  await fetchPage(part, model.query);
}

function deletion(part) {
  const [{ deleting }, pairs] = [part, metadataOf(model.query)];
  if (!pairs.length) return hint("To delete decisions, such as one user's, first filter by their metadata.");
  const outcome = (reply) => html`<p role="status">Deleted ${count(reply.num_deleted, "decision")}.</p>${warnings(reply.warnings)}`;
  return html`<p>${button("Delete all with this metadata", () => act(deleting, () => remove(part, pairs)))}</p>
    ${problem(deleting.error)} ${maybe(deleting.reply, outcome)}`;
}

function list(guard, { data, next }) {
  const at = (after) => address(model.path, { ...model.query, after });
  const none = isFiltered(model.query) ? "No decision in the log matches." : "The log is empty.";
  const hasPassages = data.some(({ rules }) => rules.some(({ passage }) => passage));
  const items = data.map((decision) => decisionItem(guard.name, decision));
  return [
    maybe(hasPassages, () => hint("A marked passage raised a flag. A dotted one set the score of a rule that did not flag.")),
    data.length ? html`<ol class="decisions">${items}</ol>` : html`<p class="card">${none}</p>`,
    pager("decisions", model.query.after && at(null), next && at(next)),
  ];
}

export function draw(part, guard) {
  return html`<section class="card">${filterForm(part.form, guard, () => open(part, model.query))} ${deletion(part)}</section>
    ${loaded(part.page, (page) => list(guard, page))}`;
}
