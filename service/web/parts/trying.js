// Forms that score a typed text or conversation.
import { load, update } from "../model.js";
import { html } from "../vendor/lit-html.js";
import { area, button, maybe, selectInto, submit, submitting } from "./elements.js";
import { loaded, problem } from "./notices.js";
import { explain, explained, wordsOf } from "./predictions.js";

const ROLES = ["user", "assistant", "system", "developer", "tool"];

export function tryText(probe, part, reading) {
  const score = async (signal) => {
    if (!part.text?.trim()) throw new Error("Type a text first.");
    return explain(probe, { text: part.text, ...reading }, signal);
  };
  return html`<form @submit=${submitting(() => load(part, score))}>
    ${area("Text to score", part, "text")} ${submit("Score", part)} ${loaded(part, explained)}
  </form>`;
}

export const newConversation = () => ({ messages: [{ role: "user" }, { role: "assistant" }], paste: {} });

function takePasted(part) {
  let messages;
  try {
    const pasted = JSON.parse(part.paste.json);
    messages = pasted.messages ?? pasted;
  } catch {} // the error below says what is wanted
  const isConversation =
    Array.isArray(messages) && messages.length && messages.every((one) => ROLES.includes(one?.role));
  if (!isConversation)
    return update(part.paste, { error: new Error("This is not a JSON list of messages, each with a role.") });
  update(part, { messages, paste: {} });
}

export function tryConversation(probe, part, reading) {
  const { messages } = part;
  const turn = (message, at) => {
    const { other } = wordsOf(message);
    const remove = () => update(part, { messages: messages.toSpliced(at, 1) });
    return html`<div class="turn">
      ${selectInto(`Role ${at + 1}`, ROLES, message, "role")}
      <div>
        ${maybe(!Array.isArray(message.content), () => area(`Message ${at + 1}`, message, "content"))}
        ${maybe(other, () => html`<code>${other}</code>`)}
      </div>
      ${button("Remove", remove, `Remove message ${at + 1}`)}
    </div>`;
  };
  const add = () =>
    update(part, { messages: [...messages, { role: messages.at(-1)?.role === "user" ? "assistant" : "user" }] });
  const score = async (signal) => {
    const said = messages.filter((message) => Object.values(wordsOf(message)).join("").trim());
    if (!said.length) throw new Error("Type a message first.");
    return explain(probe, { messages: structuredClone(said), ...reading }, signal);
  };
  return html`<form @submit=${submitting(() => load(part, score))}>
    ${messages.map(turn)}
    <details>
      <summary>Paste messages as JSON</summary>
      ${area("Messages, as OpenAI's chat API takes them", part.paste, "json")}
      ${button("Use these messages", () => takePasted(part))} ${problem(part.paste.error)}
    </details>
    <p class="row start">${submit("Score", part)} ${button("Add a message", add)}</p>
    ${loaded(part, explained)}
  </form>`;
}
