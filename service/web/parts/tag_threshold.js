// The form that copies a probe that tags, with another threshold.
import { draft } from "../drafts.js";
import { fileChooser } from "../files/chooser.js";
import { asData, chosenFile } from "../files/chosen.js";
import { html } from "../vendor/lit-html.js";
import { card, field, form, hint, selectInto, submit } from "./elements.js";
import { mayMove } from "./names.js";
import { problem } from "./notices.js";
import { CONTROLS, readChance, readName, readRate } from "./options.js";
import { startJob } from "./submissions.js";

const WAYS = [
  [false, "for a recall, on a file with tags"],
  [true, "to a number"],
];

export const newThreshold = (probe) => ({
  typed: draft(`threshold ${probe}`, { isStated: false, recall: "95" }),
  chosen: chosenFile(`threshold ${probe}`),
});

async function calibrate({ typed, chosen }, probe) {
  const { isStated } = typed;
  const aim = isStated
    ? { threshold: readChance(typed.value) }
    : { target_recall: readRate(typed.recall, "target_recall") };
  const request = { probe: probe.id, ...aim, alias: readName(typed.name) };
  if ((isStated || chosen.file) && !(await mayMove(request.alias, "the new probe"))) return;
  return startJob("calibrate", request, isStated ? undefined : await asData(chosen));
}

export function thresholdForm(part, probe) {
  const { typed, chosen } = part;
  const aim = typed.isStated
    ? field(CONTROLS.threshold, typed, "value", { placeholder: "between 0 and 1" })
    : field(CONTROLS.target_recall, typed, "recall");
  const about = typed.isStated
    ? hint("A word is tagged if its chance of being in a tag is above this number.")
    : [
        hint("Choose texts like the ones it will score, which it was not trained on."),
        fileChooser("Choose tagged texts", chosen),
      ];
  return card(
    "Set a threshold",
    hint("You get a new probe with the same weights. A lower threshold misses less, and tags more by mistake."),
    form(part, () => calibrate(part, probe), html`
      <div class="fields">
        ${selectInto("Set it", WAYS, typed, "isStated")} ${aim}
        ${field("Name for the new probe", typed, "name", { placeholder: "optional" })}
      </div>
      ${about} ${submit("Set the threshold", part)} ${problem(part.error)}`),
  );
}
