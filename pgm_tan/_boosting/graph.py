"""Choosing a chordal graph that serves both halves of the model within a number of cells.

The terms need arcs between attributes that act together, and screening has valued those. What an
arc is worth to the population depends on the other arcs. So the search goes in rounds: `annealing`
finds a graph of much value, `dependence` predicts what it gets wrong, and the pairs to blame for
that gain in value.
"""

from dataclasses import dataclass

import numpy as np

from pgm_tan._boosting.annealing import MOST_NODES, anneal
from pgm_tan._boosting.bags import Booster, Snapshot
from pgm_tan._boosting.bands import Banding, band_limits, band_merges, best_merge
from pgm_tan._boosting.constraints import Limits, required_pairs
from pgm_tan._boosting.dependence import Misfit, PairShares
from pgm_tan._boosting.interactions import Interactions
from pgm_tan._boosting.relevance import posteriors_of, posteriors_without
from pgm_tan._boosting.selection import importance_of
from pgm_tan._boosting.settings import Settings
from pgm_tan._counting.distinct_rows import DistinctRows
from pgm_tan._inference.chordal import Parents
from pgm_tan._inference.folding import count_cells, triangulate
from pgm_tan._support.arrays import Bools, Floats, Ints

_MOST_REQUIRED_CELLS = 5_000_000
_MOST_TRIANGULATIONS = 200
_MUST = 1e3  # the value of a required arc; all others add up to a few


@dataclass(frozen=True)
class ArcCosts:
    """What arcs cost, and which are a must or are ruled out. Cells are counted for one class."""

    n_bands: Ints
    entry_costs: Ints  # the cells that an attribute's first arc adds, by giving it a band
    required: Bools  # (attributes, attributes), symmetric
    forbidden: Bools

    @classmethod
    def of(cls, banding: Banding, groups: list[Ints], limits: Limits) -> "ArcCosts":
        """Price the arcs among some attributes, once their bands are merged into some groups."""
        n_bands = np.array([own.max() + 1 for own in groups], np.int64)
        n_states = np.array([len(bands) for bands in banding.maps])
        entry_costs = np.where(n_bands < n_states, n_states * n_bands + n_bands - n_states, 0)
        allowed = limits.arcs.allowed(banding.attributes.positions.tolist())
        return cls(n_bands, entry_costs, required_pairs(banding.attributes, limits), ~allowed)


@dataclass(frozen=True)
class GraphSearch:
    """A few choices of bands, from fine to coarse, on which to seek a graph."""

    booster: Booster
    finest: Banding
    limits: Limits
    budget: float
    choices: list[tuple[list[Ints], Misfit]]  # the merged band of each of the finest

    @classmethod
    def of(
        cls,
        booster: Booster,
        additive: Snapshot,
        finest: Banding,
        found: Interactions,
        limits: Limits,
    ) -> "GraphSearch":
        """Merge the bands within each limit that makes a difference."""
        settings, budget = booster.settings, cell_budget(booster.rows, limits, booster.settings)
        posteriors = posteriors_of(booster.rows, additive.curves)
        pairs = PairShares.of(finest.codes, finest.n_bands, booster.rows.weights, posteriors)
        importance = importance_of(booster, additive, finest.chosen, found)
        without_own = posteriors_without(booster.rows, additive.curves, finest.chosen)
        merges = band_merges(finest, pairs, importance, found, without_own, settings)
        room = band_limits(finest, budget, required_pairs(finest.attributes, limits))
        choices: list[tuple[list[Ints], Misfit]] = []
        for most in settings.most_bands:
            groups = list(map(best_merge, merges, map(len, finest.maps), room.clip(0, most)))
            if not (choices and all(map(np.array_equal, groups, choices[-1][0]))):
                choices.append((groups, Misfit.of(pairs, finest.n_ordered, groups, importance)))
        return cls(booster, finest, limits, budget, choices)

    def best(self, for_terms: Floats, share: float = 1.0) -> tuple[Banding, Parents]:
        """Find the bands and the graph of least loss, within a share of the cells."""
        settings, rng, budget = self.booster.settings, self.booster.rng, share * self.budget
        found: list[tuple[float, int, Parents]] = []
        for coarseness, (groups, misfit) in enumerate(self.choices):
            costs = ArcCosts.of(self.finest, groups, self.limits)
            loss, parents = choose_parents(for_terms, misfit, costs, budget, settings, rng)
            loss += coarseness * settings.coarseness_loss * for_terms.any()
            found.append((loss, coarseness, parents))
        _, coarseness, parents = min(found)
        return self.finest.merged(self.choices[coarseness][0]), parents


def cell_budget(rows: DistinctRows, limits: Limits, settings: Settings) -> float:
    """The cells, for one class, that arcs may add to the attributes' own tables."""
    cells = limits.max_cells or min(settings.cells_per_class * rows.n_classes, settings.most_cells)
    spare = cells // rows.n_classes - 1 - int(rows.n_states.sum())
    return max(
        0, min(spare, settings.cells_per_row * rows.n_classes * int(rows.observations.sum()))
    )


def arc_values(found: Interactions, settings: Settings) -> Floats:
    """Value each pair for the terms, shape (attributes, attributes)."""
    shares = found.totals / (total := found.totals.sum() + 1e-9)
    unscreened = np.outer(shares, shares) * (1 - np.eye(len(shares)))
    return found.pairs / total + settings.unscreened_weight * unscreened


def choose_parents(
    for_terms: Floats,
    misfit: Misfit,
    costs: ArcCosts,
    budget: float,
    settings: Settings,
    rng: np.random.Generator,
) -> tuple[float, Parents]:
    """Give the best graph that was found, after its loss."""
    joined, blame = _required_graph(costs, rng), misfit.measure(((),) * len(for_terms))[1]
    values = for_terms + settings.dependence_weight * blame / (blame.sum() + 1e-9)
    # An attribute that acts with none and depends on none gets no arc, even as a bridge.
    idle = ~(values.any(axis=0) | costs.required.any(axis=0))
    rules = _MUST * (1.0 * costs.required - (costs.forbidden | idle | idle[:, None]))
    least, best = np.inf, joined
    for round_ in range(settings.graph_rounds):
        if len(values) <= MOST_NODES:  # more are chosen only if all are in required arcs
            typical = np.sort(values, axis=None)[-2 * len(values) :][0] + 1e-9
            hottest, sweeps = (0.2, settings.sweeps) if round_ else (1.0, 4 * settings.sweeps)
            heats = typical * np.geomspace(hottest, 0.03, min(sweeps, 10 * len(values)))
            joined = anneal(
                best, values + rules, costs.n_bands, costs.entry_costs, budget, heats, rng
            )
        error, blame = misfit.measure(_directed(joined, values))
        loss = settings.misfit_weight * np.hypot(error, settings.small_error) - np.log(
            for_terms[joined].sum() + 1e-9
        )
        if loss < least:
            least, best = loss, joined
        if not blame[~joined].any():
            break
        values = values + settings.blame_rate * min(1, error / 0.1) * blame / blame.sum()
    return least, _directed(best, values)


def _required_graph(costs: ArcCosts, rng: np.random.Generator) -> Bools:
    """Make the required arcs chordal, if need be in random ways, until no shortcut is forbidden."""
    arcs, n_states = np.argwhere(costs.required).tolist(), [*costs.n_bands.tolist(), 1]
    for attempt in range(_MOST_TRIANGULATIONS):
        parents = triangulate(
            arcs, rng.integers(2, 50, len(n_states)).tolist() if attempt else n_states
        )
        if (cells := count_cells(parents, n_states)) > _MOST_REQUIRED_CELLS:
            raise ValueError(
                f"The required_arcs need tables of {cells:,} cells for each class, past the limit "
                f"of {_MOST_REQUIRED_CELLS:,}. Require fewer arcs among the same columns."
            )
        joined = np.array([np.isin(np.arange(len(parents)), group) for group in parents])
        if not (joined & costs.forbidden).any():
            return joined | joined.T
    raise ValueError(
        "The required_arcs form a cycle that needs a shortcut, and the forbidden_arcs rule out "
        "every one. Drop an arc from either list."
    )


def _directed(joined: Bools, values: Floats) -> Parents:
    """Direct a chordal graph by maximum cardinality search. Parents come most valuable first."""
    ranks, parents = np.zeros(len(joined)), [tuple[int, ...]()] * len(joined)
    for _ in joined:
        earlier = np.flatnonzero(joined[node := ranks.argmax()] & (ranks < 0))
        parents[node] = tuple(earlier[np.argsort(-values[node, earlier], kind="stable")].tolist())
        ranks += joined[node]
        ranks[node] = -np.inf
    return tuple(parents)
