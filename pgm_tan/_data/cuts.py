"""Ways to choose the cut points of a numeric column."""

from dataclasses import dataclass

import numpy as np
from scipy.special import entr

from pgm_tan._core.arrays import Floats, Ints
from pgm_tan._support.kernels import kernel


@dataclass(frozen=True)
class SortedColumn:
    """The rows of a numeric column that have a value, by rising value."""

    values: Floats
    labels: Ints
    weights: Floats

    @classmethod
    def of(cls, numbers: Floats, labels: Ints, weights: Floats | None) -> "SortedColumn":
        """Sort a column. Infinities count as the nearest finite value, so every cut is finite."""
        finite = numbers[np.isfinite(numbers)]
        rows = np.flatnonzero(~np.isnan(numbers) & bool(len(finite)))
        rows = rows[np.argsort(numbers[rows])]
        values = numbers[rows].clip(finite.min(initial=np.inf), finite.max(initial=-np.inf))
        return cls(values, labels[rows], np.ones(len(rows)) if weights is None else weights[rows])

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
    splits, pending = [], [(0, len(column.values))]
    while pending:
        start, stop = pending.pop()
        labels, weights = column.labels[start:stop], column.weights[start:stop]
        gains = split_gains(column.values[start:stop], labels, weights)
        if gains.max(initial=0.0) <= 0:
            continue
        split = int(np.argmax(gains >= gains.max() - 1e-10)) + 1  # the first, up to rounding
        if gains[split - 1] > _mdl_threshold(labels, weights, split):
            splits.append(start + split)
            pending += [(start, start + split), (start + split, stop)]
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


def split_gains(values: Floats, labels: Ints, weights: Floats) -> Floats:
    """The fall in class entropy, in nats, from a cut after each row but the last.

    Between equal values, where no cut can be, it is 0.
    """
    if len(values) < 2 or values[0] == values[-1]:
        return np.zeros(max(0, len(values) - 1))
    n_classes = int(labels.max()) + 1
    before = _running_entropy(labels, weights, n_classes)
    after = _running_entropy(labels[::-1].copy(), weights[::-1].copy(), n_classes)[::-1]
    return (before[-1] - before[:-1] - after[1:]) / weights.sum() * (values[1:] > values[:-1])


def _mdl_threshold(labels: Ints, weights: Floats, split: int) -> float:
    """The gain that pays for describing the cut and the classes on its two sides."""

    def class_cost(rows: slice) -> float:
        counts = np.bincount(labels[rows], weights[rows])
        return np.count_nonzero(counts) * entr(counts / counts.sum()).sum()

    n_classes, total = np.count_nonzero(np.bincount(labels)), weights.sum()
    patterns = n_classes * np.log(3) + np.log1p(-2 * 3.0**-n_classes)  # log(3 ** n_classes - 2)
    saved = class_cost(slice(None)) - class_cost(slice(split)) - class_cost(slice(split, None))
    return (np.log(max(total - 1, 1)) + patterns - saved) / total


@kernel
def _running_entropy(labels: Ints, weights: Floats, n_classes: int) -> Floats:
    """The class entropy of the rows up to and including each one, times their weight."""
    counts, terms = np.zeros(n_classes), np.zeros(n_classes)
    result, total, summed = np.empty(len(labels)), 0.0, 0.0
    for row in range(len(labels)):
        label = labels[row]
        counts[label] += weights[row]
        total += weights[row]
        term = counts[label] * np.log(counts[label])
        summed += term - terms[label]
        terms[label] = term
        result[row] = total * np.log(total) - summed
    return result
