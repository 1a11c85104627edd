// One column on the page: its name, its importance, its bars and a field to type into.

import { histogram, MOST_ROWS, stateRows } from "./bars.js";
import { datePart, element, write } from "./dom.js";
import { makeField } from "./fields.js";
import { percent } from "./format.js";

/**
 * Make the card of a column's nodes, of which a date has several; its `leading` one starts open.
 * It calls `observe(node's spec, states, text)` with a Map from nodes to states, in which undefined
 * withdraws an observation. The class's card has no `importance`, and no field.
 */
export function makeCard(specs, leading, importance, observe, grammar) {
  const [first, isClass] = [specs[0], importance === undefined];
  const parts = specs.map((spec) => makePart(spec, isClass, observe));
  const telling = parts.filter(({ spec }) => spec.labels.length > 1);
  const hasMany = first.labels.length > MOST_ROWS && !first.order;
  const isTyped = first.parts || (telling.length && (first.numeric || hasMany));
  const field = isTyped && !isClass ? makeField(first, observe, grammar, "card") : null;
  const inCard = ({ spec, elements }) =>
    telling.length > 1 ? datePart(spec.part, spec === leading, elements) : elements;
  const note = element("p", { class: "note" });
  const share = isClass ? null : element("span", { title: "Importance" }, percent(importance, 0));
  const made = element(
    "div",
    { class: "card", role: "group", "aria-label": first.name, "data-node": first.node },
    element("header", {}, element("h3", { title: first.name }, first.name), share),
    telling.flatMap(inCard),
    note,
    field?.elements ?? null,
  );
  const show = (viewOf, text) => {
    const views = parts.map((part) => part.show(viewOf(part.spec)));
    const isObserved = views.some(({ chosen }) => chosen !== undefined);
    made.classList.toggle("observed", isObserved);
    write(note, telling.length ? (views[0].note ?? "") : "One state, so no effect.");
    field?.show(text);
  };
  return { element: made, show };
}

function makePart(spec, isClass, observe) {
  let chosen;
  const choose = (state) => {
    observe(spec, new Map([[spec.node, state === chosen ? undefined : state]]), "");
  };
  const nBins = spec.cuts && spec.cuts.length >= MOST_ROWS - 1 ? spec.cuts.length + 1 : 0;
  const states = (spec.order ?? [...spec.labels.keys()]).slice(nBins);
  const bars = [
    ...(nBins ? [histogram(spec, choose)] : []),
    stateRows(spec, states, choose, isClass),
  ];
  const show = (view) => {
    chosen = view.chosen;
    for (const each of bars) each.show(view);
    return view;
  };
  return { spec, elements: bars.map((each) => each.element), show };
}
