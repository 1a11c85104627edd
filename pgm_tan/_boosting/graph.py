"""Choosing a chordal graph that holds the most valuable pairs within a number of cells.

With the attributes in a fixed order, every arc points forwards, and the arcs that triangulation
adds follow at once: a node's other parents must be parents of its latest one. So arcs can be tried
one by one, best first, each at its exact cost. A few orders are tried.
"""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import entr

from pgm_tan._boosting.bands import Banding
from pgm_tan._boosting.constraints import Limits, required_pairs
from pgm_tan._boosting.interactions import Interactions
from pgm_tan._boosting.settings import Settings
from pgm_tan._counting.distinct_rows import DistinctRows
from pgm_tan._inference.chordal import Parents
from pgm_tan._support.arrays import Bools, Floats, Ints

_MOST_ORDERS = 200  # of which few may allow the required arcs
_MOST_REQUIRED_CELLS = 5_000_000
_MOST_ROWS = 8_000  # for measuring pairs; the rows are shuffled
_SHARES = (1 / 64, 1 / 16, 1 / 4, 1)  # of the budget that one arc may take, in successive passes


@dataclass(frozen=True)
class ArcCosts:
    """What arcs cost, and which are a must or are ruled out. Cells are counted for one class."""

    n_bands: Ints
    entry_costs: Ints  # the cells that an attribute's first arc adds, by giving it a band
    required: Bools  # (attributes, attributes), symmetric
    forbidden: Bools

    @classmethod
    def of(cls, banding: Banding, limits: Limits) -> "ArcCosts":
        """Price the arcs among some banded attributes."""
        n_bands, n_states = banding.n_bands, np.array([len(bands) for bands in banding.maps])
        entry_costs = np.where(n_bands < n_states, n_states * n_bands + n_bands - n_states, 0)
        allowed = limits.arcs.allowed(banding.attributes.positions.tolist())
        return cls(n_bands, entry_costs, required_pairs(banding.attributes, limits), ~allowed)


def cell_budget(rows: DistinctRows, limits: Limits, settings: Settings) -> float:
    """The cells, for one class, that arcs may add to the attributes' own tables."""
    cells = limits.max_cells or min(settings.cells_per_class * rows.n_classes, settings.most_cells)
    spare = cells // rows.n_classes - 1 - int(rows.n_states.sum())
    return max(
        0, min(spare, settings.cells_per_row * rows.n_classes * int(rows.observations.sum()))
    )


def mutual_information(banding: Banding, weights: Floats) -> Floats:
    """Each pair's mutual information in nats, less twice what chance gives, and at least 0."""
    codes, weights = banding.codes[:, :_MOST_ROWS].astype(np.int64), weights[:_MOST_ROWS]
    n_bands, total = banding.n_bands, weights.sum()
    alone = [entr(np.bincount(column, weights) / total).sum() for column in codes]
    nats = np.zeros((len(codes), len(codes)))
    for a, b in combinations(range(len(codes)), 2):
        both = entr(np.bincount(codes[a] * n_bands[b] + codes[b], weights) / total).sum()
        chance = ((n_bands[a] - 1) * (n_bands[b] - 1) + 8) / total
        nats[a, b] = nats[b, a] = max(0.0, alone[a] + alone[b] - both - chance)
    return nats


def arc_values(found: Interactions, dependence: Floats, settings: Settings) -> Floats:
    """Value each pair for both halves of the model, shape (attributes, attributes)."""
    total, strong = found.totals.sum() + 1e-9, dependence**2
    values = (
        found.pairs / total
        + settings.unscreened_weight * (np.outer(found.totals, found.totals) / total**2)
        + settings.dependence_weight * strong / (strong.sum() + 1e-9)
    )
    np.fill_diagonal(values, 0)
    return values


def choose_parents(
    values: Floats, costs: ArcCosts, budget: float, orders: int, rng: np.random.Generator
) -> Parents:
    """Add arcs of positive value for ``budget`` cells at most. Parents come most valuable first."""
    bits = np.log2(np.maximum(costs.n_bands, 2))
    pairs = np.argwhere(np.triu((values > 0) & ~costs.forbidden, 1))
    density = (values / np.outer(bits, bits))[tuple(pairs.T)]
    wanted = pairs[np.argsort(-density, kind="stable")].tolist()
    # Before the cheap arcs take all the room, the best may each have their value's share of it.
    dues = values[tuple(pairs.T)] / values[tuple(pairs.T)].sum() * budget
    best_first = [(*pairs[k].tolist(), dues[k]) for k in np.argsort(-dues, kind="stable")]
    found: list[list[frozenset[int]]] = []
    for attempt in range(_MOST_ORDERS):
        graph = _Graph(_draw_order(values / bits, costs.required, attempt, rng), costs)
        if all(graph.add(a, b, math.inf) for a, b in np.argwhere(costs.required).tolist()):
            if graph.spent > _MOST_REQUIRED_CELLS:
                raise ValueError(
                    f"The required_arcs need tables of {graph.spent:,} cells for each class, past "
                    f"the limit of {_MOST_REQUIRED_CELLS:,}. Require fewer among the same columns."
                )
            for a, b, due in best_first[: len(values)]:
                graph.add(a, b, min(due, budget - graph.spent))
            graph.fill(wanted, budget)
            found.append(graph.parents)
        if len(found) == orders:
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

    def __init__(self, ranks: list[int], costs: ArcCosts) -> None:
        self.ranks = ranks
        self.n_bands: list[int] = costs.n_bands.tolist()
        self.entry_costs: list[int] = costs.entry_costs.tolist()
        self.forbidden = [set(np.flatnonzero(row).tolist()) for row in costs.forbidden]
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
