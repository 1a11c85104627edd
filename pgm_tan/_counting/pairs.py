"""Counts of every pair of attributes with the class, gaps in a slot of their own."""

from dataclasses import dataclass, replace

import numpy as np

from pgm_tan._counting.bitplanes import count_in_planes
from pgm_tan._counting.bundles import count_in_bundles, most_slots
from pgm_tan._counting.counts import FamilyCounts, count_singles
from pgm_tan._counting.sample import Sample
from pgm_tan._inference.chordal import Parents
from pgm_tan._support.arrays import Bools, Codes, Floats, Ints
from pgm_tan._support.kernels import bare_kernel, thread_map, worthwhile
from pgm_tan._support.limits import check_cells

# Bit planes cost states squared for 64 rows; adding rows one by one costs the same for any states.
_MOST_PLANE_STATES = 12
_MOST_BESIDE_BUNDLES = 7
_FEWEST_PLANE_ROWS_PER_CLASS = 512

MAX_ARC_CELLS = 1_000_000  # the largest table that a learner may make by choosing an arc


@dataclass(frozen=True)
class PairCounts:
    """The table of attributes ``i < j`` starts at ``cells[offsets[i, j]]``."""

    cells: Floats
    offsets: Ints  # (attributes, attributes); -1 for a pair too large to be an arc, not counted
    singles: FamilyCounts
    n_states: Ints
    n_classes: int

    def pair(self, first: int, second: int) -> Floats:
        """View two attributes' counts, shape (classes, first's slots, second's slots)."""
        if first > second:
            return self.pair(second, first).transpose(0, 2, 1)
        shape = (self.n_classes, self.n_states[first] + 1, self.n_states[second] + 1)
        start = self.offsets[first, second]
        return self.cells[start : start + shape[0] * shape[1] * shape[2]].reshape(shape)

    def families(self, parents: Parents) -> FamilyCounts:
        """Pick out the counts of a network whose attributes have one parent at most."""
        return FamilyCounts(
            tuple(
                self.pair(group[0], child) if group else self.singles.tables[child]
                for child, group in enumerate(parents)
            )
        )

    def __add__(self, other: "PairCounts") -> "PairCounts":
        return replace(self, cells=self.cells + other.cells, singles=self.singles + other.singles)


def pair_cells(n_states: Ints, n_classes: int) -> int:
    """The number of cells in the tables of all pairs that are counted."""
    rising = np.sort(n_states) + 1  # by slots, so that no matrix is made before the size is known
    partners = np.searchsorted(rising - 1, MAX_ARC_CELLS // (n_classes * (rising - 1)), "right")
    smaller = np.minimum(partners, np.arange(len(rising)))
    return n_classes * int(rising @ np.append(0, rising.cumsum())[smaller])


def count_pairs(sample: Sample, threads: int = 1) -> PairCounts:
    """Count all pairs: in bit planes or in bundles where that is faster, else one by one."""
    n_cells = pair_cells(sample.n_states, sample.n_classes)
    check_cells(n_cells, "Counting every pair of columns")
    slots, small = sample.n_states + 1, small_pairs(sample.n_states, sample.n_classes)
    sizes = np.triu(np.outer(slots, slots) * small, 1) * sample.n_classes
    offsets = np.where(small, sizes.cumsum().reshape(sizes.shape) - sizes, -1)
    cells = np.zeros(n_cells)
    threads = worthwhile(threads, sample.codes.size * sample.n_attributes / 16)

    done = _fit_planes(sample) & small.diagonal()
    found = count_in_planes(cells, offsets, sample, np.flatnonzero(done), threads)
    with_class = dict(zip(np.flatnonzero(done).tolist(), found, strict=True))
    bundled = (slots <= most_slots(sample)) & small.diagonal()
    if (bundled & ~done).any():
        with_class |= count_in_bundles(cells, offsets, sample, bundled | done, done, threads)
        done |= bundled
    if done.all():
        singles = FamilyCounts(tuple(with_class[j] for j in range(len(done))))
    else:
        _count_by_rows(cells, offsets, sample, done, threads)
        singles = count_singles(sample, threads)
    return PairCounts(cells, offsets, singles, sample.n_states, sample.n_classes)


def _fit_planes(sample: Sample) -> Bools:
    if (
        sample.weights is not None
        or sample.n_rows < _FEWEST_PLANE_ROWS_PER_CLASS * sample.n_classes
    ):
        return np.zeros(sample.n_attributes, bool)
    bundles_pair_up = (sample.n_states + 1) ** 2 <= most_slots(sample)
    return sample.n_states <= np.where(bundles_pair_up, _MOST_BESIDE_BUNDLES, _MOST_PLANE_STATES)


def _count_by_rows(cells: Floats, offsets: Ints, sample: Sample, done: Bools, threads: int) -> None:
    rows = (sample.codes, sample.labels, sample.row_weights(), sample.n_states)

    def count_partners(first: int) -> None:
        later = np.arange(first + 1, sample.n_attributes)
        later = later[offsets[first, later] >= 0]
        partners = later[~done[later]] if done[first] else later
        _scatter_pairs(cells, offsets[first], *rows, first, partners, np.empty(16384, np.uint32))

    thread_map(count_partners, range(sample.n_attributes - 1), threads)


@bare_kernel
def _scatter_pairs(
    cells: Floats,
    offsets: Ints,
    codes: Codes,
    labels: Ints,
    weights: Floats,
    n_states: Ints,
    first: int,
    partners: Ints,
    lines: Codes,
) -> None:
    """Add each row's weight to the tables of one attribute with each of its partners."""
    for start in range(0, len(labels), len(lines)):
        classes, block_weights = labels[start : start + len(lines)], weights[start:]
        own = codes[first, start:]
        for row in range(len(classes)):
            lines[row] = classes[row] * (n_states[first] + 1) + own[row]
        for k in range(len(partners)):
            table, column = cells[offsets[partners[k]] :], codes[partners[k], start:]
            slots = np.uint32(n_states[partners[k]] + 1)
            for row in range(len(classes)):
                table[lines[row] * slots + column[row]] += block_weights[row]


def small_pairs(n_states: Ints, n_classes: int) -> Bools:
    """Mark the pairs whose table with the class is within the limit, shape (nodes, nodes)."""
    return n_states[:, None] <= MAX_ARC_CELLS // (n_classes * n_states)
