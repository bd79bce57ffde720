// Bars, training curves and histograms.

import { h, svg } from "../dom.js";
import * as format from "../format.js";

const [WIDTH, HEIGHT] = [320, 150];
const [LEFT, RIGHT, TOP, BOTTOM] = [44, 312, 8, 128];

export const meter = (share) => h("span", { class: "meter", "--share": share });

/** Each item is [name, share of the full width, figure]. */
export const bars = (items) =>
  h(
    "ul",
    { class: "bars" },
    items.map(([name, share, figure]) =>
      h("li", {}, h("span", {}, name), meter(share), h("span", {}, figure)),
    ),
  );

export const charts = (items) => h("div", { class: "charts" }, items);

/** A chart per stage and measure, since the stages' losses have nothing in common. */
export function curves(points) {
  return charts(
    [...Map.groupBy(points, (point) => point.stage)].map(([stage, own]) => [
      curve(stage, "loss", own, format.short),
      curve(stage, "validation_accuracy", own, format.percent),
    ]),
  );
}

export function histogram(title, remark, { edges, counts }) {
  const peak = Math.max(...counts, 1);
  const width = (RIGHT - LEFT) / counts.length;
  const columns = counts.map((value, i) => {
    const height = ((BOTTOM - TOP) * Math.log1p(value)) / Math.log1p(peak);
    return svg("rect", { x: LEFT + i * width, y: BOTTOM - height, width: width - 1, height });
  });
  const compact = peak.toLocaleString("en", { notation: "compact" });
  return chart(title, remark, [edges[0], edges.at(-1)].map(format.short), [0, compact], columns);
}

/** Shares from the largest to the smallest. */
export function ranking(title, remark, shares) {
  const sorted = shares.toSorted((a, b) => b - a);
  const [x, y] = [scale(0, sorted.length - 1, LEFT, RIGHT), scale(0, sorted[0], BOTTOM, TOP)];
  const points = [[LEFT, BOTTOM], ...sorted.map((share, i) => [x(i), y(share)]), [RIGHT, BOTTOM]].join(" ");
  const ends = [1, format.count(sorted.length)];
  return chart(title, remark, ends, [0, format.percent(sorted[0])], svg("polygon", { points }));
}

function curve(stage, measure, all, asText) {
  const points = all.filter((point) => Number.isFinite(point[measure]));
  if (!points.length) return null;
  const [steps, values] = [extent(points.map((p) => p.step)), extent(points.map((p) => p[measure]))];
  const [x, y] = [scale(...steps, LEFT, RIGHT), scale(...values, BOTTOM, TOP)];
  // A stage starts again for each fold, and gets a line each time.
  const runs = [];
  points.forEach((point, i) => {
    if (i === 0 || point.step <= points[i - 1].step) runs.push([]);
    runs.at(-1).push([x(point.step), y(point[measure])]);
  });
  const [cx, cy] = runs.at(-1).at(-1);
  return chart(
    format.sentence(stage),
    `${measure.replace("_", " ")} ${asText(points.at(-1)[measure])}`,
    [`step ${format.count(steps[0])}`, format.count(steps[1])],
    values.map(asText),
    svg(
      "g",
      { class: `curve ${measure}` },
      runs.map((run) => svg("polyline", { points: run.join(" ") })),
      svg("circle", { cx, cy, r: 3 }),
    ),
  );
}

function chart(title, remark, [first, last], [low, high], marks) {
  const label = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor }, text);
  return h(
    "figure",
    { class: "chart" },
    h("figcaption", {}, h("strong", {}, title), h("span", { class: "muted" }, remark)),
    svg(
      "svg",
      { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `${title}: from ${low} to ${high}` },
      [TOP, (TOP + BOTTOM) / 2, BOTTOM].map((y) => svg("line", { x1: LEFT, x2: RIGHT, y1: y, y2: y })),
      label(LEFT - 6, TOP + 4, "end", high),
      label(LEFT - 6, BOTTOM + 3, "end", low),
      label(LEFT, HEIGHT - 5, "start", first),
      label(RIGHT, HEIGHT - 5, "end", last),
      marks,
    ),
  );
}

/** An axis needs two ends, so one for a single value starts at zero. */
function extent(values) {
  const [low, high] = [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
  return [low < high ? low : 0, high];
}

const scale = (low, high, from, to) => (value) =>
  from + (to - from) * (high > low ? (value - low) / (high - low) : 0.5);
