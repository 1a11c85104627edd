"""Stata, SPSS and SAS files, with their value labels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from pgm_tan._files.column_types import narrowed
from pgm_tan._files.sheet import TEXT, Options, Sheet, check_size, reporting_unreadable
from pgm_tan._files.stored import stored_sheet
from pgm_tan._spelling.numbers import read_numbers

READERS = {
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}


def read_statistical(path: Path, options: Options) -> Sheet:
    """Read a file of a statistical package. The values that it declares missing are gaps."""
    import pyreadstat

    suffix, errors = path.suffix.lower(), (pyreadstat.ReadstatError, pyreadstat.PyreadstatError)
    read = getattr(pyreadstat, READERS[suffix])
    # These files name their encoding, so only another than the default is passed on.
    named = options.encoding != "utf-8" and suffix != ".por"
    encoding: dict[str, Any] = {"encoding": options.encoding} if named else {}
    with reporting_unreadable(path, "a Stata, SPSS or SAS file", OverflowError, *errors):
        _, about = read(path, metadataonly=True, **encoding)
        check_size(about.number_rows or 0, about.number_columns)
        table, about = read(path, **encoding)
        label_sets = about.value_labels
        catalogs = [path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")]
        if suffix in (".sas7bdat", ".xpt") and (
            catalog := next(filter(Path.exists, catalogs), None)
        ):
            label_sets = pyreadstat.read_sas7bcat(catalog, **encoding)[1].value_labels
    if table.empty:
        raise ValueError("The table has no rows.")
    sheet, columns = stored_sheet(table, options), {}
    for stored, (name, cells) in zip(table, sheet.cells.items(), strict=True):
        labels = label_sets.get(about.variable_to_label.get(stored), {})
        columns[name] = _labelled(cells, labels, options.markers(name))
    # Numbers with a few labels among them are judged as they would be in a text file.
    kinds = {name: "stored" for name in columns if columns[name].dtype == sheet.cells[name].dtype}
    return replace(sheet, cells=pd.DataFrame(columns), kinds=kinds, decimal=".")


def _labelled(cells: pd.Series, labels: Mapping[Any, str], markers: Sequence[str]) -> pd.Series:
    """Put labels in place of their codes: as states if every value has one, or else as text."""
    if pd.api.types.infer_dtype(cells) in ("integer", "floating"):
        cells = pd.to_numeric(cells)  # Stata's whole numbers come as objects if they have gaps.
    if labels:
        cells = cells.mask(cells.isin(["", *markers, *read_numbers(markers)]))
    values = cells.dropna().unique().tolist()
    if not any(value in labels for value in values):
        return narrowed(cells)
    if all(value in labels for value in values):
        states = dict.fromkeys(labels[value] for value in sorted(values))
        return cells.map(labels).astype(pd.CategoricalDtype(list(states)))
    spelt = {value: labels.get(value, str(value).removesuffix(".0")) for value in values}
    return cells.map(spelt).astype(TEXT)
