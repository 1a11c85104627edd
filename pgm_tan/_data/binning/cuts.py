"""Ways to choose the cut points of a numeric column, and to round them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import kolmogi

from pgm_tan._data.binning.mdl import mdl_splits
from pgm_tan._support.limits import check_cells
from pgm_tan._support.types import Bools, Floats, Ints

LEVEL = 0.01  # the probability, at most, that a leaf of pure noise is split
_MOST_QUANTILES, _MOST_CODES = 64, 1_000
_FEWEST_IN_TAIL = 8  # rows, by weight
_FEWEST_TO_SPLIT = 32  # MDL lets a handful of rows be split by chance

_MOVABLE = 0.4  # of the rows in a bin, which a cut at its edge may pass over
_DAY = np.timedelta64(1, "D")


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
        narrow = labels.astype(np.min_scalar_type(labels.max(initial=0)))  # fits the CPU's cache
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

    A float's lowest bits are replaced by its row's position, so that numpy's far quicker plain
    sort carries the position along. Numbers that differ only in those bits are then sorted again.
    """
    last_bits = 2 ** len(numbers).bit_length() - 1
    # Flipping all but the sign bit of the negative floats makes them all sort as integers do.
    keys = numbers.view(np.int64) >> 63
    keys &= np.iinfo(np.int64).max
    keys ^= numbers.view(np.int64)
    keys &= ~last_bits
    keys |= np.arange(len(numbers))
    keys.sort()
    rows = keys & last_bits
    values = numbers.take(rows)
    if (values[1:] < values[:-1]).any():
        keys |= last_bits
        alike = keys[1:] == keys[:-1]
        places = np.flatnonzero(np.r_[alike, False] | np.r_[False, alike])
        mended = places[np.argsort(values[places])]
        values[places], rows[places] = values[mended], rows[mended]
    return values, rows


def auc_cuts(column: SortedColumn) -> Floats:
    """Split each leaf where AUC gains most, among the cuts that noise would hardly give.

    This is Ling and Zhang's decision tree on one column. For two classes, a cut's AUC on the rows
    of its leaf is a half plus half the difference between the classes' shares below it. The
    largest such difference is Kolmogorov and Smirnov's statistic. So their test tells a cut from
    noise, and allows for its being the best of many.
    """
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


def fine_cuts(column: SortedColumn, cells: float) -> Floats:
    """Cut at quantiles, and again wherever the class changes sharply within a bin.

    So many cuts are for a learner that smooths over neighbouring bins itself. With few ``cells``
    for the column's tables there are fewer bins, which leaves room for arcs.
    """
    room = np.sqrt(cells / (column.labels.max(initial=1) + 1))
    n_bins = int(np.clip(room, 2, _MOST_QUANTILES))
    boundaries = column.boundaries()
    if len(boundaries) < n_bins:
        return column.cuts_before(boundaries)
    cuts = _quantile_cuts(column, boundaries, n_bins)
    if len(boundaries) < min(room, _MOST_CODES) and _values_differ(column, boundaries, cuts):
        return column.cuts_before(boundaries)
    # On few rows MDL can split no bin, but it finds a threshold in the whole column.
    few = column.weights.sum() < 2 * _FEWEST_TO_SPLIT * n_bins
    refined = np.union1d(cuts, mdl_cuts(column) if few else _cuts_within(column, cuts))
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


def _values_differ(column: SortedColumn, boundaries: Ints, cuts: Floats) -> bool:
    """Tell whether the values within bins differ in their classes, as numbered districts do."""
    counts = _class_counts(column)
    bins = cuts.searchsorted(column.values[np.r_[0, boundaries]])
    by_bin = (bins == np.arange(len(cuts) + 1)[:, None]) @ counts
    expected = by_bin[bins] * (counts.sum(axis=1) / by_bin.sum(axis=1)[bins])[:, None]
    chi_square = ((counts - expected) ** 2 / (expected + 1e-9)).sum()
    freedom = ((np.bincount(bins) - 1) * (np.count_nonzero(by_bin, axis=1) - 1)).sum()
    return bool(chi_square > freedom + 5 * np.sqrt(2 * freedom + 1))


def _cuts_within(column: SortedColumn, cuts: Floats) -> list[float]:
    """MDL's cuts of each bin, which find a threshold that falls between two quantiles."""
    edges = np.r_[0, column.values.searchsorted(cuts, side="right"), len(column.values)]
    bins = (column.between(*ends) for ends in pairwise(edges.tolist()))
    return [cut for own in bins if own.weights.sum() >= _FEWEST_TO_SPLIT for cut in mdl_cuts(own)]


def group_states(weights: Floats, n_ordered: int, n_groups: int, total: float) -> Ints:
    """Put each of a column's states in one of some groups, given their weights among a total.

    The first ``n_ordered`` states are grouped at quantiles, and those after them are one group
    more. Of categories, the commonest have a group each, and the others share the last.
    """
    if not n_ordered:
        return np.argsort(-weights, kind="stable").argsort().clip(0, n_groups - 1)
    middles = (weights.cumsum() - weights / 2) / total
    groups = (middles * n_groups).astype(np.int64).clip(0, n_groups - 1)
    groups[n_ordered:] = n_groups
    return groups


def round_cuts(cuts: Floats, column: SortedColumn, dated: bool) -> Floats:
    """Move each cut to the roundest number nearby. A date's is just before a round moment."""
    if not len(cuts):
        return cuts
    below = column.weights.cumsum()
    edges = np.r_[0, np.r_[0, below][column.values.searchsorted(cuts, "right")], below[-1]]
    room = _MOVABLE * np.diff(edges)
    lows = column.values[below.searchsorted(edges[1:-1] - room[:-1])]
    highs = column.values[below.searchsorted(edges[1:-1] + room[1:]).clip(0, len(below) - 1)]
    near = _moments_near if dated else _numbers_near
    windows = zip(cuts.tolist(), lows.tolist(), highs.tolist(), strict=True)
    return np.unique(
        [
            next((x for x in near(cut, low, high) if low <= x < high), cut)
            for cut, low, high in windows
        ]
    )


def _numbers_near(cut: float, low: float, high: float) -> Iterator[float]:
    """Offer the two multiples around a cut, of ever finer steps."""
    top = min(math.ceil(math.log10(max(abs(low), abs(high), 1e-280))), 307)
    for power in range(top, top - 14, -1):
        for digit in (5, 1):
            steps = cut / (digit * 10.0**power)
            for count in sorted(
                {math.floor(steps), math.ceil(steps)}, key=lambda n: abs(n - steps)
            ):
                yield float(f"{count * digit}e{power}")


def _moments_near(cut: float, *_: float) -> Iterator[float]:
    moment = np.datetime64(round(cut * 86_400), "s")
    for unit in ("Y", "M", "D", "h", "m", "s"):
        starts = (moment.astype(f"M8[{unit}]") + np.arange(2)).astype("M8[us]")
        days = (starts - np.datetime64(0, "us")) / _DAY
        yield from np.nextafter(days[np.argsort(abs(days - cut))], -np.inf).tolist()
