// A node's distribution as bars that can be pressed: a row for each state, or a histogram of bins.
//
// Each kind has an element and `show(view)`. A view holds, for each state, its probability
// (`probabilities`) and that with nothing observed (`before`); and `chosen`, the observed state if
// there is one. For an unobserved attribute it has the probability of the class in focus as it
// stands (`base`), and given each state (`answers`), with their `range` over all cards. The class's
// has its `focus`.

import { element, shape, write } from "./dom.js";
import { chance, cutLabel, percent } from "./format.js";

export const MOST_ROWS = 7;
const LISTED = 5;

/** Rows for some states: all, or if they are many those that matter most, and the rest on request. */
export function stateRows(card, states, choose, isClass) {
  const many = states.length > MOST_ROWS && !card.order;
  let [listed, all, last] = [many ? states.slice(0, LISTED) : states, false, null];
  const [rows, list] = [[], element("div")];
  const rest = many ? element("button", { type: "button", class: "rest" }) : null;
  const show = (view) => {
    last = view;
    if (many) listed = all ? states : leading(card, states, listed.slice(0, LISTED), view);
    for (let place = rows.length; place < listed.length; place++) {
      rows.push(stateRow(card, isClass, () => choose(listed[place])));
      list.append(rows[place].button);
    }
    for (const { button } of rows.splice(listed.length)) button.remove();
    for (const [place, row] of rows.entries()) row.show(listed[place], view);
    if (!many) return;
    const shown = new Set(listed);
    const others = states.reduce((sum, s) => sum + (shown.has(s) ? 0 : view.probabilities[s]), 0);
    const share = view.known ? `, ${percent(others, 0)} likely` : "";
    write(rest, all ? "Fewer" : `${(states.length - LISTED).toLocaleString("en")} others${share}`);
    list.classList.toggle("all", all);
  };
  rest?.addEventListener("click", () => {
    all = !all;
    show(last);
  });
  return { element: element("div", { class: many ? "changing" : "steady" }, list, rest), show };
}

/** Bars whose areas are the probabilities of a number's bins, under a line of their answers. */
export function histogram(card, choose) {
  const widths = binWidths(card.cuts);
  const bins = widths.map((width, state) => {
    // The keyboard reaches a bin through the card's field, not through dozens of stops.
    const button = element("button", { type: "button", tabindex: -1 });
    button.style.flexGrow = 100 * width;
    button.addEventListener("click", () => choose(state));
    return button;
  });
  // A few outlines are redrawn far more quickly than hundreds of bars are restyled.
  const [whole, up, down] = ["whole", "up", "down"].map((kind) => shape("path", { class: kind }));
  const ends = element("p", { class: "ends" });
  const steps = (level, heights) =>
    `M0 ${level}${widths.map((width, state) => `V${heights(state)}h${width}`).join("")}V${level}`;
  const show = (view) => {
    const { probabilities, base } = view;
    const answers = view.answers ?? [];
    const top = Math.max(...widths.map((width, state) => probabilities[state] / width)) || 1;
    const height = (state) => 1 - (0.28 * probabilities[state]) / widths[state] / top;
    whole.setAttribute("d", steps(1, height));
    const likely = [...widths.keys()].filter((state) => probabilities[state] > 1e-4);
    const shown = likely.map((state) => answers[state]);
    const [low, high] = [Math.min(base, ...shown), Math.max(base, ...shown)];
    // All cards have one scale, so that a column without an effect looks flat.
    const [least, most] = [Math.min(view.range[0], base), Math.max(view.range[1], base)];
    const level = (answer) =>
      (0.66 * (most - Math.max(least, Math.min(answer, most)))) / (most - least || 1);
    for (const [path, side] of [
      [up, Math.max],
      [down, Math.min],
    ]) {
      const outline = () => steps(level(base), (state) => level(side(answers[state], base)));
      path.setAttribute("d", view.answers ? outline() : "");
    }
    const extremes = view.answers ? [pushed(low, base), pushed(high, base)] : [];
    ends.replaceChildren(...(view.chosen < bins.length ? [card.labels[view.chosen]] : extremes));
    for (const [state, button] of bins.entries()) {
      const answer = view.answers ? `; the answer is then ${percent(answers[state])}` : "";
      describe(
        button,
        state,
        view,
        `${card.labels[state]}: ${percent(probabilities[state])} likely${answer}`,
      );
    }
  };
  const frame = { viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": true };
  const bars = element("div", { class: "bins" }, bins, shape("svg", frame, whole, up, down));
  return {
    element: element("div", { class: "histogram" }, ends, bars, binAxis(card, widths)),
    show,
  };
}

function stateRow(card, isClass, choose) {
  const [label, value] = [element("span", { class: "label" }), element("span", { class: "value" })];
  const bar = element("span", { class: "bar" }, element("i"));
  const button = element("button", { type: "button", class: "row" }, label, value, bar);
  button.addEventListener("click", choose);
  const show = (state, view) => {
    const unseen = card.unseen.includes(state);
    describe(button, state, view, card.labels[state] + (unseen ? " (no training row has it)" : ""));
    button.disabled = unseen;
    write(label, card.labels[state]);
    if (view.answers && !unseen) value.replaceChildren(pushed(view.answers[state], view.base));
    else value.textContent = isClass && view.known ? percent(view.probabilities[state]) : "";
    bar.title = view.known ? `${percent(view.probabilities[state])} likely` : "";
    bar.style.setProperty("--size", view.probabilities[state]);
    bar.style.setProperty("--before", view.before[state]);
  };
  return { button, show };
}

/** Write an answer with the way that it has moved, unless it has hardly moved at all. */
function pushed(answer, base) {
  const moved = Math.abs(answer - base) > 0.04 * base * (1 - base) + 1e-12;
  const [kind, sign] = answer > base ? ["up", "▲"] : ["down", "▼"];
  return element(
    "strong",
    { class: moved ? kind : "level" },
    `${moved ? `${sign} ` : ""}${chance(answer)}`,
  );
}

function describe(button, state, view, title) {
  button.title = title;
  button.dataset.state = state;
  button.dataset.probability = view.known ? view.probabilities[state] : "";
  button.setAttribute("aria-pressed", state === view.chosen);
}

/**
 * List the likeliest state, "missing", and those that move the answer most, allowing a little for
 * how likely they are. The rows keep still once a state is chosen, so another is one press away.
 */
function leading(card, states, listed, { probabilities, answers, base, chosen, known, focus }) {
  if (!known || listed.includes(chosen)) return listed;
  if (states.includes(chosen)) return [chosen, ...listed.slice(0, -1)];
  const moves = (state) => (answers ? Math.abs(answers[state] - base) : 0) + 1e-6;
  const worths = probabilities.map((p, state) => p ** 0.25 * moves(state));
  const values = states.filter((state) => state !== card.missing);
  const likeliest = values.reduce((a, b) => (probabilities[b] > probabilities[a] ? b : a));
  for (const state of [focus, likeliest, card.missing]) if (state in worths) worths[state] = 1;
  const best = states.toSorted((a, b) => worths[b] - worths[a]).slice(0, LISTED);
  return answers ? best.sort((a, b) => answers[b] - answers[a]) : best;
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
  const ticks = new Set((card.dated ? [0.2, 0.8] : [0.1, 0.5, 0.9]).map(nearest));
  const labels = [...ticks].map((i) => {
    const label = element("span", {}, card.dated ? card.edges[i].slice(0, 10) : cutLabel(card, i));
    label.style.left = `${100 * places[i]}%`;
    return label;
  });
  return element("div", { class: "axis", "aria-hidden": true }, labels);
}
