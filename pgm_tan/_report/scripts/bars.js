// A node's distribution as bars that can be pressed: a row for each state, or a histogram of bins.
//
// Each kind has an element and `show(view)`. A view holds, for each state, its probability
// (`probabilities`), the part of that which is of the class in focus (`parts`), and its probability
// with nothing observed (`before`); and `chosen`, the observed state if there is one.

import { element, shape, write } from "./dom.js";
import { cutLabel, percent } from "./format.js";

export const MOST_ROWS = 7;
const LIKELIEST = 5;

/** Rows for some states: for all, or if they are many for the likeliest at the time. */
export function stateRows(card, states, choose) {
  const many = states.length > MOST_ROWS;
  let listed = many ? states.slice(0, LIKELIEST) : states;
  const rows = listed.map((_, place) => stateRow(card, () => choose(listed[place])));
  const rest = many ? element("p", { class: "rest" }) : null;
  const show = (view) => {
    if (many) listed = likeliest(states, listed, view);
    for (const [place, row] of rows.entries()) row.show(listed[place], view);
    if (!many) return;
    const shown = new Set(listed);
    const others = states.reduce((sum, s) => sum + (shown.has(s) ? 0 : view.probabilities[s]), 0);
    rest.replaceChildren(
      element("span", {}, `${(states.length - LIKELIEST).toLocaleString("en")} others`),
      view.known ? percent(others) : "",
    );
  };
  return {
    element: element(
      "div",
      { class: many ? "changing" : "steady" },
      rows.map((row) => row.button),
      rest,
    ),
    show,
  };
}

/** Bars side by side, whose areas are the probabilities of a numeric node's bins. */
export function histogram(card, choose) {
  const widths = binWidths(card.cuts);
  const bins = widths.map((width, state) => {
    // The keyboard reaches a bin through the card's field, not through dozens of stops.
    const button = element("button", { type: "button", tabindex: -1 });
    button.style.flexGrow = 100 * width;
    button.addEventListener("click", () => choose(state));
    return button;
  });
  // Two outlines are redrawn far more quickly than hundreds of bars are restyled.
  const [whole, part] = [shape("path"), shape("path", { class: "part" })];
  const chosen = element("span", { class: "chosen" });
  const show = (view) => {
    write(chosen, view.chosen < bins.length ? card.labels[view.chosen] : "");
    const top = Math.max(...widths.map((width, state) => view.probabilities[state] / width)) || 1;
    const outline = (areas) =>
      `M0 1${widths.map((width, state) => `V${1 - areas[state] / width / top}h${width}`).join("")}V1`;
    whole.setAttribute("d", outline(view.probabilities));
    part.setAttribute("d", outline(view.parts));
    for (const [state, button] of bins.entries()) {
      describe(button, state, view, `${card.labels[state]}: ${percent(view.probabilities[state])}`);
    }
  };
  const frame = { viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": true };
  const bars = element("div", { class: "bins" }, bins, shape("svg", frame, whole, part), chosen);
  return { element: element("div", { class: "histogram" }, bars, binAxis(card, widths)), show };
}

function stateRow(card, choose) {
  const [label, value] = [element("span", { class: "label" }), element("span", { class: "value" })];
  const bar = element("span", { class: "bar" }, element("i"));
  const button = element("button", { type: "button", class: "row" }, label, value, bar);
  button.addEventListener("click", choose);
  const show = (state, view) => {
    const unseen = card.unseen.includes(state);
    describe(button, state, view, card.labels[state] + (unseen ? " (no training row has it)" : ""));
    button.disabled = unseen;
    write(label, card.labels[state]);
    write(value, view.known ? percent(view.probabilities[state]) : "");
    bar.style.setProperty("--part", view.parts[state] / view.probabilities[state] || 0);
    bar.style.setProperty("--size", view.probabilities[state]);
    bar.style.setProperty("--before", view.before[state]);
  };
  return { button, show };
}

function describe(button, state, view, title) {
  button.title = title;
  button.dataset.state = state;
  button.dataset.probability = view.known ? view.probabilities[state] : "";
  button.setAttribute("aria-pressed", state === view.chosen);
}

/** Keep the rows still once a state is chosen, so that another is one press away. */
function likeliest(states, listed, { probabilities, chosen, known }) {
  if (!known || listed.includes(chosen)) return listed;
  if (states.includes(chosen)) return [chosen, ...listed.slice(0, -1)];
  return states.toSorted((a, b) => probabilities[b] - probabilities[a]).slice(0, LIKELIEST);
}

/** Share out the width by the bins' own, but so that no bin vanishes and no tail takes it all. */
function binWidths(cuts) {
  const inner = cuts.slice(1).map((cut, i) => cut / 2 - cuts[i] / 2);
  const most = 6 * inner.toSorted((a, b) => a - b)[inner.length >> 1];
  const spans = [inner[0], ...inner, inner.at(-1)].map((span) => Math.min(span / most, 1));
  const total = spans.reduce((a, b) => a + b);
  return spans.map((span) => (0.8 * span) / total + 0.2 / spans.length);
}

/** Label the cuts that lie nearest to some evenly spread places. */
function binAxis(card, widths) {
  let edge = 0;
  const places = card.cuts.map((_, i) => {
    edge += widths[i];
    return edge;
  });
  const nearest = (goal) =>
    places.reduce(
      (best, at, i) => (Math.abs(at - goal) < Math.abs(places[best] - goal) ? i : best),
      0,
    );
  const ticks = new Set((card.parts ? [0.2, 0.8] : [0.1, 0.5, 0.9]).map(nearest));
  const labels = [...ticks].map((i) => {
    const label = element(
      "span",
      {},
      card.parts ? card.edges[i].slice(0, 10) : cutLabel(card.cuts, i),
    );
    label.style.left = `${100 * places[i]}%`;
    return label;
  });
  return element("div", { class: "axis", "aria-hidden": true }, labels);
}
