// Small SVG charts.
import { html, svg } from "../vendor/lit-html.js";
import { maybe } from "./elements.js";

const COLOURS = ["var(--accent)", "var(--against)", "#1f9d6b", "#b052c0", "#c99a06", "#1aa3b8", "#d6457a", "#7f8799"];
const DASHES = ["none", "7 6", "1 5", "12 9", "4 10", "2 12", "16 12", "9 16"];
const [LEFT, RIGHT, TOP, BOTTOM] = [46, 264, 8, 190];

const extent = (values) => [Math.min(...values), Math.max(...values)];
const scale =
  ([low, high], from, to) =>
  (value) =>
    from + ((to - from) * (value - low)) / (high - low || 1);
const ticks = ([low, high]) => [0, 1, 2, 3, 4].map((step) => low + (step * (high - low)) / 4);
const short = (value) =>
  Number(value.toFixed(12)).toLocaleString("en", {
    notation: Math.abs(value) < 1e4 ? "standard" : "compact",
    maximumSignificantDigits: 10,
    signDisplay: "negative",
    useGrouping: false,
  });
const stroke = (at) => `color: ${COLOURS[at % COLOURS.length]}; stroke-dasharray: ${DASHES[at % DASHES.length]}`;

// Equal lines become one, under all their names. Where others overlap, each shows through the next one's dashes.
function distinct(series) {
  const alike = [...Map.groupBy(series, ({ points }) => JSON.stringify(points)).values()];
  const nameOf = (own) => own.map(({ name }) => name).join(", ") + (own.length > 1 ? " (equal)" : "");
  return alike.map((own) => ({ ...own[0], name: nameOf(own) }));
}

function padded(values) {
  const [low, high] = extent(values);
  const step = 10 ** Math.floor(Math.log10((high - low || 0.1) / 2)) / 2;
  const end = Math.ceil(high / step) * step; // from the top, so that no accuracy above 1 is drawn
  return [end - Math.max(Math.ceil((end - low) / (4 * step)), 1) * 4 * step, end];
}

export function whisker({ value, interval }, bounds) {
  const x = scale(extent(bounds), 5, 135);
  return html`<svg class="whisker" viewBox="0 0 140 14" aria-hidden="true">
    <line class="range" x1=${x(interval[0])} x2=${x(interval[1])} y1="7" y2="7" />
    <circle cx=${x(value)} cy="7" r="4" />
  </svg>`;
}

// With `steps`, a point's x is a place in that list of names.
export function chart(series, { x: across, y: up, range, steps, dots, lines = true, diagonal }) {
  const points = series.flatMap((one) => one.points);
  const yRange = range ?? padded(diagonal ? points.flat() : points.map(([, y]) => y));
  const xRange = steps ? [0, steps.length - 1] : yRange;
  const [x, y] = [scale(xRange, LEFT, RIGHT), scale(yRange, BOTTOM, TOP)];
  const xMarks = steps
    ? [...steps.entries()].filter(([at]) => at % Math.ceil(steps.length / 8) === 0)
    : ticks(xRange).map((tick) => [tick, short(tick)]);
  const level = (tick) => svg`
    <line class="grid" x1=${LEFT} x2=${RIGHT} y1=${y(tick)} y2=${y(tick)} />
    <text class="end" x=${LEFT - 5} y=${y(tick) + 4}>${short(tick)}</text>`;
  const draw = ({ points: own }, at) => svg`<g .style=${stroke(at)}>
    ${maybe(lines, () => svg`<polyline points=${own.map(([a, b]) => `${x(a)},${y(b)}`).join(" ")} />`)}
    ${maybe(dots, () => own.map(([a, b]) => svg`<circle cx=${x(a)} cy=${y(b)} r="3" />`))}
  </g>`;
  const key = ({ name }, at) => html`<span>
    <svg viewBox="0 0 30 6" aria-hidden="true"><polyline points="1,3 29,3" .style=${stroke(at)} /></svg>${name}
  </span>`;
  return html`
    <svg class="chart" viewBox="0 0 280 226" role="img" aria-label="${up} against ${across}">
      ${ticks(yRange).map(level)}
      ${xMarks.map(([at, name]) => svg`<text x=${x(at)} y=${BOTTOM + 15}>${name}</text>`)}
      <text x=${(LEFT + RIGHT) / 2} y=${BOTTOM + 31}>${across}</text>
      <text transform="translate(10 ${(TOP + BOTTOM) / 2}) rotate(-90)">${up}</text>
      ${maybe(diagonal, () => svg`<line class="chance" x1=${LEFT} y1=${BOTTOM} x2=${RIGHT} y2=${TOP} />`)}
      ${distinct(series).map(draw)}
    </svg>
    ${maybe(series.length > 1, () => html`<p class="legend">${distinct(series).map(key)}</p>`)}
  `;
}
