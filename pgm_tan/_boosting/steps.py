"""One step of boosting: sum the gradients in some cells, move each cell, and update the rows.

A bag keeps its rows' probabilities, not their scores. A step then multiplies them by a factor for
each cell, and takes no exponential for each row. With two classes only the second has a score, so
tables have shape (scored classes, cells).
"""

# ruff: noqa: NPY002 (in a kernel, np.random is numba's generator of the thread, not numpy's)

from typing import NamedTuple

import numpy as np

from pgm_tan._core.arrays import Codes, Floats, Ints
from pgm_tan._support.kernels import kernel

_CURVE_RIDGE, _TREE_RIDGE = 5.0, 3.0
_LONGEST_STEP = 3.0  # in nats; where the loss is nearly flat, Newton's step overshoots
_PARTITIONS = 6  # tried on one histogram, since that costs nothing beside a pass over the rows
_OCTAVES = 4.0  # a partition has between 1 and 2 ** _OCTAVES cuts
_NOISE_SHARE = 0.5  # of the gain that noise would have, which is not credited to a split


class Fit(NamedTuple):
    """A bag's view of the rows, in float32."""

    chances: Floats  # (classes, rows)
    labels: Codes
    weights: Floats  # 0 for a row that is held out


class Curves(NamedTuple):
    """The effect of each attribute alone, with a slot for its gaps after its states."""

    scores: Floats  # (scored classes, slots of all attributes)
    starts: Ints  # (attributes + 1,)
    n_ordered: Ints
    directions: Ints
    gains: Floats  # of each attribute's latest step


@kernel
def step_curves(
    fit: Fit, codes: Codes, curves: Curves, draws: Floats, rate: float, seed: int
) -> None:
    """For each draw in [0, 1), step one attribute, chosen in proportion to its latest gain."""
    np.random.seed(seed)
    gains = curves.gains
    for draw in draws:
        total = 0.0
        for gain in gains:
            total += gain
        # A sixth of the steps go to any attribute, since a gain can come back.
        floor, node = 0.2 * total / len(gains), 0
        left = draw * 1.2 * total - gains[0] - floor
        while left >= 0 and node < len(gains) - 1:
            node += 1
            left -= gains[node] + floor
        start, n_ordered = curves.starts[node], curves.n_ordered[node]
        slopes, bends = _sum_gradients(fit, codes[node], curves.starts[node + 1] - start)
        step = np.zeros(slopes.shape)
        gains[node] = 1e-9 + _fit_curve(step, slopes, bends, n_ordered, rate)
        if curves.directions[node]:
            scores = curves.scores[0, start : start + n_ordered]
            _keep_monotone(step[0], scores, bends[0], curves.directions[node])
        for c in range(len(step)):
            moved, weight = 0.0, 1e-30
            for state in range(step.shape[1] - 1):
                curves.scores[c, start + state] += step[c, state]
                moved += step[c, state] * bends[c, state]
                weight += bends[c, state]
            step[c, -1] = moved / weight  # a gap will be summed out, so it moves as the mean does
        _move(fit.chances, codes[node], step)


@kernel
def step_tree(
    fit: Fit, bands: Codes, splits: Ints, directions: Ints, rate: float
) -> tuple[Floats, Floats]:
    """Fit the leaves of a tree, giving their steps and each level's gain.

    Each level is shrunk towards the one above, so a leaf without rows takes its parent's value.
    """
    leaves = np.zeros(len(fit.labels), np.uint16)
    for level in range(len(splits)):
        column, mask = bands[splits[level, 0]], np.uint32(splits[level, 1])
        bit, zero = np.uint16(1 << level), np.uint16(0)
        for row in range(len(leaves)):
            leaves[row] |= bit if np.uint32(mask >> (column[row] & 31)) & np.uint32(1) else zero
    slopes, bends = _sum_gradients(fit, leaves, 1 << len(splits))
    step, gains = np.zeros(slopes.shape), np.zeros(len(splits))
    for level in range(len(splits)):
        gains[level] = _fit_level(step, slopes, bends, 1 << level)
    for c in range(len(step)):
        for leaf in range(step.shape[1]):
            step[c, leaf] = rate * max(-_LONGEST_STEP, min(_LONGEST_STEP, step[c, leaf]))
    _order_leaves(step[0], bends[0], splits, directions)
    _move(fit.chances, leaves, step)
    return step, gains


@kernel
def _sum_gradients(fit: Fit, cells: Codes, n_cells: int) -> tuple[Floats, Floats]:
    """Sum the log likelihood's slope and its bend, each of shape (scored classes, cells)."""
    first = int(len(fit.chances) == 2)
    shape = (len(fit.chances) - first, n_cells)
    slopes, bends = np.zeros(shape), np.zeros(shape)
    labels, weights, one = fit.labels, fit.weights, np.float32(1)
    for c in range(len(slopes)):
        chances, label, slope, bend = (
            fit.chances[first + c],
            np.uint16(first + c),
            slopes[c],
            bends[c],
        )
        for row in range(len(labels)):
            cell, chance, weight = cells[row], chances[row], weights[row]
            slope[cell] += weight * (np.float32(labels[row] == label) - chance)
            bend[cell] += weight * chance * (one - chance)
    return slopes, bends


@kernel
def _move(chances: Floats, cells: Codes, step: Floats) -> None:
    first = len(chances) - len(step)
    totals, factors = np.zeros(len(cells), np.float32), np.zeros(step.shape[1], np.float32)
    for c in range(len(chances)):
        own = chances[c]
        if c >= first:
            for cell in range(len(factors)):
                factors[cell] = np.exp(step[c - first, cell])
            for row in range(len(own)):
                own[row] *= factors[cells[row]]
        for row in range(len(own)):
            totals[row] += own[row]
    for row in range(len(totals)):
        totals[row] = np.float32(1) / totals[row]
    for c in range(len(chances)):
        own = chances[c]
        for row in range(len(own)):
            own[row] = max(own[row] * totals[row], np.float32(1e-20))  # subnormals are slow


@kernel
def _trust(signal: float, noise: float) -> float:
    """The share of a step to take, from its chi-square and its degrees of freedom."""
    return signal * signal / (signal * signal + noise * noise + 1e-30)


@kernel
def _fit_curve(step: Floats, slopes: Floats, bends: Floats, n_ordered: int, rate: float) -> float:
    """Take Newton steps over random partitions of the states, which add up to a smooth curve."""
    n_states, gain = step.shape[1] - 1, 0.0
    n_partitions = _PARTITIONS if n_ordered > 2 else 1
    groups = np.zeros(n_states, np.int64)
    for _ in range(n_partitions):
        cut_chance = 2.0 ** (np.random.random() * _OCTAVES) / max(n_ordered, 1)
        for state in range(1, n_states):
            apart = state >= n_ordered or n_ordered == 2 or np.random.random() < cut_chance
            groups[state] = groups[state - 1] + apart
        shape = (len(step), groups[-1] + 1)
        slope, bend, signal, noise = np.zeros(shape), np.zeros(shape), 0.0, 0.0
        for c in range(len(step)):
            for state in range(n_states):
                slope[c, groups[state]] += slopes[c, state]
                bend[c, groups[state]] += bends[c, state]
            for group in range(shape[1]):
                newton = slope[c, group] / (bend[c, group] + _CURVE_RIDGE)
                signal += newton * slope[c, group]
                noise += bend[c, group] / (bend[c, group] + _CURVE_RIDGE)
                slope[c, group] = max(-_LONGEST_STEP, min(_LONGEST_STEP, newton))
        trust = _trust(signal, noise * max(1, shape[1] - 1) / shape[1])
        gain += trust * signal / n_partitions
        for c in range(len(step)):
            for state in range(n_states):
                change = rate * trust / np.sqrt(n_partitions) * slope[c, groups[state]]
                step[c, state] += change
                slopes[c, state] -= change * bends[c, state]
    return gain


@kernel
def _keep_monotone(step: Floats, scores: Floats, bends: Floats, direction: int) -> None:
    """Change a step so that the curve ends monotone, by pooling adjacent violators."""
    means, weights = np.zeros(len(scores)), np.zeros(len(scores))
    starts, top = np.zeros(len(scores) + 1, np.int64), -1
    for state in range(len(scores)):
        top += 1
        means[top], weights[top] = scores[state] + step[state], bends[state] + 1e-6
        while top > 0 and direction * (means[top] - means[top - 1]) < 0:
            top -= 1
            weights[top] += weights[top + 1]
            means[top] += (means[top + 1] - means[top]) * weights[top + 1] / weights[top]
        starts[top + 1] = state + 1
    for pool in range(top + 1):
        for state in range(starts[pool], starts[pool + 1]):
            step[state] = means[pool] - scores[state]


@kernel
def _fit_level(step: Floats, slopes: Floats, bends: Floats, half: int) -> float:
    """Add the Newton step of the level that splits ``half`` nodes in two, and return its gain."""
    shape, last = (len(step), 2 * half), 2 * half - 1
    slope, bend, signal, noise = np.zeros(shape), np.zeros(shape), 0.0, 0.0
    for c in range(len(step)):
        for leaf in range(step.shape[1]):
            slope[c, leaf & last] += slopes[c, leaf] - bends[c, leaf] * step[c, leaf]
            bend[c, leaf & last] += bends[c, leaf]
        for low in range(half):
            left, right = bend[c, low], bend[c, low + half]
            contrast = (slope[c, low] * right - slope[c, low + half] * left) / (
                left + right + 1e-12
            )
            spread = left * right / (left + right + 1e-12)
            signal += contrast * contrast / (spread + _TREE_RIDGE)
            noise += spread / (spread + _TREE_RIDGE)
    trust = _trust(signal, noise)
    for c in range(len(step)):
        for leaf in range(step.shape[1]):
            step[c, leaf] += trust * slope[c, leaf & last] / (bend[c, leaf & last] + _TREE_RIDGE)
    return max(0.0, signal - _NOISE_SHARE * noise)


@kernel
def _order_leaves(step: Floats, bends: Floats, splits: Ints, directions: Ints) -> None:
    """Make a tree monotone across every split of an attribute that has a direction.

    Pooling pairs of leaves comes close. A last sweep raises what is still too low, which keeps the
    order across the splits already swept, and so is exact.
    """
    for sweeps_left in range(4, -1, -1):
        for level in range(len(splits)):
            direction, bit = directions[splits[level, 0]], 1 << level
            for low in range(len(step) if direction else 0):
                high = low ^ bit
                if (high > low) == (direction > 0) and step[low] > step[high]:
                    share = (bends[high] + 1e-6) / (bends[low] + bends[high] + 2e-6)
                    if sweeps_left:
                        step[low] += share * (step[high] - step[low])
                    step[high] = step[low]
