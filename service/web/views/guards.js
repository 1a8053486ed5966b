// Every guard, and the form that makes another.
import { call } from "../client.js";
import { newDraft, openDraft, policyFields, policyOf } from "../guarding/draft.js";
import { act, address, load, model } from "../model.js";
import { card, field, hint, line, link, pager, submit, submitting, table } from "../parts/elements.js";
import { loaded, problem } from "../parts/notices.js";
import { CONTROLS, readName } from "../parts/options.js";
import { html } from "../vendor/lit-html.js";
import { when } from "../words.js";

export const title = () => "Guards";
export const start = () => ({ guards: {}, offer: {}, form: {}, draft: newDraft() });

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

async function make({ form, draft }) {
  const name = readName(form.name);
  if (!name) throw new Error("Type a name first.");
  try {
    await call(["guards", name], { method: "PUT", body: { ...policyOf(draft), expected_version: 0 } });
  } catch (error) {
    throw error.code === "guard_changed" ? new Error(`There is a guard “${name}” already. Choose another name.`) : error;
  }
  return ["guards", name];
}

export function draw(view) {
  const { form, draft, offer } = view;
  const lead = "A guard says which probes read your traffic, and whether a flag blocks. Start in shadow mode, where a flag is only logged.";
  const name = html`<div class="fields">${field(CONTROLS.alias, form, "name", { placeholder: "such as support-chat" })}</div>`;
  return html`${card("All guards", loaded(view.guards, list))}
    <form @submit=${submitting(() => act(form, () => make(view)))}>
      ${card("New guard", hint(lead), name, policyFields(draft, offer))}
      <div class="bar">${submit("Make the guard", form)} ${problem(form.error)}</div>
    </form>`;
}
