"""A scorecard as a workbook: its rules to edit, and formulas that score one applicant by them.

The formulas hold none of the user's text. They look names, tests and values up in the sheet of
rules by row number, so they follow an edit, a deleted row or a new one.
"""

from io import BytesIO
from pathlib import Path
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.utility import xl_col_to_name as letter

from pgm_tan._data.files.write import write_row
from pgm_tan._data.schema.date_parts import MONTHS, WEEKDAYS, as_timestamp, read_day
from pgm_tan._data.schema.schema import Schema
from pgm_tan._data.spelling.numbers import MISSING_MARKS
from pgm_tan._data.spelling.text import folded
from pgm_tan._network.model.card import MAX_RULES, Card
from pgm_tan._network.model.card_text import (
    FIELDS,
    how_to_apply,
    rules_table,
    totals_table,
    write_list,
)

_SPARE_RULES = 20  # that the formulas have room for
_FIRST_INPUT = 6  # the row of the first column on the applicant's sheet, counted from 1
_TESTS = '{"at most","over","under","at least","is","is not","is missing","is not missing"}'
_PARTS = {
    "month": 'CHOOSE(MONTH({}),"' + '","'.join(MONTHS) + '")',
    "weekday": 'CHOOSE(WEEKDAY({},2),"' + '","'.join(WEEKDAYS) + '")',
    "hour": "HOUR({})",
}
_ADVICE = (
    "Edit, delete or add rows under Rules; leave points blank to have them fitted.",
    "Then pgm-tan fit --learner scorecard --rules FILE sets the base points from your table.",
)


def write_card(card: Card, schema: Schema, path: Path) -> None:
    """Write the sheets Rules, Applicant, Scale, Totals and Working."""
    table = rules_table(card, schema.target)
    width = table.columns.get_loc("points") // len(FIELDS)
    dated = {n.name for n in card.nodes if n.dated}
    packed = BytesIO()  # so that a full disk gives a plain OSError
    with Workbook(packed, {"in_memory": True}) as book:
        rules, applicant = book.add_worksheet("Rules"), book.add_worksheet("Applicant")
        bold, share = book.add_format({"bold": True}), book.add_format({"num_format": "0.0%"})
        day = book.add_format({"num_format": "yyyy-mm-dd hh:mm", "align": "left"})

        rules.set_row(0, None, bold)
        rules.set_column(table.shape[1] - 2, table.shape[1] - 1, None, share)
        write_row(rules, 0, table.columns)
        for number, cells in enumerate(table.astype(object).where(table.notna(), None).values, 1):
            write_row(rules, number, cells)
            for at in range(0, width * len(FIELDS), len(FIELDS)):
                if cells[at] in dated and cells[at + 2]:
                    moment = as_timestamp(read_day(cells[at + 2], cells[at], "ymd"))
                    rules.write_datetime(number, at + 2, moment, day)
        rules.freeze_panes(1, 0)
        rules.autofit(320)

        _write_scale(book, card, schema, table.attrs)
        n_rows = len(table) + _SPARE_RULES
        case_rule = "TRIM({})" if _has_twins(card) else "LOWER(TRIM({}))"
        last_input = _write_applicant(applicant, book, schema, case_rule)
        _write_working(book.add_worksheet("Working"), n_rows, width, last_input, case_rule)
        points = f"Scale!E2+SUM(Working!A2:A{n_rows + 1})"
        too_many = f"COUNTA(Rules!A2:A{MAX_RULES + _SPARE_RULES + 2})>{n_rows}"
        write_row(applicant, 0, ["Points"])
        applicant.write_formula("B1", f"=IF({too_many},NA(),{points})", bold, "")
        write_row(applicant, 1, [f"Probability of {table.attrs['positive']}"])
        applicant.write_formula("B2", "=1/(1+Scale!C2*2^((B1-Scale!B2)/Scale!D2))", share, "")
    path.write_bytes(packed.getbuffer())


def _has_twins(card: Card) -> bool:
    """Tell whether some states differ only in letter case, which must then be minded."""
    return any(len({folded(str(s)) for s in node.values}) < len(node.values) for node in card.nodes)


def _write_scale(book: Any, card: Card, schema: Schema, stated: dict[Any, Any]) -> None:
    scale, totals = book.add_worksheet("Scale"), book.add_worksheet("Totals")
    write_row(scale, 0, [*stated, "base_points"])
    write_row(scale, 1, [*stated.values(), card.base])
    notes = [*how_to_apply(card, schema.target, "has yes under or_missing"), *_ADVICE]
    scale.insert_textbox("A4", "\n\n".join(notes), {"width": 650, "height": 260})
    scale.set_column(0, len(stated), 18)
    write_row(totals, 0, ["total", f"probability of {stated['positive']}"])
    for number, cells in enumerate(totals_table(card).itertuples(index=False), 1):
        write_row(totals, number, cells)
    totals.set_column(1, 1, 24, book.add_format({"num_format": "0.0%"}))


def _write_applicant(sheet: Any, book: Any, schema: Schema, case_rule: str) -> int:
    """Give each column a cell to type in, and each node a cell with what was read."""
    entry = book.add_format({"bg_color": "#FFF6DD", "border": 1, "border_color": "#BBBBBB"})
    write_row(sheet, 3, ["Type a value for each column. An empty cell is a missing value."])
    write_row(sheet, 4, ["column", "value", "read as", "other marks of a missing value"])
    sheet.set_row(4, None, book.add_format({"bold": True}))
    sheet.set_column(0, 3, 26)
    row = _FIRST_INPUT
    for field in schema.needed:
        node = schema.nodes[schema.positions.get(field.name, 0)]
        marks = [*(mark for mark in MISSING_MARKS[1:] if mark not in node.values), *field.missing]
        write_row(sheet, row - 1, [field.name, None, None, write_list(marks)])
        sheet.write_blank(row - 1, 1, None, entry)
        is_missing = f'OR(TRIM(B{row})="",{_is_listed(f"B{row}", f"D{row}", case_rule)})'
        # A date that cannot be read is an error. A word among numbers is a missing value, as in
        # Python.
        numeric = f"B{row}*1" if field.date_order else f'IFERROR(B{row}*1,"")'
        read = numeric if field.date_order or node.cuts is not None else f"B{row}"
        sheet.write_formula(f"C{row}", f'=IF({is_missing},"",{read})', None, "")
        whole, row = f"C{row}", row + 1
        for kind, name in field.parts.items():
            if kind in _PARTS and name in schema.positions:
                write_row(sheet, row - 1, [name])
                sheet.write_formula(
                    f"C{row}", f'=IF({whole}="","",{_PARTS[kind].format(whole)})', None, ""
                )
                row += 1
    return row - 1


def _write_working(sheet: Any, n_rows: int, width: int, last_input: int, case_rule: str) -> None:
    """Work each row of the rules out: its points, and four cells for each of its conditions."""
    steps = ("column", "its row", "typed", "passes")
    write_row(sheet, 0, ["points", *(f"{step} {k + 1}" for k in range(width) for step in steps)])
    sheet.set_column(0, len(steps) * width, 14)
    names = f"Applicant!$A${_FIRST_INPUT}:$A${last_input}"
    rules = f"Rules!$A$1:${letter(width * len(FIELDS))}${MAX_RULES + 2 * _SPARE_RULES}"
    for row in range(2, n_rows + 2):
        cells = [f"INDEX({rules},{row},{at + 1})" for at in range(width * len(FIELDS) + 1)]
        formulas, passing = [], []
        for first in range(0, width * len(FIELDS), len(FIELDS)):
            column, test, value, or_missing = cells[first : first + len(FIELDS)]
            name, place, typed, passes = (f"{letter(1 + first + k)}{row}" for k in range(4))
            kind, listed = f"MATCH(TRIM({test}),{_TESTS},0)", _is_listed(typed, value, case_rule)
            sides = ",".join(f"{typed}{sign}{value}*1" for sign in ("<=", ">", "<", ">="))
            if_missing = f'OR({kind}=7,AND({kind}<7,LOWER(TRIM({or_missing}))="yes"))'
            known = f"CHOOSE({kind},{sides},{listed},NOT({listed}),FALSE,TRUE)"
            formulas += [
                f'{column}&""',
                f"SUMPRODUCT(EXACT({names},{name})*ROW({names}))",
                f'IF({name}="","",IF({place}=0,NA(),INDEX(Applicant!$C$1:$C${last_input},{place})))',
                f'IF({name}="",TRUE,IF({typed}="",{if_missing},{known}))',
            ]
            passing.append(passes)
        for at, formula in enumerate([f"IF(AND({','.join(passing)}),{cells[-1]}*1,0)", *formulas]):
            sheet.write_formula(row - 1, at, f"={formula}", None, "")  # with no value, so computed


def _is_listed(value: str, cell: str, case_rule: str) -> str:
    """Look for a value among those of `write_list`. FIND has no wildcards, unlike MATCH."""
    listed = case_rule.format(f'SUBSTITUTE({cell},"\\|","¦")')
    listed = f'SUBSTITUTE(SUBSTITUTE({listed}," |","|"),"| ","|")'
    sought = case_rule.format(f'SUBSTITUTE({value},"|","¦")')
    return f'ISNUMBER(FIND("|"&{sought}&"|","|"&{listed}&"|"))'
