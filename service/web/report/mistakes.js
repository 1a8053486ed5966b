// The texts that a probe got wrong, mending their labels, and training again.
import { call } from "../client.js";
import { act, address, go, model, update } from "../model.js";
import { button, checkboxes, hint, maybe, problem, select, tag } from "../parts/elements.js";
import { html, nothing } from "../vendor/lit-html.js";
import { count } from "../words.js";
import { fetchRows, openPage, rowList } from "./rows.js";

const mendsOf = (job) => (model.mends[job.id] ??= new Map());

// By the address's `show`: each list's heading, and how to fetch it.
const LISTS = new Map([
  [
    "cell",
    {
      heading: ({ label, predicted }) => `Test texts labelled “${label}” and predicted “${predicted}”`,
      fetch: ({ job, probe }, { label, predicted, after }) =>
        fetchRows(job, { probe, split: "test", label, predicted, after }),
    },
  ],
  [
    "wrong",
    {
      heading: ({ label }) => `Held-out texts ${label ? `labelled “${label}” ` : ""}that it got wrong`,
      fetch: ({ job, probe }, { label, after }) => fetchRows(job, { probe, wrong: true, label, after }),
    },
  ],
  [
    "all",
    {
      heading: () => "Held-out texts",
      fetch: ({ job, probe }, { after }) => fetchRows(job, { probe, after }),
    },
  ],
  [
    "doubtful",
    {
      heading: () => "The labels that the best probe doubts most",
      async fetch({ job, probe }) {
        const fetchOne = ({ index }) => fetchRows(job, { probe, limit: 1, after: index ? index - 1 : null });
        const pages = await Promise.all(job.result.suspect_rows.map(fetchOne));
        return { data: pages.flatMap((page) => page.data) };
      },
    },
  ],
]);

export function openRows(view, query) {
  const list = LISTS.get(query.show);
  openPage(view, query, list && (() => list.fetch(view, query)));
}

export function listLinks(job, probe) {
  const link = (show, words) => html`<a href=${address(["jobs", job.id], { probe: probe.id, show })}>${words}</a>`;
  const suspects = job.result.suspect_rows?.length;
  return html`<p class="row start">
    ${maybe(job.result.labels.length, () => link("wrong", "Texts that it got wrong"))} ${link("all", "All held-out texts")}
    ${suspects ? link("doubtful", count(suspects, "doubtful label")) : html`<span class="hint">No label is in doubt.</span>`}
  </p>`;
}

// `labels` lists the categories that apply, or says yes, no or unknown of each.
function categoryControl(categories, labels, mend) {
  const known = Array.isArray(labels) ? null : labels;
  const applying = known ? Object.keys(known).filter((name) => known[name]) : labels;
  const choose = (ticked) => {
    const changed = categories.filter((name) => ticked.includes(name) !== applying.includes(name));
    const others = applying.filter((name) => !categories.includes(name));
    const answers = Object.fromEntries(changed.map((name) => [name, ticked.includes(name)]));
    mend(known ? { ...known, ...answers } : [...ticked, ...others]);
  };
  return checkboxes("Labels", categories, applying, choose);
}

function labelControl(job, row) {
  const [mends, classes, original] = [mendsOf(job), job.result.labels, row.labels ?? row.label];
  const label = mends.get(row.index)?.label ?? original;
  const mend = (value) => {
    if (JSON.stringify(value) === JSON.stringify(original) || value === "") mends.delete(row.index);
    else mends.set(row.index, { ...row, label: value });
    update();
  };
  let control = select("Label", classes, label, mend);
  if (row.labels) control = categoryControl(classes, label, mend);
  if (!classes.length) {
    control = html`<label>Label <input type="number" step="any" .value=${label} @change=${({ target }) => mend(target.value)} /></label>`;
  }
  return html`<div class="mend">${maybe(mends.has(row.index), () => tag("mended"))}${control}</div>`;
}

async function trainAgain(job) {
  // The name stays where it is, until the user has seen the new report.
  const request = { ...job.request, alias: null, promote: "always" };
  for (const [id, rows] of Map.groupBy(mendsOf(job).values(), (row) => row.dataset)) {
    const relabel = Object.fromEntries(rows.map((row) => [row.position, row.label]));
    const revised = await call(["datasets", id, "revise"], { body: { relabel } });
    for (const field of ["dataset", "test_dataset"]) if (request[field] === id) request[field] = revised.id;
  }
  const again = await call(["jobs", "train"], { body: request });
  mendsOf(job).clear();
  go(["jobs", again.id]);
}

function rerun({ job, rerun: part }) {
  const mends = mendsOf(job);
  return html`<div class="bar">
    ${button(`Train again with ${count(mends.size, "mended label")}`, () => act(part, () => trainAgain(job)))}
    ${hint("Your file stays as it is. A test label that you change to agree with a probe flatters the next one.")}
    ${problem(part.error)}
  </div>`;
}

export function textList(view) {
  const { job, probe } = view;
  const list = LISTS.get(model.query.show);
  const overlaps = model.query.show === "cell" && job.result.probes.find(({ id }) => id === probe).test_with_overlap;
  return [
    list ? rowList(view, list.heading(model.query), (row) => labelControl(job, row)) : nothing,
    maybe(overlaps, () =>
      hint("The list also has the test texts that stand in training, which the matrix leaves out."),
    ),
    maybe(mendsOf(job).size, () => rerun(view)),
  ];
}
