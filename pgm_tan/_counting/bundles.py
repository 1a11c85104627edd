"""Counting several pairs with each step through the rows.

A *bundle* is a few attributes whose joint slot fits in a byte. The table of two bundles holds that
of each attribute of one with each of the other, so two bundles of two give four pairs for one.
"""

import math
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from pgm_tan._counting.sample import Sample
from pgm_tan._support.arrays import Bools, Floats, Ints, Positions
from pgm_tan._support.kernels import bare_kernel, thread_map

_FEWEST_ROWS = 50_000  # below this, a kernel of its own is not worth compiling or loading
_MOST_CELLS = 100_000  # of two bundles' table, which then stays in the processor's cache
_ROWS_PER_CELL = 8  # or else taking the table apart would outweigh filling it


class _Bundle(NamedTuple):
    members: list[int]
    slots: list[int]
    codes: np.ndarray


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
    labels = sample.labels.astype(np.min_scalar_type(sample.n_classes))
    fresh, counted = _bundles(sample, chosen & ~done), _bundles(sample, chosen & done)

    def keep(first: int, second: int, table: np.ndarray) -> None:
        start, ordered = offsets[min(first, second), max(first, second)], first < second
        cells[start : start + table.size] = (table if ordered else table.swapaxes(1, 2)).ravel()

    def count_across(pair: tuple[_Bundle, _Bundle]) -> None:
        one, other = pair
        table = _count(labels, sample.n_classes, one, other)
        for i, first in enumerate(one.members):
            part = _margin(table, 1 + i, *range(1 + len(one.members), table.ndim))
            for j, second in enumerate(other.members):
                keep(first, second, _margin(part, 1, 2 + j))

    def count_within(bundle: _Bundle) -> dict[int, Floats]:
        table = _count(labels, sample.n_classes, empty, bundle)
        for (i, first), (j, second) in combinations(enumerate(bundle.members, 1), 2):
            keep(first, second, _margin(table, i, j))
        return {j: _margin(table, i).astype(float) for i, j in enumerate(bundle.members, 1)}

    empty = _bundle(sample, [])
    thread_map(count_across, [*combinations(fresh, 2), *product(fresh, counted)], threads)
    return {j: t for found in thread_map(count_within, fresh, threads) for j, t in found.items()}


def _bundles(sample: Sample, chosen: Bools) -> list[_Bundle]:
    groups: list[list[int]] = []
    for j in sorted(np.flatnonzero(chosen).tolist(), key=lambda j: sample.n_states[j]):
        if not groups or (sample.n_states[[*groups[-1], j]] + 1).prod() > most_slots(sample):
            groups.append([])
        groups[-1].append(j)
    return [_bundle(sample, members) for members in groups]


def _bundle(sample: Sample, members: list[int]) -> _Bundle:
    codes, slots = np.zeros(sample.n_rows, np.uint8), (sample.n_states[members] + 1).tolist()
    for member, size in zip(members, slots, strict=True):
        codes *= size % 256  # only a lone attribute has 256 slots, and then the codes are still 0
        codes += sample.codes[member].astype(np.uint8, copy=False)
    return _Bundle(members, slots, codes)


def _count(labels: np.ndarray, n_classes: int, one: _Bundle, other: _Bundle) -> Positions:
    """Count two bundles with the class, shape (classes, *one's slots, *the other's slots)."""
    sizes = math.prod(one.slots), math.prod(other.slots)
    table = np.zeros(n_classes * math.prod(sizes), np.uint32)
    low_bytes = np.zeros(len(table), np.uint8)
    _count_bytes(table, low_bytes, np.empty(256, np.uint32), labels, one.codes, other.codes, *sizes)
    table += low_bytes
    return table.reshape(n_classes, *one.slots, *other.slots)


def _margin(table: Positions, *axes: int) -> Positions:
    """Sum over all but the class and some axes."""
    others = tuple(axis for axis in range(1, table.ndim) if axis not in axes)
    return table.sum(axis=others, dtype=np.uint32)


@bare_kernel
def _count_bytes(
    table: Positions,
    low_bytes: np.ndarray,
    cells: Positions,
    labels: np.ndarray,
    firsts: np.ndarray,
    seconds: np.ndarray,
    height: int,
    width: int,
) -> None:
    """Number a block's cells in one loop, which vectorises, and count them in another.

    Counting in single bytes keeps more cells in the fastest cache; the table takes the carries.
    """
    for start in range(0, len(labels), len(cells)):
        classes, above, beside = labels[start : start + len(cells)], firsts[start:], seconds[start:]
        for row in range(len(classes)):
            cells[row] = (classes[row] * height + above[row]) * width + beside[row]
        for row in range(len(classes)):
            cell = cells[row]
            low_bytes[cell] += 1
            if low_bytes[cell] == 0:
                table[cell] += 256
