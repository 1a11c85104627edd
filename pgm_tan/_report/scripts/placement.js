// Which card goes where in a grid: linked cards side by side, and important ones near the top.

const MOVES_PER_CARD = 2500;
const MOST_MOVES = 150000;

/**
 * Order items for a grid of some width, by simulated annealing. Each item has `pull`, from 0 to
 * 1, and `height`; each link has the positions of two items as `ends`, and a `weight`.
 */
export function placeInGrid(items, links, width) {
  const order = [...items.keys()].sort((a, b) => items[b].pull - items[a].pull);
  if (width < 2) return order;
  const slots = [];
  for (const [slot, item] of order.entries()) slots[item] = slot;
  const linksOf = items.map((_, item) => links.filter(({ ends }) => ends.includes(item)));
  const row = (item) => Math.floor(slots[item] / width);
  const costOf = (item) => {
    let cost = 1.6 * items[item].pull * row(item);
    for (const { ends, weight } of linksOf[item]) {
      const [a, b] = ends;
      const steps = Math.abs(row(a) - row(b)) + Math.abs((slots[a] % width) - (slots[b] % width));
      if (steps > 1) cost += (0.5 + weight) * (0.6 + 0.4 * steps);
    }
    for (const other of order.slice(row(item) * width, (row(item) + 1) * width)) {
      cost += 0.04 * Math.abs(items[other].height - items[item].height);
    }
    return cost;
  };
  const swap = (a, b) => {
    [slots[a], slots[b]] = [slots[b], slots[a]];
    [order[slots[a]], order[slots[b]]] = [a, b];
  };
  const random = seeded();
  const moves = Math.min(MOST_MOVES, MOVES_PER_CARD * items.length);
  for (let move = 0; move < moves; move++) {
    const [a, b] = [random(), random()].map((share) => Math.floor(share * items.length));
    const before = costOf(a) + costOf(b);
    swap(a, b);
    const heat = 0.7 * (1 - move / moves) ** 2;
    if (costOf(a) + costOf(b) - before > -heat * Math.log(random())) swap(a, b);
  }
  return order;
}

/** Lehmer's generator, so that a page looks the same each time. */
function seeded() {
  let state = 1;
  return () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
}
