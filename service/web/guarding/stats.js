// How often a guard's rules flagged in a period, and where its shadow and live rules disagreed.
import { call } from "../client.js";
import { go, load, model } from "../model.js";
import { button, card, facts, hint, line, link, maybe, select, table, tag } from "../parts/elements.js";
import { loaded, warnings } from "../parts/notices.js";
import { html } from "../vendor/lit-html.js";
import { count, percent, shortName, when } from "../words.js";
import { rateChart } from "./chart.js";
import { modeOf, probeLink, readsOf } from "./rules.js";

const PERIODS = new Map([
  [undefined, ["as long as decisions are kept"]],
  ["hour", ["the last hour", 1]],
  ["day", ["the last 24 hours", 24]],
  ["week", ["the last 7 days", 7 * 24]],
  ["month", ["the last 30 days", 30 * 24]],
]);
const MOST_POINTS = 64;

export const start = () => ({ stats: {} });

export function open({ name, stats }, { period }) {
  const [, hours] = PERIODS.get(period) ?? [];
  const since = hours && new Date(Date.now() - hours * 3_600_000).toISOString();
  load(stats, (signal) => call(["guards", name, "stats"], { query: { since }, signal }));
}

const number = (size) => size.toLocaleString("en");
const between = (ends) => ends.map(percent).join(" to ");

// The service's steps are joined, since a rate of a few checks is mostly noise.
function axisOf(stats) {
  const [since, until, step] = [Date.parse(stats.since), Date.parse(stats.until), 1000 * stats.step_seconds];
  return { since, until, step: step * Math.ceil((until - since) / step / MOST_POINTS) };
}

function pointsOf(series, { step }) {
  const byStep = Map.groupBy(series, ({ start: time }) => Math.floor(Date.parse(time) / step) * step);
  return [...byStep].map(([time, own]) => {
    const [scored, flagged] = ["num_scored", "num_flagged"].map((key) => own.reduce((sum, point) => sum + point[key], 0));
    return { start: time, scored, flagged, rate: flagged / scored };
  });
}

function duration(milliseconds) {
  const minutes = milliseconds / 60_000;
  if (minutes % 60) return count(minutes, "minute");
  return minutes % 1440 ? count(minutes / 60, "hour") : count(minutes / 1440, "day");
}

function counts(stats, toDecisions) {
  const one = (words, size, filters) => html`<li><strong>${number(size)}</strong> ${toDecisions(words, size, filters)}</li>`;
  return html`<ul class="counts">
    ${one("checked", stats.num_checks, {})} ${one("blocked", stats.num_blocked, { action: "block" })}
    ${maybe(stats.num_masked, (size) => one("masked", size, { action: "mask" }))}
    ${one("flagged", stats.num_flagged, { flagged: true })} ${one("failed", stats.num_failed, { failed: true })}
  </ul>`;
}

function ruleCard(rule, axis, toDecisions) {
  const { probe_id: probe, flag_rate: rate, calibrated, num_flagged: flagged, num_failed: failed } = rule;
  const [name, points] = [shortName(rule.probe), pointsOf(rule.series, axis)];
  const row = (point) => line(when(Math.max(point.start, axis.since)), number(point.scored), number(point.flagged), percent(point.rate));
  const figures = () => html`<details>
    <summary>The chart's figures</summary>
    ${table(`Flag rates of ${name}`, ["From", "Scored", "Flagged", "Rate"], points.map(row), "list")}
  </details>`;
  const mode = rule.is_current ? tag(modeOf(rule)) : tag(`was ${modeOf(rule)}`, "plain");
  return card(
    [name, " ", mode, " ", maybe(rule.drift, (side) => tag(`${side} its usual range`, "alarm"))],
    hint(probeLink(probe), `, ${readsOf(rule)}`),
    rate ? rateChart(name, points, calibrated, axis) : html`<p>It scored nothing in this period.</p>`,
    facts([
      ["Flag rate", rate && `${percent(rate.value)} (${between(rate.interval)})`],
      ["Calibrated for", calibrated ? `${percent(calibrated.rate)}, usually ${between(calibrated.usual)}` : "no stated rate"],
      ["Flagged", rate && [toDecisions(number(flagged), flagged, { probe, flagged: true }), ` of ${count(rule.num_scored, "check")}`]],
      ["Failed", failed && toDecisions(count(failed, "check"), failed, { probe, failed: true })],
    ]),
    maybe(rate, figures),
  );
}

function disagreements(pairs, toDecisions) {
  const row = ({ shadow, live, ...pair }) => {
    // The filter knows a rule only by its probe, so with one probe in both it cannot tell who flagged.
    const canTell = shadow.probe_id !== live.probe_id;
    const only = (size, flagged) =>
      toDecisions(number(size), size, { disagree: true, probe: shadow.probe_id, flagged: canTell ? flagged : null });
    const [first, second] = [shadow, live].map(({ probe, probe_id: id }) => link(shortName(probe), ["probes", id]));
    const apart = [only(pair.num_only_shadow, true), only(pair.num_only_live, false)];
    return line([first, " and ", second], number(pair.num_compared), number(pair.num_both), ...apart);
  };
  return card(
    "Shadow against live",
    table("Disagreements", ["Shadow and live rule", "Both scored", "Both flagged", "Only shadow", "Only live"], pairs.map(row), "list"),
    hint("Open the checks that only one flagged, and label them to see which rule was right."),
  );
}

export function draw(part, guard) {
  const path = ["guards", guard.name];
  const choices = [...PERIODS].map(([key, [words]]) => [key, words]);
  const linker = ({ since, until }) => (words, size, filters) =>
    size ? link(words, path, { tab: "decisions", ...filters, since, until }) : words;
  const summary = (stats) => [
    hint(`${when(stats.since)} to ${when(stats.until)}. Each point is ${duration(axisOf(stats).step)}, and a gap had nothing to score.`),
    counts(stats, linker(stats)),
    warnings(stats.warnings),
  ];
  const details = (stats) => html`
    <div class="beside">${stats.rules.map((rule) => ruleCard(rule, axisOf(stats), linker(stats)))}</div>
    ${maybe(stats.disagreements.length, () => disagreements(stats.disagreements, linker(stats)))}
  `;
  return html`<section class="card">
      <div class="row start ends">
        ${select("Period", choices, model.query.period, (period) => go(path, { period }))}
        ${button("Refresh", () => open(part, model.query))}
      </div>
      ${loaded(part.stats, summary)}
      ${maybe(guard.warnings.length, (size) => hint(link(`Its rules have ${count(size, "warning")}.`, path, { tab: "rules" })))}
    </section>
    ${maybe(part.stats.value, details)}`;
}
