"""Files whose columns come with their types: Parquet, Stata, SPSS and SAS."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from json import JSONDecodeError
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pgm_tan._files.column_types import narrowed
from pgm_tan._files.layout import checked_names
from pgm_tan._files.sheet import TEXT, Options, Sheet, check_bytes, check_size, reporting_unreadable
from pgm_tan._spelling.numbers import read_numbers

_TEXTS = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
_NULLABLE = ("Int", "UInt", "Float", "boolean")
STATISTICAL_READERS = {
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}


def read_parquet(path: Path, options: Options) -> Sheet:
    """Read a Parquet file, whose columns keep their stored types."""
    with reading_parquet(path):
        table = read_row_groups(path)
        saved = table.slice(0, 0).to_pandas().dtypes
        frame = arrow_frame(table)
    if frame.empty:
        raise ValueError("The table has no rows.")
    nullable = {name: dtype for name, dtype in saved.items() if str(dtype).startswith(_NULLABLE)}
    return stored_sheet(frame.astype(nullable) if nullable else frame, options)


def stored_sheet(table: pd.DataFrame, options: Options) -> Sheet:
    """Wrap a typed table, so that text stays text and a named index becomes a column."""
    named_levels = [name for name in table.index.names if name is not None and name not in table]
    table = table.reset_index(named_levels) if named_levels else table
    stored = [str(name) for name in table.columns]
    names = checked_names(stored if options.names is None else options.names, len(stored))
    cells = table.set_axis(names, axis=1).set_axis(pd.RangeIndex(1, len(table) + 1))
    return Sheet(cells, dict.fromkeys(names, "stored"))


def reading_parquet(path: Path) -> AbstractContextManager[None]:
    """Report damage to a file, or to the notes that pandas keeps in it."""
    errors = (pa.ArrowException, KeyError, TypeError, JSONDecodeError)
    return reporting_unreadable(path, "a Parquet file", *errors)


def read_row_groups(path: Path, groups: Sequence[int] | None = None) -> pa.Table:
    """Read all or part of a file, measuring its repeated text before that is spelt out."""
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        schema, metadata = file.schema_arrow, file.metadata
    groups = range(metadata.num_row_groups) if groups is None else groups
    about = [metadata.row_group(at) for at in groups]
    check_size(sum(group.num_rows for group in about), metadata.num_columns)
    stored = (group.column(at) for group in about for at in range(group.num_columns))
    # Arrow cannot read text in the delta encodings as a dictionary.
    delta = {each.path_in_schema for each in stored if "DELTA" in str(each.encodings)}
    texts = [field.name for field in schema if field.type in _TEXTS and field.name not in delta]
    with pq.ParquetFile(path, metadata=metadata, read_dictionary=texts) as file:
        table = file.read_row_groups(groups)
    packed = [c for c, field in zip(table.columns, schema, strict=True) if c.type != field.type]
    chunks = (chunk for column in packed for chunk in column.chunks)
    sizes = (pc.sum(pc.binary_length(c.dictionary).take(c.indices)).as_py() for c in chunks)
    check_bytes(sum(filter(None, sizes)))
    return table.cast(schema)


def arrow_frame(table: pa.Table) -> pd.DataFrame:
    """Keep columns in Arrow's types, since NumPy's would change whole numbers beside a gap."""

    def dtype(stored: pa.DataType) -> pd.ArrowDtype | None:
        native = isinstance(stored, pa.DictionaryType | pa.ExtensionType)
        return None if native else pd.ArrowDtype(stored)

    return table.to_pandas(types_mapper=dtype)


def read_statistical(path: Path, options: Options) -> Sheet:
    """Read a file of a statistical package. The values that it declares missing are gaps."""
    import pyreadstat

    suffix, errors = path.suffix.lower(), (pyreadstat.ReadstatError, pyreadstat.PyreadstatError)
    read = getattr(pyreadstat, STATISTICAL_READERS[suffix])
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
    # Numbers with a few labels among them are typed as they would be in a text file.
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
