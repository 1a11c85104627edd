"""Direct marketing: going down a ranking, and what each depth yields.

Rows of equal score are taken together, so no figure depends on the order of the rows.
"""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pgm_tan._support.messages import unknown
from pgm_tan._support.types import Floats, Ints
from pgm_tan.metrics._inputs import (
    ClassOrder,
    Ranking,
    column_classes,
    find_positive,
    read_amounts,
    read_floats,
    read_scored,
    read_scores,
    require_columns,
)

_DECILES = tuple(tenth / 10 for tenth in range(1, 11))


@dataclass(frozen=True, eq=False)
class ProfitCurve:
    """The profit of contacting every row down to each score, and the best place to stop."""

    table: pd.DataFrame = field(repr=False)
    best_depth: float
    best_threshold: float
    best_profit: float


def top_rows(
    scores: ArrayLike,
    depth: float,
    *,
    ties: Literal["all", "first"] = "all",
    labels: ClassOrder = None,
    positive: Hashable = None,
) -> Ints:
    """Pick the share of rows that score highest.

    Parameters
    ----------
    scores : array-like of shape (rows,) or (rows, classes)
        Probabilities, or any numbers that rise with the class sought.
    depth : float
        The share of the rows, such as 0.1 for the top 10%. It is rounded up to a whole row.
    ties : {"all", "first"}, default="all"
        Rows that tie with the last one picked are all kept, so that the choice does not depend
        on row order. ``"first"`` holds to the number of rows, and prefers earlier ones.
    labels, positive : optional
        With one column per class: the columns' classes, and the class sought.

    Returns
    -------
    ndarray of int
        The rows' positions, best first, for ``DataFrame.iloc``.

    Examples
    --------
    >>> top_rows([0.2, 0.9, 0.4, 0.7], 0.5)
    array([1, 3])
    """
    if ties not in ("all", "first"):
        raise unknown("value of ties", ties, ("all", "first"))
    values = read_scores(scores)
    if values.ndim == 2:
        classes = column_classes(scores, labels)
        if classes is None:
            raise ValueError("Give one column of scores, or name the columns with labels=.")
        require_columns(values, classes)
        values = values[:, find_positive(classes, positive)]
    if np.array_equal(depth, 0):  # the best depth of a campaign that cannot pay
        return np.empty(0, np.int64)
    # Without the rounding, 7% of 100 rows would be 7.000000000000001 and so 8.
    count = max(1, math.ceil(round(_read_depths(depth).item() * len(values), 6)))
    order = np.argsort(-values, kind="stable")
    if ties == "all":
        count = int((values >= values[order[count - 1]]).sum())
    return order[:count]


def gains(
    y: ArrayLike,
    scores: ArrayLike,
    *,
    depths: ArrayLike = _DECILES,
    sample_weight: ArrayLike | None = None,
    labels: ClassOrder = None,
    positive: Hashable = None,
) -> pd.DataFrame:
    """Tabulate the cumulative gains and lift of a ranking.

    A depth that falls among tied rows gets the mean over all their orders.

    Parameters
    ----------
    y, scores, sample_weight, labels, positive
        As in `pgm_tan.metrics.auc`. ``positive`` is the class sought.
    depths : array-like, default=0.1, 0.2, ..., 1
        The shares of the rows to report on, from the top.

    Returns
    -------
    DataFrame of shape (depths, 6)
        ``depth``; the ``rows`` and ``positives`` down to there; their ratio, ``response``;
        ``gain``, the share of all positives reached; and ``lift``, gain over depth.

    Examples
    --------
    >>> gains([1, 0, 1, 0], [0.9, 0.5, 0.5, 0.1], depths=[0.25, 0.5, 1])
       depth  rows  positives  response  gain  lift
    0   0.25   1.0        1.0      1.00  0.50   2.0
    1   0.50   2.0        1.5      0.75  0.75   1.5
    2   1.00   4.0        2.0      0.50  1.00   1.0
    """
    depth = _read_depths(depths)
    ranking = read_scored(y, scores, sample_weight, labels).ranking(positive)
    corners, reached = gain_points(ranking)
    gain = np.interp(depth, corners, reached)
    rows, positives = depth * ranking.weights.sum(), gain * ranking.weights[ranking.hits].sum()
    return pd.DataFrame({"depth": depth, "rows": rows, "positives": positives}).assign(
        response=positives / rows, gain=gain, lift=gain / depth
    )


def profit_curve(
    y: ArrayLike,
    scores: ArrayLike,
    *,
    revenue: ArrayLike,
    cost: ArrayLike,
    sample_weight: ArrayLike | None = None,
    labels: ClassOrder = None,
    positive: Hashable = None,
) -> ProfitCurve:
    """Compute the profit of contacting the top of a ranking, at every depth.

    Parameters
    ----------
    y, scores, sample_weight, labels, positive
        As in `pgm_tan.metrics.auc`. ``positive`` is the class that pays.
    revenue : float or array-like of shape (rows,)
        What a positive row brings in if it is contacted.
    cost : float or array-like of shape (rows,)
        What contacting a row costs, whatever its class.

    Returns
    -------
    record
        ``table`` has the ``depth`` and ``profit`` of contacting all rows that score at least
        ``threshold``, starting from no one. ``best_depth``, ``best_threshold`` and
        ``best_profit`` are the shallowest of its most profitable rows. That profit is chosen
        with hindsight, so expect somewhat less on new rows.

    Examples
    --------
    >>> profit_curve([1, 0, 1, 0], [0.9, 0.6, 0.5, 0.1], revenue=10, cost=2)
    ProfitCurve(best_depth=0.75, best_threshold=0.5, best_profit=14.0)
    """
    scored = read_scored(y, scores, sample_weight, labels)
    ranking, n_rows = scored.ranking(positive), len(scored.kept)
    earned, spent = (
        np.broadcast_to(read_amounts(amounts, name, n_rows), n_rows)[scored.kept]
        for name, amounts in (("revenue", revenue), ("cost", cost))
    )
    margins = ranking.hits * earned - spent
    rows, profit = ranking.running_total(), ranking.running_total(margins)
    rounding = 1e-12 * (ranking.weights @ np.abs(margins))
    best = np.argmax(profit >= profit.max() - rounding)
    table = pd.DataFrame(
        {"depth": rows / rows[-1], "threshold": ranking.thresholds, "profit": profit}
    )
    return ProfitCurve(table, *table.iloc[best].tolist())


def gain_points(ranking: Ranking) -> tuple[Floats, Floats]:
    """Give the shares of all rows and of all positives at the corners of the gains curve."""
    if not ranking.hits.any():
        raise ValueError("y has no row of the positive class, so there is nothing to gain.")
    rows, positives = ranking.running_total(), ranking.running_total(ranking.hits)
    return rows / rows[-1], positives / positives[-1]


def _read_depths(depths: ArrayLike) -> Floats:
    shares = read_floats(depths, "Depths").ravel()
    wrong = shares[(shares <= 0) | (shares > 1)]
    if len(wrong):
        raise ValueError(
            f"A depth is a share of the rows, above 0 and at most 1, not {wrong[0]:g}. "
            "Write 0.1 for the top 10%."
        )
    return shares
