// Small SVG charts.

import { html, svg } from "./dom.js";

const COLOURS = ["var(--accent)", "var(--against)", "#1f9d6b", "#b052c0", "#c99a06", "#1aa3b8", "#d6457a", "#7f8799"];
const [LEFT, RIGHT, TOP, BOTTOM] = [46, 268, 8, 190];

const extent = (values) => [Math.min(...values), Math.max(...values)];
const scale = ([low, high], from, to) => (value) => from + ((to - from) * (value - low)) / (high - low || 1);
const ticks = ([low, high]) => [0, 1, 2, 3, 4].map((step) => low + (step * (high - low)) / 4);
const short = (value) => `${Number(value.toPrecision(3))}`;

function padded(values) {
  const [low, high] = extent(values);
  const step = 10 ** Math.floor(Math.log10((high - low || 0.1) / 2));
  const end = Math.ceil(high / step) * step; // from the top, so that no accuracy above 1 is drawn
  return [end - Math.max(Math.ceil((end - low) / (4 * step)), 1) * 4 * step, end];
}

export function whisker({ value, interval }, bounds) {
  const x = scale(extent(bounds), 5, 235);
  return svg(
    "svg",
    { viewBox: "0 0 240 14", "aria-hidden": true },
    svg("line", { class: "range", x1: x(interval[0]), x2: x(interval[1]), y1: 7, y2: 7 }),
    svg("circle", { cx: x(value), cy: 7, r: 4 }),
  );
}

export function chart(series, { x: across, y: up, range, xTicks, dots, lines = true, diagonal }) {
  const points = series.flatMap((one) => one.points);
  const yRange = range ?? padded(diagonal ? points.flat() : points.map(([, y]) => y));
  const xRange = xTicks ? extent(xTicks) : yRange;
  const [x, y] = [scale(xRange, LEFT, RIGHT), scale(yRange, BOTTOM, TOP)];
  const colour = (at) => ({ color: COLOURS[at % COLOURS.length] });
  const label = (text, at) => svg("text", { "text-anchor": "middle", ...at }, text);
  const xMarks = xTicks?.filter((_, at) => at % Math.ceil(xTicks.length / 10) === 0) ?? ticks(xRange);

  const frame = [
    ticks(yRange).map((tick) => [
      svg("line", { class: "grid", x1: LEFT, x2: RIGHT, y1: y(tick), y2: y(tick) }),
      label(short(tick), { x: LEFT - 5, y: y(tick) + 4, "text-anchor": "end" }),
    ]),
    xMarks.map((tick) => label(short(tick), { x: x(tick), y: BOTTOM + 15 })),
    label(across, { x: (LEFT + RIGHT) / 2, y: BOTTOM + 31 }),
    label(up, { transform: `translate(10 ${(TOP + BOTTOM) / 2}) rotate(-90)` }),
    diagonal && svg("line", { class: "chance", x1: LEFT, y1: BOTTOM, x2: RIGHT, y2: TOP }),
  ];
  const draw = ({ points: own }, at) =>
    svg(
      "g",
      { style: colour(at) },
      lines && svg("polyline", { points: own.map(([a, b]) => `${x(a)},${y(b)}`).join(" ") }),
      dots && own.map(([a, b]) => svg("circle", { cx: x(a), cy: y(b), r: 3 })),
    );
  const key = ({ name }, at) => html("span", {}, html("b", { style: colour(at) }, "● "), name);
  return [
    svg("svg", { viewBox: "0 0 280 226", role: "img", "aria-label": `${up} against ${across}` }, frame, series.map(draw)),
    series.length > 1 && html("p", { class: "legend" }, series.map(key)),
  ];
}
