// Names, what they point at, and moving them.
import { call, find } from "../client.js";
import { act, confirm } from "../model.js";
import { when } from "../words.js";
import { button, line, link, maybe, table } from "./elements.js";
import { problem } from "./notices.js";
import { identifyById } from "./sources.js";

// The answer holds only for what the question said.
async function confirmMove({ name, probe }, question, yes) {
  if (!(await confirm(question, yes))) return false;
  const now = await call(["aliases", name]);
  if (now.probe !== probe) throw new Error(`“${name}” was moved by someone else meanwhile, so nothing was changed.`);
  return true;
}

// `to` is the new target in words, and `id` its id, if it has one yet.
export async function mayMove(name, to, id) {
  const alias = name && (await find(["aliases", name]));
  if (!alias || alias.probe === id) return true;
  const question = `“${name}” now points at ${await identifyById(alias.probe)}. Whatever calls it will get ${to} instead.`;
  return confirmMove(alias, question, "Move the name");
}

async function rollBack(name, reload) {
  const alias = await call(["aliases", name]); // it may have moved since the list was drawn
  const earlier = alias.history.find((id) => id !== alias.probe);
  if (!earlier) throw new Error(`“${name}” has no earlier probe.`);
  const question = `Whatever calls “${name}” will get ${await identifyById(earlier)}.`;
  if (!(await confirmMove(alias, question, "Roll back"))) return;
  await call(["aliases", name, "rollback"], { method: "POST" });
  await reload();
}

// `summarise` gives the words for a probe's id.
export function nameTable(aliases, summarise, part, reload) {
  const undo = (name) => button("Roll back", () => act(part, () => rollBack(name, reload)), `Roll back ${name}`);
  const row = ({ name, probe, history, updated_at: moved }) => {
    const links = [link(name, ["probes", name]), link(summarise(probe), ["probes", probe])];
    return line(...links, when(moved), maybe(history.length, () => undo(name)));
  };
  return [table("Names", ["Name", "Points at", "Since", ""], aliases.map(row), "list"), problem(part.error)];
}
