"""How a model came to be, and why it says what it does of one row."""

from collections.abc import Hashable
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from pgm_tan._learners.base import model_of
from pgm_tan._model import reasons
from pgm_tan._model.model import Model
from pgm_tan._support.messages import printable
from pgm_tan._tables.frames import as_pandas
from pgm_tan.metrics._inputs import require_count
from pgm_tan.plots._style import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    axes,
    finish,
    label_rows,
    literal,
    metric_name,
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
    method: str = "sequential",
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
    method : {"sequential", "shapley"}, default="sequential"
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


def single_network(classifier: Any) -> Model:
    """Give a classifier's model, refusing anything but one fitted network."""
    if isinstance(classifier, nx.DiGraph):
        raise TypeError("Give a fitted classifier, such as PgmpyClassifier(network).fit(X, y).")
    model = model_of(classifier)
    if model.is_pooled:
        raise TypeError("An ensemble has many networks. Draw one of its members_.")
    return model


def with_rest(bars: list[tuple[Any, float]], limit: int) -> list[tuple[Any, float]]:
    """Have the bars beyond a limit share one."""
    if len(rest := bars[limit:]) < 2:
        return bars
    return [*bars[:limit], (f"{len(rest)} other attributes", sum(size for _, size in rest))]


def _bars(model: Model, values: pd.Series, terms: pd.Series, limit: int) -> list[tuple[Any, float]]:
    """Name the first term, then the attributes', the weightiest first, then that of any gaps."""
    names, (first, *weights) = model.schema.names, terms
    bars = [(_caption(name, value), weights[names.index(name)]) for name, value in values.items()]
    bars.sort(key=lambda bar: -abs(bar[1]))
    gaps = [("gaps, summed out", weight) for weight in weights[len(names) :] if weight]
    return [(terms.index[0].rstrip("_"), first), *with_rest(bars, limit), *gaps]


def _caption(name: Hashable, value: object) -> str:
    if pd.isna(value):
        return f"{name} is missing"
    if isinstance(value, pd.Timestamp) and value == value.normalize():
        value = value.date()
    return f"{name} = {value:.7g}" if isinstance(value, float) else f"{name} = {value}"
