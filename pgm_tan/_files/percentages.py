"""Which columns of a workbook show their numbers as percentages, which calamine does not tell."""

import re
from collections import Counter
from collections.abc import Iterator
from io import BytesIO
from xml.etree import ElementTree

from xlsxwriter.utility import xl_cell_to_rowcol

_BUILT_IN_PERCENT_FORMATS = {"9", "10"}
# In a number format, a sign in quotes or brackets, or after \, _ or *, multiplies nothing.
_LITERAL = re.compile(r'"[^"]*"|\[[^]]*\]|[\\_*].')
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"


def in_xlsx(sheet: bytes, styles: bytes) -> set[int]:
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


def in_ods(content: bytes, sheet_name: str, width: int) -> set[int]:
    """Do what `in_xlsx` does for one of the sheets of an OpenDocument file."""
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
