"""Costs from a file or in memory, laid out by a model's classes."""

import math
import os
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pgm_tan import decisions
from pgm_tan._data.files.column_types import typed_table
from pgm_tan._data.files.read import read_sheet
from pgm_tan._data.files.sheet import Options
from pgm_tan._data.schema.variables import Variable
from pgm_tan._data.spelling.text import find_name
from pgm_tan._data.tables.columns import as_number, read_column
from pgm_tan._estimators.prediction.sources import Part
from pgm_tan._network.model.model import Model
from pgm_tan._support.messages import collected_warnings
from pgm_tan._support.types import Bools, Floats
from pgm_tan.decisions._bayes import AmbiguousAxes, by_action, read_cost_table


def cost_matrix(costs: Any, model: Model) -> Floats:
    """Read the costs of one case, from a file too, into shape (actions, classes)."""
    if isinstance(costs, str | os.PathLike):
        costs = read_costs(costs, model.schema.target)
    certain = np.eye(len(model.classes))[:, None]  # one row at a time, so no cost varies by row
    return np.vstack([decisions.expected_costs(p, costs, labels=model.classes) for p in certain]).T


def costs_by_row(costs: Any, model: Model, part: Part, rows: Bools) -> tuple[list[Any], Floats]:
    """Give the actions, and their costs for some rows, shape (rows, actions, classes).

    A cost may be a column's name, alone, after a minus sign or times a number.
    """
    classes = model.classes.tolist()
    costs = by_action(costs, classes) if isinstance(costs, pd.DataFrame) else costs
    if isinstance(costs, Mapping) and all(isinstance(own, Mapping) for own in costs.values()):
        costs = {
            action: {
                c: _from_column(v, part, rows) if _names_a_column(v) else v for c, v in own.items()
            }
            for action, own in costs.items()
        }
    table = read_cost_table(costs, len(rows), classes, len(classes))
    return table.actions, table.for_classes(classes)[rows]


def read_costs(path: str | os.PathLike[str], target: Variable) -> pd.DataFrame:
    """Read a row for each action and a column for each true class, or the other way round."""

    def label(text: str) -> Hashable:
        code = target.find(text)
        return text if code is None else target.states[code]

    try:
        with collected_warnings():  # of the corner, which may be empty
            sheet = read_sheet(path, Options(header=True))
        corner, *headings = sheet.cells
        cells = sheet.cells[headings].astype(object)
        words = cells.map(_names_a_column).to_numpy(bool)
        numbers = sheet.cells[[corner]].join(cells.mask(words, "0"))
        kinds = {corner: "text", **dict.fromkeys(headings, "numeric")}
        table = typed_table(replace(sheet, cells=numbers, percentages={}), Options(), kinds)
        costs = table.set_index(corner).rename(index=lambda name: label(str(name)), columns=label)
        decisions.expected_costs(np.eye(len(target.states)), costs, labels=target.states)
        costs = costs.astype(object).mask(words, cells.to_numpy()) if words.any() else costs
    except ValueError as error:
        cause = f"{error.cause}." if isinstance(error, AmbiguousAxes) else error
        raise ValueError(
            f"Cannot use the costs in {path}. They need the header "
            f"'action,{','.join(map(str, target.states))}' and a row for each action; or 'true' "
            f"in the first cell, a column for each action and a row for each class. {cause}"
        ) from None
    return costs


def _names_a_column(cost: Any) -> bool:
    return isinstance(cost, str) and math.isnan(as_number(cost)) and any(map(str.isalpha, cost))


def _from_column(cost: str, part: Part, rows: Bools) -> Floats:
    """Read a cost such as ``amount``, ``-amount``, ``-0.1 * amount`` or ``amount * 10%``."""
    name, factor = cost, 1.0
    if find_name(cost, part.cells.columns) is None:
        left, _, right = (side.strip() for side in cost.partition("*"))
        name, number = (right, left) if _factor(left) == _factor(left) else (left, right or "1")
        factor = _factor(number) * (-1 if name.startswith("-") else 1)
        name = name.removeprefix("-") if factor == factor else cost
    try:
        column = part.column(name, "column")
    except ValueError as error:
        raise ValueError(
            f"The cost {cost!r} is no number, and no column or number * column. {error}"
        ) from None
    amounts = read_column(name, column).numbers()
    if (wrong := rows & ~np.isfinite(amounts)).any():
        raise ValueError(
            f"The cost {cost!r} needs a number in every row, but column {column.name!r} has "
            f"{column.iloc[wrong.argmax()]!r} in row {column.index[wrong.argmax()]}. Fill it in, "
            "or leave such rows out."
        )
    return factor * np.where(rows, amounts, 0)


def _factor(text: str) -> float:
    """A factor has no thousands, so a comma in it is a decimal mark."""
    return as_number(text.replace(",", ".")) / (100 if text.endswith("%") else 1)
