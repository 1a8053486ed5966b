// With the drafts, all that the page knows. What is shown is drawn from this, and never read back.

export const model = {
  path: [], // of the address, such as ["jobs", ID]
  query: {},
  // The open view's own state. Leaving the view replaces it, so a late reply changes nothing shown.
  view: {},
  keyForm: null, // while the service wants a key
  question: null, // while the user is asked to confirm
  queues: {}, // by project: the rows to label, and the answers to save
  decisionLabels: new Map(), // by decision and rule: labels that the fetched decisions do not have yet
};

const RETRY_MS = 2000;

// Before a request that failed is sent again.
export const pause = () => new Promise((resume) => setTimeout(resume, RETRY_MS));

const listeners = [];
export const onChange = (listener) => listeners.push(listener);

export function update(part = {}, changes = {}) {
  Object.assign(part, changes);
  for (const listener of listeners) listener();
}

// A list repeats its key.
export const parametersOf = (query) =>
  new URLSearchParams(Object.entries(query).flatMap(([key, value]) => [value ?? []].flat().map((one) => [key, one])));

export function address(path, query = {}) {
  const given = parametersOf(query);
  return `#/${path.map(encodeURIComponent).join("/")}${given.size ? `?${given}` : ""}`;
}

export function go(path, query) {
  location.hash = address(path, query);
}

// For what a button starts: a second press does nothing until the first has ended.
// The action may give a path to go on to, unless the user has left meanwhile.
export async function act(part, action) {
  if (part.busy) return;
  const { view } = model;
  update(part, { busy: true, error: null });
  try {
    const next = await action();
    if (Array.isArray(next) && model.view === view) go(next);
    update(part, { busy: false });
  } catch (error) {
    update(part, { busy: false, error });
  }
}

// For what is fetched to be shown: only the latest call's outcome is kept, as `value` or `error`.
export async function load(part, fetchValue, { keepValue = false } = {}) {
  part.latest?.abort();
  const latest = new AbortController();
  const retry = () => load(part, fetchValue, { keepValue });
  update(part, { latest, retry, busy: true, error: null, value: keepValue ? part.value : null });
  const outcome = await fetchValue(latest.signal).then(
    (value) => ({ value }),
    (error) => ({ value: null, error }),
  );
  if (part.latest === latest) update(part, { busy: false, ...outcome });
}

export async function confirm(text, yes) {
  const answer = await new Promise((resolve) => update(model, { question: { text, yes, resolve } }));
  update(model, { question: null });
  return answer;
}
