"""Bounds on the AUC of two classes, which spare a search most of its exact rankings.

One pass makes each class's histogram of the log odds. Two rows further apart than neighbouring
buckets are surely in order, so only the few other pairs are in doubt.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from pgm_tan._counting.sample import Sample
from pgm_tan._support.arrays import Floats, Positions
from pgm_tan._support.kernels import bare_kernel

# From log joints and a change to them, both (classes, rows), to the least and the greatest score.
Bounds = Callable[[Floats, Floats], tuple[float, float]]

_BUCKETS = (2**14, 2**18)  # the narrowest is still far wider than a tie
_ROWS_PER_BUCKET = 3  # with fewer rows, ranking them is about as quick
_REACH = 2.0  # half of the buckets lie within so many nats of the prior log odds


def auc_bounds(sample: Sample) -> tuple[Bounds, ...]:
    """Give ever tighter and costlier bounds, as far as they are worthwhile."""
    sizes = [size for size in _BUCKETS if sample.n_rows >= _ROWS_PER_BUCKET * size]
    totals = np.bincount(sample.labels, sample.weights)
    weights = np.empty(0) if sample.weights is None else sample.row_weights()
    rows = sample.labels.astype(np.uint8), weights, float(np.log(totals[1]) - np.log(totals[0]))
    return tuple(partial(_bounds, size, *rows) for size in sizes)


def _bounds(
    size: int, labels: np.ndarray, weights: Floats, centre: float, joint: Floats, change: Floats
) -> tuple[float, float]:
    table = np.zeros((2, size + 2))  # each class ends in an empty bucket
    _histogram(table.reshape(-1), np.empty(1024, np.uint32), joint, change, labels, weights, centre)
    negatives, positives = table / table.sum(axis=1, keepdims=True)
    up_to = negatives.cumsum()
    surely = (positives[2:] * up_to[:-2]).sum()
    # A neighbour below is beaten or tied, and one above at most tied.
    least = surely + (positives[1:] * negatives[:-1]).sum() / 2
    most = (positives * up_to).sum() + (positives[:-1] * negatives[1:]).sum() / 2
    return float(least), float(most)


@bare_kernel
def _histogram(
    table: Floats,
    cells: Positions,
    joint: Floats,
    change: Floats,
    labels: np.ndarray,
    weights: Floats,
    centre: float,
) -> None:
    """Add each row's weight, or one if ``weights`` is empty, to its class's bucket."""
    width = np.uint32(len(table) // 2)
    half = (width - 2) / 2
    for start in range(0, len(labels), len(cells)):
        classes, shares = labels[start : start + len(cells)], weights[start:]
        against, also_against = joint[0, start:], change[0, start:]
        favour, also_in_favour = joint[1, start:], change[1, start:]
        for row in range(len(classes)):
            odds = (favour[row] + also_in_favour[row]) - (against[row] + also_against[row]) - centre
            cells[row] = classes[row] * width + np.int32(half + half * odds / (_REACH + abs(odds)))
        for row in range(len(classes)):
            table[cells[row]] += shares[row] if len(shares) else 1.0
