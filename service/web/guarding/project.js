// From a guard's kept texts to a project.
import { draft } from "../drafts.js";
import { card, field, form, hint, link, maybe, selectInto, submit } from "../parts/elements.js";
import { problem } from "../parts/notices.js";
import { startProject } from "../parts/submissions.js";
import { html } from "../vendor/lit-html.js";
import { shortName } from "../words.js";
import { draftPrefix } from "./draft.js";
import { modeOf } from "./rules.js";

export const start = (name) => ({ typed: draft(`${draftPrefix(name)}project`, { rule: 0 }), starting: {} });

function shortfall({ texts, sample }) {
  if (texts === "none") return "This guard keeps no texts now, so a project gets only those that it kept before.";
  return texts === "flagged" && !sample && "This guard keeps only flagged texts, so a project cannot show what it misses.";
}

export function draw({ typed, starting }, { name, rules, log }) {
  if (!rules[typed.rule]) typed.rule = 0; // the guard has lost it
  const { probe, roles } = rules[typed.rule];
  const request = { guard: name, probe, roles, name: typed.name?.trim() || name };
  const choice = (rule, at) => [at, `${shortName(rule.probe)} (${[modeOf(rule), ...(rule.roles ?? [])].join(", ")})`];
  const warning = (words) => html`<p class="warning">${words} ${link("Change which texts it keeps.", ["guards", name], { tab: "rules" })}</p>`;
  return card(
    "New project",
    hint("A project takes a copy of the texts in this guard's log, with their labels. The rule gives it its probe and its roles."),
    maybe(shortfall(log), warning),
    form(starting, () => startProject(request), html`
      <div class="fields">
        ${selectInto("Start from the rule", rules.map(choice), typed, "rule")}
        ${field("Project name", typed, "name", { placeholder: "that of the guard" })}
      </div>
      ${submit("Start labelling", starting)} ${problem(starting.error)}`),
  );
}
