// Exact inference: for each class, one pass up a junction tree and one pass down.

import { planTree, stridesOf } from "./tree.js";

const QUICK_CELLS = 4e6;
const MOST_CELLS = 5e7;
const NEARLY_LOST = 1e-30;

/**
 * Answer every question at once, given a Map from the observed nodes to their states.
 *
 * Returns `classes`, P(class | evidence), and `joints`, a Map from each unobserved attribute to
 * P(class, state | evidence) as a row for each class. Whatever would take more than MOST_CELLS is
 * left out. `possible` is false if the network rules the evidence out.
 */
export function infer(network, evidence) {
  const nodes = [...network.sizes.keys()];
  const whole = planTree(network, evidence, nodes);
  const own = network.tables.reduce((sum, table) => sum + table.length, 0);
  if (whole.cells <= Math.max(QUICK_CELLS, 2 * own)) return propagate(network, evidence, whole);
  // A tangled network has no small tree, but the ancestors of any one node usually do.
  const answer = { possible: true, classes: null, joints: new Map() };
  for (const node of nodes.toReversed()) {
    if (answer.joints.has(node) || (evidence.has(node) && answer.classes)) continue;
    const tree = planTree(network, evidence, [node]);
    if (tree.cells > MOST_CELLS) continue;
    const part = propagate(network, evidence, tree);
    if (!part.possible) return part;
    answer.classes = part.classes;
    for (const [each, joint] of part.joints) answer.joints.set(each, joint);
  }
  return answer;
}

/** Give P(class, the joint state of some nodes | evidence), unless that takes over MOST_CELLS. */
export function jointOf(network, evidence, nodes) {
  const strides = stridesOf(nodes, network.sizes);
  const size = nodes.reduce((count, node) => count * network.sizes[node], 1);
  if (size > MOST_CELLS) return null;
  // A factor of ones changes nothing, but makes one clique hold all of its nodes.
  const ones = {
    table: new Float64Array(size).fill(1),
    start: 0,
    classStride: 0,
    strides,
    sums: [],
  };
  const tree = planTree(network, evidence, nodes, [ones]);
  if (tree.cells > MOST_CELLS) return null;
  const { classes } = propagate(network, evidence, tree);
  for (const [c, row] of ones.sums.entries()) scale(row, classes[c]);
  return ones.sums;
}

/** Sum the class out of a joint. */
export function overClasses(joint) {
  const totals = new Float64Array(joint[0].length);
  for (const row of joint) for (let i = 0; i < row.length; i++) totals[i] += row[i];
  return totals;
}

/** Measure what a node's state would tell about the class: their mutual information, in nats. */
export function information(joint, classes) {
  return Math.max(
    0,
    joint.reduce((sum, row) => sum - entropy(row), entropy(classes) + entropy(overClasses(joint))),
  );
}

export function entropy(probabilities) {
  return probabilities.reduce((sum, p) => (p > 0 ? sum - p * Math.log(p) : sum), 0);
}

function propagate(network, evidence, { cliques, constants }) {
  const { sizes, target } = network;
  for (const clique of cliques) prepare(clique, sizes);
  const joints = new Map(cliques.map(({ node }) => [node, []]));
  const logs = Array.from({ length: sizes[target] }, (_, c) => {
    let log = (evidence.get(target) ?? c) === c ? 0 : -Infinity;
    for (const f of constants) log += Math.log(f.table[f.start + c * f.classStride]);
    for (const clique of cliques) log += collect(clique, c);
    for (const clique of cliques.toReversed()) joints.get(clique.node).push(distribute(clique));
    return log;
  });
  const top = logs.reduce((a, b) => Math.max(a, b));
  if (top === -Infinity) return { possible: false };
  const odds = logs.map((log) => Math.exp(log - top));
  const total = odds.reduce((a, b) => a + b);
  const classes = odds.map((each) => each / total);
  for (const joint of joints.values())
    for (const [c, row] of joint.entries()) scale(row, classes[c]);
  return { possible: true, classes, joints };
}

/** Set up what all classes share: room, and each cell's place in the tables that it multiplies. */
function prepare(clique, sizes) {
  const members = [...clique.others, clique.node];
  const placesIn = (strides) => {
    const places = new Int32Array(clique.size);
    let filled = 1;
    for (const member of members.toReversed()) {
      const [stride, end] = [strides.get(member) ?? 0, filled * sizes[member]];
      for (let i = filled; i < end; i++) places[i] = places[i - filled] + stride;
      filled = end;
    }
    return places;
  };
  for (const factor of clique.factors) factor.places = placesIn(factor.strides);
  for (const child of clique.children) child.places = placesIn(stridesOf(child.others, sizes));
  clique.nStates = sizes[clique.node];
  clique.cells = new Float64Array(clique.size);
  clique.message = new Float64Array(clique.size / clique.nStates);
}

/**
 * Leave P(node | the clique's others, evidence) in the cells, and their likelihood in the message.
 * Returns the logarithm of all that was divided out to keep the numbers in range.
 */
function collect({ cells, message, nStates, factors, children }, c) {
  let log = 0;
  cells.fill(1);
  for (const { table, start, classStride, places } of factors) {
    log += multiply(cells, table.subarray(start + c * classStride), places);
  }
  for (const child of children) log += multiply(cells, child.message, child.places);
  for (let context = 0, first = 0; first < cells.length; context++, first += nStates) {
    let total = 0;
    for (let i = first; i < first + nStates; i++) total += cells[i];
    if (total > 0) for (let i = first; i < first + nStates; i++) cells[i] /= total;
    message[context] = total;
  }
  let top = 0;
  for (let i = 0; i < message.length; i++) if (message[i] > top) top = message[i];
  if (top > 0) for (let i = 0; i < message.length; i++) message[i] /= top;
  return log + Math.log(top);
}

/** Given the posterior of the clique's others in its message, hand on the children's. */
function distribute({ cells, message, nStates, factors, children }) {
  const marginal = new Float64Array(nStates);
  for (let context = 0, i = 0; context < message.length; context++) {
    for (let state = 0; state < nStates; state++, i++) {
      cells[i] *= message[context];
      marginal[state] += cells[i];
    }
  }
  for (const { message: below, places } of children) {
    below.fill(0);
    for (let i = 0; i < cells.length; i++) below[places[i]] += cells[i];
  }
  for (const { sums, table, places } of factors.filter((factor) => factor.sums)) {
    const own = new Float64Array(table.length);
    for (let i = 0; i < cells.length; i++) own[places[i]] += cells[i];
    sums.push(own);
  }
  return marginal;
}

function multiply(cells, table, places) {
  let top = 0;
  for (let i = 0; i < cells.length; i++) {
    cells[i] *= table[places[i]];
    if (cells[i] > top) top = cells[i];
  }
  if (top === 0 || top > NEARLY_LOST) return 0;
  for (let i = 0; i < cells.length; i++) cells[i] /= top;
  return Math.log(top);
}

function scale(values, factor) {
  for (let i = 0; i < values.length; i++) values[i] *= factor;
}
