"""Counting pairs 64 rows at a time.

A plane has one bit a row, set where an attribute is in a given slot. With the rows grouped by
class, a cell's count is the number of bits that two planes share within the class's words.
Slot 0 has no plane: its counts are what the others leave over.
"""

from functools import partial
from typing import Any

import numpy as np
from numba.extending import intrinsic

from pgm_tan._counting.sample import Sample
from pgm_tan._support.arrays import Codes, Floats, Ints
from pgm_tan._support.kernels import kernel, spans, thread_map

_ROWS_AT_ONCE = 131_072  # a block's planes then stay in the processor's cache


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
