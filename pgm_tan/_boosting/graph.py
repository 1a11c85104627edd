"""Choosing a chordal graph that holds the most valuable pairs within a number of cells.

With the attributes in a fixed order, every arc points forwards, and the arcs that triangulation
adds follow at once: a node's other parents must be parents of its latest one. So arcs can be tried
one by one, best first, each at its exact cost. A few orders are tried.
"""

import math
from dataclasses import dataclass

import numpy as np

from pgm_tan._inference.chordal import Parents
from pgm_tan._support.arrays import Bools, Floats, Ints

_ORDERS, _MOST_ORDERS = 8, 200
_SHARES = (1 / 64, 1 / 16, 1 / 4, 1)  # of the budget that one arc may take, in successive passes


@dataclass(frozen=True)
class Terms:
    """What arcs cost, and which are a must or are ruled out. Cells are counted for one class."""

    n_bands: Ints
    entry_costs: Ints  # the cells that an attribute's first arc adds, by giving it a band
    required: Bools  # (attributes, attributes), symmetric
    forbidden: Bools


def choose_parents(
    values: Floats, terms: Terms, budget: float, rng: np.random.Generator
) -> Parents:
    """Add arcs of positive value for ``budget`` cells at most. Parents come most valuable first."""
    bits = np.log2(np.maximum(terms.n_bands, 2))
    pairs = np.argwhere(np.triu((values > 0) & ~terms.forbidden, 1))
    density = (values / np.outer(bits, bits))[tuple(pairs.T)]
    wanted = pairs[np.argsort(-density, kind="stable")].tolist()
    # Before the cheap arcs take all the room, the best may each have their value's share of it.
    dues = values[tuple(pairs.T)] / values[tuple(pairs.T)].sum() * budget
    best_first = [(*pairs[k].tolist(), dues[k]) for k in np.argsort(-dues, kind="stable")]
    found: list[list[frozenset[int]]] = []
    for attempt in range(_MOST_ORDERS):
        graph = _Graph(_draw_order(values / bits, terms.required, attempt, rng), terms)
        if all(graph.add(a, b, math.inf) for a, b in np.argwhere(terms.required).tolist()):
            for a, b, due in best_first[: len(values)]:
                graph.add(a, b, min(due, budget - graph.spent))
            graph.fill(wanted, budget)
            found.append(graph.parents)
        if len(found) == _ORDERS:
            break
    if not found:
        raise ValueError(
            "The required_arcs form a cycle that needs a shortcut, and the forbidden_arcs rule out "
            "every one. Drop an arc from either list."
        )
    best = max(found, key=lambda own: sum(values[n, sorted(g)].sum() for n, g in enumerate(own)))
    return tuple(tuple(sorted(g, key=lambda p: (-values[n, p], p))) for n, g in enumerate(best))


def _draw_order(
    values: Floats, required: Bools, attempt: int, rng: np.random.Generator
) -> list[int]:
    """Rank the attributes, always taking next the one most tied to those before it.

    Required arcs count first. That is maximum cardinality search, which adds nothing to a graph
    that is already chordal.
    """
    totals = values.sum(axis=0) + 1e-9 * (values.sum() + 1) * rng.random(len(values))
    pull = totals * rng.lognormal(0, 0.3 * min(attempt, 1 + attempt / 10), len(values))
    pull *= (0.01, 1, 0.2)[attempt % 3]
    musts, ranks = np.zeros(len(values)), [0] * len(values)
    for rank in range(len(values)):
        node = int(np.lexsort((pull, musts))[-1])
        pull, musts = pull + values[node], musts + required[node]
        ranks[node], musts[node] = rank, -np.inf
    return ranks


class _Graph:
    """A chordal graph that grows."""

    def __init__(self, ranks: list[int], terms: Terms) -> None:
        self.ranks = ranks
        self.n_bands: list[int] = terms.n_bands.tolist()
        self.entry_costs: list[int] = terms.entry_costs.tolist()
        self.forbidden = [set(np.flatnonzero(row).tolist()) for row in terms.forbidden]
        self.parents: list[frozenset[int]] = [frozenset()] * len(ranks)
        self.sizes = list(self.n_bands)
        self.spent = 0

    def fill(self, pairs: list[list[int]], budget: float) -> None:
        """Try some arcs in turn, letting dear ones in only after the cheap ones."""
        for share in _SHARES:
            most = share * budget
            pairs = [[a, b] for a, b in pairs if not self.add(a, b, min(most, budget - self.spent))]

    def add(self, first: int, second: int, most: float) -> bool:
        """Add an arc with all that it entails, unless that is forbidden or takes too many cells."""
        parent, node = sorted((first, second), key=self.ranks.__getitem__)
        cost, needed, changes = 0, frozenset({parent}), {}
        while not needed <= self.parents[node]:
            group = self.parents[node] | needed
            size = self.n_bands[node] * math.prod(map(self.n_bands.__getitem__, group))
            cost += size - self.sizes[node]
            if cost > most or group & self.forbidden[node]:
                return False
            changes[node] = group, size
            node = max(group, key=self.ranks.__getitem__)
            needed = group - {node}
        cost += self.entry_costs[first] + self.entry_costs[second]
        if changes and cost > most:
            return False
        for node, (group, size) in changes.items():
            self.parents[node], self.sizes[node] = group, size
        self.entry_costs[first] = self.entry_costs[second] = 0
        self.spent += cost
        return True
