"""Reading costs, so that it is certain which axis is the action and which the true class."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pgm_tan._support.arrays import Floats
from pgm_tan._support.messages import listing
from pgm_tan.metrics._inputs import read_amounts, read_numbers, sort_classes

CostsLike: TypeAlias = ArrayLike | pd.DataFrame | Mapping[Any, Mapping[Any, ArrayLike]]

_ACTION_WORDS = {"action", "actions", "decision", "predicted", "prediction"}
_TRUTH_WORDS = {"true", "truth", "actual"}


class AmbiguousAxes(ValueError):
    """A table that reads either way round. Python and the command line differ in the remedy."""

    cause = "Either axis of costs could be the true class. Say which is which"


@dataclass(frozen=True)
class Costs:
    """The cost of each action for each true class, in each row."""

    actions: list[Any]
    classes: list[Any]
    values: Floats  # (rows, actions, classes), a broadcast view if all rows are alike


def read_costs(
    costs: CostsLike, n_rows: int, classes: list[Any] | None, n_classes: int | None = None
) -> Costs:
    """Read costs in any form, for rows whose classes are known by name or only by number.

    Labelled costs come back with their own classes, sorted. An array's columns are ``classes``.
    """
    if isinstance(costs, pd.DataFrame):
        costs = _as_mapping(_with_actions_as_rows(costs, classes, n_classes))
    if isinstance(costs, Mapping):
        actions, classes, values = _read_mapping(costs, n_rows)
    else:
        classes = classes or list(range(n_classes or 0))
        values = _read_array(costs, n_rows, classes)
        n_actions = values.shape[-2]
        actions = classes if n_actions == len(classes) else list(range(n_actions))
    return Costs(actions, classes, np.broadcast_to(values, (n_rows, *values.shape[-2:])))


def _read_array(costs: ArrayLike, n_rows: int, classes: list[Any]) -> Floats:
    values, k = read_numbers(costs, "costs"), len(classes)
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
