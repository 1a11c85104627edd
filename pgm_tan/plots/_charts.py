"""Charts with one named line for each arc, column or learner."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from pgm_tan._data.tables.frames import as_pandas
from pgm_tan._estimators.base import model_of
from pgm_tan._network.model import reasons
from pgm_tan._network.model.effects import ranked_importances
from pgm_tan._network.model.model import Model
from pgm_tan._support.messages import printable
from pgm_tan.metrics._inputs import require_count
from pgm_tan.plots._style import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    axes,
    finish,
    label_rows,
    legend,
    literal,
    metric_name,
    series_style,
)

_MAX_NAMED_ARCS = 60


def history(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the score that a search reached with each arc, from naive Bayes down.

    The search chose the arcs by this score, so it overstates the gain on new rows.

    Parameters
    ----------
    model : fitted SuperParent or AUCSuperParent
    ax : Axes, optional

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from pgm_tan import AUCSuperParent
    >>> ax = history(AUCSuperParent().fit(*load_iris(return_X_y=True, as_frame=True)))
    """
    model = model_of(model)
    if not model.history:
        raise TypeError(
            f"{model.learner} does not search, so it has no history. "
            "SuperParent and AUCSuperParent do."
        )
    scores, n_steps = [step.score for step in model.history], len(model.history)
    ax = axes(ax, 6.4, 1.1 + 0.22 * min(n_steps, _MAX_NAMED_ARCS))
    ax.plot(scores, range(n_steps), color=BLUE, marker="o", markersize=4)
    ax.plot(scores[0], 0, color=INK, marker="o")
    if n_steps > _MAX_NAMED_ARCS:
        ax.set_ylim(n_steps, -1)
    else:
        arcs = model.arcs()
        label_rows(ax, ["naive Bayes", *(f"{parent} → {child}" for parent, child in arcs)])
    scoring = model.options.get("scoring", "auc")
    name = metric_name(scoring) if isinstance(scoring, str) else "Score"
    return finish(ax, f"{name} during the search", "Arcs" if n_steps > _MAX_NAMED_ARCS else "")


def explanation(
    model: Any,
    X: Any,
    *,
    row: int = 0,
    label: Hashable = None,
    against: Hashable = None,
    method: str = "shapley",
    max_attributes: int = 15,
    ax: Axes | None = None,
) -> Axes:
    """Draw one row's reasons as signed bars, which sum to its log odds.

    Parameters
    ----------
    model : fitted classifier, but not AODE
    X : DataFrame or array of shape (rows, attributes)
    row : int, default=0
        The row's position in ``X``.
    label, against : optional
        The two classes, as in the model's ``explain``: by default the predicted class and the
        runner-up.
    method : {"shapley", "sequential"}, default="shapley"
        As in ``explain``. Prefer "shapley", which no order of the columns decides.
    max_attributes : int, default=15
        How many of the weightiest attributes get a bar each. The others share one.
    ax : Axes, optional

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from pgm_tan import CITAN
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> ax = explanation(CITAN().fit(X, y), X, row=70, method="shapley")
    """
    model, X = model_of(model), as_pandas(X)
    require_count(max_attributes, "max_attributes")
    if np.ndim(X) != 2:
        raise ValueError("X must be a table. Pass the whole of it, and choose the row with row=.")
    if not isinstance(row, int | np.integer) or not -len(X) <= row < len(X):
        raise ValueError(f"row is a position in X, from 0 to {len(X) - 1:,}, not {row!r}.")
    case = X.iloc[[row]] if isinstance(X, pd.DataFrame) else np.asarray(X, dtype=object)[[row]]
    contrast = reasons.contrast(model.schema.target, model.class_scores(case), label, against)
    label, against = model.classes[np.concatenate(contrast)].tolist()
    values = model.schema.select(case, model.learner).astype(object).iloc[0]
    terms = reasons.explain(model, case, label, against, method).iloc[0]
    if np.isinf(terms).any():
        raise ValueError(f"This row rules {against!r} or {label!r} out, so its odds are infinite.")
    names, weights = zip(*_bars(model, values, terms, max_attributes), strict=True)
    ax = axes(ax, 6.8, 1.3 + 0.27 * len(names))
    colours = [GREY, *(BLUE if weight >= 0 else ORANGE for weight in weights[1:])]
    bars = ax.barh(range(len(names)), weights, height=0.68, color=colours)
    ax.bar_label(bars, fmt="{:+.2f}", padding=3, fontsize="small")
    ax.axvline(0, color=INK, linewidth=0.8)
    ax.use_sticky_edges = False
    ax.margins(x=0.15)
    label_rows(ax, names)
    title = f"{model.schema.target.name} = {label} against {against}: log odds {terms.sum():+.2f}"
    ax.set_title(printable(title), loc="left", fontsize="medium", **literal())
    unit = "Shapley value" if method == "shapley" else "Weight of evidence"
    return finish(ax, f"← for {against}        {unit}        for {label} →", grid="x")


def importance(model: Any, *, max_attributes: int = 20, ax: Axes | None = None) -> Axes:
    """Draw ``feature_importances_``, the greatest first.

    Parameters
    ----------
    model : fitted classifier
    max_attributes : int, default=20
        How many columns get a bar each. The others share one.
    ax : Axes, optional

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from pgm_tan import CITAN
    >>> ax = importance(CITAN().fit(*load_iris(return_X_y=True, as_frame=True)))
    """
    require_count(max_attributes, "max_attributes")
    ranked = list(ranked_importances(model_of(model)).items())
    names, shares = zip(*_with_rest(ranked, max_attributes), strict=True)
    ax = axes(ax, 6.4, 0.9 + 0.27 * len(names))
    bars = ax.barh(range(len(names)), shares, height=0.68, color=BLUE)
    ax.bar_label(bars, fmt="{:.1%}", padding=3, fontsize="small")
    ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
    ax.margins(x=0.12)
    ax.locator_params(axis="x", nbins=6)
    label_rows(ax, names)
    return finish(ax, "Share of the reasons' mean size", grid="x")


def comparison(result: Any, *, metric: str = "auc", ax: Axes | None = None) -> Axes:
    """Draw each learner's mean and standard error, table by table.

    Parameters
    ----------
    result : Comparison
        What `pgm_tan.compare` returned.
    metric : {"auc", "accuracy", "log_loss", "brier", "seconds"}
    ax : Axes, optional

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from pgm_tan import compare
    >>> ax = comparison(compare(load_iris(as_frame=True).frame, "target", n_repeats=1))
    """
    if not hasattr(result, "means"):
        raise TypeError(f"Give the result of compare(), not a {type(result).__name__}.")
    means = result.means(metric)
    errors = result.summary()[f"{metric}_se"].unstack().reindex_like(means)
    n_tables, n_learners = means.shape
    ax = axes(ax, 6.4, 1 + (0.35 * n_learners if n_tables == 1 else 0.1 * means.size + 0.6))
    marks = []
    for number, learner in enumerate(means):
        offset = 0.7 * ((number + 0.5) / n_learners - 0.5)
        rows = [number] if n_tables == 1 else np.arange(n_tables) + offset
        style = series_style(number)
        ax.errorbar(means[learner], rows, xerr=errors[learner], fmt="none", c=style["color"], lw=1)
        marks += ax.plot(means[learner], rows, linestyle="none", markersize=4, **style)
    label_rows(ax, list(means.columns if n_tables == 1 else means.index))
    if n_tables > 1:
        for row in range(0, n_tables, 2):
            ax.axhspan(row - 0.5, row + 0.5, color="#f5f6f8", zorder=0)
        legend(ax, marks, means, loc="lower left", bbox_to_anchor=(0, 1), ncols=min(n_learners, 4))
    return finish(ax, f"{metric_name(metric)}, mean ± standard error", grid="x")


def _with_rest(bars: list[tuple[Any, float]], limit: int) -> list[tuple[Any, float]]:
    """Have the bars beyond a limit share one."""
    if len(rest := bars[limit:]) < 2:
        return bars
    return [*bars[:limit], (f"{len(rest)} other attributes", sum(size for _, size in rest))]


def _bars(model: Model, values: pd.Series, terms: pd.Series, limit: int) -> list[tuple[Any, float]]:
    """Name the first term, then the attributes', the largest first, then any remainder."""
    names, (first, *weights) = model.schema.names, terms
    bars = [(_caption(name, value), weights[names.index(name)]) for name, value in values.items()]
    bars.sort(key=lambda bar: -abs(bar[1]))
    missing = [("missing values, summed out", weight) for weight in weights[len(names) :] if weight]
    return [(terms.index[0].rstrip("_"), first), *_with_rest(bars, limit), *missing]


def _caption(name: Hashable, value: object) -> str:
    if pd.isna(value):
        return f"{name} is missing"
    if isinstance(value, pd.Timestamp) and value == value.normalize():
        value = value.date()
    return f"{name} = {value:.7g}" if isinstance(value, float) else f"{name} = {value}"
