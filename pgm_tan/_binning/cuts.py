"""Ways to choose the cut points of a numeric column."""

from dataclasses import dataclass

import numpy as np

from pgm_tan._binning.mdl import mdl_splits
from pgm_tan._support.arrays import Floats, Ints


@dataclass(frozen=True)
class SortedColumn:
    """The rows of a numeric column that have a value, by rising value."""

    values: Floats
    labels: Ints
    weights: Floats

    @classmethod
    def of(cls, numbers: Floats, labels: Ints, weights: Floats | None) -> "SortedColumn":
        """Sort a column. Infinities count as the nearest finite value, so every cut is finite."""
        finite = np.isfinite(numbers)
        if finite.all():
            values, rows = _in_order(numbers)
        else:
            present = np.flatnonzero(~np.isnan(numbers) & finite.any())
            span = numbers[finite].min(initial=np.inf), numbers[finite].max(initial=-np.inf)
            values, rows = _in_order(numbers[present].clip(*span))
            rows = present[rows]
        narrow = labels.astype(np.min_scalar_type(labels.max(initial=0)))  # to stay in the cache
        weights = np.ones(len(rows)) if weights is None else weights.take(rows)
        return cls(values, narrow.take(rows).astype(np.int64), weights)

    def between(self, start: int, stop: int) -> "SortedColumn":
        """Some consecutive rows."""
        rows = slice(start, stop)
        return SortedColumn(self.values[rows], self.labels[rows], self.weights[rows])

    def boundaries(self) -> Ints:
        """The rows whose value is above that of the row before, which is where a cut can be."""
        return np.flatnonzero(self.values[1:] > self.values[:-1]) + 1

    def cuts_nearest(self, boundaries: Ints, below: Floats, wanted: Floats) -> Floats:
        """Cut at the boundaries whose mass below them is nearest to each one wanted."""
        nearest = np.searchsorted((below[:-1] + below[1:]) / 2, wanted)
        return self.cuts_before(boundaries[np.unique(nearest)])

    def cuts_before(self, rows: Ints) -> Floats:
        """The midpoints between some rows' values and the values before them."""
        low, high = self.values[rows - 1], self.values[rows]
        middle = low / 2 + high / 2
        return np.where((low <= middle) & (middle < high), middle, low)


def mdl_cuts(column: SortedColumn) -> Floats:
    """Split where class entropy falls most, for as long as Fayyad and Irani's criterion allows."""
    splits = mdl_splits(column.values, column.labels, column.weights)
    return column.cuts_before(np.sort(np.array(splits, np.int64)))


def frequency_cuts(column: SortedColumn, n_bins: int) -> Floats:
    """Cut between distinct values, as near as can be to equal weight in each bin.

    A value that would overfill a bin counts as one binful, so the other bins share what it leaves.
    """
    boundaries = column.boundaries()
    if len(boundaries) < n_bins:
        return column.cuts_before(boundaries)
    masses = np.add.reduceat(column.weights, np.r_[0, boundaries])
    rising = np.sort(masses)
    heaviest, rest = rising[::-1][:n_bins], rising.cumsum()[::-1][:n_bins]
    binfuls = rest / np.arange(n_bins, 0, -1)  # once each heavier value has a bin of its own
    below = np.minimum(masses, binfuls[np.argmax(heaviest <= binfuls)]).cumsum()
    return column.cuts_nearest(boundaries, below[:-1], below[-1] * np.arange(1, n_bins) / n_bins)


def width_cuts(column: SortedColumn, n_bins: int) -> Floats:
    """Cut the range of the values into bins of equal width."""
    if not len(column.values) or column.values[0] == column.values[-1]:
        return np.empty(0)
    low, high = column.values[0] / 2, column.values[-1] / 2  # halved, their distance is finite
    return np.unique(2 * (low + (high - low) / n_bins * np.arange(1, n_bins)))


def _in_order(numbers: Floats) -> tuple[Floats, Ints]:
    """Sort numbers, and say where each came from, in half the time that ``argsort`` takes.

    Each position rides in the last bits of its number, through numpy's far quicker plain sort.
    """
    last_bits = 2 ** len(numbers).bit_length() - 1
    keys = numbers.view(np.int64) >> 63  # flipped thus, floats are in the order of their bits
    keys &= np.iinfo(np.int64).max
    keys ^= numbers.view(np.int64)
    keys &= ~last_bits
    keys |= np.arange(len(numbers))
    keys.sort()
    rows = keys & last_bits
    values = numbers.take(rows)
    if (values[1:] < values[:-1]).any():  # among those that differ in their last bits alone
        keys |= last_bits
        alike = keys[1:] == keys[:-1]
        places = np.flatnonzero(np.r_[alike, False] | np.r_[False, alike])
        mended = places[np.argsort(values[places])]
        values[places], rows[places] = values[mended], rows[mended]
    return values, rows
