// One decision: what the guard did, and what each of its rules found.
import { HEADS } from "../heads.js";
import { hint, maybe, tag } from "../parts/elements.js";
import { html } from "../vendor/lit-html.js";
import { count, precise, shortName } from "../words.js";
import { withMetadata, written } from "./filters.js";
import { keptText } from "./kept.js";
import { labelControl } from "./labels.js";
import { modeOf, probeLink, readsOf } from "./rules.js";

// Each status's kind of tag, and its explanation.
const STATUSES = {
  passed: ["plain"],
  flagged: ["alarm"],
  failed: ["unchecked", ({ error }) => `gave no verdict (${error}).`],
  skipped: ["unchecked", () => "had no text to read."],
  pending: ["unchecked", () => "had not answered yet."],
};

const exactly = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });

function verdict({ action, rules, warnings: codes }) {
  const has = (status, mode) => rules.some((rule) => rule.status === status && modeOf(rule) === mode);
  const wasFlagged = rules.some((rule) => rule.status === "flagged" && rule.action === "block");
  if (codes.includes("mask_unsupported")) return "Blocked, because its mask could not be applied";
  if (action === "block") return wasFlagged ? "Blocked" : "Blocked, because a rule failed";
  if (action === "mask") return has("failed", "live") ? "Masked, though a rule failed" : "Masked";
  if (has("failed", "live")) return "Allowed, though a rule failed";
  if (has("flagged", "shadow")) return "Allowed, but flagged in shadow";
  return has("passed", "live") || has("passed", "shadow") ? "Allowed" : "Allowed, with nothing scored";
}

function scoreOf({ label, score, threshold, num_tags: numTags }) {
  const bar = threshold == null ? "the likeliest class decides" : `threshold ${precise(threshold)}`;
  return html`${maybe(numTags, () => `${count(numTags, "tag")}, the surest `)}“${label}” <strong>${precise(score)}</strong>, ${bar}`;
}

function ruleItem(guard, decision, rule, at) {
  const [kind, explain] = STATUSES[rule.status];
  return html`<li>
    <div>
      <p>${tag(rule.status, kind)} <strong>${shortName(rule.probe)}</strong> ${explain?.(rule)} ${maybe(rule.score != null, () => scoreOf(rule))}</p>
      ${hint(`${modeOf(rule)}, ${readsOf(rule)}, `, probeLink(rule.probe_id))}
    </div>
    ${maybe(rule.status !== "skipped" && !HEADS[rule.task].marksPassages, () => labelControl(guard, decision, at))}
  </li>`;
}

function pairLink([key, value]) {
  const isRounded = typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER; // it could match someone else
  if (isRounded) return html`<span class="pair">${key}≈${value.toPrecision(15)}</span>`;
  return html`<a class="pair" href=${withMetadata(key, value)}>${written([key, value])}</a>`;
}

export function decisionItem(guard, decision) {
  const { id, at, action, version, rules, metadata, warnings: codes } = decision;
  return html`<li class="card ${action}">
    <div class="row">
      <h2>${verdict(decision)}</h2>
      <span class="hint"><time datetime=${at}>${exactly(at)}</time>, guard version ${version}, ${id}</span>
    </div>
    ${maybe(Object.keys(metadata).length, () => html`<p>${Object.entries(metadata).map(pairLink)}</p>`)}
    ${keptText(decision)}
    ${maybe(codes.length, () => html`<p class="warning">The check's warnings: ${codes.join(", ")}</p>`)}
    <ul class="results">${rules.map((rule, index) => ruleItem(guard, decision, rule, index))}</ul>
  </li>`;
}
