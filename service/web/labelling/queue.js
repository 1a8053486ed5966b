// The rows that this tab holds, and its answers on their way to the service. No answer waits for a request.
import { call } from "../client.js";
import { draft } from "../drafts.js";
import { model, pause, update } from "../model.js";
import { keepUnsaved, labeller, readUnsaved } from "./storage.js";

const BATCH = 10;
const FEW = 4;
const MOST_UNDONE = 100;
const RENEW_MS = 60_000; // the service holds rows only for a while
const GLANCE_MS = 250; // a press that comes sooner was meant for the text before

// A queue outlives its view, so that saving goes on through a key prompt or a look at another view.
export function queueOf(project) {
  return (model.queues[project] ??= {
    project,
    rows: [], // the first is on screen
    answered: [], // rows, each with its answer, for undo
    unsaved: readUnsaved()[project] ?? [],
    changes: draft(`changes ${project}`, { count: 0 }), // it outlasts a reload, as a submission does
    warnings: [],
  });
}

// `onSaved` gets the project's new counts.
export function resume(queue, onSaved) {
  update(queue, { onSaved, wantsRows: true, shownAt: performance.now() });
  sync(queue);
}

// `said` is a label or a skip. `event` is the press that said it.
export function answer(queue, said, event) {
  const [shown, ...rest] = queue.rows;
  if (!shown) return;
  if (event.timeStamp < queue.shownAt + GLANCE_MS) return update(queue, { wasTooSoon: true });
  queue.answered = [...queue.answered, { ...shown, said }].slice(-MOST_UNDONE);
  queue.wantsRows = rest.length <= FEW || Date.now() > queue.fetchedAt + RENEW_MS;
  change(queue, { row: shown.row, ...said }, rest);
}

export function undo(queue) {
  const last = queue.answered.pop();
  if (last) change(queue, { row: last.row, label: null }, [last, ...queue.rows]);
}

function change(queue, said, rows) {
  setUnsaved(queue, [...queue.unsaved, said]);
  queue.changes.count += 1;
  show(queue, rows);
  sync(queue);
}

function show(queue, rows) {
  if (rows[0]?.row !== queue.rows[0]?.row) {
    Object.assign(queue, { shownAt: performance.now(), wasTooSoon: false, search: "" });
    if (model.view.queue === queue) model.view.focus = "passage";
  }
  update(queue, { rows });
}

function setUnsaved(queue, unsaved) {
  keepUnsaved(queue.project, unsaved);
  queue.unsaved = unsaved;
}

// One request at a time, so that an undo cannot overtake its label. Ends when nothing is left, or one has failed.
export function sync(queue) {
  return (queue.syncing ??= catchUp(queue).finally(() => update(queue, { syncing: null })));
}

async function catchUp(queue) {
  try {
    while (queue.unsaved.length || queue.wantsRows) {
      await (queue.unsaved.length ? save(queue) : fetchRows(queue));
      update(queue, { error: null });
    }
  } catch (error) {
    queue.error = error;
    if (error.code === "project_not_found") setUnsaved(queue, []);
    if (error.passing) queue.retrying ??= pause().then(() => retry(queue));
  }
}

function retry(queue) {
  queue.retrying = null;
  sync(queue);
}

// After a lost reply the same answers go again, which changes nothing.
async function save(queue) {
  const labels = queue.unsaved;
  const { counts, warnings } = await call(["projects", queue.project, "labels"], { body: { labels, labeller } });
  setUnsaved(queue, queue.unsaved.slice(labels.length));
  queue.warnings = warnings.length ? warnings : queue.warnings;
  queue.onSaved?.(counts);
}

// The reply repeats the rows that this tab still holds.
async function fetchRows(queue) {
  const count = Math.min(queue.rows.length + (queue.rows.length <= FEW ? BATCH : 0), 100);
  const ask = async (wait) => (await call(["projects", queue.project, "next"], { query: { count, labeller, wait } })).data;
  let offered = await ask(0);
  if (!offered.length) offered = await ask(30); // the next ranking may have more
  const isIn = (list, { row }) => list.some((one) => one.row === row);
  const isOurs = (one, at) => at === 0 || isIn(offered, one) || isIn(queue.unsaved, one);
  const isNew = (one) => !isIn(queue.rows, one) && !isIn(queue.unsaved, one);
  // A row's `reason` hints at the probe's guess, so it is not kept.
  const added = offered.filter(isNew).map(({ reason, ...row }) => ({ ...row, ticked: [] }));
  const rows = [...queue.rows.filter(isOurs), ...added];
  Object.assign(queue, { fetchedAt: Date.now(), wantsRows: !rows.length && offered.length > 0 });
  show(queue, rows);
}
