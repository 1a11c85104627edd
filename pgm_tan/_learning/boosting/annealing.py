"""Finding a chordal graph of much value within a number of cells, by simulated annealing.

A move adds or removes the arc between two nodes a and b, whose common neighbours are S. The graph
stays chordal if S separates a from b, or when removing if S is complete.
The network's free parameters then change by (k_a - 1) (k_b - 1) times the joint states of S. They
have a price, which rises while the graph is too large and falls otherwise. A node's neighbours are
the bits of one integer.
"""

# ruff: noqa: NPY002 (in a kernel, np.random is numba's generator of the thread, not numpy's)

from typing import NamedTuple

import networkx as nx
import numpy as np

from pgm_tan._support.kernels import bare_kernel, leaf_kernel
from pgm_tan._support.types import Bools, Floats, Ints

MOST_NODES = 64
_ONE = np.uint64(1)
_BITS = _ONE << np.arange(MOST_NODES, dtype=np.uint64)
_PLACES = np.zeros(67, np.int64)  # of a lone bit, by its remainder: 67 tells all 64 apart
_PLACES[_BITS % np.uint64(67)] = np.arange(MOST_NODES)


class ArcCosts(NamedTuple):
    """What arcs cost, which are required or forbidden, and the limits. Cells are for one class."""

    n_bands: Ints
    entry_costs: Ints  # the cells that an attribute's first arc adds, by giving it a band
    required: Bools  # (attributes, attributes), symmetric
    forbidden: Bools
    budget: float
    most_parents: int


def anneal(
    joined: Bools, values: Floats, costs: ArcCosts, temperatures: Floats, rng: np.random.Generator
) -> Bools:
    """Try about a move a pair at each temperature, from a chordal graph. Give the best one met."""
    bits = _BITS[: len(joined)]
    around = np.bitwise_or.reduce(joined * bits, axis=1)
    best, ranks = around.copy(), np.empty(len(joined), np.int64)
    _anneal(
        best=best,
        around=around,
        ranks=ranks,
        values=values,
        n_bands=costs.n_bands,
        entry_costs=costs.entry_costs,
        budget=costs.budget,
        most_parents=costs.most_parents,
        temperatures=temperatures,
        seed=int(rng.integers(2**31)),
    )
    return best[:, None] & bits > 0


def best_forest(values: Floats, costs: ArcCosts) -> Bools:
    """Solve the case of one parent by Kruskal's algorithm, without the arcs that do not fit."""
    joined, cells = np.zeros(values.shape, bool), 0
    for a, b in nx.maximum_spanning_edges(nx.from_numpy_array(values.clip(0)), data=False):
        added = costs.n_bands[a] * costs.n_bands[b]
        added += sum(costs.entry_costs[node] for node in (a, b) if not joined[node].any())
        if costs.required[a, b] or cells + added <= costs.budget:
            joined[a, b] = joined[b, a] = True
            cells += added
    return joined


@leaf_kernel
def _count(nodes: np.uint64) -> int:
    count = 0
    while nodes:
        count, nodes = count + 1, nodes & (nodes - _ONE)
    return count


@leaf_kernel
def _lowest(nodes: np.uint64) -> int:
    return _PLACES[(nodes & (~nodes + _ONE)) % np.uint64(67)]


@leaf_kernel
def _joint_states(nodes: np.uint64, n_bands: Ints) -> float:
    size = 1.0
    while nodes:
        size, nodes = size * n_bands[_lowest(nodes)], nodes & (nodes - _ONE)
    return size


@leaf_kernel
def _stays_chordal(around: Ints, a: int, b: int) -> bool:
    common = left = around[a] & around[b]
    if around[a] & _BITS[b]:
        while left and not common & ~(around[_lowest(left)] | _BITS[_lowest(left)]):
            left &= left - _ONE
        return not left
    reached, left = common | _BITS[a], _BITS[a]
    while left and not reached & _BITS[b]:
        found = around[_lowest(left)] & ~reached
        reached, left = reached | found, left & (left - _ONE) | found
    return not reached & _BITS[b]


@leaf_kernel
def _count_cells(around: Ints, ranks: Ints, n_bands: Ints, entry_costs: Ints) -> float:
    """Count the cells that arcs add, with parents as maximum cardinality search finds them."""
    cells, done = 0.0, np.uint64(0)
    for node in range(len(around)):
        ranks[node] = 0
    for _ in range(len(around)):
        best = 0
        for node in range(len(around)):
            best = node if ranks[node] > ranks[best] else best
        cells += n_bands[best] * (_joint_states(around[best] & done, n_bands) - 1)
        cells += entry_costs[best] if around[best] else 0
        done, ranks[best] = done | _BITS[best], -MOST_NODES
        for node in range(len(around)):
            ranks[node] += around[best] & _BITS[node] > 0
    return cells


@bare_kernel
def _anneal(
    best: Ints,
    around: Ints,
    ranks: Ints,
    values: Floats,
    n_bands: Ints,
    entry_costs: Ints,
    budget: float,
    most_parents: int,
    temperatures: Floats,
    seed: int,
) -> None:
    """Run the Metropolis rule, and leave in ``best`` the most valuable graph within the budget."""
    np.random.seed(seed)
    budget = max(budget, _count_cells(around, ranks, n_bands, entry_costs))
    price, value, most = 0.3 / (budget + 1), 0.0, 0.0
    for temperature in temperatures:
        for _ in range(len(around) ** 2 // 2):
            a, b = divmod(int(np.random.random() * len(around) ** 2), len(around))
            separator = around[a] & around[b]
            size = (n_bands[a] - 1) * (n_bands[b] - 1) * _joint_states(separator, n_bands)
            size += entry_costs[a] * (not around[a] & ~_BITS[b])
            size += entry_costs[b] * (not around[b] & ~_BITS[a])
            sign = -1 if around[a] & _BITS[b] else 1
            gain = sign * (values[a, b] - price * size)
            if (
                a == b
                or gain < -8 * temperature
                or sign * size > budget
                or (sign > 0 and _count(separator) >= most_parents)
                or not _stays_chordal(around, a, b)
            ):
                continue
            if gain > temperature * np.log(np.random.random()):
                around[a], around[b] = around[a] ^ _BITS[b], around[b] ^ _BITS[a]
                value += sign * values[a, b]
        fits = _count_cells(around, ranks, n_bands, entry_costs) <= budget
        price = max(price / 1.1 if fits else price * 1.1, 1e-3 / (budget + 1))
        if fits and value >= most:
            most = value
            for node in range(len(around)):
                best[node] = around[node]
