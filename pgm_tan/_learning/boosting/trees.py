"""Oblivious trees: choosing their splits, and adding them to a table.

Each level has one split: an attribute, and a bit mask of the bands that go to the upper side. A
tree's attributes must all be joined to each other, so that it fits in one family's table. A few
thousand rows and one class choose the splits. That is cheap, and its noise makes the trees differ.
"""

# ruff: noqa: NPY002 (in a kernel, np.random is numba's generator of the thread, not numpy's)

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pgm_tan._learning.boosting.newton import RowBlock, Singles
from pgm_tan._learning.boosting.settings import TreeShape
from pgm_tan._support.kernels import bare_kernel, leaf_kernel
from pgm_tan._support.types import Bools, Codes, Floats, Ints

MOST_BANDS = 32  # the bits of a mask
_DRAWN_ROWS = 1024  # to choose the splits; all rows then fit the leaves
_ROWS_TO_CHOOSE_CLASS = 30  # random ones; the class of the worst predicted chooses the splits
_RIDGE = 3.0  # on a hessian, while splits are only compared


class Tree(NamedTuple):
    """An oblivious tree. Bit k of a leaf's number tells its side of split k."""

    splits: Ints  # (levels, 2): an attribute, and the mask of its bands on the upper side
    values: Floats  # (scored classes, leaves)
    gains: Floats  # (levels,)


class Candidates(NamedTuple):
    """The attributes that trees may split."""

    bands: Codes  # (attributes, rows), uint8, without missing values
    n_bands: Ints
    n_ordered: Ints  # so many of the first bands have an order
    constraints: Ints
    joined: Bools  # (attributes, attributes), true on the diagonal
    sampling_weights: Floats  # how often each attribute is tried


def grow(block: RowBlock, candidates: Candidates, shape: TreeShape, seed: int) -> Ints:
    """Choose splits level by level, shape (levels, 2)."""
    rows, gradients = np.empty(_DRAWN_ROWS + 2, np.uint32), np.empty(len(block.labels), np.float32)
    drawn_sums = np.empty((len(rows), 2), np.float32)
    count = _draw_rows(
        odds=block.odds,
        scales=block.scales,
        labels=block.labels,
        weights=block.weights,
        gradients=gradients,
        rows=rows,
        drawn_sums=drawn_sums,
        seed=seed,
    )
    splits = np.zeros((shape.depth, 2), np.int64)
    n_levels = _grow(
        splits=splits,
        rows=rows[:count] + block.span.start,
        drawn_sums=drawn_sums,
        leaves=np.zeros(count, np.uint32),
        candidates=candidates,
        allowed=candidates.sampling_weights.copy(),
        untried=candidates.sampling_weights.copy(),
        sums=np.empty((MOST_BANDS << shape.depth, 2), np.float32),
        keys=np.empty(MOST_BANDS),
        order=np.empty(MOST_BANDS, np.int64),
        attributes=shape.attributes,
    )
    return splits[:n_levels]


def leaves_of(block: RowBlock, candidates: Candidates, splits: Ints) -> Codes:
    """Give each row's leaf, whose bit k tells its side of split k."""
    leaves = np.zeros(len(block.labels), np.uint16)
    _descend(leaves, candidates.bands, block.span.start, splits)
    return leaves


def sum_trees(trees: Sequence[Tree], family: Sequence[int], shape: Ints, n_classes: int) -> Floats:
    """Add up trees whose attributes lie in a family, as one table of shape (classes, *bands)."""
    table, leaves = np.zeros((n_classes, shape.prod())), np.empty(shape.prod(), np.uint16)
    for splits, values, _ in trees:
        _add_tree(table[-len(values) :], leaves, np.array(family, np.int64), shape, splits, values)
    return table.reshape(-1, *shape)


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
    gradients: Singles,
    rows: Codes,
    drawn_sums: Singles,
    seed: int,
) -> int:
    """Choose a class with errors, and draw rows in proportion to their gradients in it.

    This is systematic sampling. It fills in the rows' positions, and their gradients and hessians
    over their probabilities of being drawn, and returns their number. It seeds `_grow` too.
    """
    np.random.seed(seed)
    label, worst, total = 0, -1.0, 1e-12
    for _ in range(_ROWS_TO_CHOOSE_CLASS if len(odds) > 1 else 0):
        row = int(np.random.random() * len(labels))
        error = weights[row] * (1 - odds[labels[row], row] * scales[row]) * np.random.random()
        if error > worst:
            label, worst = int(labels[row]), error
    for row in range(len(labels)):
        p = odds[label, row] * scales[row]
        gradients[row] = weights[row] * (np.float32(labels[row] == np.uint16(label)) - p)
    for row in range(len(labels)):
        total += abs(gradients[row])
    stride = total / (len(rows) - 2 if len(labels) > 2 * len(rows) else len(labels) / 2 - 1e-9)
    count, passed, due = 0, np.random.random() * stride, stride
    for row in range(len(labels)):
        size = abs(gradients[row])
        passed += size if size < stride else stride
        rows[count] = row
        if passed >= due and count + 1 < len(rows):
            count, due = count + 1, due + stride
    for k in range(count):
        row = rows[k]
        p, size = odds[label, row] * scales[row], abs(gradients[row]) + 1e-30
        scale = stride / size if size < stride else 1.0
        drawn_sums[k, 0] = scale * gradients[row]
        drawn_sums[k, 1] = scale * weights[row] * p * abs(1 - p)
    return count


@bare_kernel
def _grow(
    splits: Ints,
    rows: Codes,
    drawn_sums: Singles,
    leaves: Codes,
    candidates: Candidates,
    allowed: Floats,  # the sampling weights of the attributes joined to all those in the tree
    untried: Floats,  # the same, with 0 for those tried at this level
    sums: Singles,
    keys: Floats,
    order: Ints,
    attributes: int,
) -> int:
    """Fill ``splits`` level by level with the best of some random cuts. Count the levels."""
    bands, n_bands, n_ordered, constraints, joined, _ = candidates
    cuts = (attributes + 1) // 2
    for level in range(len(splits)):
        best, n_leaves = 1e-6, 1 << level
        for _ in range(attributes if len(rows) else 0):
            node = _take_one(untried)
            if node < 0:
                break
            width, shift = n_bands[node], np.uint32(level)
            for cell in range(width << level):
                sums[cell, 0] = sums[cell, 1] = 0
            for k in range(len(rows)):
                own = np.uint32(np.uint32(np.uint32(bands[node, rows[k]]) << shift) + leaves[k])
                sums[own, 0] += drawn_sums[k, 0]
                sums[own, 1] += drawn_sums[k, 1]
            leaf = int(leaves[int(np.random.random() * len(rows))])
            _order_bands(order, keys, sums, width, n_leaves, leaf, n_ordered[node])
            for _ in range(cuts if width > 2 else 1):
                cut = 1 + int(np.random.random() * (width - 1))
                gain = _gain(sums, n_leaves, order, width, cut, constraints[node])
                gain *= np.exp(np.random.random())  # noise, so that the trees differ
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
            allowed[other] = untried[other] = allowed[other] * joined[node, other]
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
def _order_bands(
    order: Ints, keys: Floats, sums: Singles, width: int, n_leaves: int, leaf: int, n_ordered: int
) -> None:
    """Order the bands for cutting: categories by their effect in one leaf, missing at an end."""
    gradient, hessian = 0.0, _RIDGE
    for band in range(width):
        gradient += sums[band * n_leaves + leaf, 0]
        hessian += sums[band * n_leaves + leaf, 1]
    for band in range(width):
        cell, place = band * n_leaves + leaf, band
        if not n_ordered:
            keys[band] = (sums[cell, 0] - sums[cell, 1] * gradient / hessian) / (
                sums[cell, 1] + _RIDGE
            )
        else:
            keys[band] = band if band < n_ordered else 1e9 * (np.random.random() - 0.5)
        while place and keys[order[place - 1]] > keys[band]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = band


@leaf_kernel
def _gain(
    sums: Singles, n_leaves: int, order: Ints, width: int, cut: int, constraint: int
) -> float:
    """Sum a cut's gain over the leaves in which it obeys the monotone constraint."""
    gain = 0.0
    for leaf in range(n_leaves):
        gradient = hessian = low_gradient = low_hessian = 0.0
        for k in range(width):
            if k == cut:
                low_gradient, low_hessian = gradient, hessian
            gradient += sums[order[k] * n_leaves + leaf, 0]
            hessian += sums[order[k] * n_leaves + leaf, 1]
        contrast = low_gradient - low_hessian * gradient / (hessian + 1e-30)
        if contrast * constraint <= 0:
            gain += contrast**2 * (
                1 / (low_hessian + _RIDGE) + 1 / (hessian - low_hessian + _RIDGE)
            )
    return gain


@bare_kernel
def _add_tree(
    table: Floats, leaves: Codes, family: Ints, shape: Ints, splits: Ints, values: Floats
) -> None:
    """Add a tree to a table of shape (scored classes, cells) whose family holds its attributes."""
    leaves[0], size = 0, 1
    for axis in range(len(family) - 1, -1, -1):
        for band in range(shape[axis] - 1, -1, -1):  # the first block is read, so it changes last
            bits = 0
            for level in range(len(splits)):
                if splits[level, 0] == family[axis]:
                    bits |= ((splits[level, 1] >> band) & 1) << level
            block = leaves[band * size : (band + 1) * size]
            for cell in range(size):
                block[cell] = leaves[cell] | bits
        size *= shape[axis]
    for c in range(len(table)):
        own, value = table[c], values[c]
        for cell in range(size):
            own[cell] += value[leaves[cell]]
