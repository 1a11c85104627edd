"""How a model came to be, and why it says what it does of one row."""

from collections.abc import Hashable
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from pgm_tan._data.frames import as_pandas
from pgm_tan._learners.base import model_of
from pgm_tan._model import reasons
from pgm_tan._model.model import Model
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
    max_attributes: int = 15,
    ax: Axes | None = None,
) -> Axes:
    """Draw one row's weights of evidence as signed bars, which sum to its log odds.

    Parameters
    ----------
    model : fitted single network
    X : DataFrame or array of shape (rows, attributes)
    row : int, default=0
        The row's position in ``X``.
    label, against : optional
        The two classes, as in the model's ``explain``: by default the predicted class and the
        runner-up.
    max_attributes : int, default=15
        How many of the weightiest attributes get a bar each. The others share one.
    ax : Axes, optional

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from pgm_tan import CITAN
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> ax = explanation(CITAN().fit(X, y), X, row=70)
    """
    model, X = single_network(model), as_pandas(X)
    require_count(max_attributes, "max_attributes")
    if np.ndim(X) != 2:
        raise ValueError("X must be a table. Pass the whole of it, and choose the row with row=.")
    if not isinstance(row, int | np.integer) or not -len(X) <= row < len(X):
        raise ValueError(f"row is a position in X, from 0 to {len(X) - 1:,}, not {row!r}.")
    case = X.iloc[[row]] if isinstance(X, pd.DataFrame) else np.asarray(X, dtype=object)[[row]]
    contrast = reasons.contrast(model.schema.target, model.class_scores(case), label, against)
    label, against = model.classes[np.concatenate(contrast)].tolist()
    values = model.schema.select(case, model.learner).astype(object).iloc[0]
    terms = reasons.explain(model, case, label, against).iloc[0]
    terms = terms.iloc[[0, *(1 + model.schema.names.index(name) for name in values.index)]]
    names, weights = zip(*_bars(values, terms, max_attributes), strict=True)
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
    return finish(ax, f"← for {against}        Weight of evidence        for {label} →", grid="x")


def single_network(classifier: Any) -> Model:
    """Give a classifier's model, refusing anything but one fitted network."""
    if isinstance(classifier, nx.DiGraph):
        raise TypeError("Give a fitted classifier, such as PgmpyClassifier(network).fit(X, y).")
    model = model_of(classifier)
    if model.is_pooled:
        raise TypeError("An ensemble has many networks. Draw one of its members_.")
    return model


def _bars(values: pd.Series, terms: pd.Series, limit: int) -> list[tuple[str, float]]:
    """Name the prior's weight and the attributes', the weightiest first."""
    prior, *weights = terms
    bars = list(zip(map(_caption, terms.index[1:], values), weights, strict=True))
    bars.sort(key=lambda bar: -abs(bar[1]))
    if len(bars) > limit + 1:
        rest = bars[limit:]
        bars[limit:] = [(f"{len(rest)} other attributes", sum(weight for _, weight in rest))]
    return [("prior", prior), *bars]


def _caption(name: Hashable, value: object) -> str:
    if pd.isna(value):
        return f"{name} is missing"
    return f"{name} = {value:.7g}" if isinstance(value, float) else f"{name} = {value}"
