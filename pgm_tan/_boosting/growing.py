"""Choosing the splits of an oblivious tree, whose attributes must all be joined to each other.

Each level has one split: an attribute, and a bit mask of the bands that go to the upper side.
A few thousand rows and one class choose the splits. That is cheap, and its noise makes the trees
differ. All rows and classes then fit the leaves.
"""

# ruff: noqa: NPY002 (in a kernel, np.random is numba's generator of the thread, not numpy's)

from typing import NamedTuple

import numpy as np

from pgm_tan._boosting.steps import Fit
from pgm_tan._core.arrays import Bools, Codes, Floats, Ints
from pgm_tan._support.kernels import kernel

MOST_BANDS = 32  # the bits of a mask
_RIDGE = 3.0
_ROWS_SEEN_PER_CHOSEN = 32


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


@kernel
def grow(fit: Fit, ground: Ground, effort: Effort, seed: int) -> Ints:
    """Choose splits level by level, shape (levels, 2)."""
    np.random.seed(seed)
    rows, gradients = _draw_rows(fit, effort.rows)
    splits, leaves = np.zeros((effort.depth, 2), np.int64), np.zeros(len(rows), np.uint32)
    allowed, untried = ground.appeal.copy(), ground.appeal.copy()
    for level in range(effort.depth):
        best = 1e-6
        for _ in range(effort.attributes if len(rows) else 0):
            node = _take_one(untried)
            if node < 0:
                break
            column, shift = ground.bands[node], np.uint32(level)
            sums = np.zeros((ground.n_bands[node] << level, 2), np.float32)
            for k in range(len(rows)):
                cell = np.uint32(np.uint32(column[rows[k]]) << shift) + leaves[k]
                sums[cell, 0] += gradients[k, 0]
                sums[cell, 1] += gradients[k, 1]
            leaf = int(leaves[int(np.random.random() * len(rows))])
            order = _line_up(sums, 1 << level, leaf, ground.n_ordered[node])
            for _ in range(min(effort.cuts, 2 * len(order) - 3)):
                cut = 1 + int(np.random.random() * (len(order) - 1))
                gain = _gain(sums, 1 << level, order, cut) * np.exp(np.random.random())
                if gain > best:
                    best, splits[level, 0], splits[level, 1] = gain, node, 0
                    for k in range(cut, len(order)):
                        splits[level, 1] |= 1 << order[k]
        node, mask = splits[level, 0], splits[level, 1]
        if not mask:
            return splits[:level].copy()
        for k in range(len(rows)):
            leaves[k] |= ((mask >> ground.bands[node, rows[k]]) & 1) << level
        for other in range(len(allowed)):
            allowed[other] *= ground.joined[node, other]
            untried[other] = allowed[other]
    return splits


@kernel
def _draw_rows(fit: Fit, wanted: int) -> tuple[Codes, Floats]:
    """Choose a class with errors, and draw rows in proportion to their slopes in it.

    The result has their positions, and their slopes and bends scaled to stand for all rows.
    """
    n_rows = min(len(fit.labels), wanted * _ROWS_SEEN_PER_CHOSEN)
    start = int(np.random.random() * (len(fit.labels) - n_rows + 1))  # the rows are shuffled
    labels, weights = fit.labels[start : start + n_rows], fit.weights[start : start + n_rows]
    label, worst = 1, -1.0
    for _ in range(30 if len(fit.chances) > 2 else 0):
        row = int(np.random.random() * n_rows)
        error = weights[row] * (1 - fit.chances[labels[row], start + row]) * np.random.random()
        if error > worst:
            label, worst = int(labels[row]), error
    chances, slopes = fit.chances[label, start : start + n_rows], np.zeros(n_rows, np.float32)
    total = 1e-12
    for row in range(n_rows):
        slopes[row] = weights[row] * (np.float32(labels[row] == label) - chances[row])
        total += abs(slopes[row])
    stride = total / min(wanted, n_rows / 2)
    rows, count, passed = np.zeros(n_rows, np.uint32), 0, np.random.random() * stride
    due = stride
    for row in range(n_rows):
        passed += min(abs(slopes[row]), stride)
        rows[count] = row
        if passed >= due:
            count, due = count + 1, due + stride
    gradients = np.zeros((count, 2), np.float32)
    for k in range(count):
        row = rows[k]
        scale = max(1.0, stride / max(abs(slopes[row]), 1e-30))
        gradients[k, 0] = scale * slopes[row]
        gradients[k, 1] = scale * weights[row] * chances[row] * (1 - chances[row])
        rows[k] += start
    return rows[:count], gradients


@kernel
def _take_one(weights: Floats) -> int:
    """Draw a position in proportion to its weight, and empty it. Without any, give -1."""
    total = 0.0
    for weight in weights:
        total += weight
    left = np.random.random() * total
    for position in range(len(weights)):
        left -= weights[position]
        if left < 0:
            weights[position] = 0.0
            return position
    return -1


@kernel
def _line_up(sums: Floats, n_leaves: int, leaf: int, n_ordered: int) -> Ints:
    """Order the bands for cutting: categories by their effect in one leaf, a gap at either end."""
    n_bands = len(sums) // n_leaves
    slope, bend = 0.0, _RIDGE
    for band in range(n_bands):
        slope += sums[band * n_leaves + leaf, 0]
        bend += sums[band * n_leaves + leaf, 1]
    keys, order = np.zeros(n_bands), np.zeros(n_bands, np.int64)
    for band in range(n_bands):
        cell, place = band * n_leaves + leaf, band
        if not n_ordered:
            keys[band] = (sums[cell, 0] - sums[cell, 1] * slope / bend) / (sums[cell, 1] + _RIDGE)
        else:
            keys[band] = band if band < n_ordered else 1e9 * (np.random.random() - 0.5)
        while place and keys[order[place - 1]] > keys[band]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = band
    return order


@kernel
def _gain(sums: Floats, n_leaves: int, order: Ints, cut: int) -> float:
    """How far the two sides of a cut differ, summed over the leaves."""
    gain = 0.0
    for leaf in range(n_leaves):
        slope = bend = low_slope = low_bend = 0.0
        for k in range(len(order)):
            if k == cut:
                low_slope, low_bend = slope, bend
            slope += sums[order[k] * n_leaves + leaf, 0]
            bend += sums[order[k] * n_leaves + leaf, 1]
        contrast = low_slope - low_bend * slope / (bend + 1e-30)
        gain += contrast * contrast * (1 / (low_bend + _RIDGE) + 1 / (bend - low_bend + _RIDGE))
    return gain
