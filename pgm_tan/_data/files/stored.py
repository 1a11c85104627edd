"""Files whose columns come with their types, as in Parquet."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from json import JSONDecodeError
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pgm_tan._data.files.layout import checked_names
from pgm_tan._data.files.sheet import Options, Sheet, check_bytes, check_size, reporting_unreadable

_TEXTS = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
_NULLABLE = ("Int", "UInt", "Float", "boolean")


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
    """Keep columns in Arrow's types, since NumPy's whole numbers cannot be missing."""

    def dtype(stored: pa.DataType) -> pd.ArrowDtype | None:
        native = isinstance(stored, pa.DictionaryType | pa.ExtensionType)
        return None if native else pd.ArrowDtype(stored)

    return table.to_pandas(types_mapper=dtype)
