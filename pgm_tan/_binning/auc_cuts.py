"""A decision tree on one column, grown by AUC as Ling and Zhang propose.

For two classes, a cut's AUC on the rows of its leaf is a half plus half the gap between the
classes' shares below it. The widest such gap is Kolmogorov and Smirnov's statistic. So their test
tells a cut from noise, and allows for its being the best of many.
"""

import numpy as np
from scipy.special import kolmogi

from pgm_tan._binning.cuts import SortedColumn
from pgm_tan._support.arrays import Bools, Floats
from pgm_tan._support.limits import check_cells

LEVEL = 0.01  # the probability, at most, that a leaf of pure noise is split


def auc_cuts(column: SortedColumn) -> Floats:
    """Split each leaf where AUC gains most, among the cuts that noise would hardly give."""
    boundaries = column.boundaries()
    if not len(boundaries):
        return np.empty(0)
    counts = _class_counts(column)
    totals, splits, pending = counts.sum(axis=0), [], [(0, len(counts))]
    while pending:
        start, stop = pending.pop()
        present = counts[start:stop].any(axis=0)
        running = counts[start:stop, present].cumsum(axis=0)
        below, whole = running[:-1], running[-1]
        sound = np.flatnonzero(_beyond_noise(below, whole))
        if len(whole) > 1 and len(sound):
            gains = _gains(below[sound] / whole, whole / totals[present])
            split = start + 1 + sound[np.argmax(gains >= gains.max() * (1 - 1e-10))]
            splits.append(split)
            pending += [(start, split), (split, stop)]
    return column.cuts_before(boundaries[np.sort(np.array(splits, np.int64)) - 1])


def _class_counts(column: SortedColumn) -> Floats:
    """Weigh the classes at each distinct value, shape (values, classes)."""
    ranks = np.r_[0, np.cumsum(column.values[1:] > column.values[:-1])]
    shape = (int(ranks[-1]) + 1, int(column.labels.max()) + 1)
    check_cells(6 * shape[0] * shape[1], "Cutting by AUC (distinct values x classes)")
    counts = np.zeros(shape)
    np.add.at(counts, (ranks, column.labels), column.weights)
    return counts


def _beyond_noise(below: Floats, whole: Floats) -> Bools:
    """Mark the cuts that set some class apart from the rest, with Bonferroni's correction."""
    shares, n_tests = whole / whole.sum(), len(whole) if len(whole) > 2 else 1
    excess = abs(below - below.sum(axis=1, keepdims=True) * shares)
    return np.any(excess > kolmogi(LEVEL / n_tests) * np.sqrt(whole * (1 - shares)), axis=1)


def _gains(below: Floats, in_leaf: Floats) -> Floats:
    """Add up, over the pairs of classes, twice the share of their tied rows that a cut wins.

    ``below`` is each class's share of its rows in the leaf, and ``in_leaf`` of all its rows.
    """
    gains = np.zeros(len(below))
    for c in range(1, len(in_leaf)):
        gains += in_leaf[c] * (abs(below[:, :c] - below[:, [c]]) * in_leaf[:c]).sum(axis=1)
    return gains
