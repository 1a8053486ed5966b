// Which decisions are listed. The address has the API's filters, and `metadata.KEY` for each pair.
import { address, go, model, update } from "../model.js";
import { field, link, maybe, selectInto, submit, submitting } from "../parts/elements.js";
import { problem } from "../parts/notices.js";
import { html } from "../vendor/lit-html.js";
import { shortName } from "../words.js";

const METADATA = "metadata.";
const YES_OR_NO = [[undefined, "either"], ["true", "yes"], ["false", "no"]];
const ACTIONS = [[undefined, "any"], ["block", "blocked"], ["mask", "masked"], ["allow", "allowed"]];

export const metadataOf = (query) =>
  Object.entries(query).flatMap(([key, value]) => (key.startsWith(METADATA) ? [[key.slice(METADATA.length), value]] : []));

export const written = ([key, value]) => `${key}=${value}`;

export function filtersOf(query) {
  const { flagged, action, failed, disagree, probe, since, until } = query;
  return { flagged, action, failed, disagree, probe, since, until, metadata: metadataOf(query).map(written) };
}

export const isFiltered = (query) => Object.values(filtersOf(query)).some((value) => value?.length);

// The first page of this list, with one pair more, or with a null value one fewer.
export const withMetadata = (key, value) => address(model.path, { ...model.query, after: null, [METADATA + key]: value });

// As a `datetime-local` input holds it.
function localTime(moment) {
  const time = new Date(moment);
  return isNaN(time) ? "" : new Date(time - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

export const newFilterForm = (query) => ({ ...filtersOf(query), since: localTime(query.since), until: localTime(query.until), pair: "" });

function apply(form, reload) {
  const { flagged, action, failed, disagree, probe, pair } = form;
  const [since, until] = [form.since, form.until].map((time) => (time ? new Date(time).toISOString() : null));
  const query = { ...model.query, flagged, action, failed, disagree, probe, since, until, after: null };
  if (pair.trim()) {
    const [key, value] = pair.split(/=(.*)/).map((side) => side.trim());
    if (!key || value === undefined) return update(form, { error: new Error("Write “Metadata” as KEY=VALUE, such as user=42.") });
    query[METADATA + key] = value;
  }
  if (address(model.path, query) === location.hash) reload();
  else go(model.path, query);
}

export function filterForm(form, guard, reload) {
  const names = new Set([...guard.rules.map(({ probe }) => probe), form.probe].filter(Boolean));
  const probes = [[undefined, "any"], ...[...names].map((name) => [name, shortName(name)])];
  const chip = (pair) => html`<a class="pair" href=${withMetadata(pair[0], null)} aria-label="Stop filtering by ${written(pair)}">${written(pair)} ×</a>`;
  return html`<form @submit=${submitting(() => apply(form, reload))}>
    <div class="fields filters">
      ${selectInto("Flagged", YES_OR_NO, form, "flagged")} ${selectInto("Action", ACTIONS, form, "action")}
      ${selectInto("A rule failed", YES_OR_NO, form, "failed")} ${selectInto("Rules disagree", YES_OR_NO, form, "disagree")}
      ${selectInto("Probe", probes, form, "probe")} ${field("Metadata", form, "pair", { placeholder: "KEY=VALUE" })}
      ${field("From", form, "since", { type: "datetime-local" })} ${field("Until", form, "until", { type: "datetime-local" })}
    </div>
    <p class="row start">
      ${submit("Show", form)} ${metadataOf(model.query).map(chip)}
      ${maybe(isFiltered(model.query), () => link("Clear the filters", model.path, { tab: "decisions" }))}
    </p>
    ${problem(form.error)}
  </form>`;
}
