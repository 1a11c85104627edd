"""Hand and Till's AUC, shared by the metrics and the structure search."""

from dataclasses import dataclass

import numpy as np

from pgm_tan._core.arrays import Floats, Ints
from pgm_tan._core.kernels import kernel


@dataclass(frozen=True)
class Truth:
    """True classes, arranged once so that many rankings can be scored against them."""

    labels: Ints
    shares: Floats  # each row's part of its class's total weight
    members: dict[int, Ints]  # the rows of each class that is present
    weighted: bool

    @classmethod
    def of(cls, labels: Ints, weights: Floats | None = None) -> "Truth":
        """Arrange class numbers, shape (rows,), with weights that are all positive."""
        totals = np.bincount(labels, weights)
        shares = (1.0 if weights is None else weights) / totals[labels]
        members = {int(c): np.flatnonzero(labels == c) for c in np.flatnonzero(totals)}
        return cls(labels.astype(np.int64), shares, members, weights is not None)


def class_auc(scores: Floats, truth: Truth, label: int, tolerance: float = 0.0) -> Floats:
    """The chance that a row of one class outscores a row of another, averaged over the others.

    ``scores`` has shape (rankings, rows) and the result (rankings,). Scores within ``tolerance``
    of each other tie, and a tie counts one half.
    """
    rows = truth.members[label]
    ranked = scores.take(rows, axis=1)
    if truth.weighted:
        order = ranked.argsort(axis=1)
        ranked = np.take_along_axis(ranked, order, axis=1)
        below = np.zeros((len(scores), len(rows) + 1))
        np.cumsum(truth.shares[rows][order], axis=1, out=below[:, 1:])
        below /= below[:, -1:]
    else:
        ranked.sort(axis=1)
        below = (np.arange(len(rows) + 1) / len(rows))[None]
    scores = np.require(scores, np.float64, ["C", "W"])
    lost = _lost_pairs(ranked, below, scores, truth.labels, truth.shares, label, tolerance)
    return np.clip(1.0 - lost / (len(truth.members) - 1), 0.0, 1.0)


def hand_till_auc(scores: Floats, truth: Truth, tolerance: float = 0.0) -> Floats:
    """Average `class_auc` over the classes present, for scores (classes, rankings, rows)."""
    return np.mean([class_auc(scores[c], truth, c, tolerance) for c in truth.members], axis=0)


@kernel
def _lost_pairs(
    ranked: Floats,
    below: Floats,
    scores: Floats,
    labels: Ints,
    shares: Floats,
    label: int,
    tolerance: float,
) -> Floats:
    """Sum, over the other classes' rows, the share of the class that each one outscores."""
    lost = np.zeros(len(scores))
    rivals = np.empty(len(labels), np.uint64)
    floors = np.empty(len(labels))
    for k in range(len(scores)):
        own, mass, count = ranked[k], below[min(k, len(below) - 1)], 0
        for row in range(len(labels)):
            rivals[count], floors[count] = row, scores[k, row] - tolerance
            count += (labels[row] != label) & (scores[k, row] + tolerance >= own[0])
        places = _count_smaller(own, floors[:count])
        total = 0.0
        for i in range(count):
            ceiling = scores[k, rivals[i]] + tolerance
            low = high = np.int64(places[i])
            if low < len(own) and own[low] <= ceiling:
                high = np.searchsorted(own, ceiling, side="right")
            total += shares[rivals[i]] * (mass[low] + mass[high])
        lost[k] = total / 2
    return lost


@kernel
def _count_smaller(ranked: Floats, values: Floats) -> np.ndarray:
    """Bisect for all values in step: unlike one search after another, it never branches."""
    places = np.zeros(len(values), np.uint64)
    width = len(ranked)
    while width > 1:
        half = np.uint64(width // 2)
        for i in range(len(values)):
            places[i] += half * np.uint64(ranked[places[i] + half] < values[i])
        width -= width // 2
    for i in range(len(values)):
        places[i] += np.uint64(ranked[places[i]] < values[i])
    return places
