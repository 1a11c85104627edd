"""The ROC curve and the area under it: exactly, by random pairs, and with DeLong's error."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import norm, rankdata
from sklearn.metrics import roc_curve
from sklearn.utils import check_random_state

from pgm_tan._support.types import Bools, Floats, Ints
from pgm_tan.metrics._inputs import ClassOrder, Ranking, read_rankings, read_scored, require_count
from pgm_tan.metrics._ranking import Truth, class_auc, hand_till_auc

MAX_PAIRS = 10_000_000

_ROUNDING = 1e-10


class PairsGame(NamedTuple):
    """An AUC estimated from random pairs, and how the pairs fell."""

    auc: float
    standard_error: float
    correct: int
    tied: int
    incorrect: int


def auc(
    y: ArrayLike,
    scores: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    labels: ClassOrder = None,
    positive: Hashable = None,
) -> float:
    """Compute the probability that a row of a class outscores a row of another; a tie counts half.

    With one column per class and no ``positive`` this is Hand and Till's M, the mean over the
    ordered pairs of classes that ``y`` has. A class absent from ``y`` is skipped.

    Parameters
    ----------
    y : array-like of shape (rows,)
        The true classes, at least two of them.
    scores : array-like of shape (rows,) or (rows, classes)
        Probabilities, or any numbers that rise with them.
    sample_weight : array-like of shape (rows,), optional
        How often each row counts.
    labels : sequence, optional
        The class of each column.
    positive : optional
        The one class to rank against all the others.

    Returns
    -------
    float
        1 for a perfect ranking, 0.5 for a random one and 0 for a reversed one.

    References
    ----------
    Hand and Till (2001), Machine Learning 45, 171-186.

    Examples
    --------
    >>> auc(list("----+-++++"), range(10), positive="+")
    0.96
    """
    scored = read_scored(y, scores, sample_weight, labels)
    scored.require_two_classes()
    if scored.scores.ndim == 2 and positive is None:
        return multiclass_auc(scored.codes, scored.scores, scored.weights)
    return ranking_auc(scored.roc_ranking(positive))


def ranking_auc(ranking: Ranking) -> float:
    """Compute the AUC of one class against the rest; NaN unless both sides have rows."""
    if ranking.hits.all() or not ranking.hits.any():
        return np.nan
    truth = Truth.of(ranking.hits.astype(np.int64), ranking.weights)
    return float(class_auc(ranking.scores[None], truth, 1)[0])


def multiclass_auc(codes: Ints, scores: Floats, weights: Floats | None = None) -> float:
    """Compute Hand and Till's M from scores of shape (rows, classes); NaN for a single class."""
    if (codes == codes[0]).all():
        return np.nan
    return float(hand_till_auc(scores.T[:, None], Truth.of(codes, weights))[0])


def auc_by_pairs(
    y: ArrayLike,
    scores: ArrayLike,
    *,
    n_pairs: int = 10_000,
    sample_weight: ArrayLike | None = None,
    labels: ClassOrder = None,
    positive: Hashable = None,
    random_state: int | np.random.RandomState | None = 0,
) -> PairsGame:
    """Estimate the AUC by drawing pairs of a positive and a negative row.

    Parameters
    ----------
    y, scores, sample_weight, labels, positive
        As in `auc`. With more than two classes, name the ``positive`` one.
    n_pairs : int, default=10,000
        How many pairs to draw, with replacement; at most 10,000,000.
    random_state : int, RandomState or None, default=0
        The seed of the draws.

    Returns
    -------
    named tuple
        ``auc``, which is (correct + 0.5 * tied) / n_pairs; its ``standard_error``; and the counts
        ``correct``, ``tied`` and ``incorrect``. The error is that of the draws from these rows.
        For the error that comes from having only these rows, see `auc_interval`.

    Examples
    --------
    >>> auc_by_pairs([1, 1, 0, 0], [0.1, 0.2, 0.8, 0.9], n_pairs=100)
    PairsGame(auc=0.0, standard_error=0.0, correct=0, tied=0, incorrect=100)
    """
    require_count(n_pairs, "n_pairs", 2)
    if n_pairs > MAX_PAIRS:
        raise ValueError(f"n_pairs is at most {MAX_PAIRS:,}. For the exact figure call auc().")
    ranking = read_scored(y, scores, sample_weight, labels).roc_ranking(positive)
    random = check_random_state(random_state)
    positives, negatives = (
        random.choice(ranking.scores, n_pairs, p=weights / weights.sum())
        for weights in (ranking.weights * ranking.hits, ranking.weights * ~ranking.hits)
    )
    correct, tied = positives > negatives, positives == negatives
    points = correct + 0.5 * tied
    error = points.std(ddof=1) / np.sqrt(n_pairs)
    counts = (int(pairs.sum()) for pairs in (correct, tied, positives < negatives))
    return PairsGame(float(points.mean()), float(error), *counts)


class AUCInterval(NamedTuple):
    """An AUC and its confidence interval."""

    auc: float
    standard_error: float
    low: float
    high: float


class AUCTest(NamedTuple):
    """The difference of two AUCs and its two-sided test."""

    difference: float
    standard_error: float
    p_value: float


def auc_interval(
    y: ArrayLike,
    scores: ArrayLike,
    *,
    confidence: float = 0.95,
    sample_weight: ArrayLike | None = None,
    labels: ClassOrder = None,
    positive: Hashable = None,
) -> AUCInterval:
    """Give an AUC with DeLong's confidence interval.

    The interval rests on a normal approximation. It is too narrow when a class has few rows or
    the AUC is close to 0 or 1.

    Parameters
    ----------
    y, scores, sample_weight, labels, positive
        As in `auc`. With more than two classes, name the ``positive`` one.
    confidence : float, default=0.95
        The interval's level.

    Returns
    -------
    named tuple
        ``auc``, ``standard_error``, ``low`` and ``high``. The ends stay within 0 and 1.

    References
    ----------
    DeLong, DeLong and Clarke-Pearson (1988), Biometrics 44, 837-845.

    Examples
    --------
    >>> auc_interval(list("+----++++-"), range(10), positive="+")
    AUCInterval(auc=0.64..., standard_error=0.226..., low=0.196..., high=1.0)
    """
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must lie between 0 and 1, such as 0.95, not {confidence!r}.")
    ranking = read_scored(y, scores, sample_weight, labels).roc_ranking(positive)
    area, error = ranking_auc(ranking), _ranking_error(_placements(ranking), ranking)
    margin = float(norm.isf((1 - confidence) / 2)) * error
    return AUCInterval(area, error, max(area - margin, 0.0), min(area + margin, 1.0))


def auc_test(
    y: ArrayLike,
    first: ArrayLike,
    second: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    labels: ClassOrder = None,
    positive: Hashable = None,
) -> AUCTest:
    """Test whether two models' AUCs on the same rows differ, by DeLong's paired test.

    Parameters
    ----------
    y, sample_weight, labels, positive
        As in `auc`. With more than two classes, name the ``positive`` one.
    first, second : array-like of shape (rows,) or (rows, classes)
        The two models' scores for rows that neither was fitted on.

    Returns
    -------
    named tuple
        ``difference``, the first AUC less the second; its ``standard_error``; and the two-sided
        ``p_value``.

    Examples
    --------
    >>> auc_test([0, 0, 1, 1], [1, 2, 3, 4], [1, 3, 2, 4])
    AUCTest(difference=0.25, standard_error=0.353..., p_value=0.479...)
    """
    one, other = read_rankings(y, first, second, sample_weight, labels, positive)
    difference = ranking_auc(one) - ranking_auc(other)
    error = _ranking_error(_placements(one) - _placements(other), one)
    if error < 1e-14:
        return AUCTest(difference, 0.0, float(abs(difference) < 1e-14))
    return AUCTest(difference, error, float(2 * norm.sf(abs(difference) / error)))


def multiclass_auc_error(codes: Ints, scores: Floats, less: Floats | None = None) -> float:
    """Carry DeLong's standard error over to `multiclass_auc`. NaN where rows are too few.

    M is a mean over the ordered pairs of classes, so a row's influence on it is the sum of its
    placements in the pairs that its class is part of, over the number of pairs. With ``less``, the
    error is that of the difference from those scores' M.
    """
    present, own, sizes = np.unique(codes, return_inverse=True, return_counts=True)
    if (n_others := len(present) - 1) < 1 or sizes.min() < 2:
        return np.nan
    influences = np.zeros(len(codes))
    for label in present:
        # With each class weighing 1, a placement among the rest is the mean over the other classes.
        ranking = Ranking(codes == label, scores[:, label], 1 / sizes[own])
        placements = _placements(ranking)
        if less is not None:
            placements -= _placements(Ranking(ranking.hits, less[:, label], ranking.weights))
        influences += placements * np.where(ranking.hits, n_others, 1)
    return _delong_error(influences / (len(present) * n_others), own, np.ones(len(codes)))


def _placements(ranking: Ranking) -> Floats:
    """Give each row's share of the other side that it is correctly ranked against."""

    def share_above(side: Bools) -> Floats:
        total = ranking.running_total(side)
        return ((total[:-1] + total[1:]) / 2 / total[-1])[ranking.levels]  # a tie counts half

    return np.where(ranking.hits, 1 - share_above(~ranking.hits), share_above(ranking.hits))


def _ranking_error(placements: Floats, ranking: Ranking) -> float:
    sides = ranking.hits.astype(np.int64)
    if np.bincount(sides, ranking.weights).min() < 2:
        raise ValueError(
            "A standard error needs at least two positive and two negative rows. "
            "Weights count as numbers of rows."
        )
    return _delong_error(placements, sides, ranking.weights)


def _delong_error(placements: Floats, codes: Ints, weights: Floats) -> float:
    """Compute sqrt(sum over the classes of the variance of a class's placements / its rows)."""
    sizes = np.bincount(codes, weights)
    deviations = placements - (np.bincount(codes, weights * placements) / sizes)[codes]
    return float(np.sqrt((np.bincount(codes, weights * deviations**2) / sizes / (sizes - 1)).sum()))


def roc_dominance(
    y: ArrayLike,
    first: ArrayLike,
    second: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    labels: ClassOrder = None,
    positive: Hashable = None,
) -> Literal["first", "second", "equal", "cross"]:
    """Say whether one ROC curve dominates another.

    A curve dominates if it is somewhere above the other and nowhere below. On these rows its
    ranking is then at least as good whatever the errors cost.

    Parameters
    ----------
    y, sample_weight, labels, positive
        As in `auc`. With more than two classes, name the ``positive`` one.
    first, second : array-like of shape (rows,) or (rows, classes)
        Two models' scores for the same rows.

    Returns
    -------
    {"first", "second", "equal", "cross"}
        The curve that dominates, or why neither does.

    Examples
    --------
    >>> roc_dominance([0, 0, 1, 1], [1, 2, 3, 4], [1, 3, 2, 4])
    'first'
    >>> roc_dominance([0, 0, 1, 1], [2, 3, 1, 4], [1, 4, 2, 3])
    'cross'
    """
    curves = [
        roc_points(r) for r in read_rankings(y, first, second, sample_weight, labels, positive)
    ]
    # Seen along the diagonal a curve has no vertical steps, so it can be interpolated.
    corners = np.concatenate([false + true for false, true in curves])
    one, other = (np.interp(corners, false + true, true - false) for false, true in curves)
    above, below = (one > other + _ROUNDING).any(), (one < other - _ROUNDING).any()
    if above:
        return "cross" if below else "first"
    return "second" if below else "equal"


def roc_points(ranking: Ranking) -> tuple[Floats, Floats]:
    """Give the false and true positive rates at the curve's corners."""
    finite_scores = rankdata(ranking.scores)
    false, true, _ = roc_curve(ranking.hits, finite_scores, sample_weight=ranking.weights)
    return false, true
