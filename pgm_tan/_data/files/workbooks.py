"""Reading Excel and OpenDocument workbooks: cells by calamine, and from the XML what it omits."""

import re
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile, is_zipfile

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum
from xlsxwriter.utility import xl_cell_to_rowcol

from pgm_tan._data.files.column_types import shown_mark
from pgm_tan._data.files.layout import arrange, gathered, make_grid
from pgm_tan._data.files.sheet import (
    Options,
    Sheet,
    check_bytes,
    check_size,
    option,
    reporting_unreadable,
)
from pgm_tan._data.spelling.text import tidy_all
from pgm_tan._support.messages import listing, unknown, warn

_DAMAGE = (CalamineError, BadZipFile, zlib.error, ElementTree.ParseError, KeyError, RuntimeError)
_ERROR_CELL = re.compile(rb'<c (?=[^>]*\bt="e")[^>]*?\br="(\w+)"')
_FILLED_CELL = re.compile(rb'<c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)><[fvi]')
_FORMULA = rb'<c (?![^>]*t="str")[^>]*?\br="(\w+)"[^>]*><f[^>]*>(?:[^<]*</f>)?'
_UNSAVED_FORMULA = re.compile(_FORMULA + rb"(?:<v ?/>|<v></v>)?</c>")
_FORMULA_WITH_VALUE = re.compile(_FORMULA + rb"<v>([^<]+)</v>")

_BUILT_IN_PERCENT_FORMATS = {"9", "10"}
# In a number format, a sign in quotes or brackets, or after \, _ or *, multiplies nothing.
_LITERAL = re.compile(r'"[^"]*"|\[[^]]*\]|[\\_*].')
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"


def read_workbook(path: Path, options: Options) -> Sheet:
    """Read the cells of one sheet of an Excel or OpenDocument workbook."""
    with reporting_unreadable(path, "a workbook", *_DAMAGE):
        unsaved = {name: _inspected(xml, stale) for name, xml, stale in _sheets_as_xml(path)}
        with CalamineWorkbook.from_path(path) as workbook:
            found = workbook.get_sheet_by_name(_sheet_name(workbook, options.sheet))
            stored = found.to_python(skip_empty_area=False)
            _fill_merged(stored, found.merged_cell_ranges or [])
        in_percent = _percent_columns(path, found.name, max(map(len, stored), default=0))
    # Stored numbers are spelt with the mark that they will be read by, so they cannot change.
    rows = stored[options.skip_rows :]
    columns = (tidy_all(list({_as_text(cell, ".") for cell in c})) for c in zip(*rows, strict=True))
    mark = options.decimal or shown_mark(list(columns), "likely")
    texts = ([_as_text(cell, mark or ".") for cell in row] for row in rows)
    sheet = arrange(make_grid(*gathered(enumerate(texts, options.skip_rows + 1))), options)
    shown = {
        name: _as_shown(sheet.cells[name], [row[at] for row in stored], mark or ".", options)
        for name, at in sheet.positions.items()
        if at in in_percent
    }
    formulas = _by_column(unsaved.get(found.name, []), sheet)
    return replace(sheet, decimal=mark or "usual", percentages=shown, unsaved=formulas)


def sheet_names(path: Path) -> list[str]:
    """List a workbook's sheets."""
    with (
        reporting_unreadable(path, "a workbook", *_DAMAGE),
        CalamineWorkbook.from_path(path) as book,
    ):
        return book.sheet_names


def error_cells(path: Path, name: str) -> list[str]:
    """List the cells of a sheet of an .xlsx file that hold an error such as #REF!."""
    with reporting_unreadable(path, "a workbook", *_DAMAGE):
        xml = next((xml for each, xml, _ in _sheets_as_xml(path) if each == name), b"")
    return [cell.decode() for cell in _ERROR_CELL.findall(xml)]


def _sheets_as_xml(path: Path) -> Iterator[tuple[str, bytes, bool]]:
    """Yield the sheets of an .xlsx file, since calamine hides their size and formulas.

    Each comes with its name, and with whether the file asks for its formulas to be computed anew.
    """
    if not is_zipfile(path):
        return
    with ZipFile(path) as archive:
        check_bytes(sum(member.file_size for member in archive.infolist()))
        if "xl/workbook.xml" not in archive.namelist():
            return
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        targets = {link.get("Id"): link.attrib["Target"] for link in links}
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        stale = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
        for sheet in book.iterfind(".//{*}sheet"):
            for link in (value for key, value in sheet.items() if key.endswith("}id") and value):
                member = "xl/" + targets[link].removeprefix("/xl/")
                yield sheet.attrib["name"], archive.read(member), stale


def _percent_columns(path: Path, name: str, width: int) -> set[int]:
    """Find the columns of percentages. The binary formats, .xls and .xlsb, show none."""
    if not is_zipfile(path):
        return set()
    with ZipFile(path) as archive:
        if "content.xml" in archive.namelist():
            return _percentages_in_ods(archive.read("content.xml"), name, width)
        if "xl/styles.xml" not in archive.namelist():
            return set()
        sheet = next(xml for each, xml, _ in _sheets_as_xml(path) if each == name)
        return _percentages_in_xlsx(sheet, archive.read("xl/styles.xml"))


def _as_shown(cells: pd.Series, stored: list[Any], mark: str, options: Options) -> pd.Series:
    """Spell a column's numbers as percentages, to the 15 digits that a spreadsheet works with."""
    markers = options.markers(str(cells.name))
    texts = [
        f"{100 * stored[row - 1]:.15g}%".replace(".", mark)
        if type(stored[row - 1]) in (int, float) and text not in markers
        else text
        for row, text in zip(cells.index, cells.tolist(), strict=True)
    ]
    return pd.Series(texts, cells.index, cells.dtype, cells.name)


def _by_column(references: list[str], sheet: Sheet) -> dict[str, list[str]]:
    """Group cells such as B2 by their columns' names, with "" for those outside the table."""
    names, groups = {at: name for name, at in sheet.positions.items()}, dict[str, list[str]]()
    for reference in references:
        row, column = xl_cell_to_rowcol(reference)
        name = names.get(column, "") if row + 1 in sheet.cells.index else ""
        groups.setdefault(name, []).append(reference)
    return groups


def _inspected(xml: bytes, stale: bool) -> list[str]:
    """Refuse a sheet too large to be filled in, and list its formulas that have no value."""
    height = width = 0
    letters = b""
    for cell in _FILLED_CELL.finditer(xml):
        height = max(height, int(cell[2]))
        if (len(cell[1]), cell[1]) > (len(letters), letters):
            letters = cell[1]
            width = sum((letter - 64) * 26**at for at, letter in enumerate(letters[::-1]))
    check_size(height, width)
    if b"<f" not in xml:
        return []
    unsaved, saved = _UNSAVED_FORMULA.findall(xml), _FORMULA_WITH_VALUE.findall(xml)
    if stale and all(value == b"0" for _, value in saved):  # XlsxWriter puts 0 for every formula.
        unsaved += [cell for cell, _ in saved]
    return [cell.decode() for cell in unsaved]


def _sheet_name(workbook: CalamineWorkbook, wanted: str | None) -> str:
    sheets = [each for each in workbook.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    if wanted is not None:
        if wanted not in (names := [sheet.name for sheet in sheets]):
            raise unknown("sheet", wanted, names)
        return wanted
    visible = (sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible)
    sides = {s.name: min(s.height, s.width) for s in map(workbook.get_sheet_by_name, visible)}
    # A cover sheet, with one column or one row of notes, is no table.
    tables = [name for name in sides if sides[name] > 1] or list(filter(sides.get, sides))
    if not tables:
        raise ValueError("The workbook has no rows.")
    if len(tables) > 1:
        warn(
            f"Read the sheet {tables[0]!r} and not {listing(tables[1:])}. "
            f"Choose with {option('sheet', tables[0])}."
        )
    return tables[0]


def _fill_merged(rows: list[list[Any]], ranges: list[Any]) -> None:
    """Repeat the value of cells that are merged down a column, but not in titles or the header."""
    header = next((at for at, row in enumerate(rows) if len(row) - row.count("") > 1), 0)
    for (top, left), (bottom, _) in ranges:
        for row in rows[top + 1 : bottom + 1] if top > header else []:
            row[left : left + 1] = rows[top][left : left + 1]


def _as_text(cell: object, mark: str) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", mark)
    return str(cell)


def _percentages_in_xlsx(sheet: bytes, styles: bytes) -> set[int]:
    """Find the positions of the columns in which most numbers are percentages."""
    root = ElementTree.fromstring(styles)
    formats = _BUILT_IN_PERCENT_FORMATS | {
        each.attrib["numFmtId"]
        for each in root.iterfind("{*}numFmts/{*}numFmt")
        if "%" in _LITERAL.sub("", each.attrib["formatCode"])
    }
    every_style = enumerate(root.iterfind("{*}cellXfs/{*}xf"))
    percent_styles = {str(at) for at, style in every_style if style.get("numFmtId") in formats}
    lead = Counter[int]()
    for row in _elements(sheet, "}row") if percent_styles else ():
        column = -1
        for cell in row:
            column = xl_cell_to_rowcol(cell.attrib["r"])[1] if "r" in cell.attrib else column + 1
            if cell.get("t", "n") == "n" and len(cell):
                lead[column] += 1 if cell.get("s", "0") in percent_styles else -1
    return set(+lead)


def _percentages_in_ods(content: bytes, sheet_name: str, width: int) -> set[int]:
    """Do what `_percentages_in_xlsx` does for one of the sheets of an OpenDocument file."""
    lead = Counter[int]()
    for table in _elements(content, f"{_TABLE}table") if b"percentage" in content else ():
        rows = table.iter(f"{_TABLE}table-row") if table.get(f"{_TABLE}name") == sheet_name else ()
        for row in rows:
            n_rows, end = int(row.get(f"{_TABLE}number-rows-repeated", 1)), 0
            for cell in row:
                start, end = end, end + int(cell.get(f"{_TABLE}number-columns-repeated", 1))
                kind = cell.get(f"{_OFFICE}value-type")
                if vote := {"percentage": n_rows, "float": -n_rows}.get(kind or ""):
                    lead.update(dict.fromkeys(range(start, min(end, width)), vote))
    return set(+lead)


def _elements(xml: bytes, ending: str) -> Iterator[ElementTree.Element]:
    """Yield the elements whose tags end so, and free each after its use."""
    for _, element in ElementTree.iterparse(BytesIO(xml)):
        if element.tag.endswith(ending):
            yield element
            element.clear()
