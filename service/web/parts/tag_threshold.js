// The form that copies a probe that tags, with another threshold.
import { act } from "../model.js";
import { html } from "../vendor/lit-html.js";
import { card, field, hint, selectInto, submit, submitting } from "./elements.js";
import { asData, fileChooser, newFile } from "./files.js";
import { mayMove } from "./names.js";
import { problem } from "./notices.js";
import { CONTROLS, readChance, readName, readRate } from "./options.js";
import { startJob } from "./submissions.js";

const WAYS = [
  [false, "for a recall, on a file with tags"],
  [true, "to a number"],
];

export const newThreshold = () => ({ chosen: newFile({ needsLabels: true }), isStated: false, recall: "95" });

async function calibrate(part, probe) {
  const { isStated, chosen } = part;
  const aim = isStated ? { threshold: readChance(part.value) } : { target_recall: readRate(part.recall, "target_recall") };
  const request = { probe: probe.id, ...aim, alias: readName(part.name) };
  if ((isStated || chosen.file) && !(await mayMove(request.alias, "the new probe"))) return;
  return startJob("calibrate", request, isStated ? undefined : await asData(chosen));
}

export function thresholdForm(part, probe) {
  const aim = part.isStated
    ? field(CONTROLS.threshold, part, "value", { placeholder: "between 0 and 1" })
    : field(CONTROLS.target_recall, part, "recall");
  const about = part.isStated
    ? hint("A word is tagged if its chance of being in a tag is above this number.")
    : [hint("Choose texts like the ones it will score, which it was not trained on."), fileChooser("Choose tagged texts", part)];
  return card(
    "Set a threshold",
    hint("You get a new probe with the same weights. A lower threshold misses less, and tags more by mistake."),
    html`<form @submit=${submitting(() => act(part, () => calibrate(part, probe)))}>
      <div class="fields">
        ${selectInto("Set it", WAYS, part, "isStated")} ${aim}
        ${field("Name for the new probe", part, "name", { placeholder: "optional" })}
      </div>
      ${about} ${submit("Set the threshold", part)} ${problem(part.error)}
    </form>`,
  );
}
