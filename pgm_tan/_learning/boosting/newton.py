"""Newton boosting: summing gradients by cell, making a step of the sums, and adding it to the rows.

For a row of weight w, class y and probabilities p, the log likelihood's gradient in the score of
class c is w (1[y = c] - p_c), and its hessian is w p_c (1 - p_c) (Friedman, Hastie and Tibshirani,
2000). The rows' odds are kept, not their scores, so a step multiplies them by a factor for each
cell and takes no exponential for each row. With two classes only the second has a score, so tables
have shape (scored classes, cells).

A cell with gradient G and hessian H gets the Newton step G / (H + ridge). The steps of a partition
are then shrunk together by `_shrinkage`, so that one which fits only noise hardly moves. Histograms
have shape (2, scored classes, cells): the gradients, then the hessians.
"""

# ruff: noqa: NPY002 (in a kernel, np.random is numba's generator of the thread, not numpy's)

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import isotonic_regression

from pgm_tan._support.kernels import bare_kernel, leaf_kernel, spans
from pgm_tan._support.types import Codes, Floats, Ints

Singles: TypeAlias = NDArray[np.float32]

_MOST_ROWS = 65_536  # in a block, which then stays in a core's cache
_LANES = 4  # separate sums for each cell, so that additions to one cell can overlap
_LONGEST_ODDS = 1e15  # within float32, and clear of its slow subnormals

_LONGEST_STEP = 3.0  # in nats; where the loss is nearly flat, Newton's step overshoots


class RowBlock(NamedTuple):
    """Some consecutive rows."""

    span: slice
    odds: Singles  # (scored classes, rows)
    scales: Singles  # what turns a row's odds into probabilities
    labels: Codes  # the scored class of each row; a class without a score has none of those
    weights: Singles  # 0 for a row that is held out


@dataclass(frozen=True)
class RowOdds:
    """The rows under a model in training. Its arrays change in place."""

    blocks: list[RowBlock]
    each: Callable[..., Iterable[Any]] = map  # or a pool's map, to share the blocks among threads

    @classmethod
    def of_prior(cls, log_prior: Floats, labels: Ints, weights: Floats) -> "RowOdds":
        """Start with every row at the classes' shares."""
        prior, unscored = np.exp(log_prior), int(len(log_prior) == 2)
        scale = prior[0] if unscored else 1.0
        n_blocks = -(-len(weights) // _MOST_ROWS)

        def block(span: slice) -> RowBlock:
            scales = np.full(span.stop - span.start, scale, np.float32)
            odds = (prior[unscored:, None] / scales).astype(np.float32)
            own = (labels[span] - unscored).astype(np.uint16)
            return RowBlock(span, odds, scales, own, weights[span].astype(np.float32))

        return cls(list(map(block, spans(len(weights), -(-len(weights) // n_blocks)))))

    def copy(self) -> "RowOdds":
        """Make a copy that can be trained apart."""
        blocks = [p._replace(odds=p.odds.copy(), scales=p.scales.copy()) for p in self.blocks]
        return replace(self, blocks=blocks)

    def histogram(self, cells: list[Codes], n_cells: int) -> Floats:
        """Sum the log likelihood's gradient and hessian, shape (2, scored classes, cells)."""

        def of_block(block: RowBlock, own: Codes) -> Floats:
            sums = np.empty((2, len(block.odds), n_cells))
            lanes = np.empty((2, n_cells * (_LANES if len(own) > 32 * n_cells else 1)), np.float32)
            scratch = np.empty((2, len(own)), np.float32)
            _sum_gradients(
                block.odds, block.scales, block.labels, block.weights, own, sums, lanes, scratch
            )
            return sums

        first, *others = self.each(of_block, self.blocks, cells)
        return sum(others, first)

    def add(self, cells: list[Codes], step: Floats) -> None:
        """Add a step of shape (scored classes, cells) to the scores of the cells' rows."""
        factors = np.exp(step).astype(np.float32)

        def in_block(block: RowBlock, own: Codes) -> None:
            _multiply(block.odds, block.scales, own, factors)

        list(self.each(in_block, self.blocks, cells))

    def probabilities(self, rows: Ints) -> Floats:
        """The probabilities of some rows, given in rising order, shape (classes, rows)."""
        found = []
        for span, odds, scales, *_ in self.blocks:
            own = rows[slice(*np.searchsorted(rows, (span.start, span.stop)))] - span.start
            scored = odds[:, own] * scales[own]
            found.append(scored if len(odds) > 1 else np.vstack([scales[own], scored]))
        return np.hstack(found, dtype=np.float64)


@bare_kernel
def _sum_gradients(
    odds: Singles,
    scales: Singles,
    labels: Codes,
    weights: Singles,
    cells: Codes,
    sums: Floats,
    lanes: Singles,
    scratch: Singles,
) -> None:
    n_cells, one = sums.shape[2], np.float32(1)
    n_lanes = lanes.shape[1] // n_cells
    for c in range(len(odds)):
        label = np.uint16(c)
        for row in range(len(cells)):
            p = odds[c, row] * scales[row]
            scratch[0, row] = weights[row] * (np.float32(labels[row] == label) - p)
            scratch[1, row] = weights[row] * p * abs(one - p)
        for slot in range(lanes.shape[1]):
            lanes[0, slot] = lanes[1, slot] = 0
        for row in range(len(cells)):
            lane = np.uint32(cells[row] * n_lanes + (row & (n_lanes - 1)))
            lanes[0, lane] += scratch[0, row]
            lanes[1, lane] += scratch[1, row]
        for cell in range(n_cells):
            gradient = hessian = 0.0
            for slot in range(cell * n_lanes, (cell + 1) * n_lanes):
                gradient, hessian = gradient + lanes[0, slot], hessian + lanes[1, slot]
            sums[0, c, cell], sums[1, c, cell] = gradient, hessian


@bare_kernel
def _multiply(odds: Singles, scales: Singles, cells: Codes, factors: Singles) -> None:
    least, most = np.float32(1 / _LONGEST_ODDS), np.float32(_LONGEST_ODDS)
    if len(odds) == 1:  # the same in fewer passes
        own, factor = odds[0], factors[0]
        for row in range(len(cells)):
            own[row] *= factor[cells[row]]
        for row in range(len(cells)):
            moved = own[row]
            moved = own[row] = least if moved < least else most if moved > most else moved
            scales[row] = np.float32(1) / (np.float32(1) + moved)
        return
    for row in range(len(cells)):
        scales[row] = 0
    for c in range(len(odds)):
        for row in range(len(cells)):
            odds[c, row] *= factors[c, cells[row]]
        for row in range(len(cells)):
            moved = odds[c, row]
            odds[c, row] = least if moved < least else most if moved > most else moved
            scales[row] += odds[c, row]
    for row in range(len(cells)):
        scales[row] = np.float32(1) / scales[row]


def main_effect_step(
    sums: Floats, n_ordered: int, rate: float, ridge: float, partitions: int, seed: int
) -> tuple[Floats, float]:
    """Take Newton steps over random partitions of the states, which add up to a smooth main effect.

    The result has the step and its gain. The last cell is that of missing values which will be
    summed out, so it moves as the mean does.
    """
    step, groups = np.zeros(sums.shape[1:]), np.empty(sums.shape[2] - 1, np.int64)
    pooled = np.empty(sums.shape)
    gain = _fit_main_effect(step, sums, pooled, groups, n_ordered, rate, ridge, partitions, seed)
    return step, gain


def trend_step(sums: Floats, n_ordered: int) -> Floats:
    """Take a Newton step in the slope over the ordered states' quantiles, shrunk like any other."""
    (gradients, hessians), step = sums[..., :n_ordered], np.zeros(sums.shape[1:])
    shares = hessians.sum(axis=0) / (hessians.sum() + 1e-30)
    places = shares.cumsum() - shares / 2 - 0.5
    slopes, curvatures = gradients @ places, hessians @ places**2 + 1
    chi_square = (slopes**2 / curvatures).sum()
    share = chi_square**2 / (chi_square**2 + (4 * len(step)) ** 2) / min(len(step), 2)
    step[:, :n_ordered] = np.outer(share * slopes / curvatures, places)
    return step


def monotone_step(step: Floats, scores: Floats, hessians: Floats, constraint: int) -> Floats:
    """Find the nearest step after which some ordered scores are monotone."""
    ends = isotonic_regression(scores + step, weights=hessians + 1e-6, increasing=constraint > 0)
    return ends.x - scores


def tree_step(sums: Floats, constraints: Ints, rate: float, ridge: float) -> tuple[Floats, Floats]:
    """Fit the leaves of a tree, given each level's constraint, and measure each level's gain.

    Each level is shrunk towards the one above, so a leaf without rows takes its parent's value.
    """
    step, gains = np.zeros(sums.shape[1:]), np.empty(len(constraints))
    _fit_leaves(step, gains, sums, np.empty(sums.shape), constraints, rate, ridge)
    if np.count_nonzero(constraints):
        _order_leaves(step[0], sums[1, 0], constraints)
    return step, gains


@leaf_kernel
def _shrinkage(chi_square: float, freedom: float) -> float:
    """The share of a step to take: a half where its chi-square is what noise would give."""
    return chi_square * chi_square / (chi_square * chi_square + freedom * freedom + 1e-30)


@leaf_kernel
def _bounded(step: float) -> float:
    return step if abs(step) < _LONGEST_STEP else _LONGEST_STEP * step / abs(step)


@bare_kernel
def _fit_main_effect(
    step: Floats,
    sums: Floats,
    pooled: Floats,
    groups: Ints,
    n_ordered: int,
    rate: float,
    ridge: float,
    partitions: int,
    seed: int,
) -> float:
    np.random.seed(seed)
    n_partitions, gain = partitions if n_ordered > 2 else 1, 0.0
    for _ in range(n_partitions):
        # Most partitions have a few cuts, and some cut at nearly every state.
        cut_rate, last = (n_ordered + 1e-9) ** (np.random.random() ** 1.5 - 1), -1
        for state in range(len(groups)):
            inside = 0 < state < n_ordered and n_ordered > 2
            last += not inside or np.random.random() < cut_rate
            groups[state] = last
        chi_square = freedom = 0.0
        for c in range(len(step)):
            for group in range(last + 1):
                pooled[0, c, group] = pooled[1, c, group] = 0.0
            for state in range(len(groups)):
                pooled[0, c, groups[state]] += (
                    sums[0, c, state] - step[c, state] * sums[1, c, state]
                )
                pooled[1, c, groups[state]] += sums[1, c, state]
            for group in range(last + 1):
                gradient, hessian = pooled[0, c, group], pooled[1, c, group]
                chi_square += gradient * gradient / (hessian + ridge)
                freedom += hessian / (hessian + ridge)
                pooled[0, c, group] = _bounded(gradient / (hessian + ridge))
        shrinkage = _shrinkage(chi_square, freedom * last / (last + 1) if last else freedom)
        gain += shrinkage * chi_square / n_partitions
        share = rate * shrinkage / n_partitions**0.5
        for c in range(len(step)):
            for state in range(len(groups)):
                step[c, state] += share * pooled[0, c, groups[state]]
    for c in range(len(step)):
        moved, weight = 0.0, 1e-30
        for state in range(len(groups)):
            moved, weight = moved + step[c, state] * sums[1, c, state], weight + sums[1, c, state]
        step[c, len(groups)] = moved / weight
    return gain


@bare_kernel
def _fit_leaves(
    step: Floats,
    gains: Floats,
    sums: Floats,
    pooled: Floats,
    constraints: Ints,
    rate: float,
    ridge: float,
) -> None:
    for level in range(len(gains)):
        half, last, chi_square, freedom = 1 << level, (2 << level) - 1, 0.0, 0.0
        for c in range(len(step)):
            for node in range(2 * half):
                pooled[0, c, node] = pooled[1, c, node] = 0.0
            for leaf in range(step.shape[1]):
                pooled[0, c, leaf & last] += sums[0, c, leaf] - sums[1, c, leaf] * step[c, leaf]
                pooled[1, c, leaf & last] += sums[1, c, leaf]
            for node in range(half):
                low, high = pooled[1, c, node], pooled[1, c, node + half]
                crossed = pooled[0, c, node] * high - pooled[0, c, node + half] * low
                contrast, spread = crossed / (low + high + 1e-12), low * high / (low + high + 1e-12)
                if contrast * constraints[level] <= 0:  # else it breaks the constraint
                    chi_square += contrast * contrast / (spread + ridge)
                freedom += spread / (spread + ridge)
        shrinkage = _shrinkage(chi_square, freedom)
        for c in range(len(step)):
            for leaf in range(step.shape[1]):
                node = leaf & last
                step[c, leaf] += shrinkage * pooled[0, c, node] / (pooled[1, c, node] + ridge)
        gain = chi_square - freedom / 2  # less half of the expectation under noise
        gains[level] = gain if gain > 0 else 0.0
    for c in range(len(step)):
        for leaf in range(step.shape[1]):
            step[c, leaf] = rate * _bounded(step[c, leaf])


@bare_kernel
def _order_leaves(step: Floats, hessians: Floats, constraints: Ints) -> None:
    """Make a tree monotone across every level that has a monotone constraint.

    Pooling pairs of leaves comes close. A last sweep raises what is still too low, which keeps the
    order across the levels already swept, and so is exact.
    """
    for sweeps_left in range(4, -1, -1):
        for level in range(len(constraints)):
            for low in range(len(step) if constraints[level] else 0):
                high = low ^ (1 << level)
                if (high > low) == (constraints[level] > 0) and step[low] > step[high]:
                    share = (hessians[high] + 1e-6) / (hessians[low] + hessians[high] + 2e-6)
                    if sweeps_left:
                        step[low] += share * (step[high] - step[low])
                    step[high] = step[low]
