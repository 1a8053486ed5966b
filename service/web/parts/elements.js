// Small pieces that every view uses. A value in a template is always text, never markup.
import { act, address, update } from "../model.js";
import { html, nothing } from "../vendor/lit-html.js";
import { figure, range } from "../words.js";

export const maybe = (condition, draw) => (condition ? draw(condition) : nothing);

export const card = (title, ...content) => html`<section class="card"><h2>${title}</h2>${content}</section>`;

export const link = (words, path, query) => html`<a href=${address(path, query)}>${words}</a>`;

export const hint = (...content) => html`<p class="hint">${content}</p>`;

export const tag = (text, kind = "") => html`<span class="tag ${kind}">${text}</span>`;

export const withInterval = (metrics, name) =>
  html`${figure(metrics, name)} <span class="hint">${range(metrics, name)}</span>`;

export const tint = (colour, share) =>
  `background: color-mix(in srgb, var(--${colour}) ${Math.round(45 * share)}%, transparent)`;

export function table(name, head, rows, kind = "") {
  const heading = (text) => (text ? html`<th scope="col">${text}</th>` : html`<td></td>`);
  return html`<div class="scroll" tabindex="0" role="region" aria-label=${name}>
    <table class=${kind}>
      <thead><tr>${head.map(heading)}</tr></thead>
      <tbody>${rows}</tbody>
    </table>
  </div>`;
}

export const line = (first, ...cells) =>
  html`<tr><th scope="row">${first}</th>${cells.map((cell) => html`<td>${cell}</td>`)}</tr>`;

export function facts(pairs) {
  const known = pairs.filter(([, value]) => value);
  return html`<dl>${known.map(([name, value]) => html`<dt>${name}</dt><dd>${value}</dd>`)}</dl>`;
}

export const submitting = (action) => (event) => {
  event.preventDefault();
  action();
};

// `part` has the state of its action. The action's error goes as soon as the user changes anything.
export function form(part, action, ...content) {
  const clear = () => part.error && update(part, { error: null });
  const clearOnButton = ({ target }) => target.type === "button" && clear();
  const send = submitting(() => act(part, action));
  return html`<form @submit=${send} @input=${clear} @click=${clearOnButton}>${content}</form>`;
}

// A busy button is not disabled, since it would lose the focus.
export const submit = (text, part) => html`<button class="primary" aria-disabled=${!!part.busy}>${text}</button>`;

export const button = (text, action, name = nothing) =>
  html`<button type="button" aria-label=${name} @click=${action}>${text}</button>`;

export function field(name, part, key, { type = "text", placeholder = "" } = {}) {
  const keep = ({ target }) => update(part, { [key]: target.value });
  return html`<label>${name}
    <input type=${type} placeholder=${placeholder} autocomplete="off" .value=${part[key] ?? ""} @input=${keep} />
  </label>`;
}

export function area(name, part, key) {
  const keep = ({ target }) => update(part, { [key]: target.value });
  return html`<label>${name}<textarea rows="3" .value=${part[key] ?? ""} @input=${keep}></textarea></label>`;
}

// Each choice is a value, or a value and its words.
const asPairs = (choices) => choices.map((choice) => (Array.isArray(choice) ? choice : [choice, choice]));

// What is chosen is shown even if it is not on offer, since it will be sent.
function withChosen(choices, chosen) {
  const pairs = asPairs(choices);
  const others = chosen.filter((one) => one != null && !pairs.some(([value]) => value === one));
  return [...pairs, ...asPairs(others)];
}

export function select(name, choices, chosen, choose) {
  const pairs = withChosen(choices, [chosen]);
  const option = ([value, words]) => html`<option .selected=${value === chosen}>${words}</option>`;
  const pick = ({ target }) => {
    const [picked] = pairs[target.selectedIndex];
    // Only the model moves the list, or the two could differ.
    const drawn = pairs.findIndex(([value]) => value === chosen);
    target.selectedIndex = Math.max(drawn, 0);
    choose(picked);
  };
  return html`<label>${name}<select @change=${pick}>${pairs.map(option)}</select></label>`;
}

export const selectInto = (name, choices, part, key) =>
  select(name, choices, part[key], (value) => update(part, { [key]: value }));

export function checkbox(name, isChecked, set) {
  return html`<label class="check">
    <input type="checkbox" .checked=${isChecked} @change=${({ target }) => set(target.checked)} /> ${name}
  </label>`;
}

export function checkboxes(name, choices, chosen, choose) {
  const pairs = withChosen(choices, chosen);
  const values = pairs.map(([value]) => value);
  const toggle = (value) => (isOn) => choose(values.filter((one) => (one === value ? isOn : chosen.includes(one))));
  return html`<fieldset>
    <legend>${name}</legend>
    ${pairs.map(([value, words]) => checkbox(words, chosen.includes(value), toggle(value)))}
  </fieldset>`;
}

// A draft's less common controls. It stays as the user left it, so that coming back hides nothing that is set.
export function folded(summary, typed, content, { mustOpen = false } = {}) {
  const keep = ({ target }) => update(typed, { isUnfolded: target.open });
  return html`<details .open=${mustOpen || Boolean(typed.isUnfolded)} @toggle=${keep}>
    <summary>${summary}</summary>
    ${content}
  </details>`;
}

export function pager(things, first, older) {
  return html`<p class="row">
    ${maybe(first, () => html`<a href=${first}>First ${things}</a>`)}
    ${maybe(older, () => html`<a href=${older}>Next ${things}</a>`)}
  </p>`;
}
