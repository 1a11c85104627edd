// Each column's effect, beside its rows and their observed rate.

import { axisOver, chart, dot, line } from "./chart.js";
import { byId, datePart, element, shape } from "./dom.js";
import { amount, brief, chance, cutLabel, percent, signed } from "./format.js";

const ALWAYS_SHOWN = 9;

/** Returns a function that draws the effects on a class. */
export function startEffects(nodes) {
  const positions = [...new Set(nodes.map(({ column }) => column))];
  const columns = positions.map((at) => nodes.filter(({ column }) => column === at));
  const [more, nMore] = [byId("more-effects"), columns.length - ALWAYS_SHOWN];
  let focus = 0;
  const fill = (parent, some) => {
    // Bars share one scale and curves have a least one, so that a small effect looks small.
    const effects = nodes.flatMap(({ bins, lines, rest }) => [...bins, ...lines, ...rest]);
    const reach = effects.reduce(
      (top, each) => Math.max(top, Math.abs(each.effects?.[focus] ?? 0)),
      0,
    );
    parent.replaceChildren(...some.map((column) => effectFigure(column, focus, reach || 1)));
  };
  const fillMore = () => more.open && fill(more.lastElementChild, columns.slice(ALWAYS_SHOWN));
  more.hidden = nMore < 1;
  more.firstElementChild.textContent = `${nMore} more, of less importance`;
  more.addEventListener("toggle", fillMore);
  addEventListener("beforeprint", () => {
    for (const details of document.querySelectorAll("details:not(.on-request)"))
      details.open = true;
    fillMore();
  });
  return (chosen) => {
    focus = chosen;
    fill(byId("effects"), columns.slice(0, ALWAYS_SHOWN));
    fillMore();
  };
}

function effectFigure(nodes, focus, reach) {
  const read = ({ label, rows, counts, effects }) => {
    const labelled = counts.reduce((a, b) => a + b);
    return {
      label,
      rows,
      labelled,
      rate: labelled ? counts[focus] / labelled : null,
      effect: effects?.[focus],
    };
  };
  const size = ({ bins, lines }) =>
    [...bins, ...lines].reduce((sum, x) => sum + x.rows * Math.abs(x.effects?.[focus] ?? 0), 0);
  const leading = nodes.reduce((best, node) => (size(node) > size(best) ? node : best));
  const parts = nodes.map((node) => {
    const [bins, lines, rest] = [node.bins, node.lines, node.rest].map((own) => own.map(read));
    const shown = [
      ...(bins.length ? binCharts(node, bins, reach) : []),
      lines.length ? effectTable(lines, reach) : null,
      rest.length ? others(rest, reach) : null,
    ];
    return nodes.length > 1 ? datePart(node.part, node === leading, shown) : shown;
  });
  const isTall = nodes.some(({ bins, lines }) => bins.length || lines.length > 6);
  const heading = element("h3", {}, nodes[0].name);
  return element("figure", { class: isTall ? "tall" : "short" }, heading, parts.flat());
}

/** List the other categories when they are asked for, since there may be thousands. */
function others(lines, reach) {
  const rows = amount(lines.reduce((sum, line) => sum + line.rows, 0));
  const summary = element("summary", {}, `${amount(lines.length)} others, in ${rows} rows`);
  const details = element("details", { class: "on-request" }, summary);
  const fill = () => details.append(effectTable(lines, reach));
  details.addEventListener("toggle", fill, { once: true });
  return details;
}

function effectTable(lines, reach) {
  const topRate = lines.reduce((top, { rate }) => Math.max(top, rate ?? 0), 0) || 1;
  const partly = lines.some(({ labelled }) => labelled) && lines.some((l) => l.labelled < l.rows);
  const withBar = (kind, text, size) => {
    const bar = element(
      "span",
      { class: `bar ${kind}`, style: `--size: ${Math.abs(size)}` },
      element("i"),
    );
    return element("td", {}, text, bar);
  };
  const rows = lines.map(({ label, rows: count, labelled, rate, effect }) =>
    element(
      "tr",
      {},
      element("th", { scope: "row", title: label }, label),
      effect === undefined
        ? element("td", {}, "–")
        : withBar(effect < 0 ? "lowers" : "raises", signed(effect), effect / reach),
      rate === null ? element("td", {}, "–") : withBar("rate", chance(rate), rate / topRate),
      element("td", {}, partly ? `${amount(labelled)} of ${amount(count)}` : amount(count)),
    ),
  );
  const heads = ["Value", "Effect", "Observed", partly ? "Labelled" : "Rows"].map((h) =>
    element("th", { scope: "col" }, h),
  );
  return element(
    "table",
    { class: "effects" },
    element("thead", {}, element("tr", {}, heads)),
    element("tbody", {}, rows),
  );
}

/** Three charts over the same bins, which are drawn equally wide. */
function binCharts({ name, cuts, whole, dates }, bins, reach) {
  const bare = { range: [0, bins.length], ticks: [] };
  const shares = dates ? [0.12, 0.5, 0.88] : [0.04, 0.27, 0.5, 0.73, 0.96];
  const ticks = shares.map((share) => 1 + Math.round(share * (cuts.length - 1)));
  const write = (edge) => dates?.[edge - 1].slice(0, 10) ?? cutLabel({ cuts, whole }, edge - 1);
  const most = Math.max(...bins.map(({ rows }) => rows)) || 1;
  const columns = (at, kind, value, tell) =>
    bins.map((bin, i) => {
      const corners = [at(i, 0), at(i, value(bin)), at(i + 1, value(bin)), at(i + 1, 0)];
      const title = shape("title", {}, `${bin.label}: ${tell(value(bin))}`);
      return shape("path", { class: kind(bin), d: `M${corners.join("L")}` }, title);
    });
  const effects = (at) => [
    ...columns(
      at,
      (bin) => (bin.effect < 0 ? "lowers" : "raises"),
      (bin) => bin.effect ?? 0,
      signed,
    ),
    line(
      "outline",
      bins.flatMap(({ effect }, i) =>
        effect === undefined ? [] : [at(i, effect), at(i + 1, effect)],
      ),
    ),
  ];
  const rates = (at) =>
    bins.flatMap(({ label, labelled, rate }, i) => {
      if (rate === null) return [];
      const title = `${label}: ${percent(rate)} of ${amount(labelled)} labelled rows`;
      return dot(at(i + 0.5, rate), 1 + 2 * Math.sqrt(labelled / most), title);
    });
  const panel = (title, x, y, height, draw) => [
    element("p", { class: "aside" }, title),
    chart(`${title} by ${name}`, x, y, height, draw),
  ];
  const sizes = [reach / 4, ...bins.map(({ effect }) => effect ?? 0)];
  const observed = bins.flatMap(({ rate }) => rate ?? []);
  const byRate = axisOver(observed, 2, (share) => `${brief(100 * share)}%`);
  const byRows = { range: [0, most], ticks: [0, most], write: brief };
  return [
    ...panel("Effect", bare, axisOver(sizes, 3, brief), 96, effects),
    ...(observed.length ? panel("Observed", bare, byRate, 72, rates) : []),
    ...panel("Rows", { ...bare, ticks, write }, byRows, 50, (at) =>
      columns(
        at,
        () => "count",
        (bin) => bin.rows,
        amount,
      ),
    ),
  ];
}
