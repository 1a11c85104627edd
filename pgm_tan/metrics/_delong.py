"""DeLong's variance of an AUC: a confidence interval and a paired test."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import norm

from pgm_tan._support.arrays import Floats
from pgm_tan.metrics._inputs import Labels, Ranking, read_scored
from pgm_tan.metrics._roc import read_rivals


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
    labels: Labels = None,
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
    ranking = read_scored(y, scores, sample_weight, labels).contest(positive)
    area, error = _mean_and_error(_placements(ranking), ranking)
    margin = float(norm.isf((1 - confidence) / 2)) * error
    return AUCInterval(area, error, max(area - margin, 0.0), min(area + margin, 1.0))


def auc_test(
    y: ArrayLike,
    first: ArrayLike,
    second: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    labels: Labels = None,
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
    one, other = read_rivals(y, first, second, sample_weight, labels, positive)
    difference, error = _mean_and_error(_placements(one) - _placements(other), one)
    if error < 1e-14:
        return AUCTest(difference, 0.0, float(abs(difference) < 1e-14))
    return AUCTest(difference, error, float(2 * norm.sf(abs(difference) / error)))


def _placements(ranking: Ranking) -> Floats:
    """Give each row's share of the other side that it is correctly ranked against."""
    level = np.unique(ranking.scores, return_inverse=True)[1]

    def share_below(weights: Floats) -> Floats:
        mass = np.bincount(level, weights)
        return ((mass.cumsum() - mass / 2) / mass.sum())[level]

    hits, weights = ranking.hits, ranking.weights
    return np.where(hits, share_below(weights * ~hits), 1 - share_below(weights * hits))


def _mean_and_error(placements: Floats, ranking: Ranking) -> tuple[float, float]:
    """Either side's placements average to the AUC, and their two variances add."""
    variance = 0.0
    for side in (ranking.hits, ~ranking.hits):
        values, weights = placements[side], ranking.weights[side]
        if weights.sum() < 2:
            raise ValueError(
                "A standard error needs at least two positive and two negative rows. "
                "Weights count as numbers of rows."
            )
        mean = np.average(values, weights=weights)
        variance += np.average((values - mean) ** 2, weights=weights) / (weights.sum() - 1)
    return float(mean), float(np.sqrt(variance))
