// What the user has typed or chosen. It lasts as long as the tab: through Back, a key prompt and a reload.
// A draft is plain JSON. What is being fetched or sent belongs in the view's state.
import { onChange } from "./model.js";

// A key may be a user's label, such as "constructor".
const withoutPrototype = (_, value) =>
  value && typeof value === "object" && !Array.isArray(value) ? Object.assign(Object.create(null), value) : value;

let saved = sessionStorage.getItem("drafts") ?? "{}";
const drafts = JSON.parse(saved, withoutPrototype);

export const draft = (key, defaults = {}) => (drafts[key] ??= defaults);

export function clearDraft(key, defaults = {}) {
  for (const name of Object.keys(drafts[key])) delete drafts[key][name];
  return Object.assign(drafts[key], defaults);
}

export const draftsOf = (prefix) => Object.keys(drafts).filter((key) => key.startsWith(prefix)).map((key) => drafts[key]);

// Gives false if the browser has no room, so that a reload would lose something.
export function saveDrafts() {
  const written = JSON.stringify(drafts);
  try {
    if (written !== saved) sessionStorage.setItem("drafts", written);
    saved = written;
  } catch {} // the caller is told
  return written === saved;
}

onChange(saveDrafts);
