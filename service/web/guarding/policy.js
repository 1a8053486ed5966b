// A guard's rules and settings: showing them, changing them, and deleting the guard.
import { call, find } from "../client.js";
import { draft, dropDrafts } from "../drafts.js";
import { act, confirm, update } from "../model.js";
import { button, card, facts, form, hint, line, submit, table } from "../parts/elements.js";
import { problem, warnings } from "../parts/notices.js";
import { CONTROLS } from "../parts/options.js";
import { html } from "../vendor/lit-html.js";
import { count, percent, shortName, when } from "../words.js";
import { KEPT_TEXTS, draftPrefix, newDraft, openDraft, policyFields, policyOf } from "./draft.js";
import { forgetLabels } from "./labels.js";
import { ACTIONS, hasMasks, probeLink } from "./rules.js";

export const start = (name) => ({ offer: {}, saving: {}, deleting: {}, editing: draft(`${draftPrefix(name)}policy`) });
export const open = ({ offer }) => openDraft(offer);

function present({ version, updated_at: changed, rules, probes, log, ...guard }) {
  const row = ({ probe, roles, action }) =>
    line(shortName(probe), probeLink(probes[probe]), roles?.join(", ") ?? "the probe's own", ACTIONS[action]);
  const sampled = log.texts === "flagged" && log.sample ? `, and ${percent(log.sample)} of the others` : "";
  return card(
    `Version ${version}`,
    hint(`Saved ${when(changed)}.`),
    table("Rules", ["Probe", "Its id now", "Roles", "On a flag"], rules.map(row), "list rules"),
    facts([
      [CONTROLS.on_error, guard.on_error],
      ["Time limit", guard.timeout_seconds && count(guard.timeout_seconds, "second")],
      ["Decisions are kept", count(log.days, "day")],
      ["Texts kept", KEPT_TEXTS[log.texts] + sampled],
      ["Masked passages", hasMasks({ rules }) && log.texts !== "none" && (log.unmasked ? "are kept in the log" : "are masked in the log too")],
      ["Images, sounds, files", guard.skip_media ? "are skipped" : "make a rule fail"],
    ]),
    warnings(guard.warnings),
  );
}

// What the user must agree to before `policy` replaces the guard.
function consequences({ editing, isGone }, guard, policy) {
  const keyOf = ({ probe, roles, action }) => JSON.stringify([probe, roles?.toSorted(), action]);
  const before = new Set(guard.rules.map(keyOf));
  const [blocking, masking] = ["block", "mask"].map((action) => {
    const added = policy.rules.filter((rule) => rule.action === action && !before.has(keyOf(rule)));
    return [...new Set(added.map(({ probe }) => `“${shortName(probe)}”`))].join(" or ");
  });
  const isOvertaken = !isGone && editing.draft.basedOn !== guard.updated_at;
  return [
    isGone && "This guard was deleted, and saving makes it again.",
    isOvertaken && `This replaces version ${guard.version}, which someone else saved while you were typing.`,
    blocking && `From now on, a check is blocked when ${blocking} flags it.`,
    masking && `From now on, what ${masking} tags is masked. Callers must go on with the masked text that a check gives them.`,
    policy.log.unmasked && !guard.log.unmasked && "The log will keep the passages that are masked.",
    policy.log.days < guard.log.days && `Decisions older than ${count(policy.log.days, "day")} will be deleted.`,
  ].filter(Boolean);
}

async function explainConflict(part) {
  const guard = await find(["guards", part.name]);
  part.isGone = !guard;
  if (guard) part.found.value = guard;
  const what = guard ? `saved version ${guard.version}, which is shown above` : "deleted this guard";
  return new Error(`Nothing was saved, because someone else has ${what}. The form keeps what you typed.`);
}

async function save(part, guard) {
  const { editing } = part;
  const [policy, sent] = [policyOf(editing.draft), JSON.stringify(editing.draft)];
  const toAgree = consequences(part, guard, policy);
  if (toAgree.length && !(await confirm(toAgree.join(" "), "Save it"))) return;
  const body = { ...policy, expected_version: part.isGone ? 0 : guard.version };
  try {
    part.found.value = await call(["guards", part.name], { method: "PUT", body });
  } catch (error) {
    throw error.code === "guard_changed" ? await explainConflict(part) : error;
  }
  if (JSON.stringify(editing.draft) === sent) editing.draft = null;
  else if (editing.draft) editing.draft.basedOn = part.found.value.updated_at; // the user has typed more meanwhile
  update(part, { isGone: false });
}

async function remove({ name }) {
  const loss = `Delete “${name}”? Its log goes too, with every decision, kept text and label, and so do its stats.`;
  if (!(await confirm(`${loss} Projects keep their copies. Programs that call it will get an error.`, "Delete it"))) return;
  await call(["guards", name], { method: "DELETE" });
  dropDrafts(draftPrefix(name));
  forgetLabels(name);
  return ["guards"];
}

function changes(part, guard) {
  const { editing, offer, saving } = part;
  return form(saving, () => save(part, guard), html`
    ${card("Your changes", policyFields(editing.draft, offer))}
    <div class="bar">
      ${submit("Save", saving)} ${button("Discard my changes", () => update(editing, { draft: null }))}
      ${problem(saving.error)}
    </div>`);
}

function buttons(part, guard) {
  const edit = () => update(part.editing, { draft: newDraft(guard) });
  return html`<p class="row start">
      ${button("Change the rules and settings", edit)} ${button("Delete the guard", () => act(part.deleting, () => remove(part)))}
    </p>
    ${problem(part.deleting.error)}`;
}

export const draw = (part, guard) => [present(guard), part.editing.draft ? changes(part, guard) : buttons(part, guard)];
