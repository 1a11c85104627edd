"""Interaction screening: which attributes act together, by shallow trees that no graph confines."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, product

import numpy as np

from pgm_tan._learning.boosting.bags import FEW_BAGS, AdditiveFit, Bag, Booster, Snapshot, Stage
from pgm_tan._learning.boosting.relevance import residuals, z_score
from pgm_tan._learning.boosting.settings import TreeShape
from pgm_tan._learning.boosting.trees import MOST_BANDS, Candidates
from pgm_tan._support.types import Codes, Floats, Ints

_ROUNDS, _RATE = 4, 0.3
_MOST_ROWS = 30_000  # for whole tables; the rows are shuffled


@dataclass(frozen=True)
class Interactions:
    """The screening trees' splits, and what they gained."""

    splits: Ints  # (splits, 2): an attribute and a mask
    own_gains: Floats  # (splits,)
    shared_gains: Floats  # (splits,): of each together with the splits above and below it
    pairs: Floats  # (attributes, attributes): the gain of two attributes together

    @cached_property
    def totals(self) -> Floats:
        """What each attribute gained together with others."""
        return self.pairs.sum(axis=1)

    def splits_of(self, node: int) -> tuple[Ints, Floats]:
        """The masks of an attribute's splits, and their shared gains."""
        own = self.splits[:, 0] == node
        return self.splits[own, 1], self.shared_gains[own]


def screen(booster: Booster, main: AdditiveFit, candidates: Candidates) -> Interactions:
    """Find the attributes that act together, by trees and by each pair's table of residuals."""
    found = tree_gains(booster, main.head_start, candidates, booster.settings.screening_shape)
    return _with_table_gains(found, booster, main.best, candidates)


def tree_gains(
    booster: Booster, start: list[Bag], candidates: Candidates, shape: TreeShape
) -> Interactions:
    """Boost a few trees, and share each level's gain with the levels above it."""
    trees = [tree for bag in _boost(booster, start, candidates, shape) for tree in bag.trees]
    n_nodes = len(candidates.bands)
    pairs, shared = np.zeros((n_nodes, n_nodes)), []
    for tree in trees:
        nodes, gains = tree.splits[:, 0], np.zeros(len(tree.gains))
        for above, below in combinations(range(len(nodes)), 2):
            if nodes[above] != nodes[below]:
                pairs[nodes[above], nodes[below]] += tree.gains[below] / below
                gains[[above, below]] += tree.gains[below] / below
        shared.append(gains)
    return Interactions(
        np.concatenate([tree.splits for tree in trees]),
        np.concatenate([tree.gains for tree in trees]),
        np.concatenate(shared),
        pairs + pairs.T,
    )


def _with_table_gains(
    found: Interactions, booster: Booster, additive: Snapshot, candidates: Candidates
) -> Interactions:
    """Add to each pair's gain the chi-square of its whole table of residuals, beyond chance.

    This shows a pattern too fine for a few splits, such as single days in each month.
    """
    gains, table_gain = np.zeros(found.pairs.shape), _table_gain(booster, additive)
    codes = candidates.bands[:, :_MOST_ROWS].astype(np.intp)
    for a, b in combinations(np.flatnonzero(candidates.sampling_weights), 2):
        gains[a, b] = table_gain(codes[a] * candidates.n_bands[b] + codes[b])
    weights = booster.rows.weights
    scale = booster.settings.table_weight * weights.sum() / weights[:_MOST_ROWS].sum()
    return replace(found, pairs=found.pairs + scale * (gains + gains.T))


def state_gains(booster: Booster, additive: Snapshot, chosen: Ints, codes: Codes) -> Floats:
    """Give that gain for the states of each many-valued category, against each other's bands."""
    attributes, gains = booster.attributes.take(chosen), np.zeros((len(chosen),) * 2)
    many = (booster.rows.n_states[chosen] > MOST_BANDS) & (attributes.n_ordered == 0)
    table_gain = _table_gain(booster, additive)
    for a, b in product(np.flatnonzero(many & attributes.has_terms), range(len(gains))):
        if a != b and attributes.has_terms[b]:
            states = booster.rows.codes[chosen[a], :_MOST_ROWS].astype(np.intp)
            cells = states * MOST_BANDS + codes[b, :_MOST_ROWS]
            gains[a, b] = table_gain(cells)
    # The pair must promise as much as a larger graph has to gain, and a chi-square is twice that.
    loss = additive.loss(booster.rows) / additive.held_weights.sum()
    least = 2 * booster.settings.least_growth * loss * booster.rows.weights[:_MOST_ROWS].sum()
    return gains * (gains > least)


def _table_gain(booster: Booster, additive: Snapshot) -> Callable[[Ints], float]:
    """Make a function of the first rows' cells: their residuals' chi-square, beyond chance."""
    rows = booster.rows
    error = residuals(rows, additive.main_effects)[rows.log_prior().argmax(), :_MOST_ROWS]
    moments = rows.weights[:_MOST_ROWS] * error, rows.weights[:_MOST_ROWS] * error**2

    def gain(cells: Ints) -> float:
        gradients, variances = (np.bincount(cells, each) for each in moments)
        freedom = (variances / (variances + 1)).sum()
        return max(0.0, (gradients**2 / (variances + 1)).sum() - freedom - 3 * np.sqrt(2 * freedom))

    return gain


def permutation_scores(
    booster: Booster, start: list[Bag], candidates: Candidates, nodes: Ints
) -> Floats:
    """Screen, and test on held-out rows whether the trees need each of some attributes.

    The result is in standard errors. It shows what no test of pairs can, such as parity.
    """
    labels, gains, weights = booster.rows.labels, [], []
    boosted = _boost(booster, start, candidates, booster.settings.screening_shape)
    for before, bag in zip(start, boosted, strict=False):
        bands = candidates.bands[:, bag.held].astype(np.int64)
        truth = labels[bag.held] == np.arange(booster.rows.n_classes)[:, None]
        errors = truth - before.odds.probabilities(bag.held)
        gains.append(np.zeros((len(bands), len(bag.held))))
        weights.append(bag.held_weights)
        for splits, values, _ in bag.trees:
            sides = (splits[:, 1:] >> bands[splits[:, 0]] & 1) << np.arange(len(splits))[:, None]
            for node in set(splits[:, 0]).intersection(nodes):
                # The rows are shuffled, so a neighbour's value is a random one.
                moved = np.where(splits[:, :1] == node, np.roll(sides, 1, axis=1), sides)
                change = values[:, sides.sum(axis=0)] - values[:, moved.sum(axis=0)]
                gains[-1][node] += (errors[-len(values) :] * change).sum(axis=0)
    return np.array([z_score(own, np.hstack(weights)) for own in np.hstack(gains)[nodes]])


def _boost(
    booster: Booster, start: list[Bag], candidates: Candidates, shape: TreeShape
) -> list[Bag]:
    stage = Stage(
        "Screening", _ROUNDS, candidates=candidates, tree_shape=shape, tree_rates=(_RATE,) * 2
    )
    return booster.run(start[:FEW_BAGS], stage)
