"""Writing tables, part by part, so that numbers stay numbers and text is never a formula."""

import datetime
import json
import math
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from pgm_tan._data.files.column_types import Distinct, are_percentages, shown_mark
from pgm_tan._data.spelling.numbers import holds_numbers, read_numbers
from pgm_tan._data.spelling.text import characters_in, matches
from pgm_tan._support.atomic import replacing
from pgm_tan._support.messages import printable

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
OUTPUT_SUFFIXES = (*_SEPARATORS, ".jsonl", ".parquet", ".xlsx")

_BATCH_ROWS = 2**16
_FORMULA = r"^(?:[\s\v\x1c-\x1f\x85\pZ]*[-+=@]|[\t\r])"
_HARMLESS = r"^\s*(?:[-+]+|[-+][$€£]?[\d.,' ]+(?:[eE][-+]?\d+)?[%€]?)\s*$"
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
MAX_CHARACTERS = 32_767
_MAX_DIGITS = 15
_BARE_NUMBER = r"[-+]?(?:0|0?[.,]\d+|[1-9][\d.,' ]*)(?:[eE][-+]?\d+)?"


def write_table(parts: Iterable[pd.DataFrame], path: Path, decimal: str | None = None) -> None:
    """Write the parts as one file, whole or not at all, in the format that its suffix names.

    ``decimal`` is the mark that the user gave for reading, by which a workbook gets its numbers.
    """
    suffix = path.suffix.lower()
    with replacing(path) as draft:
        if suffix == ".parquet":
            _write_parquet(parts, draft)
        elif suffix == ".xlsx":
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


class _Share(float):
    """A number to be shown as a percentage."""


def write_workbook(parts: Iterable[pd.DataFrame], path: Path, decimal: str | None) -> None:
    """Write one sheet, a row at a time."""
    settings = {"constant_memory": True, "tmpdir": path.parent, "remove_timezone": True}
    packed = BytesIO()  # After a failed write, XlsxWriter would leave a file of its own open.
    try:
        with Workbook(packed, settings | {"use_zip64": True}) as book:
            sheet, n_rows = book.add_worksheet(), 0
            sheet.freeze_panes(1, 0)
            formats: dict[type, Any] = {
                datetime.date: book.add_format({"num_format": "yyyy-mm-dd"}),
                datetime.datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
                _Share: book.add_format({"num_format": "0.00%"}),
            }
            for part in parts:
                _check(max(n_rows, 1) + len(part), MAX_ROWS, "rows, with the header")
                _check(part.shape[1], MAX_COLUMNS, "columns")
                sheet.set_column(0, part.shape[1] - 1, 18)  # Narrower columns show times as ####.
                header = [] if n_rows else [list(part.columns)]
                for row in chain(header, zip(*_columns(part, decimal), strict=True)):
                    write_row(sheet, n_rows, row, formats)
                    n_rows += 1
    except FileCreateError as error:
        # Without its traceback, the OSError frees the unfinished archive while that can close.
        raise error.args[0].with_traceback(None) from None
    path.write_bytes(packed.getbuffer())


def write_row(sheet: Any, row: int, values: Iterable[Any], formats: Any = None) -> None:
    """Write values from the first column on, given the format for each type that needs one."""
    for column, value in enumerate(values):
        _write_cell(sheet, row, column, value, formats or {})


def _check(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise ValueError(
            f"Excel holds at most {limit:,} {what}, and the table has {size:,} or more. "
            "Write a .csv or .parquet file instead."
        )


def _columns(part: pd.DataFrame, decimal: str | None) -> Iterator[np.ndarray]:
    """Yield each column's values, with numbers in place of a text file's spellings of them."""
    typed = {
        n: Distinct.of(c, [""]) for n, c in part.items() if isinstance(c.dtype, pd.StringDtype)
    }
    mark = decimal or shown_mark([column.texts for column in typed.values()], "usual")
    for name, cells in part.items():
        values = cells.astype(object).to_numpy(copy=True)
        values[cells.isna().to_numpy()] = None
        if (text := typed.get(name)) and holds_numbers(text.texts, text.counts, mark or "."):
            # A unit or a leading zero would be lost, and 1,234 needs a known mark.
            bare = matches(text.texts, f"{_BARE_NUMBER} ?%?")
            bare &= mark is not None or ~matches(text.texts, ".*,.*")
            numbers = np.where(bare, read_numbers(text.texts, mark or "."), np.nan)
            known = np.append(~np.isnan(numbers), False)[text.codes]
            if are_percentages(text.texts, numbers):
                numbers = np.fromiter(map(_Share, numbers / 100), object)
            values[known] = numbers[text.codes[known]]
        yield values


def _write_cell(sheet: Any, row: int, column: int, value: Any, formats: dict[type, Any]) -> None:
    if value is None:
        return
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif _fits_a_number(value):
        sheet.write_number(row, column, value, formats.get(type(value)))
    elif isinstance(value, datetime.date) and value.year > 1900:
        kind = datetime.datetime if isinstance(value, datetime.datetime) else datetime.date
        sheet.write_datetime(row, column, value, formats.get(kind))
    elif text := str(value.tolist() if isinstance(value, np.ndarray) else value):
        _check(len(text), MAX_CHARACTERS, "characters in a cell")
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for markup.
            sheet.write_rich_string(row, column, text[0], text[1], text[2:])
        else:
            sheet.write_string(row, column, text)


def _fits_a_number(value: object) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    if not isinstance(value, int | Decimal):
        return False
    digits = str(value).replace(".", "").strip("-0")
    return len(digits) <= _MAX_DIGITS and -(10**_MAX_DIGITS) < value < 10**_MAX_DIGITS
