"""Counting several pairs with each step through the rows.

A *bundle* is a few attributes whose joint slot fits in a byte. The table of two bundles holds that
of each attribute of one with each of the other, so two bundles of two give four pairs for one.
Counting is quick while a table stays in the processor's first cache. So each class is counted on
its own, in single bytes, and an attribute without gaps has no slot for them.
"""

import math
from functools import partial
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
        table = _count(one, other)
        for i, first in enumerate(one.members):
            part = _margin(table, 1 + i, *range(1 + len(one.members), table.ndim))
            for j, second in enumerate(other.members):
                keep(first, second, _margin(part, 1, 2 + j))

    def count_within(bundle: _Bundle) -> dict[int, Floats]:
        table = _count(empty, bundle)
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


def _count(one: _Bundle, other: _Bundle) -> Positions:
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
