"""How closely probabilities match the frequencies that follow them."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pgm_tan._support.types import Floats
from pgm_tan.metrics._inputs import (
    ClassOrder,
    Ranking,
    Scored,
    read_scored,
    require_count,
    require_probabilities,
)


class Reliability(NamedTuple):
    """Mean probability, observed frequency and share of the rows, for each bin that has any."""

    predicted: Floats
    observed: Floats
    shares: Floats

    @property
    def error(self) -> float:
        """The mean difference between probability and frequency."""
        return float(self.shares @ np.abs(self.predicted - self.observed))


def calibration_error(
    y: ArrayLike,
    proba: ArrayLike,
    *,
    n_bins: int = 10,
    sample_weight: ArrayLike | None = None,
    labels: ClassOrder = None,
    positive: Hashable = None,
) -> float:
    """Compute the expected calibration error, the mean of |probability - frequency|.

    The probability measured is that of the ``positive`` class, or the second of two columns. With
    more columns and no ``positive`` it is that of each row's most probable class.

    Parameters
    ----------
    y, sample_weight, labels, positive
        As in `auc`.
    proba : array-like of shape (rows,) or (rows, classes)
        Probabilities.
    n_bins : int, default=10
        The number of bins of equal width. A probability on an edge falls in the lower bin.

    Returns
    -------
    float
        From 0, the best, to 1. Each bin counts by its share of the rows.

    Examples
    --------
    >>> calibration_error([0, 0, 0, 1], [0.75, 0.75, 0.75, 0.75])
    0.5
    """
    return reliability(read_scored(y, proba, sample_weight, labels), positive, n_bins).error


def reliability(scored: Scored, positive: Hashable, n_bins: int) -> Reliability:
    """Bin the rows by probability. Unlike scikit-learn's curve, this has weights and shares."""
    require_count(n_bins, "n_bins")
    require_probabilities(scored.scores)
    if positive is None and scored.scores.shape[1:] > (2,):
        right = scored.scores.argmax(axis=1) == scored.codes
        ranking = Ranking(right, scored.scores.max(axis=1), scored.weights)
    else:
        ranking = scored.ranking(positive, symmetric=True)
    upper_edges = np.ceil(np.round(ranking.scores * n_bins, 9)).clip(1, n_bins)
    bins = np.unique(upper_edges, return_inverse=True)[1]
    mass, predicted, observed = (
        np.bincount(bins, ranking.weights * values) for values in (1, ranking.scores, ranking.hits)
    )
    return Reliability(predicted / mass, observed / mass, mass / mass.sum())
