"""Many cuts, for a learner that smooths over neighbouring bins itself."""

import numpy as np

from pgm_tan._core.arrays import Floats, Ints
from pgm_tan._data.cuts import SortedColumn

_MOST_BINS = 64
_FEWEST_IN_TAIL = 8  # rows, by weight


def fine_cuts(numbers: Floats, labels: Ints, weights: Floats | None, cells: float) -> Floats:
    """Cut at quantiles, and halve the two end bins again and again, since risk gathers in tails.

    A very common value counts as two bins at most, so it does not use up the cuts of the others.
    With few ``cells`` for the column's tables there are fewer bins, which leaves room for arcs.
    """
    n_bins = int(np.clip(np.sqrt(cells / (labels.max(initial=1) + 1)), 2, _MOST_BINS))
    column = SortedColumn.of(numbers, labels, weights)
    boundaries = column.boundaries()
    if len(boundaries) < n_bins:
        return column.cuts_before(boundaries)
    masses = np.add.reduceat(column.weights, np.r_[0, boundaries])
    below = np.minimum(masses, 2 * masses.sum() / n_bins).cumsum()
    tails = 1 / n_bins / 2.0 ** np.arange(1, 1 + n_bins // 12)
    tails = tails[tails * masses.sum() >= _FEWEST_IN_TAIL]
    wanted = np.r_[np.arange(1, n_bins) / n_bins, tails, 1 - tails]
    return column.cuts_nearest(boundaries, below[:-1] / below[-1], wanted)
