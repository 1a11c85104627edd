// The junction tree for one question. The class is held fixed, so it is in no clique.

const HOPELESS = 2 ** 40; // no table this large will be made, so its new links are not counted

/** Plan how to find the distributions of some nodes, and with them those of their ancestors. */
export function planTree(network, evidence, asked, moreFactors = []) {
  const isFree = (node) => node !== network.target && !evidence.has(node);
  // A node below all of these sums to 1.
  const relevant = ancestry(network, [...asked, ...evidence.keys(), network.target]);
  const factors = [...relevant.map((node) => factorOf(network, node, evidence)), ...moreFactors];
  const cliques = eliminate(relevant.filter(isFree), factors, network.sizes);
  const turns = new Map(cliques.map((clique, turn) => [clique.node, turn]));
  const first = (nodes) => cliques[Math.min(...nodes.map((node) => turns.get(node)))];
  for (const factor of factors) first([...factor.strides.keys()])?.factors.push(factor);
  for (const clique of cliques) first(clique.others)?.children.push(clique);
  const cells = cliques.reduce((sum, clique) => sum + clique.size, 0);
  return {
    cliques,
    constants: factors.filter((factor) => !factor.strides.size),
    cells: cells * network.sizes[network.target],
  };
}

/** Give each node's stride in a table over these nodes, of which the last changes fastest. */
export function stridesOf(nodes, sizes) {
  const strides = new Map();
  let stride = 1;
  for (const node of nodes.toReversed()) {
    strides.set(node, stride);
    stride *= sizes[node];
  }
  return strides;
}

function ancestry(network, nodes) {
  const found = new Set(nodes);
  for (const node of found) for (const parent of network.parents[node]) found.add(parent);
  return [...found];
}

/** View a node's table with the observed nodes fixed at their states. */
function factorOf(network, node, evidence) {
  const strides = stridesOf([...network.parents[node], node], network.sizes);
  const classStride = strides.get(network.target) ?? 0;
  strides.delete(network.target);
  let start = 0;
  for (const [member, stride] of strides) {
    if (!evidence.has(member)) continue;
    start += stride * evidence.get(member);
    strides.delete(member);
  }
  return { table: network.tables[node], start, classStride, strides };
}

/** Remove the nodes one by one, each time the one that links the fewest new pairs of states. */
function eliminate(nodes, factors, sizes) {
  const around = new Map(nodes.map((node) => [node, new Set()]));
  const join = (group) => {
    for (const a of group) for (const b of group) if (a !== b) around.get(a).add(b);
  };
  const sizeOf = (node) => [...around.get(node)].reduce((size, n) => size * sizes[n], sizes[node]);
  const costOf = (node) => {
    if (sizeOf(node) > HOPELESS) return Infinity;
    let added = 0;
    for (const a of around.get(node)) {
      for (const b of around.get(node)) {
        if (a < b && !around.get(a).has(b)) added += sizes[a] * sizes[b];
      }
    }
    return added + sizeOf(node) / HOPELESS; // the size only settles ties
  };
  for (const factor of factors) join([...factor.strides.keys()]);
  const costs = new Map(nodes.map((node) => [node, costOf(node)]));
  const cliques = [];
  while (costs.size) {
    const [node] = [...costs].reduce((best, next) => (next[1] < best[1] ? next : best));
    const others = [...around.get(node)];
    cliques.push({ node, others, size: sizeOf(node), factors: [], children: [] });
    costs.delete(node);
    for (const other of others) around.get(other).delete(node);
    join(others);
    for (const other of others) costs.set(other, costOf(other));
  }
  return cliques;
}
