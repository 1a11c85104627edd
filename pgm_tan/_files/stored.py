"""Binary formats: workbooks and Parquet."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from json import JSONDecodeError
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from pgm_tan._files.grid import make_grid
from pgm_tan._files.layout import arrange, checked_names
from pgm_tan._files.records import Options, Sheet, check_bytes, check_size, option
from pgm_tan._support.messages import listing, unknown, warn

_DAMAGE = (
    *(CalamineError, pa.ArrowException, zipfile.BadZipFile, zlib.error, OSError, EOFError),
    *(KeyError, TypeError, JSONDecodeError, UnicodeError),  # from a Parquet file's notes for pandas
)


def read_workbook(path: Path, options: Options) -> Sheet:
    """Read the cells of one sheet of an Excel or OpenDocument workbook."""
    with _reporting_damage(path, "workbook"):
        _check_packed_size(path)
        with CalamineWorkbook.from_path(path) as workbook:
            rows = workbook.get_sheet_by_name(_sheet_name(workbook, options.sheet)).to_python(
                skip_empty_area=False
            )
    mark = options.decimal or "."
    numbered = (
        (number, [_as_text(cell, mark) for cell in row])
        for number, row in enumerate(rows, 1)
        if number > options.skip_rows
    )
    return arrange(make_grid(numbered), options)


def read_parquet(path: Path, options: Options) -> Sheet:
    """Read a Parquet file, whose columns keep their stored types."""
    with _reporting_damage(path, "Parquet file"), pq.ParquetFile(path) as file:
        check_size(file.metadata.num_rows, file.metadata.num_columns)
        table = file.read().to_pandas()
    if table.empty:
        raise ValueError("The table has no rows.")
    return stored_sheet(table, options)


def stored_sheet(table: pd.DataFrame, options: Options) -> Sheet:
    """Wrap a typed table, so that text stays text and a named index becomes a column."""
    named_levels = [name for name in table.index.names if name is not None and name not in table]
    table = table.reset_index(named_levels) if named_levels else table
    stored = [str(name) for name in table.columns]
    names = checked_names(stored if options.names is None else options.names, len(stored))
    cells = table.set_axis(names, axis=1).set_axis(pd.RangeIndex(1, len(table) + 1))
    return Sheet(cells, dict.fromkeys(names, "stored"))


@contextmanager
def _reporting_damage(path: Path, what: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise ValueError(f"Cannot read {path} as a {what}: {error}") from None


def _check_packed_size(path: Path) -> None:
    """Look at the sizes that a workbook states, since its reader fills in every empty cell."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        check_bytes(sum(member.file_size for member in archive.infolist()))
        for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
            with archive.open(name) as member:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', member.read(4096))
            if corner:
                width = sum((letter - 64) * 26**at for at, letter in enumerate(corner[1][::-1]))
                check_size(int(corner[2]), width)


def _sheet_name(workbook: CalamineWorkbook, wanted: str | None) -> str:
    if wanted is not None:
        if wanted not in workbook.sheet_names:
            raise unknown("sheet", wanted, workbook.sheet_names)
        return wanted
    extents = {
        sheet.name: _shorter_side(workbook.get_sheet_by_name(sheet.name))
        for sheet in workbook.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible
    }
    # A cover sheet, with one column or one row of notes, is no table.
    tables = [name for name in extents if extents[name] > 1] or list(filter(extents.get, extents))
    if not tables:
        raise ValueError("The workbook has no rows.")
    if len(tables) > 1:
        warn(
            f"Read the sheet {tables[0]!r} and not {listing(tables[1:])}. "
            f"Choose with {option('sheet', tables[0])}."
        )
    return tables[0]


def _shorter_side(sheet: CalamineSheet) -> int:
    return min(sheet.height, sheet.width)


def _as_text(cell: object, mark: str) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", mark)
    return str(cell)
