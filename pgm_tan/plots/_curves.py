"""Curves of scores against true classes: ROC, reliability, gains and profit."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike

from pgm_tan._support.types import Floats
from pgm_tan.decisions._marketing import gain_points, profit_curve
from pgm_tan.metrics import _calibration
from pgm_tan.metrics._auc import ranking_auc, roc_points
from pgm_tan.metrics._inputs import ClassOrder, read_scored
from pgm_tan.plots._style import GREY, axes, finish, legend, series_style

Models: TypeAlias = ArrayLike | Mapping[Any, ArrayLike]

_DEPTH = "Share of rows, best scores first"


class _Curve(NamedTuple):
    x: Floats
    y: Floats
    note: str
    marked: list[int] | slice = slice(0)


def roc(
    y: ArrayLike,
    scores: Models,
    *,
    sample_weight: ArrayLike | None = None,
    labels: ClassOrder = None,
    positive: Hashable = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the ROC curve of one model or several, with the AUC of each.

    Parameters
    ----------
    y, sample_weight, labels, positive
        As in `pgm_tan.metrics.auc`. With more than two classes, name the ``positive`` one.
    scores : array-like of shape (rows,) or (rows, classes), or {name: such scores}
    ax : Axes, optional

    Examples
    --------
    >>> ax = roc([0, 0, 1, 1], {"sure": [1, 2, 3, 4], "unsure": [1, 3, 2, 4]})
    """

    def trace(values: ArrayLike) -> _Curve:
        ranking = read_scored(y, values, sample_weight, labels).roc_ranking(positive)
        return _Curve(*roc_points(ranking), f"AUC {ranking_auc(ranking):.3f}")

    ax = _draw(scores, trace, ax, "lower right")
    return finish(_diagonal(ax), "False positive rate", "True positive rate")


def reliability(
    y: ArrayLike,
    proba: Models,
    *,
    n_bins: int = 10,
    sample_weight: ArrayLike | None = None,
    labels: ClassOrder = None,
    positive: Hashable = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw observed frequency against predicted probability, with each calibration error.

    Parameters
    ----------
    y, n_bins, sample_weight, labels, positive
        As in `pgm_tan.metrics.calibration_error`.
    proba : array-like of shape (rows,) or (rows, classes), or {name: such probabilities}
    ax : Axes, optional

    Examples
    --------
    >>> ax = reliability([0, 0, 1, 1], [0.1, 0.6, 0.6, 0.9])
    """

    def trace(values: ArrayLike) -> _Curve:
        scored = read_scored(y, values, sample_weight, labels)
        bins = _calibration.reliability(scored, positive, n_bins)
        return _Curve(bins.predicted, bins.observed, f"error {bins.error:.3f}", slice(None))

    ax = _draw(proba, trace, ax, "upper left")
    return finish(_diagonal(ax), "Predicted probability", "Observed frequency")


def gains(
    y: ArrayLike,
    scores: Models,
    *,
    sample_weight: ArrayLike | None = None,
    labels: ClassOrder = None,
    positive: Hashable = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the share of positives reached at each depth of a ranking.

    Parameters
    ----------
    y, sample_weight, labels, positive
        As in `pgm_tan.decisions.gains`.
    scores : array-like of shape (rows,) or (rows, classes), or {name: such scores}
    ax : Axes, optional

    Examples
    --------
    >>> ax = gains([1, 0, 1, 0], [0.9, 0.5, 0.5, 0.1])
    """

    def trace(values: ArrayLike) -> _Curve:
        depth, gain = gain_points(read_scored(y, values, sample_weight, labels).ranking(positive))
        return _Curve(depth, gain, f"lift {np.interp(0.1, depth, gain) / 0.1:.1f} at 10%")

    ax = _draw(scores, trace, ax, "lower right")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return finish(_diagonal(ax), _DEPTH, "Share of positives reached")


def profit(
    y: ArrayLike,
    scores: Models,
    *,
    revenue: ArrayLike,
    cost: ArrayLike,
    sample_weight: ArrayLike | None = None,
    labels: ClassOrder = None,
    positive: Hashable = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the profit at each depth of a ranking, and mark the best.

    Parameters
    ----------
    y, revenue, cost, sample_weight, labels, positive
        As in `pgm_tan.decisions.profit_curve`.
    scores : array-like of shape (rows,) or (rows, classes), or {name: such scores}
    ax : Axes, optional

    Examples
    --------
    >>> ax = profit([1, 0, 1, 0], [0.9, 0.6, 0.5, 0.1], revenue=10, cost=2)
    """
    options: dict[str, Any] = {"sample_weight": sample_weight, "labels": labels}

    def trace(values: ArrayLike) -> _Curve:
        curve = profit_curve(y, values, revenue=revenue, cost=cost, positive=positive, **options)
        depth, amount = curve.table["depth"].to_numpy(), curve.table["profit"].to_numpy()
        decimals = 0 if curve.best_profit >= 100 else 2
        note = f"{curve.best_profit:,.{decimals}f} at {curve.best_depth:.0%}"
        return _Curve(depth, amount, note, [int(np.searchsorted(depth, curve.best_depth))])

    ax = _draw(scores, trace, ax, "best")
    ax.axhline(0, color=GREY, linewidth=1, zorder=1)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    return finish(ax, _DEPTH, "Profit")


def _draw(
    models: Models, trace: Callable[[ArrayLike], _Curve], ax: Axes | None, corner: str
) -> Axes:
    named = models if isinstance(models, Mapping) else {None: models}
    if not named:
        raise ValueError("There is nothing to draw. Give scores, or {name: scores}.")
    curves = {name: trace(values) for name, values in named.items()}
    ax = axes(ax)
    lines = [
        ax.plot(curve.x, curve.y, markevery=curve.marked, markersize=5, **series_style(number))[0]
        for number, curve in enumerate(curves.values())
    ]
    notes = [c.note if name is None else f"{name}: {c.note}" for name, c in curves.items()]
    legend(ax, lines, notes, loc=corner, markerscale=0)
    return ax


def _diagonal(ax: Axes) -> Axes:
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=1, linestyle=(0, (4, 3)), zorder=1)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return ax
