"""Fayyad and Irani's splits of sorted rows, found exactly without trying most of them.

A split's *cost* is the class entropy of its two sides, in nats, times their weights. From the
classes in a block of rows follows a bound on the cost of any split within it, and only blocks that
could hold the best one are gone through row by row.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import entr, xlogy

from pgm_tan._core.arrays import Floats, Ints
from pgm_tan._support.kernels import bare_kernel, leaf_kernel

_FEWEST_IN_BLOCK = 64
_ROUNDING = 1e-10  # entropies this close are equal, and the first split wins


class _Stretch(NamedTuple):
    """Consecutive rows in blocks, of which the two at the ends may be short."""

    edges: Ints  # (blocks + 1,)
    counts: Floats  # (classes, blocks)


def mdl_splits(values: Floats, labels: Ints, weights: Floats) -> list[int]:
    """List the rows before which to cut, in no order."""
    n_classes = int(labels.max(initial=0)) + 1
    edges = np.r_[0 : len(values) : max(_FEWEST_IN_BLOCK, n_classes), len(values)]
    whole = _Stretch(edges, np.zeros((n_classes, len(edges) - 1)))
    _tally(whole.counts, edges, labels, weights)
    splits, pending = [], [whole]
    while pending:
        stretch = pending.pop()
        if (found := _best_split(stretch, values, labels, weights)) is not None:
            halves = _halves(stretch, found, labels, weights)
            if _pays(*(half.counts.sum(axis=1) for half in halves)):
                splits.append(found)
                pending += halves
    return splits


def _best_split(stretch: _Stretch, values: Floats, labels: Ints, weights: Floats) -> int | None:
    """Find the split of least cost, unless it is plain that none pays."""
    (edges, inside), totals = stretch, stretch.counts.sum(axis=1)
    if np.count_nonzero(totals) < 2:
        return None
    firsts, slack = edges[:-1], _ROUNDING * totals.sum()
    left = inside.cumsum(axis=1) - inside
    right = inside[:, ::-1].cumsum(axis=1)[:, ::-1]
    at_firsts = _cost(left) + _cost(right)
    before = values[np.maximum(firsts - 1, edges[0])]
    ceiling = at_firsts[before < values[firsts]].min(initial=_cost(totals) - _least_price(totals))
    hopeful = at_firsts + _greatest_fall(left, inside, right) <= ceiling + 2 * slack
    blocks = np.flatnonzero(hopeful & (before < values[edges[1:] - 1]))
    if not len(blocks):
        return None
    costs = np.full((len(blocks), np.diff(edges).max()), np.inf)
    sides = left[:, blocks], right[:, blocks]
    left, right = (np.vstack([side, side.sum(axis=0)]).ravel("F") for side in sides)
    _try_rows(costs, blocks, edges, at_firsts, left, right, values, labels, weights)
    block, row = divmod(int(np.argmax(costs <= costs.min() + slack)), costs.shape[1])
    return int(firsts[blocks[block]]) + row


def _greatest_fall(left: Floats, inside: Floats, right: Floats) -> Floats:
    """Bound what moving some of each block's rows from right to left can do to the cost.

    A unit of weight costs -log of its class's share of a side. The block limits both shares.
    """
    least_on_right = np.maximum(right - inside, 0) / right.sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = least_on_right * (left.sum(axis=0) / (left + inside))
    return xlogy(inside, np.fmin(ratios, 1)).sum(axis=0)


def _halves(stretch: _Stretch, row: int, labels: Ints, weights: Floats) -> list[_Stretch]:
    """Split before a row. Its block is counted anew, so that an absent class is exactly zero."""
    edges, counts = stretch
    block = int(np.searchsorted(edges, row, side="right")) - 1
    parts = np.zeros((len(counts), 2))
    _tally(parts, np.array([edges[block], row, edges[block + 1]]), labels, weights)
    lower = _Stretch(edges[: block + 1], counts[:, :block])
    if row > edges[block]:
        lower = _Stretch(np.append(lower.edges, row), np.hstack([lower.counts, parts[:, :1]]))
    upper = np.append(row, edges[block + 1 :]), np.hstack([parts[:, 1:], counts[:, block + 1 :]])
    return [lower, _Stretch(*upper)]


def _pays(left: Floats, right: Floats) -> bool:
    """Tell whether a split saves more than it takes to describe it and its sides' classes."""
    saving = _cost(left + right) - _cost(left) - _cost(right)
    return bool(saving > _least_price(left + right) + _class_price(left) + _class_price(right))


def _least_price(counts: Floats) -> float:
    """The part of a split's description that does not depend on where it is."""
    n_classes = np.count_nonzero(counts)
    patterns = n_classes * np.log(3) + np.log1p(-2 * 3.0**-n_classes)  # log(3 ** n_classes - 2)
    return np.log(max(counts.sum() - 1, 1)) + patterns - _class_price(counts)


def _class_price(counts: Floats) -> float:
    return np.count_nonzero(counts) * entr(counts / counts.sum()).sum()


def _cost(counts: Floats) -> Floats:
    return entr(counts).sum(axis=0) - entr(counts.sum(axis=0))


@bare_kernel
def _tally(counts: Floats, edges: Ints, labels: Ints, weights: Floats) -> None:
    for block in range(len(edges) - 1):
        for row in range(np.uint64(edges[block]), np.uint64(edges[block + 1])):
            counts[np.uint64(labels[row]), block] += weights[row]


@bare_kernel
def _try_rows(
    costs: Floats,
    blocks: Ints,
    edges: Ints,
    at_firsts: Floats,
    left: Floats,
    right: Floats,
    values: Floats,
    labels: Ints,
    weights: Floats,
) -> None:
    """Fill in the cost of each split in some blocks, by moving row after row to the left.

    ``left`` and ``right`` hold, for each of the blocks in turn, its classes' weights and their sum.
    """
    width = len(left) // len(blocks)
    for i in range(len(blocks)):
        first, cost, total = edges[blocks[i]], at_firsts[blocks[i]], (i + 1) * width - 1
        for row in range(first, edges[blocks[i] + 1]):
            if row > edges[0] and values[row] > values[row - 1]:
                costs[i, row - first] = cost
            own = i * width + labels[row]
            cost += _move(left, right, total, weights[row]) - _move(left, right, own, weights[row])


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
