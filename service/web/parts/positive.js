// The choice of the class to flag.
import { update } from "../model.js";
import { select } from "./elements.js";
import { CONTROLS } from "./options.js";

// A draft may hold a class of another file or probe.
export const positiveOf = ({ positive }, classes) => (classes.includes(positive) ? positive : undefined);

export function positiveChoice(typed, classes) {
  const choose = (positive) => update(typed, { positive });
  return select(CONTROLS.positive_label, [[undefined, "not chosen"], ...classes], positiveOf(typed, classes), choose);
}
