// One check of a typed text: what the guard does with it, and what a caller would get back.
import { call } from "../client.js";
import { act } from "../model.js";
import { area, card, hint, maybe, submit, submitting, tag } from "../parts/elements.js";
import { problem, warnings } from "../parts/notices.js";
import { taggedContent } from "../parts/tags.js";
import { html } from "../vendor/lit-html.js";
import { modeOf, shortName } from "./rules.js";

const VERDICTS = { allow: "Allowed", block: "Blocked", mask: "Masked" };

export const start = () => ({ form: { text: "" } });

async function check({ name, form }) {
  const { text } = form;
  form.result = null;
  if (!text.trim()) throw new Error("Type a text first.");
  const reply = await call(["guards", name, "check"], { method: "POST", body: { text, metadata: { source: "page" } } });
  form.result = { text, reply };
}

function outcome({ text, reply }) {
  const tags = reply.rules.flatMap(({ prediction }) => prediction?.tags ?? []);
  const item = (rule) =>
    html`<li><p>${tag(rule.status, rule.status === "flagged" ? "alarm" : "plain")} ${shortName(rule.probe)}, ${modeOf(rule)} ${rule.error?.message}</p></li>`;
  return card(
    VERDICTS[reply.action] + (reply.error ? ", and a rule failed" : ""),
    maybe(tags.length, () => taggedContent({ text }, tags)),
    maybe(reply.text, () => html`<div role="group" aria-label="Masked text">${hint("A caller gets this:")} ${taggedContent(reply)}</div>`),
    html`<ul class="results">${reply.rules.map(item)}</ul>`,
    warnings(reply.warnings ?? []),
  );
}

export function draw(part) {
  const { form } = part;
  return [
    card(
      "Try a text",
      hint("Every rule reads it, whatever its roles. It is logged and counted like any check, with the metadata source=page."),
      html`<form @submit=${submitting(() => act(form, () => check(part)))}>
        ${area("Text", form, "text")}
        <p>${submit("Check it", form)}</p>
        ${problem(form.error)}
      </form>`,
    ),
    maybe(form.result, outcome),
  ];
}
