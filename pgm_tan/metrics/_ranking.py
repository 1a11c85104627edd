"""The package's one AUC (Hand and Till, 2001), for the metrics and the structure search alike.

    A(c | d) = P(a row of class c scores higher for c than a row of class d) + P(they tie) / 2

One class's scores are put into narrow buckets. That all but sorts them, and it places most rows of
the other classes among them without a comparison. Two classes without weights are sorted by numpy
instead, where the scores are too few to repay compiling that kernel, or too many for the cache.
"""

from dataclasses import dataclass

import numpy as np

from pgm_tan._support.kernels import bare_kernel, leaf_kernel
from pgm_tan._support.types import Floats, Ints, Positions

_FAR = 1e290  # scores beyond this, infinite ones too, share the end buckets
_FEWEST_BUCKETED = 20_000  # scores in all
_MOST_BUCKETED = 250_000  # rows


@dataclass(frozen=True)
class Truth:
    """True classes, arranged once so that many rankings can be scored against them."""

    labels: Ints
    weights: Floats
    shares: Floats  # each row's part of its class's total weight
    members: dict[int, Ints]  # the rows of each class that is present
    is_plain: bool  # two classes, and no weights

    @classmethod
    def of(cls, labels: Ints, weights: Floats | None = None) -> "Truth":
        """Arrange class numbers, shape (rows,), with weights that are all positive."""
        weights = np.ones(len(labels)) if weights is None else np.array(weights, np.float64)
        totals = np.bincount(labels, weights)
        members = {int(c): np.flatnonzero(labels == c) for c in np.flatnonzero(totals)}
        is_plain = len(members) == 2 and bool((weights == 1).all())
        return cls(labels.astype(np.int64), weights, weights / totals[labels], members, is_plain)


def class_auc(scores: Floats, truth: Truth, label: int, tolerance: float = 0.0) -> Floats:
    """Compute A(label | d), averaged over the other classes d.

    ``scores`` has shape (rankings, rows) and the result (rankings,). Scores within ``tolerance``
    of each other tie, and a tie counts one half.
    """
    scores = np.require(scores, np.float64, ["C", "W"])
    members, n_rows = truth.members[label], scores.shape[1]
    if truth.is_plain and (scores.size < _FEWEST_BUCKETED or n_rows > _MOST_BUCKETED):
        rivals = next(rows for other, rows in truth.members.items() if other != label)
        own, theirs = (np.sort(scores.take(rows, axis=1)) for rows in (members, rivals))
        half_losses = np.empty(len(scores))
        _count_half_losses(half_losses, own, theirs, float(tolerance))
        return 1.0 - half_losses / (2 * len(members) * len(rivals))
    lost, rows = np.empty(len(scores)), (members, truth.labels, truth.weights, truth.shares)
    places, starts = np.empty((3, n_rows), np.uint32), np.empty(2 * len(members) + 1024, np.uint32)
    ranked, below, passed = np.empty(len(members)), np.zeros(len(members) + 1), np.empty(n_rows)
    _add_up_lost_pairs(lost, scores, *rows, float(tolerance), ranked, below, passed, places, starts)
    return 1.0 - np.minimum(lost / (len(truth.members) - 1), 1.0)


def hand_till_auc(scores: Floats, truth: Truth, tolerance: float = 0.0) -> Floats:
    """Average `class_auc` over the classes present, for scores (classes, rankings, rows)."""
    return np.mean([class_auc(scores[c], truth, c, tolerance) for c in truth.members], axis=0)


@bare_kernel
def _count_half_losses(counts: Floats, own: Floats, rivals: Floats, tolerance: float) -> None:
    """Walk along two classes' sorted scores. A tie counts one, and a pair that is lost two."""
    for k in range(len(counts)):
        ranked, beaten, reached, count = own[k], 0, 0, 0
        for rival in rivals[k]:
            while beaten < len(ranked) and ranked[beaten] < rival - tolerance:
                beaten += 1
            reached = beaten if beaten > reached else reached
            while reached < len(ranked) and ranked[reached] <= rival + tolerance:
                reached += 1
            count += beaten + reached
        counts[k] = count


@bare_kernel
def _add_up_lost_pairs(
    lost: Floats,
    scores: Floats,
    members: Ints,
    labels: Ints,
    weights: Floats,
    shares: Floats,
    tolerance: float,
    ranked: Floats,
    below: Floats,
    passed: Floats,
    places: Positions,
    starts: Positions,
) -> None:
    """Set lost[k] to the sum of 1 - A(c | d) over the other classes d, by the scores of ranking k.

    ``members`` are the rows of class c, and ``scores`` has shape (rankings, rows). The last five
    arrays are scratch space: see `_rank`; ``passed`` is the share of c that each row outscores.
    """
    label, lows, highs, close = labels[members[0]], places[0], places[1], places[2]
    own, buckets = passed[: len(members)], close[: len(members)]  # both are free while ranking
    for k in range(len(scores)):
        line, total, count = scores[k], 0.0, 0
        origin, scale = _rank(ranked, below, starts, line, members, weights, own, buckets)
        for row in range(len(line)):
            lows[row] = _bucket(line[row] - tolerance, origin, scale, len(starts))
            highs[row] = _bucket(line[row] + tolerance, origin, scale, len(starts)) + 1
        for row in range(len(line)):  # without a branch, which could not be predicted
            low, high, rival = starts[lows[row]], starts[highs[row]], labels[row] != label
            passed[row], close[np.uint64(count)] = below[low] * rival, row
            count += rival & (low != high)
        for row in close[:count]:
            low, high = starts[lows[row]], starts[highs[row]]
            beaten = _place(ranked, low, high, line[row] - tolerance, np.bool_(False))
            reached = _place(ranked, low, high, line[row] + tolerance, np.bool_(True))
            passed[row] = (below[beaten] + below[reached]) / 2
        for row in range(len(line)):  # in one order, so that equal rankings get equal sums
            total += shares[row] * passed[row]
        lost[k] = total


@leaf_kernel
def _bucket(score: float, origin: float, scale: float, n_starts: int) -> np.uint32:
    """Number a score's bucket. The AUC is exact so long as no higher score has a lower number."""
    return np.uint32(np.int32(min(max((score - origin) * scale + 1, 0.0), n_starts - 2.0)))


@leaf_kernel
def _rank(
    ranked: Floats,
    below: Floats,
    starts: Positions,
    line: Floats,
    members: Ints,
    weights: Floats,
    own: Floats,
    buckets: Positions,
) -> tuple[float, float]:
    """Sort a class's scores, with the share below each place and where each bucket starts."""
    origin, top = _FAR, -_FAR
    for i, row in enumerate(members):
        own[i] = line[np.uint64(row)]
        origin, top = min(origin, own[i]), max(top, own[i])
    origin = max(origin, -_FAR)
    scale = (len(starts) - 4) / max(min(top, _FAR) - origin, 1 / _FAR)
    fullest = end = np.int64(0)
    for i in range(len(starts)):
        starts[i] = 0
    for i in range(len(own)):
        buckets[i] = _bucket(own[i], origin, scale, len(starts))
    for bucket in buckets:
        starts[bucket] += 1
    for i in range(len(starts)):
        fullest, end = max(fullest, starts[i]), end + starts[i]
        starts[i] = end
    for i, bucket in enumerate(buckets):
        starts[bucket] -= 1
        ranked[starts[bucket]], below[starts[bucket] + 1] = own[i], weights[np.uint64(members[i])]
    _shell_sort(ranked, below[1:], fullest)
    for i in range(len(own)):
        below[i + 1] += below[i]
    whole = below[-1]
    for i in range(len(below)):
        below[i] /= whole
    return origin, scale


@leaf_kernel
def _shell_sort(keys: Floats, carried: Floats, reach: np.int64) -> None:
    """Sort keys of which none is further than ``reach`` from its place."""
    step = 1
    while step < reach // 16:
        step = 3 * step + 1
    while step:
        for i in range(step, len(keys)):
            key, value, j = keys[i], carried[i], i
            while j >= step and keys[np.uint64(j - step)] > key:
                keys[j], carried[j], j = keys[j - step], carried[j - step], j - step
            keys[np.uint64(j)], carried[np.uint64(j)] = key, value
        step //= 3


@leaf_kernel
def _place(ranked: Floats, low: int, high: int, score: float, after_equals: np.bool_) -> int:
    """Bisect ``ranked[low:high]`` for the place of a score, before or after those equal to it."""
    place, width = np.uint64(low), np.int64(high - low)
    while width:
        half = (width + 1) // 2
        probe = ranked[place + np.uint64(half - 1)]
        place += np.uint64(half * ((probe < score) | (after_equals & (probe == score))))
        width -= half
    return int(np.int64(place))
