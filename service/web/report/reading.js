// A finished job that read a project's rows.
import { card, facts } from "../parts/elements.js";
import { warnings } from "../parts/notices.js";

export function open() {}

export const namesOf = () => [];

export function draw({ job: { result, warnings: notices } }) {
  const shown = (number) => number && number.toLocaleString("en");
  return card(
    "The texts are read",
    facts([
      ["Rows", shown(result.num_rows)],
      ["Cut short", shown(result.num_truncated)],
      ["Not read", shown(result.num_errors)],
    ]),
    warnings(notices),
  );
}
