// What the user has typed or chosen. It lasts as long as the tab: through Back, a key prompt and a reload.
// A draft is plain JSON. What is being fetched or sent belongs in the view's state.
import { onChange } from "./model.js";

const PREFIX = "draft "; // each is stored by itself, so that one which is too large costs no other

// A key may be a user's label, such as "constructor".
const withoutPrototype = (_, value) =>
  value && typeof value === "object" && !Array.isArray(value) ? Object.assign(Object.create(null), value) : value;

const storedKeys = Object.keys(sessionStorage).filter((name) => name.startsWith(PREFIX));
const saved = new Map(storedKeys.map((name) => [name.slice(PREFIX.length), sessionStorage.getItem(name)]));
const drafts = new Map([...saved].map(([key, written]) => [key, JSON.parse(written, withoutPrototype)]));

export function draft(key, defaults = {}) {
  if (!drafts.has(key)) drafts.set(key, defaults);
  return drafts.get(key);
}

// In place, since a view may hold it.
export function clearDraft(key, defaults = {}) {
  const own = draft(key);
  for (const name of Object.keys(own)) delete own[name];
  return Object.assign(own, defaults);
}

const keysOf = (prefix) => [...drafts.keys()].filter((key) => key.startsWith(prefix));

export const draftsOf = (prefix) => keysOf(prefix).map((key) => drafts.get(key));

// Once what they were about is gone.
export function dropDrafts(prefix) {
  for (const key of keysOf(prefix)) {
    drafts.delete(key);
    unsave(key);
  }
}

function unsave(key) {
  saved.delete(key);
  sessionStorage.removeItem(PREFIX + key);
}

function save(key) {
  const written = JSON.stringify(drafts.get(key));
  try {
    if (written !== saved.get(key)) sessionStorage.setItem(PREFIX + key, written);
    saved.set(key, written);
  } catch {
    unsave(key); // or a reload would bring back what it held earlier
  }
}

// Gives false if the browser has no room, so that a reload would lose something.
export function saveDrafts() {
  for (const key of drafts.keys()) save(key);
  return saved.size === drafts.size;
}

onChange(saveDrafts);
