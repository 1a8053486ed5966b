// Building elements. A string is always added as text, never as markup.

export const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(node.style, value);
    else if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) node.append(child);
  return node;
}

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function show(target, ...children) {
  target.replaceChildren();
  fill(target, {}, children);
}

export const card = (title, ...children) =>
  html("section", { class: "card" }, html("h2", {}, title), children);

export const hint = (...children) => html("p", { class: "hint" }, children);

export const warnings = (list) => list.map(({ message }) => html("p", { class: "warning" }, message));

export const tint = (colour, share) => ({
  background: `color-mix(in srgb, var(--${colour}) ${Math.round(55 * share)}%, transparent)`,
});

export function table(name, head, rows, kind = "") {
  const parts = [html("thead", {}, html("tr", {}, head)), html("tbody", {}, rows)];
  const frame = { class: "scroll", tabindex: 0, role: "region", "aria-label": name };
  return html("div", frame, html("table", { class: kind }, parts));
}

// Runs an action, and shows its error, if any, in the element with this id.
export async function reporting(id, action) {
  byId(id).hidden = true;
  try {
    return await action();
  } catch (error) {
    byId(id).textContent = error.message;
    byId(id).hidden = false;
  }
}
