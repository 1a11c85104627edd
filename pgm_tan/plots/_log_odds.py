"""What the values of a column or of a pair do to the odds."""

from collections.abc import Hashable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import CenteredNorm, LinearSegmentedColormap
from matplotlib.dates import ConciseDateFormatter

from pgm_tan._data.schema.date_parts import as_timestamp
from pgm_tan._data.schema.variables import Variable
from pgm_tan._estimators.base import model_of
from pgm_tan._network.model import effects
from pgm_tan._network.model.model import Model
from pgm_tan._network.model.queries import as_names
from pgm_tan._network.model.reasons import class_number, require_additive
from pgm_tan._network.views.captions import edge_labels, shows_bounds, state_labels
from pgm_tan._support.messages import listing, printable
from pgm_tan._support.types import Floats, Ints
from pgm_tan.plots._style import (
    BLUE,
    FAINT,
    INK,
    ORANGE,
    axes,
    finish,
    label_rows,
    legend,
    literal,
    series_style,
)

Span: TypeAlias = tuple[float, float] | None

_MOST_STATES = 24  # of a column of categories; the commonest are drawn
_MOST_CLASSES = 7
_MOST_TICKS, _LETTERS_ACROSS = 7, 50
_BINS_PER_OVERHANG = 8  # the inner bins' whole width over that of an outer one, as drawn
_LONG_TAIL = 10  # the last cut over the median one, from which the scale is logarithmic
_RARE = 0.05  # a pair of values, against what their own shares would give
_SHADES = LinearSegmentedColormap.from_list("odds", [ORANGE, "white", BLUE])


def effect(model: Any, columns: Any, *, label: Hashable = None, ax: Axes | None = None) -> Axes:
    """Draw what each value of a column, or each pair of values of two, adds to the log odds.

    The other columns are averaged over, as the model distributes them. Of a column with more than
    24 categories the commonest are drawn, and pairs of values that hardly occur are grey.

    Parameters
    ----------
    model : fitted classifier, but not AODE
    columns : name, or list of two names
        A part of a date goes by its node's name, such as "signed month".
    label : class, optional
        Whose log odds to draw, against the mean of the other classes. By default the second of two
        classes, or else each class.
    ax : Axes, optional

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from pgm_tan import CITAN
    >>> model = CITAN().fit(*load_iris(return_X_y=True, as_frame=True))
    >>> ax = effect(model, "petal width (cm)")
    >>> ax = effect(model, ["petal length (cm)", "petal width (cm)"], label=2)
    """
    model = model_of(model)
    require_additive(model)
    names = as_names(model.schema, columns)
    if len(names) not in (1, 2):
        raise ValueError(f"Name one column or two, not {len(names)}.")
    classes = _classes(model, label, _MOST_CLASSES if len(names) == 1 else 1)
    variables, log_odds, shares = effects.effect(model, names)
    log_odds = log_odds.iloc[:, classes].reset_index(drop=True)
    target = model.schema.target.name
    whose = f"{target} = {log_odds.columns[0]}" if len(classes) == 1 else f"each class of {target}"
    caption = f"Effect on the log odds of {whose}"
    if len(names) == 2:
        return _pair(ax, variables, log_odds.to_numpy(), shares.to_numpy(), caption)
    if shows_bounds(variables[0]) and variables[0].cuts:
        return _curve(ax, variables[0], _span(model, names[0]), log_odds, caption)
    return _bars(ax, variables[0], log_odds, shares.to_numpy(), caption)


def _classes(model: Model, label: Hashable, most: int) -> list[int]:
    states = model.schema.target.states
    if (number := class_number(model.schema.target, label)) is not None:
        return [number]
    if len(states) > max(2, most):
        raise ValueError(f"Choose the class to draw with label= (--label): {listing(states)}.")
    return [1] if len(states) == 2 else list(range(len(states)))


def _span(model: Model, name: Hashable) -> Span:
    schema = model.schema
    profile = schema.fields[schema.owners[schema.position(name)]].profile
    return profile.span if profile and profile.variable.name == name else None


def _edges(ax: Axes, variable: Variable, span: Span) -> Any:
    """Scale the axis, and end the outer bins where training did, but for outliers."""
    cuts = np.array(variable.cuts)
    reach = np.ptp(cuts) / min(len(cuts), _BINS_PER_OVERHANG) or abs(cuts[0]) / 2 or 1.0
    low, high = span if span and span[0] < cuts[0] <= cuts[-1] < span[1] else (-np.inf, np.inf)
    edges = np.r_[max(low, cuts[0] - reach), cuts, min(high, cuts[-1] + reach)]
    if not variable.dated and edges[0] >= 0 and _LONG_TAIL * np.median(cuts) < cuts[-1]:
        ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(np.median(cuts) or 1.0)))
        ax.xaxis.set_major_formatter("{x:,.10g}")
        return edges
    # An outer bin may hold one value and most of the rows, so it has to show.
    edges[0], edges[-1] = min(edges[0], cuts[0] - reach / 5), max(edges[-1], cuts[-1] + reach / 5)
    if variable.dated:
        ax.xaxis.axis_date()
        ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))
        return list(map(as_timestamp, edges))
    return edges


def _curve(
    ax: Axes | None, variable: Variable, span: Span, log_odds: pd.DataFrame, caption: str
) -> Axes:
    """Draw the bins as steps, and missing values and special numbers as levels."""
    ax, n_bins = axes(ax, 6.4, 4.0), variable.n_ordered
    edges = _edges(ax, variable, span)
    lines, names = [], []
    for number, (label, values) in enumerate(log_odds.items()):
        colour, heights = series_style(number)["color"], values.to_numpy()
        lines += ax.step(edges, [*heights[:n_bins], heights[n_bins - 1]], where="post", c=colour)
        names.append(label if log_odds.shape[1] > 1 else "by value")
        for turn, state in enumerate(s for s in _seen(variable) if s >= n_bins):
            lines.append(ax.axhline(heights[state], color=colour, dashes=(1 + 3 * turn, 2)))
            names.append(f"{label}: " * (log_odds.shape[1] > 1) + str(variable.states[state]))
    if len(lines) > 1:
        legend(ax, lines, names, fontsize="small")
    ax.axhline(0, color=INK, linewidth=0.8)
    ax.set_xlim(edges[0], edges[-1])
    return finish(ax, str(variable.name), caption)


def _bars(
    ax: Axes | None, variable: Variable, log_odds: pd.DataFrame, shares: Floats, caption: str
) -> Axes:
    states, labels, n_classes = _shown(variable, shares), state_labels(variable), log_odds.shape[1]
    if len(states) < len(_seen(variable)):
        states = states[np.argsort(-log_odds.iloc[states, 0].to_numpy(), kind="stable")]
    ax, height = axes(ax, 6.4, 1.2 + 0.15 * (1 + n_classes) * len(states)), 0.7 / n_classes
    for number, (_, values) in enumerate(log_odds.iloc[states].items()):
        places = np.arange(len(states)) + height * (number - (n_classes - 1) / 2)
        signs = np.where(values < 0, ORANGE, BLUE).tolist()
        colour = signs if n_classes == 1 else series_style(number)["color"]
        ax.barh(places, values, height, color=colour)
    if n_classes > 1:
        legend(ax, [bars[0] for bars in ax.containers[-n_classes:]], log_odds.columns)
    ax.axvline(0, color=INK, linewidth=0.8)
    label_rows(ax, [f"{labels[state]} ({shares[state]:.1%})" for state in states])
    return finish(ax, caption, _title(variable, states), grid="x")


def _pair(
    ax: Axes | None, variables: Sequence[Variable], log_odds: Floats, shares: Floats, caption: str
) -> Axes:
    shares = shares.reshape([len(variable.states) for variable in variables])
    margins = shares.sum(axis=1), shares.sum(axis=0)
    across, up = map(_shown, variables, margins)
    cells = np.ma.masked_where(shares < _RARE * np.outer(*margins), log_odds.reshape(shares.shape))
    ax = axes(ax, 7.0, 4.8)
    mesh = ax.pcolormesh(cells[np.ix_(across, up)].T, cmap=_SHADES, norm=CenteredNorm())
    bar = ax.figure.colorbar(mesh, ax=ax)
    bar.set_label(printable(caption), **literal())
    _label_states(ax.xaxis, variables[0], across)
    if sum(len(tick.get_text()) + 2 for tick in ax.get_xticklabels()) > _LETTERS_ACROSS:
        for tick in ax.get_xticklabels():
            tick.set(rotation=35, ha="right", rotation_mode="anchor")
    _label_states(ax.yaxis, variables[1], up)
    finish(ax, _title(variables[0], across), _title(variables[1], up)).grid(False)
    ax.set_facecolor(FAINT)
    return ax


def _label_states(axis: Axis, variable: Variable, states: Ints) -> None:
    """Name each state at its middle, but bins by some of their edges."""
    labels, n_bins = state_labels(variable), variable.n_ordered * shows_bounds(variable)
    ticks = {place + 0.5: labels[state] for place, state in enumerate(states) if state >= n_bins}
    edges = list(enumerate(edge_labels(variable), 1)) if n_bins else []
    step = 1 + len(edges) // (_MOST_TICKS + 1)
    ticks |= dict(edges[step // 2 : len(edges) - step // 2 : step])
    axis.set_ticks(list(ticks), list(ticks.values()), **literal())


def _seen(variable: Variable) -> Ints:
    return np.setdiff1d(range(len(variable.states)), list(variable.unseen)).astype(np.int64)


def _shown(variable: Variable, shares: Floats) -> Ints:
    """Choose the states to draw, in their own order: all bins, or the commonest categories."""
    seen = _seen(variable)
    if variable.cuts is not None:
        return seen
    return np.sort(seen[np.argsort(-shares[seen], kind="stable")[:_MOST_STATES]])


def _title(variable: Variable, shown: Ints) -> str:
    n_seen = len(_seen(variable))
    return f"{variable.name}" + f", commonest {len(shown)} of {n_seen:,}" * (len(shown) < n_seen)
