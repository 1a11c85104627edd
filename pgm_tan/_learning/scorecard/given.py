"""Rules that an expert wrote or edited, from a table or a file. No cell is ever run as code."""

import math
import os
import re
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from pgm_tan._data.files.column_types import shown_mark
from pgm_tan._data.files.read import WORKBOOK_SUFFIXES, existing, read_sheet
from pgm_tan._data.files.sheet import Options
from pgm_tan._data.schema.date_parts import read_day
from pgm_tan._data.schema.schema import Schema
from pgm_tan._data.schema.variables import ANSWERS, Variable
from pgm_tan._data.spelling.numbers import read_numbers
from pgm_tan._data.spelling.text import find_name, folded, require_name
from pgm_tan._data.tables.columns import as_number, is_missing, plain
from pgm_tan._network.model.card import (
    COMPARISONS,
    LISTS,
    MAX_CONDITIONS,
    MAX_RULES,
    Condition,
    Rule,
    with_neutral,
)
from pgm_tan._network.model.card_text import MISSING_TESTS, SCALE_OPTIONS, field_names, read_list
from pgm_tan._support.messages import listing, suggestion, unknown, warn

_SYMBOLS = {"<=": "at most", "≤": "at most", ">": "over", "<": "under", ">=": "at least"}
_SYMBOLS |= {"≥": "at least", "=": "is", "==": "is", "in": "is", "!=": "is not", "not in": "is not"}
_SYMBOLS |= {"is one of": "is", "is none of": "is not"}
_TESTS = (*COMPARISONS, *LISTS, *MISSING_TESTS.values())
_AWARDS = ("points", "neutral", "reason")
_OR_MISSING = {**ANSWERS, "1": True, "0": False, "neutral": None}
_FILE_ROWS = "row in the file"  # the name of an index that counts as a spreadsheet does


def as_rules_table(rules: Any) -> pd.DataFrame:
    """Take the option ``rules``, which is a table or the path of one."""
    if isinstance(rules, str | os.PathLike):
        return read_rules_file(rules)
    if not isinstance(rules, pd.DataFrame | Mapping | list):
        raise TypeError(f"rules must be a table like rules_, or a file's path, not {rules!r}.")
    return rules if isinstance(rules, pd.DataFrame) else pd.DataFrame(rules, dtype=object)


def read_rules_file(path: str | os.PathLike[str]) -> pd.DataFrame:
    """Read a workbook or CSV file of rules, with a workbook's scale as the table's ``attrs``."""
    sheets = []
    if Path(path).suffix.lower() in WORKBOOK_SUFFIXES:
        from pgm_tan._data.files.workbooks import error_cells, sheet_names

        sheets = sheet_names(existing(path))
        for name in ("Rules", "Scale") if "Rules" in sheets else sheets[:1]:
            if errors := error_cells(existing(path), name):  # which would be read as blanks
                raise ValueError(f"In {path}, {name}!{errors[0]} holds an error. Type its value.")
    table = _cells(path, "Rules" if "Rules" in sheets else None)
    if "Scale" in sheets:
        try:
            stated = _cells(path, "Scale").iloc[0]
        except (ValueError, IndexError):
            raise ValueError(
                f"The sheet Scale of {path} has no row of values under its headings. Type them "
                "again, or delete the sheet to have the scale estimated."
            ) from None
        table.attrs = {n: stated[n] for n in SCALE_OPTIONS if _blanked(stated.get(n)) is not None}
        table.attrs |= {n: plain(as_number(v)) for n, v in table.attrs.items() if n != "positive"}
    return table


def read_rules(table: pd.DataFrame, schema: Schema) -> list[Rule]:
    """Check each row against the training columns. An empty row is passed over."""
    table = table.rename(columns=lambda name: "_".join(str(name).split()))  # as in "Or missing"
    headings = [name for place in range(MAX_CONDITIONS) for name in field_names(place)]
    found = {name: find_name(name, table.columns) for name in (*headings, *_AWARDS)}
    if absent := [name for name in ("column", "test", "value", "points") if found[name] is None]:
        raise ValueError(f"The rules lack the columns {listing(absent)}. Start from rules_.")
    for name in table.columns.difference(list(found.values()), sort=False):
        if re.fullmatch(r"(column|test|value|or.?missing).?[2-9]?", folded(str(name))):
            raise unknown("column of the rules:", name, found)
    rules = []
    for position, (label, row) in enumerate(table.astype(object).iterrows(), 1):
        cells = {name: None if own is None else _blanked(row[own]) for name, own in found.items()}
        where = f"Row {label} of the rules"
        if table.index.name != _FILE_ROWS:
            where = f"Row {position} of the rules (index {label!r})"
        try:
            rules += (
                [_rule(cells, schema, where)] if any(v is not None for v in cells.values()) else []
            )
        except ValueError as error:
            raise ValueError(f"{where}: {error}") from None
    if len(rules) > MAX_RULES:
        raise ValueError(f"There are {len(rules):,} rules; the limit is {MAX_RULES}. Delete some.")
    return rules


def _cells(path: str | os.PathLike[str], name: str | None) -> pd.DataFrame:
    """Read a sheet's cells as text, but with a decimal point in numbers."""
    sheet = read_sheet(path, Options(header=True, sheet=name))
    cells = sheet.cells.astype(object).rename_axis(_FILE_ROWS)
    marked = {c for c in cells.to_numpy().ravel() if re.fullmatch(r"[-+\d.,]*[.,]\d+", str(c))}
    texts = sorted(map(str, marked))
    mark = (
        sheet.decimal
        if sheet.decimal in ".,"
        else shown_mark([pa.array(texts, pa.string())], "open")
    )
    if mark is None and sheet.decimal == "open" and texts:
        raise ValueError(f"In {path}, {texts[0]!r} may be in thousands or decimals. Respell it.")
    numbers = zip(texts, read_numbers(texts, mark or ".").tolist(), strict=True)
    pointed = {text: repr(number) for text, number in numbers if mark == "," and number == number}
    return cells.map(lambda cell: pointed.get(cell, cell))


def _blanked(cell: Any) -> Any:
    if pd.api.types.is_list_like(cell):
        return list(cell)
    return None if is_missing(cell) or not str(cell).strip() else cell


def _rule(cells: Mapping[str, Any], schema: Schema, where: str) -> Rule:
    groups = [[cells[name] for name in field_names(place)] for place in range(MAX_CONDITIONS)]
    groups = [own for own in groups if any(v is not None for v in own[:3])]
    if not groups:
        raise ValueError("it has no condition. Give one, or delete it: the base points are fitted.")
    conditions = tuple(_condition(schema, where, *own) for own in groups)
    points, neutral = (_points(cells[name], name) for name in ("points", "neutral"))
    reason = None if cells["reason"] is None else str(plain(cells["reason"])).strip()
    rule = with_neutral(Rule(conditions, points, reason=reason), schema)
    if math.isnan(points) or rule.neutral is None:
        return rule
    if not math.isnan(neutral):
        return rule._replace(neutral=neutral)
    # Given points with a yes or a no for each missing value, and no neutral ones, stand as written.
    is_literal = all(c.missing is not None for c in conditions) and all(
        own[3] is not None or own[2] is None for own in groups
    )
    return rule._replace(neutral=None) if is_literal else rule


def _points(cell: Any, heading: str) -> float:
    number = math.nan if cell is None else as_number(cell)
    if cell is not None and number % 1 != 0:
        raise ValueError(
            f"it has {cell!r} under {heading}. Give a whole number, or none to have it fitted."
        )
    return number


def _condition(
    schema: Schema, where: str, column: Any, test: Any, value: Any, or_missing: Any
) -> Condition:
    node = schema.position(require_name(column, {*schema.names, *(n.name for n in schema.nodes)}))
    variable, test = schema.nodes[node], _SYMBOLS.get(folded(str(test)), folded(str(test)))
    if test not in _TESTS:
        raise unknown("test", test, _TESTS)
    if test in MISSING_TESTS.values():
        return Condition(variable.name, test.removesuffix(" missing"), (), test == "is missing")
    if value is None:
        raise ValueError(f"{test!r} needs a value. For missing values, use the test 'is missing'.")
    unsaid = "no" if variable.missing_state else "neutral"
    if (
        answer := unsaid if or_missing is None else folded(str(plain(or_missing)))
    ) not in _OR_MISSING:
        raise ValueError(
            f"or_missing is {or_missing!r}. Write yes if a missing value passes, no or neutral."
        )
    missing = _OR_MISSING[answer]
    if test in COMPARISONS and variable.cuts is None:
        raise ValueError(
            f"column {variable.name!r} has categories, so it is not {test} anything. Use 'is' or "
            "'is not' with a list, such as a | b."
        )
    if test in LISTS and variable.dated:
        raise ValueError(f"column {variable.name!r} has dates. Use 'under' or 'at least'.")
    values = [value]
    if test in LISTS:
        values = (
            read_list(value) if isinstance(value, str) else value if type(value) is list else values
        )
    if variable.cuts is None:
        return Condition(variable.name, test, _states(variable, values, where), missing)
    order = schema.fields[schema.owners[node]].date_order if variable.dated else None
    return Condition(
        variable.name, test, tuple(_number(v, variable.name, order) for v in values), missing
    )


def _number(value: Any, name: Hashable, date_order: str | None) -> float:
    number = as_number(value) if date_order is None else read_day(value, name, date_order)
    if not isinstance(number, float) or not abs(number) < 1e300:
        example = "number, such as 2500.5" if date_order is None else "date, such as 2024-03-01"
        raise ValueError(f"column {name!r} needs a {example}, not {value!r}.")
    return number if date_order else plain(number)


def _states(variable: Variable, values: list[Any], where: str) -> tuple[Any, ...]:
    """Find the listed categories. One that these rows lack stays, as in last year's card."""
    codes = [variable.find(value) for value in values]
    if variable.missing_state and variable.code_of_missing in codes:
        raise ValueError("a missing value is no value to list. Write yes under or_missing instead.")
    new = [value for value, code in zip(values, codes, strict=True) if code is None]
    if len(new) == len(values):
        raise ValueError(
            f"no row has {listing(new)} in column {variable.name!r}."
            f"{suggestion(new and new[0], variable.values)} Put | between values, and choose from "
            f"{listing(variable.values)}; or delete the rule."
        )
    if new:
        warn(
            f"{where} lists {listing(new)}, which no row has in column {variable.name!r}."
            f"{suggestion(new[0], variable.values)} It was kept; check its spelling."
        )
    typed = (plain(as_number(v)) if variable.holds_numbers else plain(v) for v in values)
    states = (
        own if code is None else variable.states[code]
        for own, code in zip(typed, codes, strict=True)
    )
    return tuple(dict.fromkeys(state for state in states if state == state))
