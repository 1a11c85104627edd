// The cards in their grid, with the arcs between them.

import { shape } from "./dom.js";
import { placeInGrid } from "./placement.js";
import { arrowPaths, router } from "./wires.js";

/**
 * Keep cards placed and wired as the page's width changes. `cards` have an `element`, a `pull`
 * and a `height`. The first `nDrawn` links always show; any other while one of its cards is in use.
 */
export function keepBoard(board, cards, links, nDrawn) {
  const [grid, wires] = [board.querySelector(".grid"), board.querySelector(".wires")];
  const joined = links
    .slice(0, nDrawn)
    .map((l) => ({ ends: [l.parent, l.child], weight: l.weight }));
  let [width, arrows, active] = [0, [], null];
  const light = (node) => {
    active = node;
    for (const [i, arrow] of arrows.entries()) {
      arrow.classList.toggle("lit", links[i].parent === node || links[i].child === node);
    }
  };
  const arrange = () => {
    const style = getComputedStyle(grid);
    const columns = style.gridTemplateColumns.split(" ").length;
    if (columns !== width) {
      width = columns;
      const focused = document.activeElement;
      for (const node of placeInGrid(cards, joined, width)) grid.append(cards[node].element);
      if (grid.contains(focused)) focused.focus({ preventScroll: true });
    }
    arrows = drawArrows(cards, links, nDrawn, Number.parseFloat(style.columnGap));
    wires.replaceChildren(...arrows.toReversed());
    light(active);
  };
  for (const [node, { element: card }] of cards.entries()) {
    for (const type of ["pointerenter", "focusin"]) card.addEventListener(type, () => light(node));
    for (const type of ["pointerleave", "focusout"]) card.addEventListener(type, () => light(null));
  }
  arrange();
  new ResizeObserver(() => requestAnimationFrame(arrange)).observe(grid);
}

function drawArrows(cards, links, nDrawn, gutter) {
  const boxes = cards.map(({ element: e }) => {
    return new DOMRect(e.offsetLeft, e.offsetTop, e.offsetWidth, e.offsetHeight);
  });
  const apart = ({ parent, child }) =>
    Math.hypot(boxes[parent].x - boxes[child].x, boxes[parent].y - boxes[child].y);
  // Arrows that always show go first, and of them the short ones, to get the middle of a side.
  const turns = [...links.keys()].sort(
    (a, b) => (a >= nDrawn) - (b >= nDrawn) || apart(links[a]) - apart(links[b]),
  );
  const [route, arrows] = [router(gutter), []];
  for (const i of turns) {
    const { line, head } = arrowPaths(route(boxes[links[i].parent], boxes[links[i].child]));
    arrows[i] = shape(
      "g",
      { class: i < nDrawn ? "arrow" : "arrow minor" },
      shape("path", { class: "line", d: line, "stroke-width": 1.2 + 1.6 * links[i].weight }),
      shape("path", { class: "head", d: head }),
    );
  }
  return arrows;
}
