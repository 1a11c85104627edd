// One node on the page: its name, its importance, its bars and a field to type into.

import { histogram, MOST_ROWS, stateRows } from "./bars.js";
import { element, write } from "./dom.js";
import { makeField } from "./fields.js";
import { percent } from "./format.js";

/**
 * Make a card. It calls `observe(card, states, text)` with a Map from nodes to states, in which
 * undefined withdraws an observation. The class's card has no `importance`, and no field.
 */
export function makeCard(card, importance, observe, grammar) {
  let chosen;
  const choose = (state) => {
    observe(card, new Map([[card.node, state === chosen ? undefined : state]]), "");
  };
  const isClass = importance === undefined;
  const nBins = card.cuts && card.cuts.length >= MOST_ROWS - 1 ? card.cuts.length + 1 : 0;
  const states = (card.order ?? [...card.labels.keys()]).slice(nBins);
  const rows = stateRows(card, states, choose, isClass);
  const bars = [...(nBins ? [histogram(card, choose)] : []), rows];
  const idle = card.labels.length === 1 && !card.parts;
  const typed = card.numeric || card.parts || (states.length > MOST_ROWS && !card.order);
  const field = typed && !idle && !isClass ? makeField(card, observe, grammar, "card") : null;
  const note = element("p", { class: "note" });
  const share = isClass ? null : element("span", { title: "Importance" }, percent(importance, 0));
  const made = element(
    "div",
    { class: "card", role: "group", "aria-label": card.name, "data-node": card.node },
    element("header", {}, element("h3", { title: card.name }, card.name), share),
    idle ? null : bars.map((each) => each.element),
    note,
    field?.elements ?? null,
  );
  const show = (view, text) => {
    chosen = view.chosen;
    for (const each of bars) each.show(view);
    made.classList.toggle("observed", chosen !== undefined);
    write(note, idle ? "One state, so no effect." : (view.note ?? ""));
    field?.show(text);
  };
  return { element: made, show };
}
