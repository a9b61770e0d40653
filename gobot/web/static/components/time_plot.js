// A plot of one figure over time, with its interval if it has one.

import { html, svg } from "../common/dom.js";
import { date } from "../common/format.js";
import { path } from "./graph.js";

const [WIDTH, HEIGHT] = [340, 150];
const [LEFT, RIGHT, TOP, BOTTOM] = [38, WIDTH - 8, 10, HEIGHT - 22];
const STEPS = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000];

/** `points` are `[time, value]` or `[time, value, low, high]`, oldest first. `format` spells a value. */
export function timePlot(label, points, format) {
  const values = points.flatMap(([, ...figures]) => figures);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const step = STEPS.find((size) => (most - least) / size <= 4) ?? most - least;
  const floor = step * Math.floor(least / step);
  const steps = Math.max(1, Math.ceil((most - floor) / step));
  const [first, last] = [points[0][0], points.at(-1)[0]];
  const x = (time) => LEFT + (RIGHT - LEFT) * (last > first ? (time - first) / (last - first) : 1);
  const y = (value) => BOTTOM - ((BOTTOM - TOP) * (value - floor)) / (steps * step);
  const series = (place) => points.map((point) => [x(point[0]), y(point[place])]);
  const text = (x, y, anchor, words) => svg("text", { x, y, "text-anchor": anchor }, words);
  const rules = Array.from({ length: steps + 1 }, (_, n) => floor + n * step).flatMap((value) => [
    svg("path", { class: "rule", d: `M${LEFT} ${y(value)}H${RIGHT}` }),
    text(LEFT - 5, y(value), "end", format(value)),
  ]);
  const description = `${label}, from ${format(points[0][1])} to ${format(points.at(-1)[1])}`;
  const chart = svg(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": description },
    rules,
    last > first && text(LEFT, HEIGHT - 7, "start", date(first)),
    text(RIGHT, HEIGHT - 7, "end", date(last)),
    points[0].length > 2 &&
      svg("path", { class: "area", d: `${path([...series(2), ...series(3).reverse()])}Z` }),
    svg("path", { class: "rate", d: path(series(1)) }),
    svg("circle", { class: "latest", cx: x(last), cy: y(points.at(-1)[1]), r: 3.5 }),
  );
  return html("figure", { class: "graph" }, chart);
}
