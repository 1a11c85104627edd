"""Writing tables, part by part, so that their text stays text."""

import json
import re
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pgm_tan._spelling.text import characters_in
from pgm_tan._support.atomic import replacing
from pgm_tan._support.messages import printable

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
OUTPUT_SUFFIXES = (*_SEPARATORS, ".jsonl", ".parquet", ".xlsx")

_BATCH_ROWS = 2**16
_FORMULA = r"^(?:[\s\v\x1c-\x1f\x85\pZ]*[-+=@]|[\t\r])"
_HARMLESS = r"^\s*(?:[-+]+|[-+][$€£]?[\d.,' ]+(?:[eE][-+]?\d+)?[%€]?)\s*$"
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def write_table(parts: Iterable[pd.DataFrame], path: Path, decimal: str | None = None) -> None:
    """Write the parts as one file, whole or not at all, in the format that its suffix names.

    ``decimal`` is the mark that the user gave for reading, by which a workbook gets its numbers.
    """
    suffix = path.suffix.lower()
    with replacing(path) as draft:
        if suffix == ".parquet":
            _write_parquet(parts, draft)
        elif suffix == ".xlsx":
            from pgm_tan._files.excel import write_workbook

            write_workbook(parts, draft, decimal)
        else:
            with draft.open("w", encoding="utf-8", newline="") as stream:
                if suffix == ".jsonl":
                    write_json_lines(parts, stream)
                else:
                    write_csv(parts, stream, _SEPARATORS[suffix])


def write_csv(
    parts: Iterable[pd.DataFrame], stream: TextIO, separator: str = ",", *, terminal: bool = False
) -> None:
    """Write delimited text with no formula in it and, for a terminal, no control code."""

    def write(lines: list[str]) -> None:
        text = "\n".join(lines) + "\n"
        if terminal:
            text = _CONTROL.sub(lambda code: printable(code[0]), re.sub("\r\n?", "\n", text))
        stream.write(text)

    for number, part in enumerate(parts):
        if number == 0:
            write([separator.join(_as_cells(pd.Series(part.columns), separator).to_pylist())])
        for start in range(0, len(part), _BATCH_ROWS):
            batch = part.iloc[start : start + _BATCH_ROWS]
            cells = (_as_cells(column, separator).fill_null("") for _, column in batch.items())
            write(pc.binary_join_element_wise(*cells, separator).to_pylist())


def write_json_lines(parts: Iterable[pd.DataFrame], stream: TextIO) -> None:
    """Write a JSON object for each row."""
    for part in filter(len, parts):
        for start in range(0, len(part), _BATCH_ROWS):
            columns = (column for _, column in part.iloc[start : start + _BATCH_ROWS].items())
            rows = pc.binary_join_element_wise(*map(_as_members, columns), ",").to_pylist()
            stream.write("".join(f"{{{row}}}\n" for row in rows))


def _as_members(column: pd.Series) -> pa.Array:
    """Spell each value as a member of a JSON object: the column's name, a colon and the value."""
    if pd.api.types.infer_dtype(column) == "floating":  # pandas would round these to 15 decimals
        numbers = pd.Series(column.to_numpy(float, na_value=np.nan))
        digits = _as_cells(numbers.where(np.isfinite(numbers)), ",").fill_null("null")
        return pc.binary_join_element_wise(json.dumps(str(column.name)), digits, ":")
    exact = column.astype(object) if isinstance(column.dtype, pd.ArrowDtype) else column
    lines = exact.to_frame().to_json(
        orient="records", lines=True, double_precision=15, date_format="iso"
    )
    return pc.utf8_slice_codeunits(pa.array(lines.split("\n")[:-1]), 1, -1)


def _as_cells(column: pd.Series, separator: str) -> pa.Array:
    """Spell a column as Python would, then defuse and quote what needs it."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        states, codes = pd.Series(column.cat.categories), column.cat.codes.to_numpy()
        return _as_cells(states, separator).take(pa.array(codes, mask=codes < 0))
    if column.dtype == object:
        column = column.map(str, na_action="ignore")
    values = pa.table({"values": column})["values"].combine_chunks()
    if pa.types.is_floating(values.type):
        # Arrow would write 2.0 as 2, and 123456789012.0 with an exponent.
        whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 1e16))
        digits = values.filter(whole).cast(pa.int64()).cast(pa.string())
        spelt = pc.binary_join_element_wise(digits, ".0", "")
        return pc.replace_with_mask(values.cast(pa.string()), whole, spelt)
    if pa.types.is_boolean(values.type):
        return pc.if_else(values, "True", "False")
    if pa.types.is_integer(values.type) or pa.types.is_date(values.type):
        return values.cast(pa.string())
    if pa.types.is_timestamp(values.type) and values.type.tz is None:
        return pc.replace_substring_regex(values.cast(pa.string()), r"\.0+$", "")
    if values.type not in (pa.string(), pa.large_string()):
        values = pa.array(
            column.astype(object).map(_spelt, na_action="ignore"), pa.string(), from_pandas=True
        )
    return _guarded(values.cast(pa.string()), separator)


def _spelt(value: object) -> str:
    return str(value.tolist() if isinstance(value, np.ndarray) else value)


def _guarded(texts: pa.Array, separator: str) -> pa.Array:
    if characters_in(texts, "-+=@\t\r"):
        risky = pc.match_substring_regex(texts, _FORMULA)
        suspects = texts.filter(risky)
        harmless = pc.match_substring_regex(suspects, _HARMLESS)
        defused = pc.if_else(harmless, suspects, pc.binary_join_element_wise("'", suspects, ""))
        texts = pc.replace_with_mask(texts, risky.fill_null(False), defused)
    if characters_in(texts, f'"\r\n{separator}'):
        loose = pc.match_substring_regex(texts, f'["\r\n{separator}]')
        inner = pc.replace_substring(texts, '"', '""')
        texts = pc.if_else(loose, pc.binary_join_element_wise('"', inner, '"', ""), texts)
    return texts


def _arrow_columns(part: pd.DataFrame) -> list[str]:
    return [name for name, dtype in part.dtypes.items() if isinstance(dtype, pd.ArrowDtype)]


def _write_parquet(parts: Iterable[pd.DataFrame], path: Path) -> None:
    import pyarrow.parquet as pq

    rest = iter(parts)
    first = next(rest)
    # pandas cannot read back its own notes on some of Arrow's types, so those columns get none.
    notes = pa.Schema.from_pandas(first.drop(columns=_arrow_columns(first)), False).metadata
    schema = pa.schema(map(_roomy, pa.Schema.from_pandas(first, False)), notes)
    with pq.ParquetWriter(path, schema) as writer:
        for part in chain([first], rest):
            writer.write_table(pa.Table.from_pandas(part, preserve_index=False).cast(schema))


def _roomy(field: pa.Field) -> pa.Field:
    """Leave room for the categories of later parts."""
    if not pa.types.is_dictionary(field.type):
        return field
    return field.with_type(pa.dictionary(pa.int32(), field.type.value_type, field.type.ordered))
