"""Counts of every pair of attributes with the class, with a slot for missing values.

Rows are added one by one, unless one of two quicker ways applies.

A *bit plane* has one bit a row, set where an attribute is in a given slot. With the rows grouped by
class, a cell's count is the number of bits that two planes share within the class's words.
Slot 0 has no plane: its counts are what the others leave over.

A *bundle* is a few attributes whose joint slot fits in a byte. The table of two bundles holds that
of each attribute of one with each of the other, so two bundles of two give four pairs for one.
Counting is quick while a table stays in the processor's first cache. So each class is counted on
its own, in single bytes, and an attribute without missing values has no slot for them.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np
from numba.extending import intrinsic

from pgm_tan._learning.training.counts import FamilyCounts, count_singles
from pgm_tan._learning.training.sample import Sample
from pgm_tan._network.inference.chordal import Parents
from pgm_tan._support.kernels import bare_kernel, kernel, spans, thread_map, worthwhile
from pgm_tan._support.limits import check_cells
from pgm_tan._support.types import Bools, Codes, Floats, Ints, Positions

# Bit planes cost states squared for 64 rows; adding rows one by one costs the same for any states.
_MOST_PLANE_STATES = 12
_MOST_BESIDE_BUNDLES = 7
_FEWEST_PLANE_ROWS_PER_CLASS = 512

MAX_ARC_CELLS = 1_000_000  # the largest table that a learner may make by choosing an arc

_ROWS_AT_ONCE = 131_072  # a block's planes then stay in the processor's cache

_FEWEST_ROWS = 50_000  # below this, a kernel of its own is not worth compiling or loading
_MOST_CELLS = 100_000  # of two bundles' table, which then stays in the processor's cache
_ROWS_PER_CELL = 8  # or else taking the table apart would outweigh filling it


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


def count_in_planes(
    cells: Floats, offsets: Ints, sample: Sample, attributes: Ints, threads: int
) -> list[Floats]:
    """Add the pairs among some attributes to ``cells``; return their counts with the class."""
    if not len(attributes):
        return []
    # An attribute's rows in ``planes`` and ``totals`` run from its start to the next one's.
    starts = np.append(0, np.cumsum(sample.n_states[attributes] + 1))
    shares = [np.arange(share, len(attributes), threads) for share in range(threads)]
    singles = np.zeros((sample.n_classes, starts[-1]))
    for rows in spans(sample.n_rows, _ROWS_AT_ONCE):
        sizes = np.bincount(sample.labels[rows], minlength=sample.n_classes)
        bounds = np.append(0, np.cumsum((sizes + 63) // 64))  # where each class's words start
        places = np.empty(sizes.sum(), np.uint32)
        _take_places(places, sample.labels[rows], bounds * 64)
        planes = np.empty((starts[-1], bounds[-1]), np.uint64)
        totals = np.zeros((sample.n_classes, starts[-1]), np.int64)
        block = (planes, totals, attributes, starts, bounds)
        thread_map(partial(_pack, sample.codes, rows.start, places, sizes, *block), shares, threads)
        thread_map(partial(_add_pairs, cells, offsets, *block), shares, threads)
        singles += totals
    return np.split(singles, starts[1:-1], axis=1)


@intrinsic
def _popcount(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, args: builder.ctpop(args[0])


@kernel
def _shared_bits(first: np.ndarray, second: np.ndarray) -> int:
    """Count the bits that are set in both of two planes."""
    total = np.uint64(0)
    for word in range(len(first)):
        total += _popcount(first[word] & second[word])
    return int(total)


@kernel
def _take_places(places: np.ndarray, labels: Ints, free: Ints) -> None:
    """Give each row the next free place of its class."""
    for row in range(len(labels)):
        places[row] = free[labels[row]]
        free[labels[row]] += 1


@kernel
def _set_bits(plane: np.ndarray, column: np.ndarray, slot: int) -> None:
    """Mark the rows in a slot. Any fixed order of bits will do, so take one that vectorises."""
    stripes, wanted = column.reshape(8, len(plane)), np.uint8(slot)
    for byte in range(len(plane)):
        bits = 0
        for bit in range(8):
            bits |= (stripes[bit, byte] == wanted) << bit
        plane[byte] = bits


@kernel
def _pack(
    codes: Codes,
    first_row: int,
    places: np.ndarray,
    sizes: Ints,
    planes: np.ndarray,
    totals: Ints,
    attributes: Ints,
    starts: Ints,
    bounds: Ints,
    share: Ints,
) -> None:
    """Fill the planes, and each slot's total by class, of a share of the attributes."""
    grouped = np.zeros(bounds[-1] * 64, np.uint8)
    for i in share:
        column = codes[attributes[i], first_row:]
        for row in range(len(places)):
            grouped[places[row]] = column[row]
        for c in range(len(sizes)):
            totals[c, starts[i]] = sizes[c]
            for line in range(starts[i] + 1, starts[i + 1]):
                words = planes[line, bounds[c] : bounds[c + 1]]
                rows = grouped[bounds[c] * 64 : bounds[c + 1] * 64]
                _set_bits(words.view(np.uint8), rows, line - starts[i])
                totals[c, line] = _shared_bits(words, words)
                totals[c, starts[i]] -= totals[c, line]


@kernel
def _add_pairs(
    cells: Floats,
    offsets: Ints,
    planes: np.ndarray,
    totals: Ints,
    attributes: Ints,
    starts: Ints,
    bounds: Ints,
    share: Ints,
) -> None:
    """Count each of a share of the attributes with every later one."""
    for i in share:
        for j in range(i + 1, len(attributes)):
            height, width = starts[i + 1] - starts[i], starts[j + 1] - starts[j]
            for c in range(len(totals)):
                top = offsets[attributes[i], attributes[j]] + c * height * width
                words = slice(bounds[c], bounds[c + 1])
                for b in range(width):
                    cells[top + b] += totals[c, starts[j] + b]
                for a in range(1, height):
                    left = totals[c, starts[i] + a]
                    for b in range(1, width):
                        if left and totals[c, starts[j] + b]:
                            first, second = planes[starts[i] + a], planes[starts[j] + b]
                            both = _shared_bits(first[words], second[words])
                            cells[top + a * width + b] += both
                            cells[top + b] -= both
                            left -= both
                    cells[top + a * width] += left
                    cells[top] -= left


class _Bundle(NamedTuple):
    members: list[int]
    slots: list[int]
    codes: list[np.ndarray]  # the joint slots of each class's rows


def most_slots(sample: Sample) -> int:
    """How many slots a bundle can have; 0 where bundles are of no use."""
    if sample.weights is not None or not _FEWEST_ROWS <= sample.n_rows < 2**32:
        return 0
    cells = min(_MOST_CELLS, sample.n_rows // _ROWS_PER_CELL)
    return min(256, math.isqrt(cells // sample.n_classes))


def count_in_bundles(
    cells: Floats, offsets: Ints, sample: Sample, chosen: Bools, done: Bools, threads: int
) -> dict[int, Floats]:
    """Fill in the chosen attributes' pairs, but for those of two that are ``done``.

    Return the counts of the others with the class.
    """
    by_class = [np.flatnonzero(sample.labels == c) for c in range(sample.n_classes)]
    slots = (sample.n_states + 1).tolist()
    bundle = partial(_bundle, sample, by_class)
    fresh, counted = (
        thread_map(bundle, _groups(sample, chosen & own), threads) for own in (~done, done)
    )

    def keep(first: int, second: int, table: np.ndarray) -> None:
        if first > second:
            first, second, table = second, first, table.swapaxes(1, 2)
        shape = sample.n_classes, slots[first], slots[second]
        whole = cells[offsets[first, second] :][: math.prod(shape)].reshape(shape)
        whole[:, : table.shape[1], : table.shape[2]] = table

    def count_across(pair: tuple[_Bundle, _Bundle]) -> None:
        one, other = pair
        table = _count_bundles(one, other)
        for i, first in enumerate(one.members):
            part = _margin(table, 1 + i, *range(1 + len(one.members), table.ndim))
            for j, second in enumerate(other.members):
                keep(first, second, _margin(part, 1, 2 + j))

    def count_within(bundle: _Bundle) -> dict[int, Floats]:
        table = _count_bundles(empty, bundle)
        for (i, first), (j, second) in combinations(enumerate(bundle.members, 1), 2):
            keep(first, second, _margin(table, i, j))
        return {
            j: np.pad(_margin(table, i).astype(float), ((0, 0), (0, slots[j] - table.shape[i])))
            for i, j in enumerate(bundle.members, 1)
        }

    empty = bundle([])
    thread_map(count_across, [*combinations(fresh, 2), *product(fresh, counted)], threads)
    return {j: t for found in thread_map(count_within, fresh, threads) for j, t in found.items()}


def _groups(sample: Sample, chosen: Bools) -> list[list[int]]:
    groups: list[list[int]] = []
    for j in sorted(np.flatnonzero(chosen).tolist(), key=lambda j: sample.n_states[j]):
        if not groups or (sample.n_states[[*groups[-1], j]] + 1).prod() > most_slots(sample):
            groups.append([])
        groups[-1].append(j)
    return groups


def _bundle(sample: Sample, by_class: list[Ints], members: list[int]) -> _Bundle:
    codes = np.zeros(sample.n_rows, np.uint8)
    slots = [int(sample.codes[member].max()) + 1 for member in members]
    for member, size in zip(members, slots, strict=True):
        codes *= size % 256  # only a lone attribute has 256 slots, and then the codes are still 0
        codes += sample.codes[member].astype(np.uint8, copy=False)
    return _Bundle(members, slots, [codes.take(rows) for rows in by_class])


def _count_bundles(one: _Bundle, other: _Bundle) -> Positions:
    """Count two bundles with the class, shape (classes, *one's slots, *the other's slots)."""
    width, cells = math.prod(other.slots), np.empty(512, np.uint16)
    table = np.zeros((len(one.codes), math.prod(one.slots) * width), np.uint32)
    low_bytes = np.zeros(table.shape, np.uint8)
    for own in zip(table, low_bytes, one.codes, other.codes, strict=True):
        _count_bytes(*own, cells, width)
    table += low_bytes
    return table.reshape(-1, *one.slots, *other.slots)


def _margin(table: Positions, *axes: int) -> Positions:
    """Sum over all but the class and some axes."""
    others = tuple(axis for axis in range(1, table.ndim) if axis not in axes)
    return table.sum(axis=others, dtype=np.uint32)


@bare_kernel
def _count_bytes(
    table: Positions,
    low_bytes: np.ndarray,
    firsts: np.ndarray,
    seconds: np.ndarray,
    cells: np.ndarray,
    width: int,
) -> None:
    """Number a block's cells in one loop, which vectorises, and count them in another.

    The table takes the carries of ``low_bytes``.
    """
    for start in range(0, len(firsts), len(cells)):
        above, beside = firsts[start : start + len(cells)], seconds[start:]
        for row in range(len(above)):
            cells[row] = above[row] * width + beside[row]
        for row in range(len(above)):
            cell = cells[row]
            low_bytes[cell] += 1
            if low_bytes[cell] == 0:
                table[cell] += 256
