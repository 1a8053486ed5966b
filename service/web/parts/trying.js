// Forms that score a typed text or conversation. Each takes its draft, and a part of the view for the result.
import { load, update } from "../model.js";
import { html } from "../vendor/lit-html.js";
import { count } from "../words.js";
import { area, button, folded, hint, maybe, selectInto, submit, submitting } from "./elements.js";
import { eachString, wordsOf } from "./messages.js";
import { loaded } from "./notices.js";
import { readPasted } from "./pasting.js";
import { explain, explained } from "./predictions.js";

const ROLES = ["user", "assistant", "system", "developer", "tool"];

// `asked` is all that the result depends on. A result is shown only while that is what is on screen.
function scoringForm(part, asked, score, fields, otherButtons) {
  const identity = JSON.stringify(asked);
  const send = () => {
    part.identity = identity;
    load(part, score);
  };
  return html`<form @submit=${submitting(send)}>
    ${fields}
    <p class="row start">${submit("Score", part)} ${otherButtons}</p>
    ${maybe(part.identity === identity, () => loaded(part, explained))}
  </form>`;
}

export function tryText(probe, typed, part, reading) {
  const input = { text: typed.text, ...reading };
  const score = async (signal) => {
    if (!input.text?.trim()) throw new Error("Type a text first.");
    return explain(probe, input, signal);
  };
  return scoringForm(part, [probe, input], score, area("Text to score", typed, "text"));
}

export const newConversation = () => ({ messages: [{ role: "user" }, { role: "assistant" }], pasted: "" });

function editor(typed) {
  const turn = (message, at) => {
    const { content, ...rest } = message;
    const isPlain = typeof (content ?? "") === "string";
    const remove = () => update(typed, { messages: typed.messages.toSpliced(at, 1) });
    return html`<div class="turn">
      ${selectInto(`Role ${at + 1}`, ROLES, message, "role")}
      <div>
        ${maybe(isPlain, () => area(`Message ${at + 1}`, message, "content"))}
        ${eachString(isPlain ? rest : message, (words) => html`<p class="said" dir="auto">${words}</p>`)}
      </div>
      ${button("Remove", remove, `Remove message ${at + 1}`)}
    </div>`;
  };
  return typed.messages.map(turn);
}

function aboutPasted(typed, { messages: pasted, roles = [] }) {
  if (!pasted.length) return hint("This is not yet a conversation. Empty the box to type messages instead.");
  const speakers = [...roles].map(([name, role]) => ` “${name}” is the ${role}.`);
  const edit = () => update(typed, { messages: pasted, pasted: "" });
  const canEdit = pasted.every(({ role }) => ROLES.includes(role));
  return [
    hint(`Score reads the ${count(pasted.length, "message")} above.`, speakers),
    maybe(canEdit, () => button("Edit them one by one", edit)),
  ];
}

// While anything is pasted, that is the conversation.
export function tryConversation(probe, typed, part, reading) {
  const isPasted = Boolean(typed.pasted.trim());
  const said = typed.messages.filter((message) => wordsOf(message).trim());
  const pasted = readPasted(typed.pasted);
  const messages = isPasted ? pasted.messages : said;
  const score = async (signal) => {
    if (isPasted && !messages.length) throw new Error("What is pasted is neither a transcript nor a JSON list of messages.");
    if (!messages.length) throw new Error("Type a message first.");
    if (!isPasted) typed.messages = said; // so that the result numbers them as the form does
    return explain(probe, { messages: structuredClone(messages), ...reading }, signal);
  };
  const next = { role: typed.messages.at(-1)?.role === "user" ? "assistant" : "user" };
  const add = () => update(typed, { messages: [...typed.messages, next] });
  const box = area("Pasted messages", typed, "pasted");
  const shapes = hint("Start each message with its speaker, as in “Customer: Hello”. Or paste JSON, as a chat API takes it.");
  const pasting = [box, isPasted ? aboutPasted(typed, pasted) : shapes];
  const fields = [
    maybe(!isPasted, () => editor(typed)),
    folded("Paste a conversation", typed, pasting, { mustOpen: isPasted }),
  ];
  const adding = maybe(!isPasted, () => button("Add a message", add));
  return scoringForm(part, [probe, messages, reading], score, fields, adding);
}
