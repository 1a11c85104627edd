// The cards in their grid, the most important first, with the strongest arcs between them.

import { byId, shape, write } from "./dom.js";
import { arrowPaths, router } from "./wires.js";

const FIRST_CARDS = 8;
const FIRST_ARCS = 4;
const ARCS_OF_A_CARD = 5;

/**
 * Keep some cards placed and wired, given their nodes from the most important on. Returns a
 * function that brings a node's card onto the board.
 */
export function keepBoard(cards, ranked, links) {
  const board = byId("board");
  const [grid, wires] = [board.querySelector(".grid"), board.querySelector(".wires")];
  const [more, wanted] = [byId("more-cards"), new Set(ranked.slice(0, FIRST_CARDS))];
  let [all, active] = [false, null];
  const draw = () => {
    const shown = links.filter(({ parent, child }) => {
      return !cards.get(parent).element.hidden && !cards.get(child).element.hidden;
    });
    const own = shown.filter(({ parent, child }) => parent === active || child === active);
    // The arcs that only describe come first only where there is no other kind.
    const strongest = shown.filter(({ odds }) => odds === links[0].odds).slice(0, FIRST_ARCS);
    const drawn = own.length ? own.slice(0, ARCS_OF_A_CARD) : strongest;
    const count = `Arcs drawn: ${drawn.length} of ${links.length}.`;
    if (links.length) write(byId("arc-count"), count);
    const route = router(Number.parseFloat(getComputedStyle(grid).columnGap));
    wires.replaceChildren(...drawn.map((link) => arrow(link, cards, route)).toReversed());
  };
  const arrange = () => {
    for (const node of ranked) cards.get(node).element.hidden = !all && !wanted.has(node);
    const rest = ranked.length - wanted.size;
    more.hidden = !rest;
    more.textContent = all ? "Show only those that matter most" : `Show the other ${rest}`;
    draw();
  };
  const use = (node) => {
    active = node;
    draw();
  };
  for (const node of ranked) {
    const card = cards.get(node).element;
    grid.append(card);
    for (const type of ["pointerenter", "focusin"]) card.addEventListener(type, () => use(node));
    for (const type of ["pointerleave", "focusout"]) card.addEventListener(type, () => use(null));
  }
  more.addEventListener("click", () => {
    const top = more.getBoundingClientRect().top;
    all = !all;
    arrange();
    // Closing the cards pulls the button up, and the page follows it.
    if (!all) scrollBy({ top: more.getBoundingClientRect().top - top, behavior: "instant" });
  });
  arrange();
  new ResizeObserver(() => requestAnimationFrame(draw)).observe(grid);
  return (node) => {
    if (wanted.has(node) || !ranked.includes(node)) return;
    wanted.add(node);
    arrange();
  };
}

function arrow({ parent, child, weight, odds }, cards, route) {
  const [from, to] = [parent, child].map((node) => {
    const { offsetLeft, offsetTop, offsetWidth, offsetHeight } = cards.get(node).element;
    return new DOMRect(offsetLeft, offsetTop, offsetWidth, offsetHeight);
  });
  const { line, head } = arrowPaths(route(from, to));
  return shape(
    "g",
    { class: odds ? "arrow odds" : "arrow" },
    shape("path", { class: "line", d: line, "stroke-width": odds ? 1.5 + 2 * weight : 1.3 }),
    shape("path", { class: "head", d: head }),
  );
}
