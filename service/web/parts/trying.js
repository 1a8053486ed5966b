// Forms that score a typed text or conversation. Each takes its draft, and a part of the view for the result.
import { load, update } from "../model.js";
import { html } from "../vendor/lit-html.js";
import { count } from "../words.js";
import { area, button, folded, hint, maybe, selectInto, submit, submitting } from "./elements.js";
import { eachString, wordsOf } from "./messages.js";
import { loaded } from "./notices.js";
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

export const newConversation = () => ({ messages: [{ role: "user" }, { role: "assistant" }], json: "" });

// The service checks each message, and takes any provider's shape.
function parse(json) {
  try {
    const pasted = JSON.parse(json);
    const system = pasted.system ? [{ role: "system", content: pasted.system }] : [];
    const messages = [...system, ...(pasted.messages ?? pasted)];
    return messages.every((one) => one && typeof one === "object") ? messages : [];
  } catch {
    return [];
  }
}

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

function aboutPasted(typed, pasted) {
  if (!pasted.length) return hint("This is not yet a JSON list of messages. Empty the box to type messages instead.");
  const edit = () => update(typed, { messages: pasted, json: "" });
  const canEdit = pasted.every(({ role }) => ROLES.includes(role));
  return [
    hint(`Score reads the ${count(pasted.length, "message")} above.`),
    maybe(canEdit, () => button("Edit them one by one", edit)),
  ];
}

// While anything is pasted, that is the conversation.
export function tryConversation(probe, typed, part, reading) {
  const isPasted = Boolean(typed.json.trim());
  const said = typed.messages.filter((message) => wordsOf(message).trim());
  const messages = isPasted ? parse(typed.json) : said;
  const score = async (signal) => {
    if (isPasted && !messages.length) throw new Error("What is pasted is not a JSON list of messages.");
    if (!messages.length) throw new Error("Type a message first.");
    if (!isPasted) typed.messages = said; // so that the result numbers them as the form does
    return explain(probe, { messages: structuredClone(messages), ...reading }, signal);
  };
  const next = { role: typed.messages.at(-1)?.role === "user" ? "assistant" : "user" };
  const add = () => update(typed, { messages: [...typed.messages, next] });
  const box = area("Messages, as a chat API takes them", typed, "json");
  const pasting = [box, maybe(isPasted, () => aboutPasted(typed, messages))];
  const fields = [
    maybe(!isPasted, () => editor(typed)),
    folded("Paste messages as JSON", typed, pasting, { mustOpen: isPasted }),
  ];
  const adding = maybe(!isPasted, () => button("Add a message", add));
  return scoringForm(part, [probe, messages, reading], score, fields, adding);
}
