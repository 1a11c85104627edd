"""Choosing a chordal graph that serves both halves of the model within a number of cells.

The terms need arcs between attributes that act together, and screening has valued those. What an
arc is worth to the population depends on the other arcs. So the search goes in rounds: `annealing`
finds a graph of much value, `dependence` predicts what it gets wrong, and the pairs that cause
those errors gain in value. It starts with a tree, and allows more cells while the errors are large.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, repeat
from typing import NamedTuple

import numpy as np

from pgm_tan._learning.boosting.annealing import MOST_NODES, ArcCosts, anneal, best_forest
from pgm_tan._learning.boosting.attributes import Limits, required_pairs
from pgm_tan._learning.boosting.bags import Booster, Snapshot
from pgm_tan._learning.boosting.bands import Banding, Merge, band_limits, band_merges, best_merge
from pgm_tan._learning.boosting.dependence import Errors, Facts, Misfit, PairShares
from pgm_tan._learning.boosting.interactions import Interactions, state_gains
from pgm_tan._learning.boosting.relevance import posteriors_of, posteriors_without
from pgm_tan._learning.boosting.selection import importance_of
from pgm_tan._learning.boosting.settings import Settings
from pgm_tan._learning.training.sample import DistinctRows
from pgm_tan._network.inference.chordal import Parents
from pgm_tan._network.inference.factors import count_cells, triangulate
from pgm_tan._support.types import Bools, Floats, Ints

_MOST_REQUIRED_CELLS = 5_000_000
_MOST_TRIANGULATIONS = 200
_CELLS_PER_ROW = 50  # and class, past which they would stay empty
_FIRST_ROUNDS = 3  # after which a search stops, unless its error is within this factor of the aim:
_PROMISING = 1.6
_SWEEPS = 80  # of annealing, in a round
# Beside the logarithm of the screened gain that a graph holds: the loss for the logarithm of its
# error, and for each step to coarser bands.
_ERROR_LOSS, _COARSENESS_LOSS = 0.8, 0.1
_REQUIRED_VALUE = 1e3  # the value of a required arc; all others add up to a few


class Graph(NamedTuple):
    """Some attributes' bands, and the arcs among them."""

    banding: Banding
    parents: Parents

    @property
    def arcs(self) -> list[tuple[int, int]]:
        """Each parent with its child."""
        return [(parent, child) for child, group in enumerate(self.parents) for parent in group]


class Trial(NamedTuple):
    """The best graph that some rounds found."""

    loss: float
    errors: Errors
    joined: Bools
    parents: Parents


@dataclass(frozen=True)
class GraphSearch:
    """All that the search knows of the attributes on the shortlist."""

    booster: Booster
    limits: Limits
    additive: Snapshot
    finest: Banding
    merges: list[list[Merge]]
    pairs: PairShares
    importance: Floats
    facts: Facts
    for_terms: Floats  # (attributes, attributes): each pair's share of the screened gains

    @classmethod
    def of(
        cls,
        booster: Booster,
        limits: Limits,
        *,
        additive: Snapshot,
        finest: Banding,
        facts: Facts,
        screened: Interactions,
    ) -> "GraphSearch":
        """Count all pairs, and list each attribute's merges of bands."""
        rows, settings = booster.rows, booster.settings
        posteriors = posteriors_of(rows, additive.main_effects)
        pairs = PairShares.of(finest.codes, finest.n_bands, rows.weights, posteriors)
        importance = importance_of(booster, additive, finest.chosen, screened)
        without_own = posteriors_without(rows, additive.main_effects, finest.chosen)
        facts = facts.in_bands(finest.maps)
        merges = band_merges(finest, pairs, importance, screened, without_own, facts, settings)
        shares = screened.totals / (total := screened.totals.sum() + 1e-9)
        unscreened = np.outer(shares, shares) * (1 - np.eye(len(shares)))
        for_terms = screened.pairs / total + settings.unscreened_weight * unscreened
        return cls(booster, limits, additive, finest, merges, pairs, importance, facts, for_terms)

    def graphs(self) -> Iterator[Graph]:
        """Yield the smallest graph that is true enough to the rows, if any is; then larger ones."""
        budget = cell_budget(self.booster.rows, self.limits, self.booster.settings)
        fewest_parents = max(1, _required_parents(self.finest, self.limits))
        if self.limits.max_parents != 1 and (small := self._smallest(budget, fewest_parents)):
            yield small
        yield (largest := self._largest(budget))
        if by_state := self._by_state(largest, budget):
            yield by_state

    def for_population(self) -> Graph:
        """Give the smallest graph that is true enough, with no arc for the sake of the terms."""
        return next(replace(self, for_terms=np.zeros(self.for_terms.shape)).graphs())

    def _smallest(self, budget: float, fewest_parents: int) -> Graph | None:
        settings = self.booster.settings
        for step, (total, most_bands) in enumerate(settings.sizes):
            cells = min(total / self.booster.rows.n_classes, budget)
            if step and cells > budget / 2:
                break
            halvings = np.log2((budget + 1) / (cells + 1))
            allowed = settings.small_error + settings.error_per_halving * halvings
            groups, trials = self._search(cells, most_bands, None if step else fewest_parents)
            best = after(trials, _FIRST_ROUNDS)
            if best.errors.soft_maximum < _PROMISING * allowed:
                best = after(trials, settings.graph_rounds)
            few_lost = best.errors.facts_lost <= len(self.facts.found) / 20
            if best.errors.soft_maximum <= allowed and few_lost:
                return Graph(self.finest.merged(groups), best.parents)
        return None

    def _largest(self, budget: float) -> Graph:
        """Try each limit on the bands for a few rounds, and go on with the best."""
        settings = self.booster.settings
        limits = settings.most_bands[: 1 if self.limits.max_parents == 1 else None]
        searches = [self._search(budget, most_bands) for most_bands in limits]
        losses = [after(trials, 2 * _FIRST_ROUNDS).loss for _, trials in searches]
        groups, trials = searches[np.argmin(losses + _COARSENESS_LOSS * np.arange(len(losses)))]
        return Graph(self.finest.merged(groups), after(trials, settings.graph_rounds).parents)

    def _by_state(self, graph: Graph, budget: float) -> Graph | None:
        """Hang a category with too many states for bands below the attribute that it acts with.

        As a leaf it needs no band, so the counts of each of its states take part.
        """
        banding, rows = graph.banding, self.booster.rows
        costs = arc_costs(banding, list(map(np.arange, banding.n_bands)), self.limits, budget, 0)
        allowed = ~(costs.forbidden | costs.required.any(axis=1, keepdims=True))
        gains = allowed * state_gains(self.booster, self.additive, banding.chosen, banding.codes)
        if not gains.any():
            return None
        leaf, parent = divmod(int(gains.argmax()), len(gains))
        joined = np.zeros(gains.shape, bool)
        for a, b in graph.arcs:
            joined[a, b] = joined[b, a] = leaf not in (a, b)
        parents = list(_directed(joined, self.for_terms))
        parents[leaf], banding = (parent,), banding.by_state([leaf], rows)
        cells = count_cells(tuple(parents), [*banding.n_bands.tolist(), 1])
        cells += np.delete(costs.entry_costs, leaf).sum() - banding.n_bands.sum()
        return Graph(banding, tuple(parents)) if cells <= budget else None

    def _search(
        self, cells: float, most_bands: int, most_parents: int | None = None
    ) -> tuple[list[Ints], Iterator[Trial]]:
        """Merge the bands to suit some limits, and start a search on them."""
        finest, most_parents = self.finest, most_parents or self.limits.max_parents or MOST_NODES
        required = required_pairs(finest.attributes, self.limits)
        room = band_limits(finest, cells, most_parents, required).clip(0, most_bands)
        groups = list(map(best_merge, self.merges, map(len, finest.maps), room))
        misfit = Misfit.of(self.pairs, finest.n_ordered, groups, self.importance, self.facts)
        costs = arc_costs(finest, groups, self.limits, cells, most_parents)
        settings, rng = self.booster.settings, self.booster.rng
        return groups, search_rounds(self.for_terms, misfit, costs, settings, rng)


def after(trials: Iterator[Trial], rounds: int) -> Trial:
    """Go on with a search for some rounds, and give its best graph so far."""
    return next(islice(trials, rounds - 1, None))


def cell_budget(rows: DistinctRows, limits: Limits, settings: Settings) -> float:
    """The cells, for one class, that arcs may add to the attributes' own tables."""
    cells = limits.max_cells or int(settings.most_cells * (rows.n_classes / 2) ** 0.5)
    spare = cells // rows.n_classes - 1 - int(rows.n_states.sum())
    return max(0, min(spare, _CELLS_PER_ROW * rows.n_classes * int(rows.observations.sum())))


def arc_costs(
    banding: Banding, groups: list[Ints], limits: Limits, budget: float, most_parents: int
) -> ArcCosts:
    """Price the arcs among some attributes, once their bands are merged into some groups."""
    n_bands = np.array([own.max() + 1 for own in groups], np.int64)
    n_states = np.array([len(bands) for bands in banding.maps])
    return ArcCosts(
        n_bands=n_bands,
        entry_costs=np.where(n_bands < n_states, n_states * n_bands + n_bands - n_states, 0),
        required=required_pairs(banding.attributes, limits),
        forbidden=~limits.arcs.allowed(banding.attributes.positions.tolist()),
        budget=float(budget),
        most_parents=most_parents,
    )


def search_rounds(
    for_terms: Floats, misfit: Misfit, costs: ArcCosts, settings: Settings, rng: np.random.Generator
) -> Iterator[Trial]:
    """Anneal round after round without end, and yield the best graph so far after each."""
    joined, blame = _required_graph(costs, rng), misfit.measure(((),) * len(for_terms)).blame
    values = for_terms + 2 * settings.blame_rate * blame / (blame.sum() + 1e-9)
    # An attribute that acts with none and depends on none gets no arc, even as a bridge.
    idle = ~(values.any(axis=0) | costs.required.any(axis=0) | misfit.in_facts)
    rules = _REQUIRED_VALUE * (1.0 * costs.required - (costs.forbidden | idle | idle[:, None]))
    best = None
    joined = joined if joined.any() else best_forest(values + rules, costs)
    while True:
        if costs.most_parents == 1:
            joined = best_forest(values + rules, costs)
        elif len(values) <= MOST_NODES:  # more are chosen only if all are in required arcs
            typical = np.sort(values, axis=None)[-2 * len(values) :][0] + 1e-9
            hottest, sweeps = (0.2, _SWEEPS) if best else (1.0, 4 * _SWEEPS)
            heats = typical * np.geomspace(hottest, 0.03, min(sweeps, 10 * len(values)))
            joined = anneal(best.joined if best else joined, values + rules, costs, heats, rng)
        errors = misfit.measure(parents := _directed(joined, values))
        loss = _ERROR_LOSS * np.log(np.hypot(errors.soft_maximum, settings.small_error))
        loss += settings.fact_weight * errors.facts_lost - np.log(for_terms[joined].sum() + 1e-9)
        if best is None or loss < best.loss:
            best = Trial(loss, errors, joined, parents)
        worst, lost = errors.blame**2 * ~joined, (errors.facts > 0) & ~joined
        if not (worst.any() or lost.any()):  # no further round could change the values
            yield from repeat(best)
        yield best
        step = settings.blame_rate * min(1, errors.soft_maximum / 0.1)
        values = values + step * worst / (worst.sum() + 1e-30) + settings.fact_weight * lost


def _required_parents(finest: Banding, limits: Limits) -> int:
    """Count the parents that the required arcs call for, and refuse more than ``max_parents``."""
    costs = arc_costs(finest, [np.arange(2)] * len(finest.maps), limits, 0, 0)
    joined = _required_graph(costs, np.random.default_rng(0))
    needed = max(map(len, _directed(joined, joined.astype(np.float64))))
    if needed > (limits.max_parents or needed):
        raise ValueError(
            f"The required_arcs form cycles that need {needed} parents for some column, but "
            f"max_parents is {limits.max_parents}. Raise it, or require fewer arcs."
        )
    return needed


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
    # Ties go to the node with most arcs, which keeps a drawing shallow.
    ranks, parents = joined.sum(axis=1) / len(joined), [tuple[int, ...]()] * len(joined)
    for _ in joined:
        earlier = np.flatnonzero(joined[node := ranks.argmax()] & (ranks < 0))
        parents[node] = tuple(earlier[np.argsort(-values[node, earlier], kind="stable")].tolist())
        ranks += joined[node]
        ranks[node] = -np.inf
    return tuple(parents)
