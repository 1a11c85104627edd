"""A file's own cells with some rewritten: missing values filled, or changed to reach a cut-off."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from pgm_tan._data.files.column_types import Distinct, shown_mark
from pgm_tan._data.schema.schema import Schema
from pgm_tan._data.spelling.text import find_name
from pgm_tan._data.tables.columns import plain
from pgm_tan._estimators.prediction.scored_table import beside, phrase
from pgm_tan._estimators.prediction.sources import Part
from pgm_tan._network.model.counterfactuals import changes
from pgm_tan._network.model.imputation import Fillings, as_text, fillings, with_values
from pgm_tan._network.model.model import Model


def filled_cells(
    model: Model, threads: int, decimal: str | None, use_class: bool, part: Part
) -> pd.DataFrame:
    """Fill a part's missing values."""
    found, schema = fillings(model, part.inputs, threads, use_class), model.schema
    headings = _headings(schema, part)
    for name, (rows, values) in found.items():
        variable, column = schema.nodes[schema.positions[name]], part.cells[headings[name]]
        if variable.kind == "numeric" and infer_dtype(column) == "string":
            # A word among numbers was read as a missing value, but only a missing value's mark may
            # be written over.
            field = schema.fields[schema.names.index(name)]
            codes, words = column.iloc[rows].factorize()
            known = [variable.code(field.read_value(w)[name]) is not None for w in words]
            missing = np.array([*known, True])[codes]
            found[name] = rows[missing], values[missing]
    return _with_cells(schema, decimal, part, headings, found)


def counterfactual_cells(
    model: Model, cutoff: float, fixed: Any, threads: int, decimal: str | None, part: Part
) -> pd.DataFrame:
    """Change a part's cells so that its rows reach a cut-off, and say what was changed."""
    found = changes(model, cutoff, fixed, threads, part.inputs)
    headings, said = _headings(model.schema, part), [""] * len(part.cells)
    cells = _with_cells(model.schema, decimal, part, headings, found)
    for name, (rows, _) in found.items():
        heading = headings[name]
        for row, old, new in zip(
            rows, part.cells[heading].iloc[rows], cells[heading].iloc[rows], strict=True
        ):
            said[row] += f"; {phrase(heading, old)} -> {plain(new)}"
    return beside(cells, {"changes": pd.array([text[2:] or None for text in said], "string")})


def _headings(schema: Schema, part: Part) -> dict[Hashable, Hashable]:
    """Give each needed column's name as the file spells it."""
    own = dict(zip(schema.own_names(part.cells), part.cells, strict=True))
    return {
        n: own[n] if n in own else find_name(n, part.cells.columns) for n in schema.needed_names
    }


def _with_cells(
    schema: Schema,
    decimal: str | None,
    part: Part,
    headings: dict[Hashable, Hashable],
    new: Fillings,
) -> pd.DataFrame:
    """Write values into a part's own cells. Numbers among text get the file's decimal mark."""
    cells = part.cells.copy()
    numeric = (variable.name for variable in schema.observed if variable.kind == "numeric")
    spelt = [n for n in numeric if n in headings and infer_dtype(cells[headings[n]]) == "string"]
    texts = [Distinct.of(cells[headings[name]], [""]).texts for name in spelt]
    mark = decimal or shown_mark(texts, "usual") or schema.layout.get("decimal") or "."
    for name, (rows, values) in new.items():
        written = as_text(values).str.replace(".", mark) if name in spelt else values
        cells[headings[name]] = with_values(cells[headings[name]], rows, written)
    return cells
