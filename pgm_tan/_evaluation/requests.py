"""The options ``by``, ``costs`` and ``against``, read for each labelled row."""

import os
from collections.abc import Hashable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pgm_tan._evaluation.row_counts import read_truth, score_rows
from pgm_tan._model.model import Model
from pgm_tan._prediction.costs import costs_by_row, read_costs
from pgm_tan._prediction.sources import Part, Source
from pgm_tan._support.arrays import Bools, Floats, Ints
from pgm_tan._support.messages import listing


class Extras(NamedTuple):
    """What the options have read for each labelled row."""

    actions: list[Any]
    by: pd.Series | None = None
    costs: Floats | None = None  # (rows, actions, classes)
    rival: Floats | None = None  # the other model's probabilities
    date_order: str | None = None  # of ``by``, if it is known

    def take(self, rows: Ints) -> "Extras":
        """Select rows by position."""
        by, costs = self.by, self.costs
        return self._replace(
            by=by if by is None else by.iloc[rows], costs=costs if costs is None else costs[rows]
        )


def read_extras(source: Source, by: Hashable, costs: Any, rival: Source | None) -> Extras:
    """Go over the rows once for a column and the costs, and once for another model."""
    model, found = source.model, Extras(list(source.model.schema.target.states))
    if not isinstance(by, Hashable):
        raise TypeError("by must be the name of one column of data, not a list or its values.")
    if by is None and costs is None and rival is None:
        return found
    if isinstance(costs, str | os.PathLike):
        costs = read_costs(costs, model.schema.target)
    marks, columns, priced = zip(*source.each(partial(_read_part, model, by, costs)), strict=True)
    if not (labelled := np.concatenate(marks)).any():
        raise ValueError(
            f"by, costs and against need labels in a column {model.schema.target.name!r}. Name the "
            "class column with --target (target=)."
        )
    if by is not None:
        fields = (field for field in model.schema.fields if field.name == columns[0].name)
        order = source.date_order or next((field.date_order for field in fields), None)
        found = found._replace(by=_joined(columns), date_order=order)
    if costs is not None:
        found = found._replace(
            actions=priced[0][0], costs=np.concatenate([own for _, own in priced])
        )
    if rival is not None:
        found = found._replace(rival=_rivals_answers(rival, model)[labelled])
    return found


def _read_part(model: Model, by: Hashable, costs: Any, part: Part) -> tuple[Bools, Any, Any]:
    labelled = read_truth(model.schema, part.inputs)[0] < len(model.classes)
    column = None if by is None else part.column(by, "by (--by) column")[labelled]
    return labelled, column, None if costs is None else costs_by_row(costs, model, part, labelled)


def _joined(columns: tuple[pd.Series, ...]) -> pd.Series:
    return columns[0] if len(columns) == 1 else pd.concat(columns, ignore_index=True)


def _rivals_answers(rival: Source, model: Model) -> Floats:
    """Give another model's probabilities for all rows, in the order of this one's classes."""
    target = rival.model.schema.target
    places: list[Any] = list(map(target.find, model.schema.target.states))
    if None in places or len(set(places)) != len(target.states):
        raise ValueError(
            f"The model to compare against has the classes {listing(target.states)}, and this one "
            f"{listing(model.schema.target.states)}. Compare models of the same classes."
        )
    parts = rival.each(partial(_score_part, rival.model, rival.threads))
    return np.concatenate(list(parts))[:, places]


def _score_part(model: Model, threads: int, part: Part) -> Floats:
    return score_rows(model, part.inputs, threads)[1]
