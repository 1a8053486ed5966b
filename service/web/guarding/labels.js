// The right answer to each rule of a decision. One that could not be saved stays in the model.
import { call } from "../client.js";
import { draft } from "../drafts.js";
import { HEADS } from "../heads.js";
import { act, model, update } from "../model.js";
import { button, maybe } from "../parts/elements.js";
import { inPageWords } from "../parts/notices.js";
import { html } from "../vendor/lit-html.js";
import { count } from "../words.js";

const keyOf = (decision, rule) => `${decision}/${rule}`;
const unsaved = draft("decision labels"); // by the same key, for after a reload
const given = () => [...model.decisionLabels.values()];

export const hasUnsavedLabels = () => given().some(({ isSaved }) => !isSaved);

function forget(answers) {
  for (const { decision, rule } of answers) {
    model.decisionLabels.delete(keyOf(decision, rule));
    delete unsaved[keyOf(decision, rule)];
  }
  update();
}

// Before a page of decisions is fetched, since it will have them.
export const forgetSaved = () => forget(given().filter(({ isSaved }) => isSaved));

export const forgetLabels = (name) => forget(given().filter(({ guard }) => guard === name));

// One request at a time, so that the last answer is the one that stays.
function save(answer) {
  return act(answer, async () => {
    while (!answer.isSaved) {
      const { guard, decision, rule, label } = answer;
      await call(["guards", guard, "decisions", decision, "label"], { method: "PUT", body: { label, rule } });
      answer.isSaved = answer.label === label;
    }
    delete unsaved[keyOf(answer.decision, answer.rule)];
  });
}

export function resumeLabels() {
  for (const key of Object.keys(unsaved).filter((one) => !model.decisionLabels.has(one))) {
    model.decisionLabels.set(key, { ...unsaved[key], isSaved: false });
    save(model.decisionLabels.get(key));
  }
}

export function labelControl(guard, { id: decision, rules }, rule) {
  const { probe, task, labels, given_label: stored = null } = rules[rule];
  const answer = model.decisionLabels.get(keyOf(decision, rule)) ?? { guard, decision, rule, label: stored };
  const id = `${decision}-${rule}`;
  const change = (label) => {
    if (document.activeElement.matches("button")) model.view.focus = id; // since that button will go
    model.decisionLabels.set(keyOf(decision, rule), answer);
    unsaved[keyOf(decision, rule)] = { guard, decision, rule, label };
    update(answer, { label, isSaved: false });
    save(answer);
  };
  const failure = (error) => html`<span class="error">Not saved. ${inPageWords(error)}</span> ${button("Try again", () => save(answer))}`;
  const progress = answer.busy ? "Saving…" : answer.isSaved && "Saved";
  return html`<div id=${id} class="correction" tabindex="-1" role="group" aria-label="Right answer for ${probe}">
    ${HEADS[task].answerControl(labels, answer.label, change)}
    ${maybe(answer.label !== null, () => button("Take back", () => change(null)))}
    <span class="hint" role="status">${maybe(answer.error, failure)}${progress || ""}</span>
  </div>`;
}

// It stays when the decisions themselves are no longer on the page.
export function unsavedNotice(name) {
  const failed = given().filter(({ guard, error }) => guard === name && error);
  return maybe(
    failed.length,
    (size) => html`<div class="card row start">
      <p class="error" role="alert">This tab keeps ${count(size, "label")} that could not be saved. ${inPageWords(failed[0].error)}</p>
      ${button("Save again", () => failed.forEach(save))} ${button("Discard", () => forget(failed))}
    </div>`,
  );
}
