"""Each row's strongest reasons, in the words of its own cells."""

from typing import Any

import numpy as np
import pandas as pd

from pgm_tan._model.model import Model
from pgm_tan._model.reasons import contrast, shapley_terms
from pgm_tan._support.arrays import Ints
from pgm_tan._tables.columns import is_gap, plain

_ROUNDING = 1e-9


def strongest_reasons(
    model: Model, rows: pd.DataFrame, count: int, label: Any, threads: int
) -> dict[str, Any]:
    """Name the values that speak most for a class, or else for each row's predicted one.

    A value that speaks against it is no reason, so a row may have fewer than ``count``.
    """
    schema, frame = model.schema, model.schema.select(rows, model.learner)
    columns = schema.read(frame, threads)
    scores = model.score_columns(columns, threads)[0]
    classes = contrast(schema.target, scores, label, None)
    values = shapley_terms(model, columns, scores, *classes, threads)[1:-1]
    values = values[sorted(set(schema.owners))]  # now in the order of the frame's columns
    order = np.argsort(-values, axis=0, kind="stable")[:count]
    order[np.take_along_axis(values, order, axis=0) < _ROUNDING] = -1
    order = np.pad(order, [(0, count - len(order)), (0, 0)], constant_values=-1)
    return {f"reason_{n}": _in_words(frame, chosen) for n, chosen in enumerate(order, 1)}


def _in_words(frame: pd.DataFrame, chosen: Ints) -> Any:
    """Say each row's value in the column that is chosen for it. A choice of -1 is no column."""
    texts = np.full(len(frame), None, object)
    for column in np.unique(chosen[chosen >= 0]):
        rows = np.flatnonzero(chosen == column)
        codes, values = pd.factorize(frame.iloc[rows, column], use_na_sentinel=False)
        texts[rows] = np.array([_phrase(frame.columns[column], v) for v in values], object)[codes]
    return pd.array(texts, "string")


def _phrase(name: Any, value: Any) -> str:
    if is_gap(value) or not str(value).strip():
        return f"{name} is missing"
    return f"{name} = {plain(value)}"
