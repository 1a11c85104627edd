"""Choosing the splits of an oblivious tree, whose attributes must all be joined to each other.

Each level has one split: an attribute, and a bit mask of the bands that go to the upper side.
A few thousand rows and one class choose the splits. That is cheap, and its noise makes the trees
differ. All rows and classes then fit the leaves.
"""

# ruff: noqa: NPY002 (in a kernel, np.random is numba's generator of the thread, not numpy's)

from typing import Any, NamedTuple

import numpy as np

from pgm_tan._boosting.gradients import Part, Singles
from pgm_tan._support.arrays import Bools, Codes, Floats, Ints
from pgm_tan._support.kernels import bare_kernel, leaf_kernel

MOST_BANDS = 32  # the bits of a mask
_RIDGE = 3.0


class Ground(NamedTuple):
    """Where trees may grow."""

    bands: Codes  # (attributes, rows), uint8, without gaps
    n_bands: Ints
    n_ordered: Ints  # so many of the first bands have an order
    directions: Ints
    joined: Bools  # (attributes, attributes), true on the diagonal
    appeal: Floats  # how often each attribute is tried


class Effort(NamedTuple):
    """How hard to look for a tree."""

    depth: int
    rows: int
    attributes: int  # tried for each level
    cuts: int  # tried for each of those


def grow(part: Part, ground: Ground, effort: Effort, seed: int) -> Ints:
    """Choose splits level by level, shape (levels, 2)."""
    rows, slopes = np.empty(effort.rows + 2, np.uint32), np.empty(len(part.labels), np.float32)
    gradients = np.empty((len(rows), 2), np.float32)
    count = _draw_rows(*part[1:], slopes, rows, gradients, seed)
    drawn = rows[:count] + part.span.start, gradients, np.zeros(count, np.uint32)
    splits, chances = np.zeros((effort.depth, 2), np.int64), np.array([ground.appeal] * 2)
    sums = np.empty((MOST_BANDS << effort.depth, 2), np.float32)
    line = np.empty(MOST_BANDS), np.empty(MOST_BANDS, np.int64)
    arguments: tuple[Any, ...] = *drawn, *ground[:5], chances, sums, *line, *effort[2:]
    return splits[: _grow(splits, *arguments)]


def leaves_of(part: Part, ground: Ground, splits: Ints) -> Codes:
    """Give each row's leaf, whose bit k tells its side of split k."""
    leaves = np.zeros(len(part.labels), np.uint16)
    _descend(leaves, ground.bands, part.span.start, splits)
    return leaves


@bare_kernel
def _descend(leaves: Codes, bands: Codes, start: int, splits: Ints) -> None:
    for level in range(len(splits)):
        column, mask = bands[splits[level, 0]][start:], np.uint32(splits[level, 1])
        bit, zero = np.uint16(1 << level), np.uint16(0)
        for row in range(len(leaves)):
            leaves[row] |= bit if np.uint32(mask >> (column[row] & 31)) & np.uint32(1) else zero


@bare_kernel
def _draw_rows(
    odds: Singles,
    scales: Singles,
    labels: Codes,
    weights: Singles,
    slopes: Singles,
    rows: Codes,
    gradients: Singles,
    seed: int,
) -> int:
    """Choose a class with errors, and draw rows in proportion to their slopes in it.

    It fills in their positions, and their slopes and bends scaled to stand for all rows, and
    returns their number. The seed holds for the growing too.
    """
    np.random.seed(seed)
    label, worst, total = 0, -1.0, 1e-12
    for _ in range(30 if len(odds) > 1 else 0):
        row = int(np.random.random() * len(labels))
        error = weights[row] * (1 - odds[labels[row], row] * scales[row]) * np.random.random()
        if error > worst:
            label, worst = int(labels[row]), error
    for row in range(len(labels)):
        chance = odds[label, row] * scales[row]
        slopes[row] = weights[row] * (np.float32(labels[row] == np.uint16(label)) - chance)
    for row in range(len(labels)):
        total += abs(slopes[row])
    stride = total / (len(rows) - 2 if len(labels) > 2 * len(rows) else len(labels) / 2 - 1e-9)
    count, passed, due = 0, np.random.random() * stride, stride
    for row in range(len(labels)):
        size = abs(slopes[row])
        passed += size if size < stride else stride
        rows[count] = row
        if passed >= due and count + 1 < len(rows):
            count, due = count + 1, due + stride
    for k in range(count):
        row = rows[k]
        chance, size = odds[label, row] * scales[row], abs(slopes[row]) + 1e-30
        scale = stride / size if size < stride else 1.0
        gradients[k, 0] = scale * slopes[row]
        gradients[k, 1] = scale * weights[row] * chance * abs(1 - chance)
    return count


@bare_kernel
def _grow(
    splits: Ints,
    rows: Codes,
    gradients: Singles,
    leaves: Codes,
    bands: Codes,
    n_bands: Ints,
    n_ordered: Ints,
    directions: Ints,
    joined: Bools,
    chances: Floats,  # of each attribute that is allowed, and of each not yet tried at this level
    sums: Singles,
    keys: Floats,
    order: Ints,
    attributes: int,
    cuts: int,
) -> int:
    for level in range(len(splits)):
        best, n_leaves = 1e-6, 1 << level
        for _ in range(attributes if len(rows) else 0):
            node = _take_one(chances[1])
            if node < 0:
                break
            width, shift = n_bands[node], np.uint32(level)
            for cell in range(width << level):
                sums[cell, 0] = sums[cell, 1] = 0
            for k in range(len(rows)):
                own = np.uint32(np.uint32(np.uint32(bands[node, rows[k]]) << shift) + leaves[k])
                sums[own, 0] += gradients[k, 0]
                sums[own, 1] += gradients[k, 1]
            leaf = int(leaves[int(np.random.random() * len(rows))])
            _line_up(order, keys, sums, width, n_leaves, leaf, n_ordered[node])
            for _ in range(cuts if width > 2 else 1):
                cut = 1 + int(np.random.random() * (width - 1))
                gain = _gain(sums, n_leaves, order, width, cut, directions[node])
                gain *= np.exp(np.random.random())
                if gain > best:
                    best, splits[level, 0], splits[level, 1] = gain, node, 0
                    for k in range(cut, width):
                        splits[level, 1] |= 1 << order[k]
        node, mask = splits[level, 0], splits[level, 1]
        if not mask:
            return level
        for k in range(len(rows)):
            leaves[k] |= ((mask >> bands[node, rows[k]]) & 1) << level
        for other in range(len(joined)):
            chances[0, other] = chances[1, other] = chances[0, other] * joined[node, other]
    return len(splits)


@leaf_kernel
def _take_one(weights: Floats) -> int:
    """Draw a position in proportion to its weight, and empty it. Without any, give -1."""
    total = 0.0
    for position in range(len(weights)):
        total += weights[position]
    left = np.random.random() * total
    for position in range(len(weights)):
        left -= weights[position]
        if left < 0:
            weights[position] = 0.0
            return position
    return -1


@leaf_kernel
def _line_up(
    order: Ints, keys: Floats, sums: Singles, width: int, n_leaves: int, leaf: int, n_ordered: int
) -> None:
    """Order the bands for cutting: categories by their effect in one leaf, a gap at either end."""
    slope, bend = 0.0, _RIDGE
    for band in range(width):
        slope += sums[band * n_leaves + leaf, 0]
        bend += sums[band * n_leaves + leaf, 1]
    for band in range(width):
        cell, place = band * n_leaves + leaf, band
        if not n_ordered:
            keys[band] = (sums[cell, 0] - sums[cell, 1] * slope / bend) / (sums[cell, 1] + _RIDGE)
        else:
            keys[band] = band if band < n_ordered else 1e9 * (np.random.random() - 0.5)
        while place and keys[order[place - 1]] > keys[band]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = band


@leaf_kernel
def _gain(sums: Singles, n_leaves: int, order: Ints, width: int, cut: int, direction: int) -> float:
    """How far the two sides of a cut differ, summed over the leaves where they may."""
    gain = 0.0
    for leaf in range(n_leaves):
        slope = bend = low_slope = low_bend = 0.0
        for k in range(width):
            if k == cut:
                low_slope, low_bend = slope, bend
            slope += sums[order[k] * n_leaves + leaf, 0]
            bend += sums[order[k] * n_leaves + leaf, 1]
        contrast = low_slope - low_bend * slope / (bend + 1e-30)
        if contrast * direction <= 0:
            gain += contrast**2 * (1 / (low_bend + _RIDGE) + 1 / (bend - low_bend + _RIDGE))
    return gain
