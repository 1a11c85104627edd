"""From a blend to a network: its `Terms`, a node for each band, and the population."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from pgm_tan._learning.boosting.bags import Booster
from pgm_tan._learning.boosting.bands import Banding
from pgm_tan._learning.boosting.blending import Blend
from pgm_tan._learning.boosting.trees import Tree, sum_trees
from pgm_tan._learning.parameters.population import Terms, fit_population
from pgm_tan._learning.parameters.smoothing import backed_off, tables_with_true_pairs
from pgm_tan._learning.training.sample import Partition, Sample
from pgm_tan._learning.training.training import Training
from pgm_tan._network.inference.chordal import ChordalNetwork, Parents, families_of, parents_first
from pgm_tan._network.inference.factors import Factor
from pgm_tan._support.kernels import thread_map, worthwhile
from pgm_tan._support.types import Floats, Ints

Pair = tuple[int, int]

_MOST_ROWS = 1_000  # for measuring arcs; the rows are shuffled


@dataclass(frozen=True)
class BandedNetwork:
    """A learned network, whose attributes are the kept ones and then their bands."""

    kept: tuple[int, ...]  # positions among the training table's attributes
    bands: Mapping[int, tuple[int, ...]]  # for a position in the network, each state's band
    network: ChordalNetwork
    # For each arc (parent, child) that changes the odds, the root mean square of that change in
    # nats. The other arcs only describe how the attributes go together.
    effects: Mapping[Pair, float]


def trees_by_family(blend: Blend, parents: Parents) -> list[list[Tree]]:
    """Put each tree in the family of its latest attribute, which holds all its others."""
    turns, trees = np.argsort(parents_first(parents)).tolist(), [list[Tree]() for _ in parents]
    for tree in blend.boosted.trees:
        trees[max(tree.splits[:, 0].tolist(), key=turns.__getitem__, default=0)].append(tree)
    return trees


def family_tables(blend: Blend, banding: Banding, parents: Parents, threads: int) -> list[Floats]:
    """Add up a blend's trees and counts as one table for each family, shape (classes, *bands)."""
    families, trees = families_of(parents), trees_by_family(blend, parents)

    def table_of(node: int) -> Floats:
        family, shape = families[node], banding.n_bands[list(families[node])]
        table = sum_trees(trees[node], family, shape, len(blend.bias))
        table *= blend.scale / blend.boosted.n_bags
        for weight, counted in zip(blend.weights, blend.counted, strict=True):
            if counted.family[-1] == node:
                table += weight * Factor((-1, *counted.family), counted.table).spread_over(
                    (-1, *family)
                )
        return table - table.mean(axis=0)

    steps = 1_000 * len(blend.boosted.trees)
    return thread_map(table_of, range(len(parents)), worthwhile(threads, steps))


def arc_effects(
    tables: list[Floats], banding: Banding, parents: Parents, weights: Floats
) -> dict[Pair, float]:
    """Measure how far the log odds are from additive in the two ends of each arc.

    That is the second difference, as the two take the values of other rows, in root mean square.
    """
    own, weights = banding.codes[:, :_MOST_ROWS].astype(np.int64), weights[:_MOST_ROWS]
    shifts = np.array([np.roll(column, 1 + node) - column for node, column in enumerate(own)])
    differences: dict[frozenset[int], Floats] = defaultdict(lambda: np.zeros(()))
    for family, table in zip(families_of(parents), tables, strict=True):
        cells = np.ravel_multi_index(tuple(own[list(family)]), table.shape[1:])
        logs = table.reshape(len(table), -1)
        strides = np.cumprod([1, *table.shape[:1:-1]])[::-1]
        moves = dict(zip(family, shifts[list(family)] * strides[:, None], strict=True))
        for a, b in combinations(family, 2):
            both, neither = logs[:, cells + moves[a] + moves[b]], logs[:, cells]
            change = both - logs[:, cells + moves[a]] - logs[:, cells + moves[b]] + neither
            differences[frozenset((a, b))] = differences[frozenset((a, b))] + change
    # Two centred classes each show half of the change in their log odds, and a second difference
    # has four times the variance of the interaction itself.
    arcs = [(parent, child) for child, group in enumerate(parents) for parent in group]
    squares = ((differences[frozenset(arc)] ** 2).mean(axis=0) for arc in arcs)
    sizes = [float(np.sqrt(np.average(square, weights=weights))) for square in squares]
    return {arc: size for arc, size in zip(arcs, sizes, strict=True) if size > 1e-9}


def assemble(
    booster: Booster,
    banding: Banding,
    parents: Parents,
    main_effects: Terms,
    tables: list[Floats],
    effects: Mapping[Pair, float],
) -> BandedNetwork:
    """Make the network. In joint tables a band stands for its attribute, which hangs below it.

    ``parents``, ``tables`` and ``effects`` number the attributes by their place ``k`` in the
    shortlist. ``chosen[k]`` is its own node, and ``nodes[k]`` its node in joint tables.
    """
    rows, chosen, families = booster.rows, banding.chosen.tolist(), families_of(parents)
    n_attributes = len(rows.n_states)
    joined = {member for family in families if len(family) > 1 for member in family}
    banded = [k for k in sorted(joined) if banding.n_bands[k] < len(banding.maps[k])]
    nodes = dict(enumerate(chosen)) | {k: n_attributes + i for i, k in enumerate(banded)}

    node_parents: list[tuple[int, ...]] = [()] * (n_attributes + len(banded))
    counts = rows.total(
        partial(_counts, banding.without_rows() if rows.partitions else banding, families)
    )
    counted_tables = list(map(backed_off, counts[:n_attributes]))
    counted_tables += [np.empty(0)] * len(banded)
    for k in banded:
        node_parents[chosen[k]] = (nodes[k],)
        counted_tables[chosen[k]] = _within_bands(counted_tables[chosen[k]], banding.maps[k])
    for k, table in enumerate(tables_with_true_pairs(parents, counts[n_attributes:])):
        if k in joined:
            node_parents[nodes[k]] = tuple(map(nodes.__getitem__, parents[k]))
            counted_tables[nodes[k]] = table
    reference = ChordalNetwork(
        np.ones(1), tuple(node_parents), tuple(t[None] for t in counted_tables)
    )

    terms = list(main_effects.tables)
    for k, (family, table) in enumerate(zip(families, tables, strict=True)):
        terms.append(
            (tuple(nodes[n] for n in family), table if k in joined else table[:, banding.maps[k]])
        )
    # Boosting scaled each class's weights to its evidence; this restores their shares.
    bias = main_effects.bias - np.log(rows.scales)
    bands = {chosen[k]: tuple(banding.maps[k].tolist()) for k in banded}
    return BandedNetwork(
        kept=tuple(booster.attributes.positions.tolist()),
        bands=bands,
        network=fit_population(Terms(bias, terms), reference, rows, bands),
        effects={(nodes[parent], nodes[child]): size for (parent, child), size in effects.items()},
    )


def _counts(banding: Banding, families: list[tuple[int, ...]], rows: Sample) -> list[Floats]:
    """Count each attribute's states, and then each family's bands, without the class."""
    if isinstance(rows, Partition):
        banding = banding.of(rows)
    by_state = zip(rows.codes, rows.n_states, strict=True)
    states: list[Any] = [np.bincount(own, rows.row_weights(), n + 1)[:-1] for own, n in by_state]
    return [*states, *(banding.count(family, rows)[0].sum(axis=0) for family in families)]


def _within_bands(shares: Floats, bands: Ints) -> Floats:
    """Turn P(state) into P(state | band), shape (bands, states)."""
    table = (bands == np.arange(bands.max() + 1)[:, None]) * shares
    return table / table.sum(axis=1, keepdims=True)


def main_effect_terms(blend: Blend) -> Terms:
    """Give a blend's bias and main effects, which are over states and not bands."""
    terms: list[tuple[tuple[int, ...], Floats]] = []
    for node, main_effect in enumerate(blend.boosted.main_effects):
        logs = np.zeros((len(blend.bias), main_effect.shape[1]))
        logs[-len(main_effect) :] = blend.scale * main_effect
        terms.append(((node,), logs - logs.mean(axis=0)))
    return Terms(blend.bias, terms)


def key_attribute(training: Training) -> int | None:
    """Find a categorical attribute whose values and the units correspond one to one."""
    if (groups := training.rows.units.groups) is None or len(training.variables) < 2:
        return None
    for node, variable in enumerate(training.variables):
        codes = training.sample.codes[node]
        if variable.cuts is None and (known := codes < variable.code_of_missing).mean() > 0.5:
            pairs = pd.DataFrame({"state": codes[known], "unit": groups[known]}).drop_duplicates()
            if pairs["state"].is_unique and pairs["unit"].is_unique:
                return node
    return None


def with_key(learned: BandedNetwork, key: int, counts: Floats) -> BandedNetwork:
    """Add a `key_attribute` to a network, given its counts of shape (classes, states + 1).

    Held-out units cannot judge its effect, so it stays out of boosting, and has the class as its
    only parent. A known unit adds its own counts as evidence. A new one is summed out, which
    leaves exactly the boosted answer.
    """
    by_state, network, place = counts[:, :-1].T, learned.network, bisect(learned.kept, key)
    joint = (backed_off(by_state) * (by_state.sum(axis=1, keepdims=True) + 0.5)).T

    def moved(nodes: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(node + (node >= place) for node in nodes)

    parents, tables = list(map(moved, network.parents)), list(network.tables)
    parents.insert(place, ())
    tables.insert(place, np.ascontiguousarray(joint / joint.sum(axis=1, keepdims=True)))
    return BandedNetwork(
        tuple(sorted((*learned.kept, key))),
        {node + (node >= place): groups for node, groups in learned.bands.items()},
        ChordalNetwork(network.prior, tuple(parents), tuple(tables)),
        {(a + (a >= place), b + (b >= place)): size for (a, b), size in learned.effects.items()},
    )
