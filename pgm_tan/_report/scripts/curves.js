// ROC, calibration, gains and profit, from the rows and the positives down a class's ranking.

import { axisOver, chart, dot, line, SHARES } from "./chart.js";
import { byId, element } from "./dom.js";
import { amount, brief, chance, percent } from "./format.js";
import { remember } from "./memory.js";
import { readNumber } from "./reading.js";

const CHART_HEIGHT = 290;

/** Returns a function that draws a class's curves. */
export function startCurves(curves, grammar) {
  const [revenue, cost] = [byId("revenue"), byId("cost")];
  const kept = remember("amounts", () => (priced ? [revenue.value, cost.value] : null));
  let [curve, priced] = [null, Boolean(kept)];
  if (kept) [revenue.value, cost.value] = kept;
  const amounts = () => [revenue, cost].map((input) => readNumber(input.value, grammar));
  for (const input of [revenue, cost]) {
    input.addEventListener("input", () => {
      priced = true;
      showProfit(curve, ...amounts());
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
    if (!priced) cost.value = Number((amounts()[0] * rate).toPrecision(1));
    showProfit(curve, ...amounts());
  };
}

function roc({ rows, positives, area }) {
  const [nPositive, nNegative] = [positives.at(-1), rows.at(-1) - positives.at(-1)];
  const caption = `The share of the class that is found, as false alarms grow. ${area}`;
  return unitFigure("ROC", caption, "Share of the other rows flagged", SHARES, (at) =>
    areaUnder(
      rows.map((n, i) => at((n - positives[i]) / nNegative, positives[i] / nPositive)),
      at,
    ),
  );
}

function calibration({ calibration: bins }) {
  const most = Math.max(...bins.map(({ rows }) => rows));
  const caption =
    "The observed rate by tenth of the rows. On the diagonal, a probability means what it says.";
  const rates = bins.flatMap(({ predicted, observed }) => [predicted, observed]);
  return unitFigure(
    "Calibration",
    caption,
    "Predicted probability",
    sharesUpTo(Math.max(...rates)),
    (at) => [
      line(
        "curve",
        bins.map(({ predicted, observed }) => at(predicted, observed)),
      ),
      ...bins.map(({ predicted, observed, rows }) => {
        const title = `${amount(rows)} rows: ${percent(predicted)} predicted, ${percent(observed)} observed`;
        return dot(at(predicted, observed), 2.5 + 5 * Math.sqrt(rows / most), title);
      }),
    ],
  );
}

function gains({ rows, positives }) {
  const caption = "The share of the class that is reached, going down the rows from the likeliest.";
  return unitFigure("Gains", caption, "Share of all rows", SHARES, (at) =>
    areaUnder(
      rows.map((n, i) => at(n / rows.at(-1), positives[i] / positives.at(-1))),
      at,
    ),
  );
}

function areaUnder(points, at) {
  return [line("area", [...points, at(0, 0)]), line("curve", points)];
}

/** An axis of shares that ends soon after the greatest, since a rare class has only small ones. */
function sharesUpTo(most) {
  return most > 0.6 ? SHARES : axisOver([most], 4, (share) => `${brief(100 * share)}%`);
}

function unitFigure(name, caption, title, axis, draw) {
  const end = axis.range[1];
  const marks = (at) => [line("chance", [at(0, 0), at(end, end)]), ...draw(at)];
  return element(
    "figure",
    {},
    element("h3", {}, name),
    element("p", { class: "aside caption" }, caption),
    chart(`${name}. ${caption}`, { ...axis, title }, axis, CHART_HEIGHT, marks),
  );
}

function showProfit({ rows, positives, threshold }, revenue, cost) {
  const profits = rows.map((n, i) => revenue * positives[i] - cost * n);
  if (!(revenue >= 0 && cost >= 0) || !profits.every(Number.isFinite)) {
    byId("best-profit").textContent = "Type two amounts of 0 or more.";
    byId("profit-chart").replaceChildren();
    return;
  }
  const best = profits.indexOf(Math.max(...profits));
  const depths = rows.map((n) => n / rows.at(-1));
  const given = `At ${revenue} against ${cost},`;
  const all = `Acting on all of them would give ${amount(profits.at(-1))}.`;
  const advice = [
    `${given} acting on the top ${amount(rows[best])} of these rows (${chance(depths[best])}), `,
    `down to a probability of ${percent(threshold[best])}, gives the most: `,
    element("strong", {}, amount(profits[best])),
    best < rows.length - 1 ? `. ${all}` : ".",
  ];
  const none = [`${given} no share of these rows pays. ${all}`];
  byId("best-profit").replaceChildren(...(best ? advice : none));
  // Far past the best depth, the losses would flatten all that matters.
  const x = sharesUpTo(Math.max(3 * depths[best], 0.02));
  const shown = [...depths.keys()].filter((i) => depths[i] <= x.range[1]);
  const marks = (at) => [
    line(
      "curve",
      shown.map((i) => at(depths[i], profits[i])),
    ),
    dot(at(depths[best], profits[best]), 5, amount(profits[best])),
  ];
  const y = axisOver(
    shown.map((i) => profits[i]),
    4,
    brief,
  );
  const title = "Share of all rows, from the likeliest";
  byId("profit-chart").replaceChildren(chart("Profit by depth", { ...x, title }, y, 220, marks));
}
