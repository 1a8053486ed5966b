// From a guard's kept texts to a project.
import { act, update } from "../model.js";
import { card, field, hint, link, maybe, select, submit, submitting } from "../parts/elements.js";
import { problem } from "../parts/notices.js";
import { startProject } from "../parts/submissions.js";
import { html } from "../vendor/lit-html.js";
import { modeOf, shortName } from "./rules.js";

export const start = () => ({ form: { rule: 0 } });

function shortfall({ texts, sample }) {
  if (texts === "none") return "This guard keeps no texts now, so a project gets only those that it kept before.";
  return texts === "flagged" && !sample && "This guard keeps only flagged texts, so a project cannot show what it misses.";
}

export function draw({ form }, { name, rules, log }) {
  const { probe, roles } = rules[form.rule] ?? rules[0];
  const request = { guard: name, probe, roles, name: form.name?.trim() || name };
  const choice = (rule, at) => [at, `${shortName(rule.probe)} (${[modeOf(rule), ...(rule.roles ?? [])].join(", ")})`];
  const warning = (words) => html`<p class="warning">${words} ${link("Change which texts it keeps.", ["guards", name], { tab: "rules" })}</p>`;
  return card(
    "New project",
    hint("A project takes a copy of the texts in this guard's log, with their labels. The rule gives it its probe and its roles."),
    maybe(shortfall(log), warning),
    html`<form @submit=${submitting(() => act(form, () => startProject(request)))}>
      <div class="fields">
        ${select("Start from the rule", rules.map(choice), form.rule, (rule) => update(form, { rule }))}
        ${field("Project name", form, "name", { placeholder: "that of the guard" })}
      </div>
      ${submit("Start labelling", form)} ${problem(form.error)}
    </form>`,
  );
}
