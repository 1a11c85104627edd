// A small chart in SVG: a frame with ticks, and marks drawn through its two scales.

import { shape } from "./dom.js";
import { percent } from "./format.js";

const [WIDTH, LEFT, RIGHT, TOP] = [340, 46, 16, 8];

export const SHARES = {
  range: [0, 1],
  ticks: [0, 0.25, 0.5, 0.75, 1],
  write: (v) => percent(v, 0),
};

/**
 * Draw a chart. An axis has a `range`, `ticks`, a function to `write` them and maybe a `title`.
 * `draw` gets `at(x, y)`, which gives a point's place, and returns the marks.
 */
export function chart(description, x, y, height, draw) {
  const bottom = height - (x.ticks.length ? 20 : 6) - (x.title ? 18 : 0);
  const along = (v, [low, high], from, to) => from + ((v - low) / (high - low)) * (to - from);
  const at = (u, v) =>
    [along(u, x.range, LEFT, WIDTH - RIGHT), along(v, y.range, bottom, TOP)].map(
      (place) => Math.round(100 * place) / 100,
    );
  const text = (words, u, v, anchor) => shape("text", { x: u, y: v, "text-anchor": anchor }, words);
  const levels = y.ticks.flatMap((tick) => {
    const [, v] = at(0, tick);
    const rule = shape("path", {
      class: tick ? "rule" : "zero",
      d: `M${LEFT} ${v}H${WIDTH - RIGHT}`,
    });
    return [rule, text(y.write(tick), LEFT - 6, v + 4, "end")];
  });
  const places = x.ticks.map((tick) => text(x.write(tick), at(tick, 0)[0], bottom + 15, "middle"));
  return shape(
    "svg",
    { class: "chart", viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": description },
    levels,
    places,
    x.title ? text(x.title, (LEFT + WIDTH - RIGHT) / 2, height - 4, "middle") : null,
    draw(at),
  );
}

export function line(kind, points) {
  return shape("path", { class: kind, d: points.length ? `M${points.join("L")}` : "" });
}

export function dot([cx, cy], r, title) {
  return shape("circle", { class: "dot", cx, cy, r }, shape("title", {}, title));
}

/** Make an axis that covers some values and 0, with about so many steps at round numbers. */
export function axisOver(values, steps, write) {
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  const rough = (high - low || 1) / steps;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 2.5, 5, 10].find((times) => times * power >= rough * (1 - 1e-9));
  const first = Math.floor(low / step + 1e-9);
  const last = Math.max(first + 1, Math.ceil(high / step - 1e-9));
  const ticks = Array.from({ length: last - first + 1 }, (_, i) => (first + i) * step);
  return { range: [ticks[0], ticks.at(-1)], ticks, write };
}
