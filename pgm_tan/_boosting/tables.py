"""From a blend of trees and counts to one table of log odds for each family."""

from collections import defaultdict
from itertools import combinations
from typing import NamedTuple

import numpy as np

from pgm_tan._boosting.bags import Trainer, Tree
from pgm_tan._boosting.bands import Banding
from pgm_tan._boosting.blending import Blend
from pgm_tan._boosting.task import Pair
from pgm_tan._inference.chordal import Parents, families_of, parents_first
from pgm_tan._inference.elimination import Factor
from pgm_tan._support.arrays import Codes, Floats, Ints
from pgm_tan._support.kernels import bare_kernel, thread_map, worthwhile

_MOST_ROWS = 1_000  # for measuring arcs; the rows are shuffled


class Odds(NamedTuple):
    """A blend, with all its terms but the curves and the bias as one table for each family."""

    blend: Blend
    tables: list[Floats]  # each (classes, *bands)
    effects: dict[Pair, float]  # of the arcs that change the odds


def odds_of(blend: Blend, banding: Banding, parents: Parents, trainer: Trainer) -> Odds:
    """Add up a blend's trees and counts, and measure the arcs."""
    tables = _tables(blend, banding, parents, trainer.threads)
    return Odds(blend, tables, _arc_effects(tables, banding, parents, trainer.rows.weights))


def _tables(blend: Blend, banding: Banding, parents: Parents, threads: int) -> list[Floats]:
    families, turns = families_of(parents), np.argsort(parents_first(parents)).tolist()
    trees: dict[int, list[Tree]] = defaultdict(list)
    for tree in blend.boosted.trees:
        trees[max(tree.splits[:, 0].tolist(), key=turns.__getitem__, default=0)].append(tree)

    def table_of(node: int) -> Floats:
        family, shape = families[node], banding.n_bands[list(families[node])]
        table, members = np.zeros((len(blend.bias), shape.prod())), np.array(family, np.int64)
        leaves = np.empty(table.shape[1], np.uint16)
        for tree in trees.get(node, ()):
            _add_tree(table[-len(tree.values) :], leaves, members, shape, *tree[:2])
        table = table.reshape(-1, *shape) * (blend.scale / blend.boosted.n_bags)
        for weight, evidence in zip(blend.weights, blend.evidence, strict=True):
            for group in {family, (node,)} & evidence.tables.keys():
                term = Factor((-1, *group), evidence.tables[group])
                table += weight * term.spread_over((-1, *family))
        return table - table.mean(axis=0)

    steps = 1_000 * len(blend.boosted.trees)
    return thread_map(table_of, range(len(parents)), worthwhile(threads, steps))


def _arc_effects(
    tables: list[Floats], banding: Banding, parents: Parents, weights: Floats
) -> dict[Pair, float]:
    """Measure how far the log odds are from additive in the two ends of each arc.

    That is the second difference, as the two take the values of other rows, in root mean square.
    """
    own, weights = banding.codes[:, :_MOST_ROWS].astype(np.int64), weights[:_MOST_ROWS]
    shifts = np.array([np.roll(column, 1 + node) - column for node, column in enumerate(own)])
    differences: dict[frozenset[int], Floats] = defaultdict(lambda: np.zeros(()))
    for family, table in zip(families_of(parents), tables, strict=True):
        cells, logs = (
            np.ravel_multi_index(tuple(own[list(family)]), table.shape[1:]),
            table.reshape(len(table), -1),
        )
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


@bare_kernel
def _add_tree(
    table: Floats, leaves: Codes, family: Ints, shape: Ints, splits: Ints, values: Floats
) -> None:
    """Add a tree to a table of shape (scored classes, cells) whose family holds its attributes."""
    leaves[0], size = 0, 1
    for axis in range(len(family) - 1, -1, -1):
        for band in range(shape[axis] - 1, -1, -1):  # the first block is read, so it changes last
            bits = 0
            for level in range(len(splits)):
                if splits[level, 0] == family[axis]:
                    bits |= ((splits[level, 1] >> band) & 1) << level
            block = leaves[band * size : (band + 1) * size]
            for cell in range(size):
                block[cell] = leaves[cell] | bits
        size *= shape[axis]
    for c in range(len(table)):
        own, value = table[c], values[c]
        for cell in range(size):
            own[cell] += value[leaves[cell]]
