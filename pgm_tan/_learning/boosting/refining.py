"""Boosting on from a sample's terms, with every row of a table that does not fit in memory.

A table's gradients and hessians are sums over rows. So one pass over the partitions gives those of
all tables, from which each main effect takes a step, and each joint table the steps of some of the
sample's trees with new leaves. The workers keep nothing between passes but their rows' codes, so
one that is lost changes nothing. Some rows, which the sample lacks too, tell when to stop.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pgm_tan._learning.boosting.bags import Booster
from pgm_tan._learning.boosting.bands import Banding
from pgm_tan._learning.boosting.early_stopping import should_stop_refining
from pgm_tan._learning.boosting.newton import RowOdds, main_effect_step, monotone_step, tree_step
from pgm_tan._learning.boosting.trees import Tree, sum_trees
from pgm_tan._learning.parameters.population import Terms
from pgm_tan._learning.training.sample import Partition
from pgm_tan._support.messages import progress
from pgm_tan._support.types import Floats

_TREES = 8  # that make up one table's step
_FIRST_RATE = 0.5
_SECANT_SHARE = 0.8  # of the rate that would have been best for the last step
_MOST_RATE_GROWTH = 1.15  # from one pass to the next


@dataclass(frozen=True)
class _Tables:
    """The terms as boosting has them, each of shape (scored classes, cells)."""

    log_prior: Floats
    banding: Banding
    families: Sequence[tuple[int, ...]]
    logs: list[
        Floats
    ]  # a main effect for each attribute, with a cell for missing values; then one for each family
    scales: Floats  # which turn each class's weights into evidence

    def sums(self, rows: Partition) -> list[Any]:
        """Give the loss of the held-out rows, and each table's histogram of the others."""
        weights, banding = rows.row_weights() * self.scales[rows.labels], self.banding.of(rows)
        odds = RowOdds.of_prior(self.log_prior, rows.labels, weights * ~rows.held)
        columns = [*rows.codes.astype(np.uint16), *map(banding.cells, self.families)]
        cells = [[column[block.span] for block in odds.blocks] for column in columns]
        for own, logs in zip(cells, self.logs, strict=True):
            odds.add(own, logs)
        places = np.flatnonzero(rows.held)
        p = odds.probabilities(places)[rows.labels[places], np.arange(len(places))]
        histograms = (odds.histogram(c, t.shape[1]) for c, t in zip(cells, self.logs, strict=True))
        return [-(np.log(p) * weights[places]).sum(), *histograms]


def refine(
    booster: Booster,
    banding: Banding,
    families: Sequence[tuple[int, ...]],
    trees: Sequence[Sequence[Tree]],
    main_effects: Terms,
    tables: list[Floats],
) -> tuple[Terms, list[Floats]]:
    """Improve the main effects and each family's table, given the trees that made it."""
    rows, settings = booster.rows, booster.settings
    assert rows.partitions is not None
    joint = [k for k, table in enumerate(tables) if table.any()]
    logs = [_scored(table) for _, table in main_effects.tables]
    logs = [np.c_[own, own @ (n := rows.counts(k) + 1e-9) / n.sum()] for k, own in enumerate(logs)]
    logs += [_scored(tables[k]) for k in joint]
    bias = main_effects.bias + np.log(rows.sampled)
    prior, scales = bias - np.logaddexp.reduce(bias), rows.scales * rows.sampled
    current = _Tables(prior, banding.without_rows(), [families[k] for k in joint], logs, scales)
    best, losses = logs, list[float]()
    steps, slope, rate = list[Floats](), 0.0, _FIRST_RATE
    for _ in progress(range(settings.rounds), "Every row", "pass", booster.verbose):
        loss, *sums = rows.partitions.total(current.sums)
        if loss < min(losses, default=np.inf):
            best = current.logs
        losses.append(loss)
        if should_stop_refining(losses):
            break
        if not steps:
            booster = _with_further_attributes(booster, sums)
        else:  # All tables step at once, and may overshoot together. The secant tells by how far.
            lost = max(slope - _slope(sums, steps), 1e-300)
            rate = min(1.0, rate * min(_MOST_RATE_GROWTH, _SECANT_SHARE * slope / lost))
        steps = [
            _main_effect_step(booster, k, sums[k], current.logs[k])
            for k in range(rows.n_attributes)
        ]
        for k, own in zip(joint, sums[len(steps) :], strict=True):
            steps.append(_trees_step(booster, banding, families[k], trees[k], own))
        slope = _slope(sums, steps)
        current = replace(
            current, logs=[old + rate * new for old, new in zip(current.logs, steps, strict=True)]
        )
    moves, tables = [new - old for new, old in zip(best, logs, strict=True)], list(tables)
    for k, move in zip(joint, moves[rows.n_attributes :], strict=True):
        tables[k] = _moved(tables[k], move)
    pairs = zip(main_effects.tables, moves, strict=False)
    return Terms(
        main_effects.bias, [(n, _moved(own, move[:, :-1])) for (n, own), move in pairs]
    ), tables


def _with_further_attributes(booster: Booster, sums: list[Floats]) -> Booster:
    """Give a main effect to each attribute whose effect the sample was too small to show."""
    found = np.zeros(booster.rows.n_attributes, bool)
    for node, (gradients, hessians) in enumerate(sums[: len(found)]):
        freedom = (hessians / (hessians + 1)).sum()
        found[node] = (gradients**2 / (hessians + 1)).sum() > freedom + 20 + 7 * freedom**0.5
    attributes = booster.attributes
    return booster.with_attributes(has_terms=attributes.has_terms | found & attributes.allowed)


def _main_effect_step(booster: Booster, node: int, sums: Floats, main_effect: Floats) -> Floats:
    if node not in booster.active:
        return np.zeros(main_effect.shape)
    n_ordered, seed = booster.attributes.n_ordered[node], int(booster.rng.integers(2**31))
    own = booster.settings
    step = main_effect_step(
        sums, n_ordered, 2 * own.main_effect_rate, own.ridge, own.partitions, seed
    )[0]
    if constraint := booster.attributes.constraints[node]:
        bins = 0, slice(n_ordered)
        step[bins] = monotone_step(step[bins], main_effect[bins], sums[1][bins], constraint)
    return step


def _trees_step(
    booster: Booster, banding: Banding, family: tuple[int, ...], trees: Sequence[Tree], sums: Floats
) -> Floats:
    """Fit some trees in turn to a table's histogram, each to what those before it have left."""
    settings, (gradients, hessians) = booster.settings, sums
    total, shape = np.zeros(gradients.shape), banding.n_bands[list(family)]
    joint = [tree.splits for tree in trees if len(set(tree.splits[:, 0].tolist())) > 1]
    for k in booster.rng.permutation(len(joint))[:_TREES]:
        splits, n_leaves = joint[k], 1 << len(joint[k])
        numbering = Tree(splits, np.arange(float(n_leaves))[None], np.empty(0))
        leaves = sum_trees([numbering], family, shape, 1).ravel().astype(np.intp)
        left = gradients - hessians * total, hessians
        by_leaf = np.array([[np.bincount(leaves, own, n_leaves) for own in each] for each in left])
        constraints = banding.attributes.constraints[splits[:, 0]]
        step, _ = tree_step(by_leaf, constraints, settings.tree_rates[0], settings.ridge)
        total += step[:, leaves]
    return total


def _slope(sums: list[Floats], steps: list[Floats]) -> float:
    """How fast the log likelihood rises along some steps."""
    return sum(float((own[0] * step).sum()) for own, step in zip(sums, steps, strict=True))


def _scored(table: Floats) -> Floats:
    flat = table.reshape(len(table), -1)
    return flat[1:] - flat[:1] if len(flat) == 2 else flat


def _moved(table: Floats, move: Floats) -> Floats:
    table = table.copy()
    table[-len(move) :] += move.reshape(-1, *table.shape[1:])
    return table - table.mean(axis=0)
