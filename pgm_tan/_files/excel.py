"""Writing an Excel workbook, in which numbers are numbers and text is never a formula."""

import datetime
import math
from collections.abc import Iterable, Iterator
from decimal import Decimal
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from pgm_tan._files.column_types import are_percentages, shown_mark
from pgm_tan._files.distinct_texts import Distinct
from pgm_tan._spelling.numbers import holds_numbers, read_numbers
from pgm_tan._spelling.text import matches

MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
MAX_CHARACTERS = 32_767
_MAX_DIGITS = 15
_BARE_NUMBER = r"[-+]?(?:0|0?[.,]\d+|[1-9][\d.,' ]*)(?:[eE][-+]?\d+)?"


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
