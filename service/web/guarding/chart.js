// One rule's flag rate over time. Each rule has a chart of its own, so that none can hide another.
import { maybe } from "../parts/elements.js";
import { html, nothing, svg } from "../vendor/lit-html.js";
import { percent } from "../words.js";

const [TOP, BOTTOM] = [16, 146];
const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const TICK_GAPS = [15 * MINUTE, 30 * MINUTE, ...[1, 3, 6, 12].map((hours) => hours * HOUR), ...[1, 2, 7, 14, 30, 120].map((days) => days * DAY)];
const MOST_TICKS = 4.5;
const FEW_CHECKS = 20;

const isOfFew = ({ scored }) => scored < FEW_CHECKS;

// From zero, in round steps.
function rateTicks(highest) {
  const unit = 10 ** Math.floor(Math.log10(highest / 5));
  const step = unit * [1, 2, 5, 10].find((times) => 5 * times * unit >= highest);
  return Array.from({ length: Math.ceil(highest / step - 1e-9) + 1 }, (_, at) => Number((at * step).toPrecision(6)));
}

// At round local times, each with its words.
function timeTicks(since, until) {
  const gap = TICK_GAPS.find((one) => (until - since) / one <= MOST_TICKS) ?? TICK_GAPS.at(-1);
  const format = gap < DAY ? { hour: "numeric", minute: "2-digit" } : { month: "short", day: "numeric" };
  const offset = (time) => new Date(time).getTimezoneOffset() * MINUTE;
  const ticks = [];
  for (let local = Math.ceil((since - offset(since)) / gap) * gap; local + offset(local) <= until; local += gap) {
    ticks.push(local + offset(local));
  }
  return ticks.map((time) => [time, new Date(time).toLocaleString([], format)]);
}

// One flag among two checks must not flatten the rest, unless no other point has a flag.
function highestOf(points, calibrated) {
  const most = (some) => Math.max(0, ...some.map(({ rate }) => rate));
  return Math.max(most(points.filter((point) => !isOfFew(point))) || most(points), calibrated?.usual[1] ?? 0) || 0.01;
}

function legend(points, calibrated, top) {
  const key = (kind, words) => html`<span><i class=${kind}></i>${words}</span> `;
  return html`<p class="legend">
    ${key("rate", "Flag rate")} ${maybe(points.some(isOfFew), () => key("rate few", `Of under ${FEW_CHECKS} checks`))}
    ${maybe(points.some(({ rate }) => rate > top), () => html`<span>↑ Above the scale</span>`)}
    ${maybe(calibrated, () => [key("calibrated", "Calibrated rate"), key("usual", "Usual range")])}
  </p>`;
}

// Times are in milliseconds. A step with no point had no traffic, so the line breaks there.
export function rateChart(name, points, calibrated, { since, until, step }) {
  const levels = rateTicks(highestOf(points, calibrated));
  const top = levels.at(-1);
  const x = (time) => `${100 * Math.min(Math.max((time - since) / (until - since), 0), 1)}%`;
  const y = (rate) => BOTTOM - ((BOTTOM - TOP) * Math.min(rate, top)) / top;
  const level = (rate) => svg`
    <line class="grid" x1="0" x2="100%" y1=${y(rate)} y2=${y(rate)} />
    <text class="end" x="-6" y=${y(rate) + 4}>${percent(rate)}</text>`;
  const tick = ([time, words]) => svg`
    <line class="grid" x1=${x(time)} x2=${x(time)} y1=${BOTTOM} y2=${BOTTOM + 5} />
    <text x=${x(time)} y=${BOTTOM + 18}>${words}</text>`;
  const middle = ({ start }) => x(start + step / 2);
  const joint = (point, at) => {
    const before = points[at - 1];
    const draw = () => svg`<line class="range" x1=${middle(before)} y1=${y(before.rate)} x2=${middle(point)} y2=${y(point.rate)} />`;
    return maybe(before?.start === point.start - step, draw);
  };
  const dot = (point) => svg`
    <circle class=${isOfFew(point) ? "few" : nothing} cx=${middle(point)} cy=${y(point.rate)} r="2.5" />
    ${maybe(point.rate > top, () => svg`<text x=${middle(point)} y=${TOP - 5}>↑</text>`)}`;
  const band = ({ usual: [low, high] }) => svg`<rect class="usual" width="100%" y=${y(high)} height=${y(low) - y(high)} />`;
  // Dashed and on top, so that it and an equal flag rate both show.
  const aim = ({ rate }) => svg`<line class="calibrated" x1="0" x2="100%" y1=${y(rate)} y2=${y(rate)} />`;
  return html`<div class="timeline">
    <svg height=${BOTTOM + 24} role="img" aria-label="The flag rate of ${name} over time. Its figures follow.">
      ${maybe(calibrated, band)} ${levels.map(level)} ${timeTicks(since, until).map(tick)}
      <g class="rate">${points.map(joint)} ${points.map(dot)}</g>
      ${maybe(calibrated, aim)}
    </svg>
  </div>
  ${legend(points, calibrated, top)}`;
}
