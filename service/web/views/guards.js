// Every guard, and the form that makes another.
import { call } from "../client.js";
import { clearDraft, draft, dropDrafts } from "../drafts.js";
import { draftPrefix, newDraft, openDraft, policyFields, policyOf } from "../guarding/draft.js";
import { address, load, model } from "../model.js";
import { card, field, form, hint, line, link, pager, submit, table } from "../parts/elements.js";
import { loaded, problem } from "../parts/notices.js";
import { CONTROLS, readName } from "../parts/options.js";
import { html } from "../vendor/lit-html.js";
import { when } from "../words.js";

export const title = () => "Guards";
export const start = () => ({ guards: {}, offer: {}, making: {}, typed: draft("new guard", newDraft()) });

export function open(view, { after }) {
  load(view.guards, (signal) => call(["guards"], { query: { limit: 20, after }, signal }));
  openDraft(view.offer);
}

function list({ data, next }) {
  if (!data.length) return hint("There are none yet.");
  const row = ({ name, rules, version, updated_at: changed }) => {
    const numLive = rules.filter(({ action }) => action !== "log").length;
    return line(link(name, ["guards", name]), numLive, rules.length - numLive, version, when(changed));
  };
  return [
    table("Guards", ["Guard", "Live rules", "Shadow rules", "Version", "Changed"], data.map(row), "list"),
    pager("guards", model.query.after && address(["guards"]), next && address(["guards"], { after: next })),
  ];
}

async function make({ typed }) {
  const name = readName(typed.name);
  if (!name) throw new Error("Type a name first.");
  try {
    await call(["guards", name], { method: "PUT", body: { ...policyOf(typed), expected_version: 0 } });
  } catch (error) {
    throw error.code === "guard_changed" ? new Error(`There is a guard “${name}” already. Choose another name.`) : error;
  }
  clearDraft("new guard", newDraft());
  dropDrafts(draftPrefix(name)); // of an earlier guard that had this name
  return ["guards", name];
}

export function draw(view) {
  const { making, typed, offer } = view;
  const lead = "A guard says which probes read your traffic, and whether a flag blocks. Start in shadow mode, where a flag is only logged.";
  const name = field(CONTROLS.alias, typed, "name", { placeholder: "such as support-chat" });
  const fields = card("New guard", hint(lead), html`<div class="fields">${name}</div>`, policyFields(typed, offer));
  const bar = html`<div class="bar">${submit("Make the guard", making)} ${problem(making.error)}</div>`;
  return [card("All guards", loaded(view.guards, list)), form(making, () => make(view), fields, bar)];
}
