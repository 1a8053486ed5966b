// One guard, and which of its tabs the address opens.
import { call } from "../client.js";
import * as decisions from "../guarding/decisions.js";
import { unsavedNotice } from "../guarding/labels.js";
import * as policy from "../guarding/policy.js";
import * as project from "../guarding/project.js";
import * as stats from "../guarding/stats.js";
import * as trial from "../guarding/trial.js";
import { address, load, model } from "../model.js";
import { card, hint, link } from "../parts/elements.js";
import { loaded } from "../parts/notices.js";
import { html, nothing } from "../vendor/lit-html.js";

// Like a view, a tab has `start`, `open` and `draw`. Its state lasts while the guard is open.
const TABS = new Map([
  [undefined, ["Flag rates", stats]],
  ["decisions", ["Decisions", decisions]],
  ["rules", ["Rules", policy]],
  ["try", ["Try a text", trial]],
  ["project", ["New project", project]],
]);

export const title = ({ name }) => `Guard: ${name}`;

export function start(name) {
  const found = {};
  return { name, found, parts: new Map([...TABS].map(([key, [, tab]]) => [key, { name, found, ...tab.start(name) }])) };
}

const openKey = () => (TABS.has(model.query.tab) ? model.query.tab : undefined);

export function open(view, query) {
  const [, tab] = TABS.get(openKey());
  tab.open?.(view.parts.get(openKey()), query);
  load(view.found, (signal) => call(["guards", view.name], { signal }), { keepValue: true });
}

export function draw({ name, found, parts }) {
  if (found.error?.status === 404) {
    const wayOn = hint("It may have been deleted. ", link("See all guards.", ["guards"]));
    return [card("There is no such guard", wayOn), unsavedNotice(name)];
  }
  const tabLink = ([key, [words]]) =>
    html`<a href=${address(["guards", name], { tab: key })} aria-current=${key === openKey() ? "true" : nothing}>${words}</a>`;
  const [, tab] = TABS.get(openKey());
  return html`<nav class="tabs" aria-label="This guard">${[...TABS].map(tabLink)}</nav>
    ${unsavedNotice(name)} ${loaded(found, (guard) => tab.draw(parts.get(openKey()), guard))}`;
}
