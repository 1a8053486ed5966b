// One check of a typed text: what the guard does with it, and what a caller would get back.
import { call } from "../client.js";
import { draft } from "../drafts.js";
import { area, card, form, hint, maybe, submit, tag } from "../parts/elements.js";
import { problem, warnings } from "../parts/notices.js";
import { taggedContent } from "../parts/tags.js";
import { html } from "../vendor/lit-html.js";
import { shortName } from "../words.js";
import { draftPrefix } from "./draft.js";
import { modeOf } from "./rules.js";

const VERDICTS = { allow: "Allowed", block: "Blocked", mask: "Masked" };

export const start = (name) => ({ typed: draft(`${draftPrefix(name)}trial`, { text: "" }), checking: {} });

// All that a check's result depends on. A rule's name may move within a version.
const identityOf = (text, { version, probes }) => JSON.stringify([text, version, probes]);

async function check({ name, typed: { text }, checking }, guard) {
  checking.result = null;
  if (!text.trim()) throw new Error("Type a text first.");
  const reply = await call(["guards", name, "check"], { method: "POST", body: { text, metadata: { source: "page" } } });
  checking.result = { text, reply, identity: identityOf(text, guard) };
}

function outcome({ text, reply }) {
  const tags = reply.rules.flatMap(({ prediction }) => prediction?.tags ?? []);
  const status = (rule) => tag(rule.status, rule.status === "flagged" ? "alarm" : "plain");
  const item = (rule) =>
    html`<li><p>${status(rule)} ${shortName(rule.probe)}, ${modeOf(rule)} ${rule.error?.message}</p></li>`;
  return card(
    VERDICTS[reply.action] + (reply.error ? ", and a rule failed" : ""),
    maybe(tags.length, () => taggedContent({ text }, tags)),
    maybe(reply.text, () => html`<div role="group" aria-label="Masked text">${hint("A caller gets this:")} ${taggedContent(reply)}</div>`),
    html`<ul class="results">${reply.rules.map(item)}</ul>`,
    warnings(reply.warnings ?? []),
  );
}

export function draw(part, guard) {
  const { typed, checking } = part;
  const isCurrent = checking.result?.identity === identityOf(typed.text, guard);
  return [
    card(
      "Try a text",
      hint("Every rule reads it, whatever its roles. It is logged and counted like any check, with the metadata source=page."),
      form(checking, () => check(part, guard), html`
        ${area("Text", typed, "text")}
        <p>${submit("Check it", checking)}</p>
        ${problem(checking.error)}`),
    ),
    maybe(isCurrent, () => outcome(checking.result)),
  ];
}
