"""Many cuts, for a learner that smooths over neighbouring bins itself."""

from itertools import pairwise

import numpy as np

from pgm_tan._binning.cuts import SortedColumn, mdl_cuts
from pgm_tan._support.arrays import Floats, Ints

_MOST_QUANTILES = 64
_FEWEST_IN_TAIL = 8  # rows, by weight
_FEWEST_TO_SPLIT = 32  # MDL lets a handful of rows be split by chance


def fine_cuts(numbers: Floats, labels: Ints, weights: Floats | None, cells: float) -> Floats:
    """Cut at quantiles, and again wherever the class changes sharply within a bin.

    With few ``cells`` for the column's tables there are fewer bins, which leaves room for arcs.
    """
    room = np.sqrt(cells / (labels.max(initial=1) + 1))
    n_bins = int(np.clip(room, 2, _MOST_QUANTILES))
    column = SortedColumn.of(numbers, labels, weights)
    boundaries = column.boundaries()
    if len(boundaries) < n_bins:
        return column.cuts_before(boundaries)
    cuts = _quantile_cuts(column, boundaries, n_bins)
    refined = np.union1d(cuts, _cuts_within(column, cuts))
    return refined if len(refined) < room else cuts


def _quantile_cuts(column: SortedColumn, boundaries: Ints, n_bins: int) -> Floats:
    """Cut at quantiles, and halve the two end bins again and again, since risk gathers in tails.

    A very common value counts as two bins at most, so it does not use up the cuts of the others.
    """
    masses = np.add.reduceat(column.weights, np.r_[0, boundaries])
    below = np.minimum(masses, 2 * masses.sum() / n_bins).cumsum()
    tails = 1 / n_bins / 2.0 ** np.arange(1, 1 + n_bins // 12)
    tails = tails[tails * masses.sum() >= _FEWEST_IN_TAIL]
    wanted = np.r_[np.arange(1, n_bins) / n_bins, tails, 1 - tails]
    return column.cuts_nearest(boundaries, below[:-1] / below[-1], wanted)


def _cuts_within(column: SortedColumn, cuts: Floats) -> list[float]:
    """MDL's cuts of each bin, which find a threshold that falls between two quantiles."""
    edges = np.r_[0, column.values.searchsorted(cuts, side="right"), len(column.values)]
    bins = (column.between(*ends) for ends in pairwise(edges.tolist()))
    return [cut for own in bins if own.weights.sum() >= _FEWEST_TO_SPLIT for cut in mdl_cuts(own)]
