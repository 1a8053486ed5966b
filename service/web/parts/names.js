// Names, what they point at, and rolling them back.
import { call, find } from "../client.js";
import { act, address, confirm } from "../model.js";
import { html } from "../vendor/lit-html.js";
import { describe, when } from "../words.js";
import { button, line, maybe, problem, table } from "./elements.js";

async function rollBack(name, reload) {
  const { history } = await call(["aliases", name]); // it may have moved since the list was drawn
  const earlier = history.length && (await find(["probes", history[0]]));
  const target = earlier ? `${describe(earlier)}, of ${when(earlier.created_at)}` : "the probe that it had before";
  if (!(await confirm(`Whatever calls “${name}” will get ${target}.`, "Roll back"))) return;
  await call(["aliases", name, "rollback"], { method: "POST" });
  await reload();
}

// `summarise` gives the words for a probe's id.
export function nameTable(aliases, summarise, part, reload) {
  const row = ({ name, probe, history, updated_at: moved }) =>
    line(
      html`<a href=${address(["probes", name])}>${name}</a>`,
      html`<a href=${address(["probes", probe])}>${summarise(probe)}</a>`,
      when(moved),
      maybe(history.length, () =>
        button("Roll back", () => act(part, () => rollBack(name, reload)), `Roll back ${name}`),
      ),
    );
  return [table("Names", ["Name", "Points at", "Since", ""], aliases.map(row), "list"), problem(part.error)];
}
