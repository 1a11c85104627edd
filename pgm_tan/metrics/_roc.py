"""ROC curves, and whether one dominates another."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import rankdata
from sklearn.metrics import roc_curve

from pgm_tan._support.arrays import Floats
from pgm_tan.metrics._inputs import ClassOrder, Ranking, read_rankings

_ROUNDING = 1e-10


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
