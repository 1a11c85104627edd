"""Scores of many networks at once, from their log joints on the same rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from pgm_tan._learning.training.sample import Sample
from pgm_tan._network.inference.posteriors import log_posteriors, posteriors
from pgm_tan._support.kernels import bare_kernel, kernel
from pgm_tan._support.types import Bools, Floats, Ints, Positions
from pgm_tan.metrics._ranking import Truth, class_auc, hand_till_auc

# Log odds this close are equal but for rounding, which must not decide a tie.
_TIE = 1e-9
# From log odds and a change to them, both (1, rows), to the least and the greatest score.
Bounds = Callable[[Floats, Floats], tuple[float, float]]

_BUCKETS = (2**14, 2**18)  # the narrowest is still far wider than a tie
_ROWS_PER_BUCKET = 3  # with fewer rows, ranking them is about as quick
_REACH = 2.0  # half of the buckets lie within so many nats of the prior log odds


@dataclass(frozen=True)
class Score:
    """A function from log joints, shape (networks, classes, rows), to shape (networks,).

    It may overwrite its argument, which saves allocating as much again.
    """

    of: Callable[[Floats], Floats]
    sign: float = 1.0  # -1 for a loss
    bounds: tuple[Bounds, ...] = ()  # quicker than the score, where higher is better


def auc(sample: Sample) -> Score:
    """Hand and Till's AUC, on log odds, which unlike probabilities never round to a tie at 1."""
    truth = Truth.of(sample.labels, sample.weights)
    if len(truth.members) < 2:
        raise ValueError("The test rows of cv hold one class, so have no AUC. Stratify the folds.")
    if sample.n_classes > 2:
        return Score(
            lambda joints: hand_till_auc(_ranking_keys(joints).swapaxes(0, 1), truth, _TIE)
        )
    rarer = min(truth.members, key=lambda c: len(truth.members[c]))  # only its rows get sorted
    return Score(
        lambda joints: class_auc(joints[:, rarer] - joints[:, 1 - rarer], truth, rarer, _TIE),
        bounds=auc_bounds(sample),
    )


def accuracy(sample: Sample) -> Score:
    """The share of rows whose class is the most probable, the earlier class winning a tie."""
    shares = _shares(sample)

    def share_correct(joints: Floats) -> Floats:
        correct = np.empty(len(joints))
        own, wins = np.empty_like(shares), np.empty(len(shares), bool)
        _add_up_wins(correct, joints, sample.labels, shares, own, wins)
        return correct

    return Score(share_correct)


def log_loss(sample: Sample) -> Score:
    """The mean negative log probability of the true class."""
    shares, own = _shares(sample), (np.arange(sample.n_rows), sample.labels)

    def loss(joint: Floats) -> float:
        return float(-(log_posteriors(joint)[own] * shares).sum())

    return Score(lambda joints: np.array([loss(joint) for joint in joints]), sign=-1.0)


def brier(sample: Sample) -> Score:
    """The mean squared error of the probabilities, summed over the classes."""
    shares, truth = _shares(sample), sample.labels[:, None] == np.arange(sample.n_classes)
    squares = of_posteriors(lambda proba: float(((proba - truth) ** 2 * shares[:, None]).sum()))
    return Score(squares.of, sign=-1.0)


def of_posteriors(function: Callable[[Floats], float]) -> Score:
    """Maximise any function of posteriors of shape (rows, classes)."""
    return Score(lambda joints: np.array([function(posteriors(joint)) for joint in joints]))


SCORES: dict[str, Callable[[Sample], Score]] = {
    "accuracy": accuracy,
    "auc": auc,
    "log_loss": log_loss,
    "brier": brier,
}


def _shares(sample: Sample) -> Floats:
    weights = sample.row_weights()
    return weights / weights.sum()


@bare_kernel
def _add_up_wins(
    correct: Floats, joints: Floats, labels: Ints, shares: Floats, own: Floats, wins: Bools
) -> None:
    """Set correct[k] to the sum of ``shares`` over the rows that network k classifies rightly."""
    for k in range(len(joints)):
        for row in range(len(labels)):
            own[row], wins[row] = joints[k, labels[row], row], True
        for c in range(joints.shape[1]):
            rival = joints[k, c]
            for row in range(len(labels)):
                wins[row] &= own[row] - rival[row] > (_TIE if c < labels[row] else -_TIE)
        total = 0.0
        for row in range(len(labels)):
            total += shares[row] * wins[row]
        correct[k] = total


@kernel
def _ranking_keys(joints: Floats) -> Floats:
    """Overwrite log joints with keys that order the rows as each class's probability p does.

    The key is log p up to p = 1/2, and -log(1 - p) - log 4 from there: it is precise at both
    ends, as log odds are, without a logarithm for every class.
    """
    n_networks, n_classes, n_rows = joints.shape
    for k in range(n_networks):
        top, second, others = _leaders(joints[k])
        total, best = np.empty(n_rows), np.empty(n_rows)
        for row in range(n_rows):
            rest = others[row] * np.exp(second[row] - top[row])
            total[row] = top[row] + np.log(1 + rest)
            sure = total[row] - second[row] - np.log(4 * others[row])
            best[row] = sure if rest < 1 else top[row] - total[row]
        for c in range(n_classes):
            joint = joints[k, c]
            for row in range(n_rows):
                joint[row] = best[row] if joint[row] == top[row] else joint[row] - total[row]
    return joints


@kernel
def _leaders(joints: Floats) -> tuple[Floats, Floats, Floats]:
    """Find each row's two largest log joints, and sum exp(joint - second) over all but the top."""
    n_rows = joints.shape[1]
    top, second, others = np.full(n_rows, -np.inf), np.full(n_rows, -np.inf), np.full(n_rows, -1.0)
    for c in range(len(joints)):
        joint = joints[c]
        for row in range(n_rows):
            second[row] = max(second[row], min(top[row], joint[row]))
            top[row] = max(top[row], joint[row])
    for c in range(len(joints)):
        joint = joints[c]
        for row in range(n_rows):  # the top class adds 1, which is why the sum starts at -1
            others[row] += _exp_of_negative(min(joint[row] - second[row], 0.0))
    return top, second, others


@kernel
def _exp_of_negative(x: float) -> float:
    """Compute exp within 1e-13. Unlike the library's, this vectorises, and is 4 times faster."""
    small, series = max(x, -40.0) / 64, 1.0
    for order in range(8, 0, -1):
        series = 1.0 + series * (small * (1 / order))
    for _ in range(6):
        series *= series
    return series


def auc_bounds(sample: Sample) -> tuple[Bounds, ...]:
    """Give ever tighter and costlier bounds on two classes' AUC, as far as they are worthwhile.

    They spare a search most of its exact rankings. One pass makes each class's histogram of the
    log odds. Two rows further apart than neighbouring buckets are surely in order, so only the few
    other pairs are in doubt.
    """
    sizes = [size for size in _BUCKETS if sample.n_rows >= _ROWS_PER_BUCKET * size]
    totals = np.bincount(sample.labels, sample.weights)
    weights = np.empty(0) if sample.weights is None else sample.row_weights()
    rows = sample.labels.astype(np.uint8), weights, float(np.log(totals[1]) - np.log(totals[0]))
    return tuple(partial(_bounds, size, *rows) for size in sizes)


def _bounds(
    size: int, labels: np.ndarray, weights: Floats, centre: float, odds: Floats, change: Floats
) -> tuple[float, float]:
    table = np.zeros((2, size + 2))  # each class ends in an empty bucket
    _histogram(
        table.reshape(-1), np.empty(1024, np.uint32), odds[0], change[0], labels, weights, centre
    )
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
    odds: Floats,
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
        before, added = odds[start:], change[start:]
        for row in range(len(classes)):
            own = before[row] + added[row] - centre
            cells[row] = classes[row] * width + np.int32(half + half * own / (_REACH + abs(own)))
        for row in range(len(classes)):
            table[cells[row]] += shares[row] if len(shares) else 1.0
