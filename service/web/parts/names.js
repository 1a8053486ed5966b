// Names, what they point at, and moving them.
import { call, find, listAll } from "../client.js";
import { act, confirm, update } from "../model.js";
import { html } from "../vendor/lit-html.js";
import { exactlyWhen } from "../words.js";
import { button, hint, line, link, maybe, table } from "./elements.js";
import { problem, warnings } from "./notices.js";
import { identifyById } from "./sources.js";

const ACTIONS = { set: "Pointed", promote: "Pointed by a job", rollback: "Rolled back", delete: "Deleted" };

const movedMeanwhile = (name) => new Error(`“${name}” was moved by someone else meanwhile, so nothing was changed.`);

// For a question about moving the name.
async function guardsFollowing(name) {
  const following = (await listAll(["guards"])).filter(({ probes }) => Object.hasOwn(probes, name));
  return following.length ? ` These guards follow it: ${following.map((guard) => `“${guard.name}”`).join(", ")}.` : "";
}

// `to` is the new target in words.
async function confirmMove({ name, probe }, to) {
  const question = `“${name}” is in use for ${await identifyById(probe)}. If you move it, whatever calls it will get ${to}.`;
  return confirm(question + (await guardsFollowing(name)), "Move the name");
}

// Before a job that will move the name. The user's answer holds only for what the question said.
export async function mayMove(name, to) {
  const alias = name && (await find(["aliases", name]));
  if (!alias) return true;
  if (!(await confirmMove(alias, to))) return false;
  if ((await call(["aliases", name])).probe !== alias.probe) throw movedMeanwhile(name);
  return true;
}

// The request names the probe that the user was told of, and the service refuses it if that has changed.
// `part` gets what was done, and the service's warnings about it.
async function move(part, path, options) {
  try {
    const { name, probe, warnings: notices } = await call(["aliases", ...path], options);
    const target = await identifyById(probe).catch(() => probe);
    update(part, { warnings: notices, done: `“${name}” now points at ${target}.` });
  } catch (error) {
    if (error.code === "alias_in_use") throw new Error(`“${path[0]}” was not moved: ${error.message}.`);
    throw error.code === "alias_moved" ? movedMeanwhile(path[0]) : error;
  }
}

// Gives whether the user went through with it.
export async function pointName(part, name, id) {
  Object.assign(part, { warnings: [], done: null });
  const alias = await find(["aliases", name]);
  if (alias && alias.probe !== id && !(await confirmMove(alias, "this probe"))) return false;
  await move(part, [name], { method: "PUT", body: { probe: id, expected_probe: alias?.probe } });
  return true;
}

async function rollBack(part, name, reload) {
  Object.assign(part, { warnings: [], done: null });
  const alias = await call(["aliases", name]); // it may have moved since the list was drawn
  const earlier = alias.history.find((id) => id !== alias.probe);
  if (!earlier) throw new Error(`“${name}” has no earlier probe.`);
  const question = `Whatever calls “${name}” will get ${await identifyById(earlier)}.`;
  if (!(await confirm(question + (await guardsFollowing(name)), "Roll back"))) return;
  await move(part, [name, "rollback"], { method: "POST", query: { expected_probe: alias.probe } });
  await reload();
}

// `summarise` gives the words for a probe's id.
export function nameTable(aliases, summarise, part, reload) {
  const undo = (name) => button("Roll back", () => act(part, () => rollBack(part, name, reload)), `Roll back ${name}`);
  const row = ({ name, probe, history, updated_at: moved }) => {
    const links = [link(name, ["probes", name]), link(summarise(probe), ["probes", probe])];
    const events = link("History", ["probes"], { history: name });
    return line(...links, exactlyWhen(moved), html`<div class="row start">${events} ${maybe(history.length, () => undo(name))}</div>`);
  };
  return table("Names", ["Name", "Points at", "Since", ""], aliases.map(row), "list");
}

export const outcomeOfMove = ({ error, done, warnings: notices }) => [
  problem(error),
  maybe(done, () => html`<p class="done" role="status">${done}</p>`),
  warnings(notices),
];

// `summarise` gives nothing for a probe that is gone.
export function eventTable(events, summarise) {
  const target = (id) => (summarise(id) ? link(summarise(id), ["probes", id]) : `${id}, which is gone`);
  const what = ({ action, job }) => (job ? link(ACTIONS[action], ["jobs", job]) : ACTIONS[action]);
  const row = ({ at, probe, ...event }) => line(at ? exactlyWhen(at) : "not recorded", what(event), maybe(probe, target));
  return table("History", ["When", "What happened", "To"], events.map(row), "list");
}

// The name that a finished job moved, if any. One from an earlier release has no `promotion`, and always moved it.
export const nameMovedBy = ({ request, result }) => (result.promotion?.moved ?? true) && request.alias;

export function promotionNote(job) {
  const { alias } = job.request;
  if (nameMovedBy(job)) return hint(`This job pointed “${alias}” at it.`);
  return maybe(alias, () => hint(`“${alias}” was not moved: ${job.result.promotion.reason}`));
}

// `named` pairs each name or id that a job gave with the probe that it meant then. Gives the names that no longer do.
export async function findMoved(named) {
  const names = named.filter(([name, probe]) => name && name !== probe);
  const aliases = await Promise.all(names.map(([name]) => find(["aliases", name])));
  const targets = names.map(([name, then], at) => ({ name, then, now: aliases[at]?.probe }));
  return targets.filter(({ then, now }) => now !== then);
}

export function movedNote({ name, now }) {
  const change = now ? ["now points at ", link("another probe", ["probes", now])] : "no longer exists";
  return html`<p class="warning">
    The name “${name}” ${change}. What is below is about the probe that it meant for this job.
  </p>`;
}
