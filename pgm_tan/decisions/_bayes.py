"""Bayes-optimal decisions: equation 1 of Ling and Zhang (2002).

Costs are read so that it is certain which axis is the action and which the true class.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from pgm_tan._data.tables.frames import require_same_order
from pgm_tan._support.messages import listing, unknown
from pgm_tan._support.types import Floats
from pgm_tan.metrics._inputs import (
    ClassOrder,
    column_classes,
    positive_weights,
    read_amounts,
    read_classes,
    read_floats,
    read_scores,
    recode,
    require_columns,
    require_probabilities,
    sort_classes,
)

CostsLike: TypeAlias = ArrayLike | pd.DataFrame | Mapping[Any, Mapping[Any, ArrayLike]]

_ACTION_WORDS = {"action", "actions", "decision", "predicted", "prediction"}
_TRUTH_WORDS = {"true", "truth", "actual"}


def expected_costs(
    proba: ArrayLike, costs: CostsLike, *, labels: ClassOrder = None
) -> pd.DataFrame:
    """Compute each action's expected cost in each row: the sum over j of P(j | e) C(i, j, e).

    Parameters
    ----------
    proba : array-like of shape (rows, classes)
        Probabilities, as from ``predict_proba``.
    costs : mapping, DataFrame or array-like
        What each action costs for each true class. A gain is a negative cost, and the actions
        need not be the classes.

        - ``{action: {true class: cost}}``, where a cost is one number or one for each row.
        - A DataFrame, aligned by class name, either way round. If both axes could be the true
          class, name one of them ``"true"`` or ``"action"``.
        - An array of shape (actions, classes) or (rows, actions, classes). The actions of a
          square matrix are the classes; others are numbered from 0.
    labels : sequence, optional
        The class of each column of ``proba``. By default a DataFrame's column names, else the
        sorted classes that ``costs`` names, else numbers from 0.

    Returns
    -------
    DataFrame of shape (rows, actions)
        With the index of ``proba``, if it has one.

    Examples
    --------
    >>> costs = {"lend": {"bad": 5, "good": 0}, "refuse": {"bad": 0, "good": 1}}
    >>> expected_costs([[0.1, 0.9], [0.4, 0.6]], costs, labels=["bad", "good"])
       lend  refuse
    0   0.5     0.9
    1   2.0     0.6
    """
    values = read_scores(proba)
    if values.ndim == 1:
        raise ValueError("proba needs one column per class, as from predict_proba.")
    require_probabilities(values)
    classes = column_classes(proba, labels)
    table = read_cost_table(costs, len(values), classes, values.shape[1])
    require_columns(values, classes or table.classes)
    index = proba.index if isinstance(proba, pd.DataFrame) else None
    by_row = table.for_classes(classes or table.classes)
    return pd.DataFrame(np.einsum("ej,eij->ei", values, by_row), index, table.actions)


def decide(proba: ArrayLike, costs: CostsLike, *, labels: ClassOrder = None) -> NDArray[Any]:
    """Choose the action of least expected cost for each row, the earliest among equals.

    Parameters
    ----------
    proba, costs, labels
        As in `expected_costs`.

    Returns
    -------
    ndarray of shape (rows,)
        The actions.

    Examples
    --------
    >>> costs = {
    ...     "lend": {"bad": 5, "good": 0},
    ...     "refuse": {"bad": 0, "good": 1},
    ...     "refer": {"bad": 0.5, "good": 0.5},
    ... }
    >>> decide([[0.05, 0.95], [0.3, 0.7], [0.8, 0.2]], costs, labels=["bad", "good"]).tolist()
    ['lend', 'refer', 'refuse']
    """
    expected = expected_costs(proba, costs, labels=labels)
    return expected.columns.to_numpy()[expected.to_numpy().argmin(axis=1)]


def realised_cost(
    y: ArrayLike,
    actions: ArrayLike,
    costs: CostsLike,
    *,
    sample_weight: ArrayLike | None = None,
    labels: ClassOrder = None,
) -> float:
    """Compute the mean cost per row of the actions taken, once the true classes are known.

    Parameters
    ----------
    y : array-like of shape (rows,)
        The true classes.
    actions : array-like of shape (rows,)
        The actions taken, as from `decide` or ``predict``.
    costs : mapping, DataFrame or array-like
        As in `expected_costs`.
    sample_weight : array-like of shape (rows,), optional
        How often each row counts.
    labels : sequence, optional
        The class of each column of an array of costs. By default the sorted classes of ``y``.

    Returns
    -------
    float

    Examples
    --------
    >>> costs = {"lend": {"bad": 5, "good": 0}, "refuse": {"bad": 0, "good": 1}}
    >>> realised_cost(["bad", "good", "good"], ["lend", "lend", "refuse"], costs)
    2.0
    """
    (truth, found), (chosen, taken) = read_classes(y, "y"), read_classes(actions, "actions")
    if len(truth) != len(chosen):
        raise ValueError(f"y has {len(truth):,} rows but actions has {len(chosen):,}.")
    require_same_order(y=y, actions=actions, sample_weight=sample_weight)
    table = read_cost_table(costs, len(truth), column_classes(None, labels) or sort_classes(found))
    for action in taken:
        if action not in table.actions:
            raise unknown("action", action, table.actions)
    paid = table.values[
        np.arange(len(truth)),
        recode(chosen, taken, table.actions, "actions"),
        recode(truth, found, table.classes, "y"),
    ]
    return float(np.average(paid, weights=positive_weights(sample_weight, len(truth))))


class AmbiguousAxes(ValueError):
    """A table that reads either way round. Python and the command line differ in the remedy."""

    cause = "Either axis of costs could be the true class. Say which is which"


@dataclass(frozen=True)
class _CostTable:
    """The cost of each action for each true class, in each row."""

    actions: list[Any]
    classes: list[Any]
    values: Floats  # (rows, actions, classes), a broadcast view if all rows are alike

    def for_classes(self, classes: list[Any]) -> Floats:
        """Give the values in the order of a model's classes."""
        if set(classes) != set(self.classes):
            raise ValueError(
                f"costs is for the true classes {listing(self.classes)}, but those of proba are "
                f"{listing(classes)}. Give a cost for each of these, and no others."
            )
        return (
            self.values
            if classes == self.classes
            else self.values[..., list(map(self.classes.index, classes))]
        )


def read_cost_table(
    costs: CostsLike, n_rows: int, classes: list[Any] | None, n_classes: int | None = None
) -> _CostTable:
    """Read costs in any form, for rows whose classes are known by name or only by number.

    Labelled costs come back with their own classes, sorted. An array's columns are ``classes``.
    """
    if isinstance(costs, pd.DataFrame):
        costs = by_action(costs, classes, n_classes)
    if isinstance(costs, Mapping):
        actions, classes, values = _read_mapping(costs, n_rows)
    else:
        classes = classes or list(range(n_classes or 0))
        values = _read_array(costs, n_rows, classes)
        n_actions = values.shape[-2]
        actions = classes if n_actions == len(classes) else list(range(n_actions))
    return _CostTable(actions, classes, np.broadcast_to(values, (n_rows, *values.shape[-2:])))


def by_action(table: pd.DataFrame, classes: list[Any] | None, n_classes: int | None = None) -> Any:
    """Turn a table of costs, either way round, into ``{action: {true class: cost}}``."""
    return _as_mapping(_with_actions_as_rows(table, classes, n_classes))


def _read_array(costs: ArrayLike, n_rows: int, classes: list[Any]) -> Floats:
    values, k = read_floats(costs, "costs"), len(classes)
    if values.ndim < 2 or values.shape[:-2] not in ((), (n_rows,)) or values.shape[-1] != k:
        raise ValueError(
            f"costs has shape {values.shape}. For the classes {listing(classes)} give shape "
            f"(actions, {k}) or ({n_rows}, actions, {k}), or name other classes with labels=."
        )
    if not values.size or not np.isfinite(values).all():
        raise ValueError("costs must hold finite numbers for at least one action.")
    return values


def _read_mapping(costs: Mapping[Any, Any], n_rows: int) -> tuple[list[Any], list[Any], Floats]:
    if not costs or not all(isinstance(row, Mapping) and row for row in costs.values()):
        raise ValueError("Give costs by name as {action: {true class: cost}}.")
    classes = sort_classes({label for row in costs.values() for label in row})
    cells = []
    for action, row in costs.items():
        for label in classes:
            name = f"The cost of {action!r} for the class {label!r}"
            if label not in row:
                raise ValueError(f"{name} is not given. Write 0 if it is free.")
            cells.append(read_amounts(row[label], name, n_rows))
    values = np.stack(np.broadcast_arrays(*cells), axis=-1)
    return list(costs), classes, values.reshape(-1, len(costs), len(classes))


def _as_mapping(table: pd.DataFrame) -> dict[Any, Any]:
    for axis in table.axes:
        if axis.has_duplicates:
            raise ValueError(f"costs names {listing(axis[axis.duplicated()].unique())} twice.")
    return table.to_dict("index")


def _with_actions_as_rows(
    table: pd.DataFrame, classes: list[Any] | None, n_classes: int | None
) -> pd.DataFrame:
    """Orient a table by the names of its axes, or else by which axis holds the classes."""
    named = _role(table.index.name) - _role(table.columns.name)
    fitting = _fit(table.columns, classes, n_classes) - _fit(table.index, classes, n_classes)
    if named or fitting:
        return table if (named or fitting) > 0 else table.T
    if not _fit(table.columns, classes, n_classes) or _as_mapping(table) == _as_mapping(table.T):
        return table
    raise AmbiguousAxes(
        f"{AmbiguousAxes.cause}, as in "
        'costs.rename_axis(index="action", columns="true"), or the other way round.'
    )


def _role(axis_name: Hashable) -> int:
    """1 for an axis named as the action, -1 for one named as the true class, else 0."""
    first_word = re.split(r"[\W_]", str(axis_name).strip().casefold())[0]
    return (first_word in _ACTION_WORDS) - (first_word in _TRUTH_WORDS)


def _fit(axis: pd.Index, classes: list[Any] | None, n_classes: int | None) -> int:
    """Grade how well an axis could be the true class: 0 not at all, 2 exactly."""
    if classes is None:
        return len(axis) == n_classes
    return (set(axis) >= set(classes)) + (set(axis) == set(classes))
