// A guard's policy as it is being typed, and its controls.
import { load, update } from "../model.js";
import { button, checkbox, checkboxes, field, hint, maybe, selectInto } from "../parts/elements.js";
import { problem, retry } from "../parts/notices.js";
import { CONTROLS } from "../parts/options.js";
import { probeChoices } from "../parts/sources.js";
import { html } from "../vendor/lit-html.js";
import { ACTIONS, hasMasks } from "./rules.js";

const ROLES = ["system", "developer", "user", "assistant", "tool"];
const DEFAULTS = { rules: [{ action: "log" }], on_error: "block", log: { days: 7, texts: "none", sample: 0 }, skip_media: false };

export const KEPT_TEXTS = { none: "none", flagged: "those that are flagged", all: "all" };

// Of the drafts about one guard.
export const draftPrefix = (name) => `guard ${name} `;

export function newDraft(guard = DEFAULTS) {
  const { rules, on_error: onError, log, skip_media: skipsMedia, timeout_seconds: timeout } = guard;
  return {
    basedOn: guard.updated_at, // a guard that is deleted and made again repeats its versions
    rules: rules.map(({ probe = null, roles, action }) => ({ probe, roles: roles ?? [], action })),
    onError,
    days: `${log.days}`,
    texts: log.texts,
    sample: `${Number((100 * log.sample).toPrecision(12))}`,
    keepsUnmasked: Boolean(log.unmasked),
    skipsMedia,
    timeout: `${timeout ?? ""}`,
  };
}

export const openDraft = (offer) => load(offer, probeChoices, { keepValue: true });

// The service checks its range.
function readNumber(typed, control) {
  const number = Number(typed.replace("%", "").trim() || NaN);
  if (!Number.isFinite(number)) throw new Error(`“${control}” takes a number, such as 2 or 0.5.`);
  return number;
}

function readSample(typed) {
  const share = readNumber(typed.trim() || "0", CONTROLS["log.sample"]) / 100;
  if (share < 0 || share > 1) throw new Error(`“${CONTROLS["log.sample"]}” takes a number from 0 to 100.`);
  return Number(share.toPrecision(12));
}

export function policyOf({ rules, onError, days, texts, sample, keepsUnmasked, skipsMedia, timeout }) {
  const unchosen = rules.findIndex(({ probe }) => !probe);
  if (unchosen >= 0) throw new Error(`Choose a probe for rule ${unchosen + 1}.`);
  return {
    rules: rules.map(({ probe, roles, action }) => ({ probe, roles: roles.length ? roles : null, action })),
    on_error: onError,
    log: {
      days: readNumber(days, CONTROLS["log.days"]),
      texts,
      sample: texts === "flagged" ? readSample(sample) : 0,
      unmasked: keepsUnmasked,
    },
    skip_media: skipsMedia,
    timeout_seconds: timeout.trim() ? readNumber(timeout, CONTROLS.timeout_seconds) : null,
  };
}

function ruleFields(draft, rule, at, probes) {
  const choices = rule.probe ? probes : [[null, "not chosen"], ...probes];
  const remove = () => update(draft, { rules: draft.rules.filter((one) => one !== rule) });
  return html`<div class="rule-fields" role="group" aria-label="Rule ${at + 1}">
    ${selectInto(`Probe ${at + 1}`, choices, rule, "probe")} ${selectInto("On a flag", Object.entries(ACTIONS), rule, "action")}
    ${checkboxes("Roles to read", ROLES, rule.roles, (roles) => update(rule, { roles }))}
    ${maybe(draft.rules.length > 1, () => button("Remove", remove, `Remove rule ${at + 1}`))}
  </div>`;
}

function maskFields(draft) {
  const choice = () => checkbox("Keep texts unmasked", draft.keepsUnmasked, (keepsUnmasked) => update(draft, { keepsUnmasked }));
  return [
    maybe(draft.texts !== "none", choice),
    hint("To mask, a rule needs a probe that tags passages. The check's reply then has the text with each passage's label in its place."),
  ];
}

export function policyFields(draft, offer) {
  const add = () => update(draft, { rules: [...draft.rules, ...newDraft().rules] });
  return html`
    ${draft.rules.map((rule, at) => ruleFields(draft, rule, at, offer.value ?? []))}
    ${hint("A rule that has a name for its probe follows that name when it moves. With no role ticked, it reads the probe's own.")}
    ${problem(offer.error)} ${retry(offer)}
    <p>${button("Add a rule", add)}</p>
    <div class="fields">
      ${selectInto(CONTROLS.on_error, ["block", "allow"], draft, "onError")}
      ${field(CONTROLS.timeout_seconds, draft, "timeout", { placeholder: "optional" })}
      ${field(CONTROLS["log.days"], draft, "days")} ${selectInto(CONTROLS["log.texts"], Object.entries(KEPT_TEXTS), draft, "texts")}
      ${maybe(draft.texts === "flagged", () => field(CONTROLS["log.sample"], draft, "sample"))}
    </div>
    ${maybe(hasMasks(draft), () => maskFields(draft))}
    ${checkbox(CONTROLS.skip_media, draft.skipsMedia, (skipsMedia) => update(draft, { skipsMedia }))}
    ${hint("No probe reads these. Unless this is ticked, a rule fails on a turn that holds one.")}
  `;
}
