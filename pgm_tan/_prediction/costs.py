"""Costs from a file or in memory, laid out by a model's classes."""

import os
import warnings
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from pgm_tan import decisions
from pgm_tan._files.column_types import typed_table
from pgm_tan._files.read import read_sheet
from pgm_tan._files.sheet import Options
from pgm_tan._model.model import Model
from pgm_tan._schema.variables import Variable
from pgm_tan._support.arrays import Floats
from pgm_tan.decisions._bayes import AmbiguousAxes


def cost_matrix(costs: Any, model: Model) -> Floats:
    """Read the costs of one case, from a file too, into shape (actions, classes)."""
    if isinstance(costs, str | os.PathLike):
        costs = read_costs(costs, model.schema.target)
    certain = np.eye(len(model.classes))[:, None]  # one row at a time, so no cost varies by row
    return np.vstack([decisions.expected_costs(p, costs, labels=model.classes) for p in certain]).T


def read_costs(path: str | os.PathLike[str], target: Variable) -> pd.DataFrame:
    """Read a row for each action and a column for each true class, or the other way round."""

    def label(text: str) -> Hashable:
        code = target.find(text)
        return text if code is None else target.states[code]

    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*no name in the header")
            sheet = read_sheet(path, Options(header=True))
        corner, *headings = sheet.cells
        table = typed_table(
            sheet, Options(), {corner: "text", **dict.fromkeys(headings, "numeric")}
        )
        costs = table.set_index(corner).rename(index=lambda name: label(str(name)), columns=label)
        decisions.expected_costs(np.eye(len(target.states)), costs, labels=target.states)
    except ValueError as error:
        cause = f"{error.cause}." if isinstance(error, AmbiguousAxes) else error
        raise ValueError(
            f"Cannot use the costs in {path}. They need the header "
            f"'action,{','.join(map(str, target.states))}' and a row for each action; or 'true' "
            f"in the first cell, a column for each action and a row for each class. {cause}"
        ) from None
    return costs
