"""A scorecard as a workbook: its blocks, its rules to edit, and formulas that score one applicant.

The formulas hold none of the user's text. They look names, tests and values up in the sheet of
rules by row number, so they follow an edit, a deleted row or a new one. Cells to type in are
formatted as text, since a spreadsheet would turn 3-5 into a date and 13.5% into 0.135.
"""

from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd
from xlsxwriter import Workbook
from xlsxwriter.utility import xl_col_to_name as letter

from pgm_tan._data.files.write import write_row
from pgm_tan._data.schema.schema import Schema
from pgm_tan._data.schema.variables import Variable
from pgm_tan._data.spelling.numbers import OTHER_MARK, UNITS
from pgm_tan._data.spelling.text import folded
from pgm_tan._formats.card_values import text_keys
from pgm_tan._formats.sql.codes import cycle_codes
from pgm_tan._network.model.card import FAILS, MAX_RULES, NEUTRAL, PASSES, Card
from pgm_tan._network.model.card_text import (
    FIELDS,
    how_to_apply,
    outcome_of,
    printed_blocks,
    printed_combinations,
    rules_table,
    totals_table,
    write_list,
)

_SPARE_RULES = 20  # that the formulas have room for
_FIRST_INPUT = 6  # the row of the first column on the applicant's sheet, counted from 1
_TESTS = '{"at most","over","under","at least","is","is not","is missing","is not missing"}'
# Spreadsheets have no dates before 1900. The calendar repeats after 2,000 years, of so many days.
_SHIFT = 730_485
_PARTS = {"month": "MONTH({})", "weekday": "WEEKDAY({},2)", "hour": "HOUR({})"}
_ADVICE = (
    "Edit, delete or add rows under Rules; leave points blank to have them fitted.",
    "Then pgm-tan fit --learner scorecard --rules FILE sets the base points from your table.",
    "The sheets Card and Totals do not follow edits.",
)


def write_card(card: Card, schema: Schema, path: Path) -> None:
    """Write the sheets Rules, Applicant, Card, Scale, Totals, Values and Working."""
    table = rules_table(card, schema.target)
    table["reason"] = table.get("reason")
    n_rows, packed = len(table) + _SPARE_RULES, BytesIO()  # so that a full disk gives an OSError
    with Workbook(packed, {"in_memory": True}) as book:
        for name in ("Rules", "Applicant", "Card", "Scale", "Totals", "Values", "Working"):
            book.add_worksheet(name)
        sheets = book.sheetnames
        bold, share = book.add_format({"bold": True}), book.add_format({"num_format": "0.0%"})
        _write_rules(sheets["Rules"], book, table)
        _write_blocks(sheets["Card"], card, schema, bold, share)
        _write_scale(sheets, card, schema, table.attrs, share)
        last_input = _write_applicant(sheets["Applicant"], book, card, schema)
        _write_working(sheets["Working"], table, n_rows, last_input, _has_twins(card))
        points = f"Scale!E2+SUM(Working!A2:A{n_rows + 1})"
        too_many = f"COUNTA(Rules!A2:A{MAX_RULES + _SPARE_RULES + 2})>{n_rows}"
        write_row(sheets["Applicant"], 0, ["Points"])
        sheets["Applicant"].write_formula("B1", f"=IF({too_many},NA(),{points})", bold, "")
        write_row(sheets["Applicant"], 1, [f"Probability of {outcome_of(card, schema.target)}"])
        chance = "=1/(1+Scale!C2*2^((B1-Scale!B2)/Scale!D2))"
        sheets["Applicant"].write_formula("B2", chance, share, "")
    path.write_bytes(packed.getbuffer())


def _has_twins(card: Card) -> bool:
    """Tell whether some states differ only in letter case, which must then be minded."""
    return any(len({folded(str(s)) for s in node.values}) < len(node.values) for node in card.nodes)


def _write_rules(sheet: Any, book: Any, table: pd.DataFrame) -> None:
    text, share = book.add_format({"num_format": "@"}), book.add_format({"num_format": "0.0%"})
    sheet.set_row(0, None, book.add_format({"bold": True}))
    for at, name in enumerate(table.columns):
        style = text if name.startswith(("value", "reason")) else None
        sheet.set_column(at, at, None, share if name in ("share", "rate") else style)
    write_row(sheet, 0, table.columns)
    for number, cells in enumerate(table.astype(object).where(table.notna(), None).values, 1):
        write_row(sheet, number, cells)
    sheet.freeze_panes(1, 0)
    sheet.autofit(320)


def _write_blocks(sheet: Any, card: Card, schema: Schema, bold: Any, share: Any) -> None:
    sheet.set_row(0, None, bold)
    sheet.set_column(3, 4, None, share)
    rate = f"rate of {outcome_of(card, schema.target)}"
    write_row(sheet, 0, ["column", "value", "points", "share", rate])
    blocks = [*printed_blocks(card).items(), ("Combinations", printed_combinations(card))]
    lines = ((None if k else name, x) for name, own in blocks for k, x in enumerate(own))
    for number, (name, line) in enumerate(lines, 1):
        figures = (value if value == value else None for value in (line.share, line.rate))
        write_row(sheet, number, [name, line.words, line.points, *figures])
    sheet.autofit(480)


def _write_scale(
    sheets: Any, card: Card, schema: Schema, stated: dict[Any, Any], share: Any
) -> None:
    scale, totals = sheets["Scale"], sheets["Totals"]
    write_row(scale, 0, [*stated, "base_points"])
    write_row(scale, 1, [*stated.values(), card.base])
    notes = [*how_to_apply(card, schema.target), *_ADVICE]
    scale.insert_textbox("A4", "\n\n".join(notes), {"width": 750, "height": 400})
    scale.set_column(0, len(stated), 18)
    write_row(totals, 0, ["total", f"probability of {outcome_of(card, schema.target)}"])
    for number, cells in enumerate(totals_table(card).itertuples(index=False), 1):
        write_row(totals, number, cells)
    totals.set_column(1, 1, 32, share)


def _write_applicant(sheet: Any, book: Any, card: Card, schema: Schema) -> int:
    """Give each column a cell to type in, and each attribute cells for what was read."""
    entry = {"bg_color": "#FFF6DD", "border": 1, "border_color": "#BBBBBB", "align": "left"}
    text, day = (book.add_format(entry | {"num_format": own}) for own in ("@", "yyyy-mm-dd hh:mm"))
    write_row(sheet, 3, ["Type a value for each column. An empty cell is a missing value."])
    headings = [
        "column",
        "value",
        "read as",
        "is new",
        "kind",
        "tidied",
        "marks of a missing value",
    ]
    write_row(sheet, 4, headings)
    sheet.set_row(4, None, book.add_format({"bold": True}))
    sheet.set_column(0, len(headings) - 1, 26)
    row = _FIRST_INPUT
    for field in schema.needed:
        nodes = [node for node, v in enumerate(card.nodes) if v.name in field.parts.values()]
        first, variable = row, card.nodes[nodes[0]]
        kind = "date" if field.date_order else "number" if variable.cuts is not None else "category"
        marks = write_list(field.missing) if kind != "category" else None
        write_row(sheet, row - 1, [field.name, None, None, None, kind, None, marks])
        sheet.write_blank(row - 1, 1, None, day if field.date_order else text)
        tidied = f'B{row}&""'
        for space in ("_xlfn.UNICHAR(160)", "CHAR(9)", "CHAR(10)"):
            tidied = f'SUBSTITUTE({tidied},{space}," ")'
        sheet.write_formula(f"F{row}", f"=TRIM({tidied})", None, "")
        if kind == "category":
            is_folded, keys = text_keys(field, variable)
            _write_lookup(book, row, f"LOWER(F{row})" if is_folded else f"F{row}", variable, keys)
            column = letter(3 * (row - _FIRST_INPUT) + 2)
            choices = (
                f"=Values!${column}$1:${column}${len(variable.values) - len(variable.unseen) or 1}"
            )
            sheet.data_validation(
                f"B{row}", {"validate": "list", "source": choices, "show_error": False}
            )
        else:
            read = (
                _moment(f"B{row}", f"F{row}") if field.date_order else _number(row, field.decimal)
            )
            has_digits = f"SUMPRODUCT(1*ISNUMBER(FIND({{0,1,2,3,4,5,6,7,8,9}},F{row})))>0"
            is_value = f"AND({has_digits},NOT({_is_listed(f'F{row}', f'G{row}')}))"
            sheet.write_formula(
                f"C{row}", f'=IF({is_value},{read},"")', day if field.date_order else None, ""
            )
        row += 1
        for part in (card.nodes[node] for node in nodes if card.nodes[node].name != field.name):
            number = _PARTS[field.part_of(part.name)].format(f"C{first}+{_SHIFT}")
            write_row(
                sheet,
                row - 1,
                [part.name, None, None, None, "category" if part.cuts is None else "number"],
            )
            sheet.write_formula(
                f"{'F' if part.cuts is None else 'C'}{row}",
                f'=IF(C{first}="","",{number})',
                None,
                "",
            )
            if part.cuts is None:
                codes = cycle_codes(field, field.part_of(part.name), part)
                _write_lookup(book, row, f'F{row}&""', part, {str(k): c for k, c in codes.items()})
            row += 1
    return row - 1


def _write_lookup(book: Any, row: int, key: str, variable: Variable, keys: dict[str, int]) -> None:
    """List a category's spellings, their states and the choices, and look the typed one up."""
    sheet, values = book.sheetnames["Applicant"], book.sheetnames["Values"]
    first = 3 * (row - _FIRST_INPUT)
    keys = {text: code for text, code in keys.items() if text and code != variable.code_of_unseen}
    for number, (text, code) in enumerate(keys.items()):
        values.write_string(number, first, text)
        if code != variable.code_of_missing:
            values.write_string(number, first + 1, str(variable.states[code]))
    seen = (state for code, state in enumerate(variable.values) if code not in variable.unseen)
    for number, state in enumerate(seen):
        values.write_string(number, first + 2, str(state))
    texts, states = (
        f"Values!{letter(first + k)}1:{letter(first + k)}{len(keys) or 1}" for k in (0, 1)
    )
    place = f"SUMPRODUCT(EXACT({texts},{key})*ROW({texts}))"
    sheet.write_formula(f"D{row}", f'=AND(F{row}<>"",{place}=0)', None, "")
    read = f'IF(F{row}="","",IF(D{row},F{row},INDEX({states},{place})&""))'
    sheet.write_formula(f"C{row}", f"={read}", None, "")


def _number(row: int, decimal: str) -> str:
    """Read a text as the schema does, or give an error, as for 3-5 and a misplaced separator."""
    text, group = f"F{row}", OTHER_MARK[decimal]
    for unit in UNITS:
        text = f'SUBSTITUTE({text},"{unit}","")'
    text = f"TRIM({text})"
    grouped = f'IFERROR(MOD(FIND("{decimal}",{text}&"{decimal}")-FIND("{group}",{text}),4)=0,TRUE)'
    is_plain = f'AND({grouped},SUMPRODUCT(1*ISNUMBER(FIND({{"-","/",":"}},{text},2)))=0)'
    read = f'_xlfn.NUMBERVALUE({text},"{decimal}","{group}")'
    return f"IF(ISNUMBER(B{row}),B{row}*1,IF({is_plain},{read},NA()))"


def _moment(cell: str, text: str) -> str:
    """Take a date as it is, or read an ISO text. Any other is an error."""
    day = f"DATE(LEFT({text},4)+2000,MID({text},6,2)*1,MID({text},9,2)*1)-{_SHIFT}"
    time = f"IF(LEN({text})>10,TIMEVALUE(MID({text},12,20)),0)"
    is_iso = f'MID({text},5,1)&MID({text},8,1)="--"'
    return f"IF(ISNUMBER({cell}),{cell}*1,IF({is_iso},{day}+{time},NA()))"


def _write_working(
    sheet: Any, table: pd.DataFrame, n_rows: int, last_input: int, minds_case: bool
) -> None:
    """Work each row of the rules out: its points, and four cells for each of its conditions."""
    steps, width = ("column", "its row", "read as", "outcome"), table.columns.get_loc("points")
    headings = (f"{step} {k + 1}" for k in range(width // len(FIELDS)) for step in steps)
    write_row(sheet, 0, ["points", *headings])
    sheet.set_column(0, width, 14)
    names = f"Applicant!$A${_FIRST_INPUT}:$A${last_input}"
    rules = f"Rules!$A$1:${letter(table.shape[1] - 1)}${MAX_RULES + 2 * _SPARE_RULES}"
    for row in range(2, n_rows + 2):
        cells = [f"INDEX({rules},{row},{at + 1})" for at in range(table.shape[1])]
        points, neutral = cells[width], cells[table.columns.get_loc("neutral")]
        formulas, outcomes = [], []
        for first in range(0, width, len(FIELDS)):
            name, place, typed, outcome = (f"{letter(1 + first + k)}{row}" for k in range(4))
            read, *others = (f"INDEX(Applicant!${c}$1:${c}${last_input},{place})" for c in "CDE")
            listed = _is_listed(typed, cells[first + 2], minds_case)
            tested = _outcome(
                typed, listed, others, cells[first + 1 : first + len(FIELDS)], neutral
            )
            formulas += [
                f'{cells[first]}&""',
                f"SUMPRODUCT(EXACT({names},{name})*ROW({names}))",
                f'IF({name}="","",IF({place}=0,NA(),{read}))',
                f'IF({name}="",{PASSES},{tested})',
            ]
            outcomes.append(outcome)
        award = f"CHOOSE(1+MAX({','.join(outcomes)}),{points},0,{neutral})+0*{points}"
        for at, formula in enumerate([award, *formulas]):
            sheet.write_formula(row - 1, at, f"={formula}", None, "")  # with no value, so computed


def _outcome(typed: str, listed: str, read: list[str], condition: list[str], neutral: str) -> str:
    """Test one condition, as `Condition.outcomes` does."""
    (is_new, kind), (test, value, or_missing) = read, condition
    number = f'IF(ISNUMBER({value}),{value},SUBSTITUTE({value},"%","")*1)'
    limit = f'IF({kind}="date",{_moment(value, value)},{number})'
    which, sign = f"MATCH(TRIM({test}),{_TESTS},0)", f"SIGN({typed}-{limit})"
    sides = ",".join(f"{sign}{side}0" for side in ("<=", ">", "<", ">="))
    compared = f"CHOOSE({which},{sides},{listed},NOT({listed}),FALSE,TRUE)"
    answer = f'LOWER(TRIM({or_missing}&""))'
    passes = f'OR({which}=7,AND({which}<7,OR({answer}="yes",{answer}="true",{answer}="1")))'
    if_missing = f'IF(AND({which}<7,{answer}="neutral"),{NEUTRAL},IF({passes},{PASSES},{FAILS}))'
    is_neutral = f'AND({is_new}=TRUE,{which}<7,{neutral}&""<>"",NOT({listed}))'
    return f'IF({typed}="",{if_missing},IF({is_neutral},{NEUTRAL},IF({compared},{PASSES},{FAILS})))'


def _is_listed(value: str, cell: str, minds_case: bool = True) -> str:
    """Look for a value among those of `write_list`. FIND has no wildcards, unlike MATCH."""
    listed = f'SUBSTITUTE(SUBSTITUTE(TRIM(SUBSTITUTE({cell},"\\|","¦"))," |","|"),"| ","|")'
    sought = f'TRIM(SUBSTITUTE({value},"|","¦"))'
    if not minds_case:
        listed, sought = f"LOWER({listed})", f"LOWER({sought})"
    return f'ISNUMBER(FIND("|"&{sought}&"|","|"&{listed}&"|"))'
