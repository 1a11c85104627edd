"""A folder of Parquet files as one table, which Dask reads a partition at a time."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa

from pgm_tan._data.files.read import PARQUET_SUFFIXES
from pgm_tan._data.files.stored import arrow_frame, read_row_groups, reading_parquet
from pgm_tan._data.tables.frames import require_dask
from pgm_tan._support.messages import listing, warn

_PARTITION_BYTES = 2**27
_ROW_LABELS = re.compile(r"__index_level_\d+__|__null_dask_index__")


@dataclass(frozen=True)
class _RowGroups:
    """Some row groups of a file, and the values that the names of its folders give."""

    path: Path
    groups: list[int]
    keys: Mapping[str, str | None]


def open_folder(folder: Path) -> Any:
    """Open a folder as a lazy Dask DataFrame, with every column of every file."""
    folder = folder.expanduser().resolve()
    paths, dask_frames = _parquet_files(folder), require_dask()
    import dask
    import pyarrow.parquet as pq

    parts: list[_RowGroups] = []
    types: dict[str, dict[Path, pa.DataType]] = defaultdict(dict)
    for path in paths:
        with reading_parquet(path), pq.ParquetFile(path) as file:
            keys = _hive_keys(path.relative_to(folder))
            parts += (_RowGroups(path, groups, keys) for groups in _batched_groups(file.metadata))
            for field in file.schema_arrow:
                types[field.name][path] = field.type
    fields = {name: _common_type(name, types[name]) for name in types}
    for name in dict.fromkeys(name for part in parts for name in part.keys if name not in types):
        whole = all(re.fullmatch(r"0|-?[1-9]\d{0,14}", p.keys.get(name) or "0") for p in parts)
        fields[name] = pa.int64() if whole else pa.string()
    schema = pa.schema([field for field in fields.items() if not _ROW_LABELS.fullmatch(field[0])])
    meta = dask_frames.utils.clear_known_categories(arrow_frame(schema.empty_table()))
    with dask.config.set({"dataframe.convert-string": False}):
        return dask_frames.from_map(
            _read_part, parts, schema=schema, meta=meta, enforce_metadata=False
        )


def _parquet_files(folder: Path) -> list[Path]:
    """List the files that Arrow takes, with part 9 before part 10."""
    import pyarrow.dataset as ds

    def natural(name: str) -> str:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)

    found = ds.dataset(folder, schema=pa.schema([]), format="parquet").files
    paths = [Path(name) for name in sorted(found, key=natural)]
    others = {path for path in paths if not _is_parquet(path)}
    if len(others) == len(paths):
        raise ValueError(f"{folder} is a folder with no .parquet files. Name a file instead.")
    if others:
        warn(f"Left out files that are not Parquet: {listing(sorted(p.name for p in others), 5)}.")
    return [path for path in paths if path not in others]


def _is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return path.suffix.lower() in PARQUET_SUFFIXES or file.read(4) == b"PAR1"


def _hive_keys(path: Path) -> dict[str, str | None]:
    # Arrow's own reading would turn branch=007 into 7, and fails if every value is a missing value.
    pairs = (map(unquote, name.split("=", 1)) for name in path.parent.parts if "=" in name)
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in pairs}


def _batched_groups(metadata: Any) -> list[list[int]]:
    batches, size = defaultdict(list), 0
    for group in range(metadata.num_row_groups):
        batches[size // _PARTITION_BYTES].append(group)
        size += metadata.row_group(group).total_byte_size
    return list(batches.values()) or [[]]


def _common_type(name: str, types: Mapping[Path, pa.DataType]) -> pa.DataType:
    """Find the type that holds a column of every file, or name two files that disagree."""
    if (common := _unified(list(types.values()))) is not None:
        return common
    # A column of nothing but missing values is stored under whatever type its writer fell back on.
    filled = {path: stored for path, stored in types.items() if _has_values(path, name)}
    plain = {p: t.value_type if pa.types.is_dictionary(t) else t for p, t in filled.items()}
    common, first = pa.null(), next(iter(plain), None)
    for path, stored in plain.items():
        if (wider := _unified([common, stored])) is None:
            raise ValueError(
                f"Column {name!r} holds {common} in {first}, but {stored} in {path}. "
                "Save it with one type in every file."
            )
        common = wider
    return common


def _unified(types: Sequence[pa.DataType]) -> pa.DataType | None:
    schemas = [pa.schema({"column": stored}) for stored in dict.fromkeys(types)]
    try:
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return None


def _has_values(path: Path, name: str) -> bool:
    import pyarrow.parquet as pq

    with reading_parquet(path), pq.ParquetFile(path) as file:
        return any(batch[0].null_count < len(batch) for batch in file.iter_batches(columns=[name]))


def _read_part(part: _RowGroups, schema: pa.Schema) -> pd.DataFrame:
    with reading_parquet(part.path):
        table, columns = read_row_groups(part.path, part.groups), []
        for field in schema:
            if field.name in table.column_names:
                column = table[field.name]
            else:
                column = pa.repeat(part.keys.get(field.name), len(table))
            empty = column.null_count == len(table)
            columns.append(pa.nulls(len(table), field.type) if empty else column.cast(field.type))
        return arrow_frame(pa.table(columns, schema))
