"""The area under the ROC curve, exactly and as a game of random pairs."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from pgm_tan._counting.ranking import Truth, class_auc, hand_till_auc
from pgm_tan._support.arrays import Floats, Ints
from pgm_tan.metrics._inputs import Labels, read_scored, require_count

MAX_PAIRS = 10_000_000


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
    labels: Labels = None,
    positive: Hashable = None,
) -> float:
    """Compute the chance that a row of a class outscores a row of another; a tie counts half.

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
    ranking = scored.contest(positive)
    truth = Truth.of(ranking.hits.astype(np.int64), ranking.weights)
    return float(class_auc(ranking.scores[None], truth, 1)[0])


def multiclass_auc(codes: Ints, scores: Floats, weights: Floats | None = None) -> float:
    """Compute Hand and Till's M from class numbers and scores of shape (rows, classes)."""
    return float(hand_till_auc(scores.T[:, None], Truth.of(codes, weights))[0])


def auc_by_pairs(
    y: ArrayLike,
    scores: ArrayLike,
    *,
    n_pairs: int = 10_000,
    sample_weight: ArrayLike | None = None,
    labels: Labels = None,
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
    ranking = read_scored(y, scores, sample_weight, labels).contest(positive)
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
