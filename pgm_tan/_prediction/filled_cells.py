"""A file's cells with their gaps filled, and all others as they were typed."""

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from pgm_tan._files.column_types import shown_mark
from pgm_tan._files.distinct_texts import Distinct
from pgm_tan._model.imputation import as_text, fillings, with_values
from pgm_tan._model.model import Model
from pgm_tan._prediction.sources import Part
from pgm_tan._spelling.names import find_name


def filled_cells(
    model: Model, threads: int, decimal: str | None, use_class: bool, part: Part
) -> pd.DataFrame:
    """Fill a part's gaps. Numbers among text get the file's decimal mark."""
    schema, cells = model.schema, part.cells.copy()
    own = dict(zip(schema.own_names(cells), cells, strict=True))
    typed = {n: own[n] if n in own else find_name(n, cells.columns) for n in schema.needed_names}
    numeric = {v.name: v for v in schema.observed if v.kind == "numeric"}
    spelt = [name for name in numeric if infer_dtype(cells[typed[name]]) == "string"]
    texts = [Distinct.of(cells[typed[name]], [""]).texts for name in spelt]
    mark = decimal or shown_mark(texts, "usual") or schema.layout.get("decimal") or "."
    for name, (rows, values) in fillings(model, part.inputs, threads, use_class).items():
        column = cells[typed[name]]
        if name in spelt:
            # A word among numbers was read as a gap, but only a gap's mark may be written over.
            field = schema.fields[schema.names.index(name)]
            codes, words = column.iloc[rows].factorize()
            known = [numeric[name].code(field.read_value(w)[name]) is not None for w in words]
            missing = np.array([*known, True])[codes]
            rows, values = rows[missing], as_text(values[missing]).str.replace(".", mark)
        cells[typed[name]] = with_values(column, rows, values)
    return cells
