// ROC, calibration, gains and profit, from the rows and the positives down a class's ranking.

import { axisOver, chart, dot, line, SHARES } from "./chart.js";
import { byId, element } from "./dom.js";
import { amount, brief, percent } from "./format.js";

const CHART_HEIGHT = 290;

/** Returns a function that draws a class's curves. */
export function startCurves(curves) {
  const [revenue, cost] = [byId("revenue"), byId("cost")];
  let [curve, priced] = [null, false];
  for (const input of [revenue, cost]) {
    input.addEventListener("input", () => {
      priced = true;
      showProfit(curve, revenue, cost);
    });
  }
  return (focus) => {
    curve = curves[focus];
    byId("no-curves").hidden = Boolean(curve);
    byId("some-curves").hidden = !curve;
    if (!curve) return;
    byId("charts").replaceChildren(roc(curve), calibration(curve), gains(curve));
    // Until the reader has typed, the example is a cost at which acting on all rows about breaks even.
    const rate = curve.positives.at(-1) / curve.rows.at(-1);
    if (!priced) cost.value = Number((revenue.valueAsNumber * rate).toPrecision(1));
    showProfit(curve, revenue, cost);
  };
}

function roc({ rows, positives, auc }) {
  const [nPositive, nNegative] = [positives.at(-1), rows.at(-1) - positives.at(-1)];
  const caption = `The share of the class that is found, as false alarms grow. The area is ${auc.toFixed(3)}.`;
  return unitFigure("ROC", caption, "Share of the other rows flagged", (at) =>
    areaUnder(
      rows.map((n, i) => at((n - positives[i]) / nNegative, positives[i] / nPositive)),
      at,
    ),
  );
}

function calibration({ calibration: bins }) {
  const most = Math.max(...bins.map(({ rows }) => rows));
  const caption = "The observed rate. On the diagonal, a probability means what it says.";
  return unitFigure("Calibration", caption, "Predicted probability", (at) => [
    line(
      "curve",
      bins.map(({ predicted, observed }) => at(predicted, observed)),
    ),
    ...bins.map(({ predicted, observed, rows }) => {
      const title = `${amount(rows)} rows: ${percent(predicted)} predicted, ${percent(observed)} observed`;
      return dot(at(predicted, observed), 2.5 + 5 * Math.sqrt(rows / most), title);
    }),
  ]);
}

function gains({ rows, positives }) {
  const caption = "The share of the class that is reached, going down the rows from the likeliest.";
  return unitFigure("Gains", caption, "Share of all rows", (at) =>
    areaUnder(
      rows.map((n, i) => at(n / rows.at(-1), positives[i] / positives.at(-1))),
      at,
    ),
  );
}

function areaUnder(points, at) {
  return [line("area", [...points, at(0, 0)]), line("curve", points)];
}

function unitFigure(name, caption, title, draw) {
  const marks = (at) => [line("chance", [at(0, 0), at(1, 1)]), ...draw(at)];
  return element(
    "figure",
    {},
    element("h3", {}, name),
    element("p", { class: "aside caption" }, caption),
    chart(`${name}. ${caption}`, { ...SHARES, title }, SHARES, CHART_HEIGHT, marks),
  );
}

function showProfit({ rows, positives, threshold }, revenue, cost) {
  const profits = rows.map((n, i) => revenue.valueAsNumber * positives[i] - cost.valueAsNumber * n);
  if (!revenue.validity.valid || !cost.validity.valid || !profits.every(Number.isFinite)) {
    byId("best-profit").textContent = "Type two amounts of 0 or more.";
    byId("profit-chart").replaceChildren();
    return;
  }
  const best = profits.indexOf(Math.max(...profits));
  const depths = rows.map((n) => n / rows.at(-1));
  const all = `Acting on all of them would give ${amount(profits.at(-1))}.`;
  const advice = [
    `Acting on the top ${percent(depths[best], 0)} of these rows, down to a probability of `,
    `${percent(threshold[best])}, gives the most: `,
    element("strong", {}, amount(profits[best])),
    best < rows.length - 1 ? `. ${all}` : ".",
  ];
  byId("best-profit").replaceChildren(...(best ? advice : [`No share of these rows pays. ${all}`]));
  const x = { ...SHARES, title: "Share of all rows, from the likeliest" };
  const marks = (at) => [
    line("chance", [at(0, 0), at(1, profits.at(-1))]),
    line(
      "curve",
      depths.map((depth, i) => at(depth, profits[i])),
    ),
    dot(at(depths[best], profits[best]), 5, amount(profits[best])),
  ];
  const drawn = chart("Profit by depth", x, axisOver(profits, 4, brief), 220, marks);
  byId("profit-chart").replaceChildren(drawn);
}
