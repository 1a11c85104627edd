// Arrows between cards, which run only in the gutters of their grid.

const TURNS = [0, 1, -1, 2, -2];
const CORNER = 7;

/** Make a function that finds a path between two boxes, beside the paths that it found before. */
export function router(gutter) {
  const counts = new Map();
  const turn = (key) => {
    counts.set(key, (counts.get(key) ?? -1) + 1);
    return TURNS[counts.get(key) % TURNS.length];
  };
  const lane = (axis, at) => at + (turn(axis + Math.round(at)) * gutter) / 7;
  const side = (box, way) => {
    const x = way > 0 ? box.right : box.left;
    return [x, box.top + box.height / 2 + 12 * turn(`side ${box.top} ${x}`)];
  };
  const end = (box, way) => {
    const y = way > 0 ? box.bottom : box.top;
    return [box.left + box.width / 2 + 16 * turn(`end ${box.left} ${y}`), y];
  };
  return (from, to) => {
    const [across, down] = [Math.sign(to.left - from.left), Math.sign(to.top - from.top)];
    const nextColumn = Math.abs(to.left - from.left) < from.width + 2 * gutter;
    const nextRow = Math.max(to.top - from.bottom, from.top - to.bottom) < 2 * gutter;
    if (!across && nextRow) {
      const [[x], [, y]] = [end(from, down), end(to, -down)];
      return [
        [x, down > 0 ? from.bottom : from.top],
        [x, y],
      ];
    }
    const way = across || (from.left < gutter ? 1 : -1);
    const [x, y] = side(from, way);
    if (nextColumn) {
      const last = side(to, across ? -way : way);
      if (!down)
        return [
          [x, y],
          [last[0], y],
        ];
      const middle = lane("x", x + (way * gutter) / 2);
      return [[x, y], [middle, y], [middle, last[1]], last];
    }
    const entry = down < 0 || to.top < gutter ? 1 : -1;
    const last = end(to, entry);
    const corner = [lane("x", x + (way * gutter) / 2), lane("y", last[1] + (entry * gutter) / 2)];
    return [[x, y], [corner[0], y], corner, [last[0], corner[1]], last];
  };
}

/** Write a path through points with rounded corners, and an arrowhead at the last. */
export function arrowPaths(points) {
  const toward = ([x, y], [u, v], most) => {
    const length = Math.hypot(u - x, v - y) || 1;
    const share = Math.min(most / length, 0.5);
    return [x + share * (u - x), y + share * (v - y)];
  };
  const bends = points.slice(1, -1).map((point, i) => {
    const [before, after] = [points[i], points[i + 2]].map((p) => toward(point, p, CORNER));
    return `L${before}Q${point} ${after}`;
  });
  const [[u, v], [x, y]] = points.slice(-2);
  const [dx, dy] = [Math.sign(x - u), Math.sign(y - v)];
  const wing = (way) => [x - 7 * dx + 4 * way * dy, y - 7 * dy + 4 * way * dx];
  return {
    line: `M${points[0]}${bends.join("")}L${[x - 5 * dx, y - 5 * dy]}`,
    head: `M${[x, y]}L${wing(1)}L${wing(-1)}Z`,
  };
}
