// Every project, newest first, and the form that starts another.
import { call } from "../client.js";
import { drawForm, newForm, openForm } from "../labelling/form.js";
import { address, load, model } from "../model.js";
import { card, hint, line, link, pager, table } from "../parts/elements.js";
import { loaded } from "../parts/notices.js";
import { when } from "../words.js";

export const title = () => "Label";
export const start = () => ({ projects: {}, form: newForm() });

export function open(view, { after }) {
  load(view.projects, (signal) => call(["projects"], { query: { limit: 10, after }, signal }));
  openForm(view.form);
}

function list({ data, next }) {
  if (!data.length) return hint("There are none yet.");
  const row = ({ id, name, status, counts, created_at: created }) =>
    line(link(name ?? id, ["projects", id]), status, counts.num_labelled.toLocaleString("en"), when(created));
  return [
    table("Projects", ["Project", "Status", "Labelled", "Started"], data.map(row), "list"),
    pager("projects", model.query.after && address(["projects"]), next && address(["projects"], { after: next })),
  ];
}

export const draw = (view) => [card("Projects", loaded(view.projects, list)), drawForm(view.form)];
