"""A scorecard's total as one sum of CASEs, short enough for a reviewer to hold against the card.

Each attribute is read once, into a number, a timestamp or a category's name. The sum tests those.
"""

import numpy as np

from pgm_tan._data.schema.date_parts import as_timestamp, fixed_minutes
from pgm_tan._data.schema.fields import Field
from pgm_tan._data.schema.schema import Schema
from pgm_tan._data.schema.variables import Variable
from pgm_tan._data.tables.columns import as_number, is_number
from pgm_tan._formats.card_values import text_keys
from pgm_tan._formats.sql import codes
from pgm_tan._formats.sql.dialects import SQLITE, Dialect, Expressions, added, case
from pgm_tan._network.model.card import COMPARISONS, LISTS, NEUTRAL, PASSES, Card, Condition
from pgm_tan._support.types import Bools

_OPERATORS = dict(zip(COMPARISONS, ("<=", ">", "<", ">="), strict=True))
# Each part of a date in SQLite, counted as the keys of `codes.cycle_codes` are.
_PARTS = {
    "month": "CAST(STRFTIME('%m', {}) AS INTEGER)",
    "weekday": "(STRFTIME('%w', {}) + 6) % 7 + 1",
    "hour": "CAST(STRFTIME('%H', {}) AS INTEGER)",
}
_ISO_DAY = "'[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]*'"


def values(card: Card, schema: Schema, dialect: Dialect, row: str) -> Expressions:
    """Read each attribute from a table's row, given the name that the row goes by."""
    found = {}
    for node, variable in enumerate(card.nodes):
        field = schema.fields[schema.owners[node]]
        column = f"{row}.{dialect.identifier(str(field.name))}"
        value = _read(column, field, variable, dialect)
        if variable.cuts is None:
            names = {k: dialect.literal(name) for k, name in _named_states(card, node).items()}
            value = dialect.switch(value, names, "''")
        found[dialect.identifier(str(variable.name))] = value
    return found


def total(card: Card, dialect: Dialect) -> str:
    """Add up the points of what `values` has read."""
    terms = [str(card.base)]
    for rule, tests in zip(card.rules, card.tests, strict=True):
        passing, neutral = [], []
        for condition, (node, outcomes) in zip(rule.conditions, tests, strict=True):
            value = dialect.identifier(str(condition.name))
            if card.nodes[node].cuts is None:
                passing.append(_among(card, node, outcomes == PASSES, dialect))
                if NEUTRAL in outcomes:
                    neutral.append(_among(card, node, outcomes == NEUTRAL, dialect))
            else:
                passing.append(_number_test(value, condition, card.nodes[node], dialect))
                neutral += [f"{value} IS NULL"] * (condition.missing is None)
        arms = [(" OR ".join(dict.fromkeys(neutral)), rule.neutral)] if neutral else []
        terms.append(case(*arms, ("\n    AND ".join(passing), rule.points), otherwise=0))
    return added(terms, "\n  + ")


def _among(card: Card, node: int, states: Bools, dialect: Dialect) -> str:
    """Test for the named states that are among some or, if the unnamed ones are, that are not."""
    variable, named = card.nodes[node], _named_states(card, node)
    negated = bool(np.delete(states, [*named, *variable.unseen]).any())
    names = [name for code, name in named.items() if states[code] != negated]
    test = dialect.among(dialect.identifier(str(variable.name)), names) if names else "FALSE"
    return f"NOT {test}" if negated else test


def _named_states(card: Card, node: int) -> dict[int, str]:
    """Name the categories that some rule lists, and the states for new and for missing values."""
    variable = card.nodes[node]
    conditions = card.conditions.get(variable.name, ())
    listed = {value for c in conditions if c.test in LISTS for value in c.values}
    states = enumerate(variable.states)
    return {k: str(state) for k, state in states if state in listed or k >= len(variable.values)}


def _number_test(value: str, condition: Condition, variable: Variable, dialect: Dialect) -> str:
    if not condition.values:
        return f"{value} IS {'NULL' if condition.missing else 'NOT NULL'}"
    numbers = [as_timestamp(v).isoformat(" ") if variable.dated else v for v in condition.values]
    literals = ", ".join(
        repr(v) if type(v) is float and len(repr(v)) < 12 else dialect.literal(v) for v in numbers
    )
    if condition.test in COMPARISONS:
        test = f"{value} {_OPERATORS[condition.test]} {literals}"
    else:
        test = f"{value} {'IN' if condition.test == 'is' else 'NOT IN'} ({literals})"
    return f"COALESCE({test}, TRUE)" if condition.missing else test


def _read(column: str, field: Field, variable: Variable, dialect: Dialect) -> str:
    """Give a number or a timestamp, or else a category's code."""
    cell, is_sqlite = codes.Cell(dialect, column, field), dialect is SQLITE
    if field.date_order is None and variable.cuts is None:
        return (
            _sqlite_code(column, field, variable) if is_sqlite else codes.state_code(cell, variable)
        )
    if field.date_order is None:
        return _sqlite_number(column, field) if is_sqlite else cell.number
    moment = _sqlite_moment(column, field) if is_sqlite else cell.moment
    if (part := field.part_of(variable.name)) == "time":
        return moment
    number = _PARTS[part].format(moment) if is_sqlite else codes.cycle_number(moment, part)
    if variable.cuts is not None:
        return number
    return dialect.switch(
        number, codes.cycle_codes(field, part, variable), str(variable.code_of_missing)
    )


# SQLite has no patterns to read other spellings by. So where the schema might find a meaning that
# these expressions do not, the query stops.


def _stop(column: str, field: Field, wanted: str) -> str:
    """SQLite can raise an error only by way of another, such as that of a bad JSON path."""
    message = SQLITE.literal(f"Give column {field.name!r} {wanted}. It holds: ")
    return f"JSON_EXTRACT('0', {message} || {column})"


def _trimmed(column: str) -> str:
    return f"TRIM(CAST({column} AS TEXT), CHAR(9, 10, 13, 32, 160))"


def _is_number(text: str) -> str:
    """Comparing a text with a number turns it into one, if all of it spells one."""
    return f"CAST({text} AS REAL) = +{text}"


def _sqlite_number(column: str, field: Field) -> str:
    text = plain = _trimmed(column)
    if field.decimal == ",":
        plain = f"IIF(INSTR({text}, '.'), '', REPLACE({text}, ',', '.'))"
    marked = [(SQLITE.among(text, field.missing), "NULL")] if field.missing else []
    value = case(
        (f"TYPEOF({column}) IN ('integer', 'real', 'null')", column),
        *marked,
        (_is_number(plain), f"CAST({plain} AS REAL)"),
        (
            f"{text} GLOB '*[0-9]*' OR {text} GLOB '*[^ -~]*' OR LOWER({text}) GLOB '*inf*'",
            _stop(column, field, "plain numbers"),
        ),
    )
    for number in dict.fromkeys(map(as_number, field.missing)):
        value = f"NULLIF({value}, {SQLITE.literal(number)})" if number == number else value
    return value


def _sqlite_code(column: str, field: Field, variable: Variable) -> str:
    (is_folded, keys), text = text_keys(field, variable), _trimmed(column)
    numbers, new = codes.Spellings(field, variable).numbers, str(variable.code_of_unseen)
    doubts = [f"{text} GLOB '*[^ -~]*'", f"INSTR({text}, '  ')"]
    doubts += [f"{text} GLOB '*[0-9]*'"] * any(map(is_number, variable.states))
    if not is_folded:
        doubts.append(SQLITE.among(f"LOWER({text})", dict.fromkeys(map(str.lower, keys))))
    others = case(
        (f"{column} IS NULL", variable.code_of_missing),
        (_is_number(text), SQLITE.switch(f"CAST({text} AS REAL)", numbers, new)),
        (" OR ".join(doubts), _stop(column, field, "its values as training spelt them")),
        otherwise=new,
    )
    if is_folded:  # SQLite lowers only the letters A to Z
        keys |= {
            _lowered(text): k
            for k, text in enumerate(map(str, variable.values))
            if k not in variable.unseen
        }
    return SQLITE.switch(f"LOWER({text})" if is_folded else text, keys, others)


def _lowered(text: str) -> str:
    return text.strip().encode().lower().decode()


def _sqlite_moment(column: str, field: Field) -> str:
    text = _trimmed(column)
    clock = f"DATETIME(SUBSTR({text}, 1, 19))"
    if field.zone:  # SQLite knows no named zones, so there a time with an offset stops the query
        ahead = fixed_minutes(field.zone)
        moved = "NULL" if ahead is None else f"DATETIME({text}, '{ahead:+} minutes')"
        clock = f"IIF({text} GLOB '*:*[-+Z]*', {moved}, {clock})"
    stop = _stop(column, field, "dates such as 2024-03-31 14:30:00")
    day = f"SUBSTR({text}, 1, 10)"
    return case(
        *([(SQLITE.among(text, field.missing), "NULL")] if field.missing else []),
        (
            f"{text} GLOB {_ISO_DAY} AND DATE({day}, '+0 days') = {day}",
            f"COALESCE({clock}, {stop})",
        ),
        (f"{text} GLOB '*[0-9]*'", stop),
    )
