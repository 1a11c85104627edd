"""Fayyad and Irani's splits of sorted rows, found exactly without trying most of them.

Rows of weight n, of which class c has n_c, have the cost n log n - sum of n_c log n_c, which is n
times their class entropy H. A split's cost is the sum over its two sides. With k classes present,
the split of least cost is kept if it saves more than

    log(n - 1) + log(3^k - 2) - k H + k_left H_left + k_right H_right.

The class counts of a block of rows bound the cost of any split within it, so only the blocks that
could hold the best split are gone through row by row.

Source: Fayyad and Irani (1993), "Multi-Interval Discretization of Continuous-Valued Attributes for
Classification Learning".
"""

import math
from typing import NamedTuple

import numpy as np

from pgm_tan._support.kernels import bare_kernel, leaf_kernel
from pgm_tan._support.types import Floats, Ints

_FEWEST_IN_BLOCK = 64
_ROUNDING = 1e-10  # entropies this close are equal, and the first split wins


class _Interval(NamedTuple):
    """Consecutive rows in blocks, of which the two at the ends may be short."""

    edges: Ints  # (blocks + 1,)
    counts: Floats  # (classes, blocks)
    totals: list[float]  # the weight of each class that is present

    @classmethod
    def of(cls, edges: Ints, counts: Floats) -> "_Interval":
        totals = [total for total in counts.sum(axis=1).tolist() if total]
        return cls(edges, np.ascontiguousarray(counts), totals)


def mdl_splits(values: Floats, labels: Ints, weights: Floats) -> list[int]:
    """List the rows before which to cut, in no order."""
    n_classes = int(labels.max(initial=0)) + 1
    edges = np.r_[0 : len(values) : _block_size(n_classes), len(values)]
    splits, pending = [], [_Interval.of(edges, _count(edges, n_classes, labels, weights))]
    while pending:
        interval = pending.pop()
        if (found := _best_split(interval, values, labels, weights)) is not None:
            left, right = _halves(interval, found, labels, weights)
            if _passes_mdl(interval.totals, left.totals, right.totals):
                splits.append(found)
                pending += [left, right]
    return splits


def _best_split(interval: _Interval, values: Floats, labels: Ints, weights: Floats) -> int | None:
    """Find the split of least cost, unless the bounds show that none passes the criterion."""
    edges, counts, totals = interval
    if len(totals) < 2:
        return None
    # Before each block's first row: the classes' weights on both sides, then their sum.
    sides = np.zeros((2, counts.shape[1], len(counts) + 1))
    first_costs, lower_bounds = np.empty((2, counts.shape[1]))
    upper_bound = _bound_blocks(sides, first_costs, lower_bounds, counts, edges, values)
    upper_bound = min(upper_bound, _cost(totals) - _fixed_penalty(totals))
    slack = _ROUNDING * sum(totals)
    blocks = np.flatnonzero(lower_bounds <= upper_bound + 2 * slack)
    if not len(blocks):
        return None
    costs = np.full((len(blocks), _block_size(len(counts))), np.inf)
    _try_rows(costs, blocks, edges, first_costs, sides, values, labels, weights)
    block, row = divmod(int((costs <= costs.min() + slack).argmax()), costs.shape[1])
    return int(edges[blocks[block]]) + row


def _halves(interval: _Interval, row: int, labels: Ints, weights: Floats) -> list[_Interval]:
    """Split before a row. Its block is counted anew, so that an absent class is exactly zero."""
    edges, counts, _ = interval
    block = int(edges.searchsorted(row, side="right")) - 1
    if row > edges[block]:
        edges = np.concatenate([edges[: block + 1], [row], edges[block + 1 :]])
        parts = _count(edges[block : block + 3], len(counts), labels, weights)
        counts = np.concatenate([counts[:, :block], parts, counts[:, block + 1 :]], axis=1)
        block += 1
    lower = _Interval.of(edges[: block + 1], counts[:, :block])
    return [lower, _Interval.of(edges[block:], counts[:, block:])]


def _passes_mdl(whole: list[float], left: list[float], right: list[float]) -> bool:
    """Tell whether a split saves more than it takes to describe it and its sides' classes."""
    saving = _cost(whole) - _cost(left) - _cost(right)
    return saving > _fixed_penalty(whole) + _entropy_penalty(left) + _entropy_penalty(right)


def _fixed_penalty(totals: list[float]) -> float:
    """The terms of the criterion that do not depend on where the split is."""
    patterns = math.log(3 ** len(totals) - 2)
    return math.log(max(sum(totals) - 1, 1)) + patterns - _entropy_penalty(totals)


def _entropy_penalty(totals: list[float]) -> float:
    return len(totals) * _cost(totals) / sum(totals)


def _cost(totals: list[float]) -> float:
    whole = math.log(sum(totals))
    return sum(total * (whole - math.log(total)) for total in totals)


def _block_size(n_classes: int) -> int:
    return max(_FEWEST_IN_BLOCK, n_classes)


def _count(edges: Ints, n_classes: int, labels: Ints, weights: Floats) -> Floats:
    counts = np.zeros((n_classes, len(edges) - 1))
    _count_blocks(counts, edges, labels, weights)
    return counts


@bare_kernel
def _count_blocks(counts: Floats, edges: Ints, labels: Ints, weights: Floats) -> None:
    """Add each row's weight to ``counts``, shape (classes, blocks)."""
    for block in range(len(edges) - 1):
        for row in range(np.uint64(edges[block]), np.uint64(edges[block + 1])):
            counts[np.uint64(labels[row]), block] += weights[row]


@bare_kernel
def _bound_blocks(
    sides: Floats,
    first_costs: Floats,
    lower_bounds: Floats,
    counts: Floats,
    edges: Ints,
    values: Floats,
) -> float:
    """Fill in the cost of a split before each block, and a lower bound for any split within it.

    Moving a unit of class c to the left lowers the cost by log(share of c on the left / share of c
    on the right), and the block's ``counts``, shape (classes, blocks), limit both shares. ``sides``
    has shape (2, blocks, classes + 1). Returns the least cost of a split between blocks.
    """
    left, right, (n_classes, n_blocks), upper_bound = sides[0], sides[1], counts.shape, np.inf
    for c in range(n_classes):
        before = after = 0.0
        for b in range(n_blocks):
            back = n_blocks - 1 - b
            after += counts[c, back]
            left[b, c], right[back, c] = before, after
            left[b, n_classes] += before
            right[back, n_classes] += after
            before += counts[c, b]
    for b in range(n_blocks):
        cost, fall = _x_log_x(left[b, n_classes]) + _x_log_x(right[b, n_classes]), 0.0
        for c in range(n_classes):
            cost -= _x_log_x(left[b, c]) + _x_log_x(right[b, c])
            most_on_left = (left[b, c] + counts[c, b]) / left[b, n_classes]
            least_on_right = (right[b, c] - counts[c, b]) / right[b, n_classes]
            if counts[c, b] and least_on_right < most_on_left:
                fall -= counts[c, b] * np.log(least_on_right / most_on_left)
        previous = values[edges[b] - (b > 0)]
        first_costs[b] = cost
        lower_bounds[b] = cost - fall if previous < values[edges[b + 1] - 1] else np.inf
        if previous < values[edges[b]] and cost < upper_bound:
            upper_bound = cost
    return upper_bound


@bare_kernel
def _try_rows(
    costs: Floats,
    blocks: Ints,
    edges: Ints,
    first_costs: Floats,
    sides: Floats,
    values: Floats,
    labels: Ints,
    weights: Floats,
) -> None:
    """Fill in the cost of each split in some blocks, by moving row after row to the left.

    ``costs`` has shape (chosen blocks, rows in a block). Equal values cannot be split.
    """
    for i in range(len(blocks)):
        b = blocks[i]
        left, right, cost = sides[0, b], sides[1, b], first_costs[b]
        for row in range(edges[b], edges[b + 1]):
            if row > edges[0] and values[row] > values[row - 1]:
                costs[i, row - edges[b]] = cost
            cost += _move(left, right, len(left) - 1, weights[row])
            cost -= _move(left, right, labels[row], weights[row])


@leaf_kernel
def _move(left: Floats, right: Floats, k: int, weight: float) -> float:
    """Move some weight, and give the change in x log x over both sides."""
    before = _x_log_x(left[k]) + _x_log_x(right[k])
    left[k] += weight
    right[k] -= weight
    return _x_log_x(left[k]) + _x_log_x(right[k]) - before


@leaf_kernel
def _x_log_x(x: float) -> float:
    return x * np.log(x) if x > 0 else 0.0
