"""Many cuts, for a learner that smooths over neighbouring bins itself."""

import numpy as np

from pgm_tan._core.arrays import Floats, Ints
from pgm_tan._data.cuts import SortedColumn

_BINS = 64
_FEWEST_IN_TAIL = 8  # rows, by weight


def fine_cuts(numbers: Floats, labels: Ints, weights: Floats | None) -> Floats:
    """Cut at quantiles, and halve the two end bins again and again, since risk gathers in tails.

    A very common value counts as two bins at most, so it does not use up the cuts of the others.
    """
    column = SortedColumn.of(numbers, labels, weights)
    boundaries = column.boundaries()
    if len(boundaries) < _BINS:
        return column.cuts_before(boundaries)
    masses = np.add.reduceat(column.weights, np.r_[0, boundaries])
    below = np.minimum(masses, 2 * masses.sum() / _BINS).cumsum()
    tails = 1 / _BINS / 2.0 ** np.arange(1, 6)
    tails = tails[tails * masses.sum() >= _FEWEST_IN_TAIL]
    wanted = np.r_[np.arange(1, _BINS) / _BINS, tails, 1 - tails]
    return column.cuts_nearest(boundaries, below[:-1] / below[-1], wanted)
