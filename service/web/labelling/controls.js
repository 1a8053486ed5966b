// The buttons that answer for the text on screen, and their keys.
import { HEADS } from "../heads.js";
import { update } from "../model.js";
import { hint, maybe } from "../parts/elements.js";
import { html, nothing } from "../vendor/lit-html.js";
import { count } from "../words.js";
import { answer, undo } from "./queue.js";

const KEYS = [..."1234567890abcdefghijklmnopqrstuvwxyz"];
const MOST_MATCHES = 12;
const CAPS = { ArrowLeft: "←", ArrowRight: "→" };

// With more labels than keys, a label is found by its name.
const needsSearch = ({ labels }) => labels.length > KEYS.length;

// A control has its `words`, its `key`, and `run`, which takes the event.
function labelControls(project, queue) {
  const [shown] = queue.rows;
  const choose = (label) => ({ run: (event) => answer(queue, { label }, event) });
  const toggle = (label) => {
    const isOn = shown.ticked.includes(label);
    const ticked = isOn ? shown.ticked.filter((one) => one !== label) : [...shown.ticked, label];
    return { isOn, run: () => update(shown, { ticked }) };
  };
  const control = HEADS[project.task].takesSeveral ? toggle : choose;
  const keys = needsSearch(project) ? [] : KEYS;
  return shown ? project.labels.map((label, at) => ({ words: label, key: keys[at], ...control(label) })) : [];
}

function otherControls(project, queue) {
  const [shown] = queue.rows;
  const finish = () => ({
    words: shown.ticked.length ? `Save ${count(shown.ticked.length, "label")}` : "None applies",
    key: "Enter",
    kind: "primary",
    run: (event) => answer(queue, { labels: shown.ticked }, event),
  });
  return [
    { words: "Undo", key: "ArrowLeft", isOff: !queue.answered.length, run: () => undo(queue) },
    { words: "Skip", key: "ArrowRight", isOff: !shown, run: (event) => answer(queue, { skip: true }, event) },
    ...(shown && HEADS[project.task].takesSeveral ? [finish()] : []),
  ];
}

// The closest first.
function matching(controls, search = "") {
  const typed = search.trim().toLowerCase();
  const place = ({ words }) => words.toLowerCase().indexOf(typed);
  if (!typed) return controls;
  return controls.filter((one) => place(one) >= 0).sort((a, b) => place(a) - place(b) || a.words.length - b.words.length);
}

export function press(project, queue, event) {
  const { target, repeat } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (repeat && event.key === "Enter") return event.preventDefault(); // it would press a focused button again and again
  const hasOwnUse = target.matches(event.key === "Enter" ? "a, button:not([aria-pressed])" : ".scroll");
  if (repeat || hasOwnUse) return;

  const labels = labelControls(project, queue);
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const isSearching = target.id === "search" && queue.search?.trim();
  const found = isSearching
    ? key === "Enter" && matching(labels, queue.search)[0]
    : [...labels, ...otherControls(project, queue)].find((one) => one.key === key);
  if (found) {
    event.preventDefault();
    queue.search = "";
    found.run(event);
  } else if (/^\S$/u.test(key)) document.getElementById("search")?.focus();
}

function keyButton({ words, key, run, isOn, isOff, kind }) {
  const cap = () => html`<kbd aria-hidden="true">${CAPS[key] ?? key}</kbd>`;
  return html`<button type="button" class=${kind ?? nothing} aria-keyshortcuts=${key ?? nothing}
    aria-pressed=${isOn ?? nothing} ?disabled=${isOff} @click=${run}>${maybe(key, cap)}${words}</button>`;
}

function searchField(queue) {
  const keep = ({ target }) => update(queue, { search: target.value });
  return html`<label>Find a label
    <input id="search" placeholder="Type its name, then press Enter" autocomplete="off" .value=${queue.search ?? ""} @input=${keep} />
  </label>`;
}

export function controls(project, queue) {
  const found = matching(labelControls(project, queue), queue.search);
  const listed = found.filter(({ isOn }, at) => !needsSearch(project) || at < MOST_MATCHES || isOn);
  return html`
    ${maybe(needsSearch(project) && queue.rows.length, () => searchField(queue))}
    <div class="keys" role="group" aria-label="Labels">${listed.map(keyButton)}</div>
    ${maybe(found.length - listed.length, (more) => hint(`Type to find the other ${count(more, "label")}.`))}
    <div class="keys">${otherControls(project, queue).map(keyButton)}</div>
  `;
}
