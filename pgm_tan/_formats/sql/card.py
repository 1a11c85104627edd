"""A scorecard's total as one sum of CASEs, short enough for a reviewer to hold against the card."""

from pgm_tan._data.schema.date_parts import MONTHS, WEEKDAYS, as_timestamp, fixed_minutes
from pgm_tan._data.schema.fields import Field
from pgm_tan._data.schema.schema import Schema
from pgm_tan._data.schema.variables import Variable
from pgm_tan._data.spelling.numbers import MISSING_MARKS
from pgm_tan._data.tables.columns import as_number
from pgm_tan._formats.sql.codes import Cell, Spellings
from pgm_tan._formats.sql.dialects import SQLITE, Dialect, added
from pgm_tan._network.model.card import COMPARISONS, Card, Condition

_OPERATORS = dict(zip(COMPARISONS, ("<=", ">", "<", ">="), strict=True))
# Each part of a date, with Monday as 1: for EXTRACT, and in SQLite.
_PARTS = {
    "month": ("MONTH", "CAST(STRFTIME('%m', {}) AS INTEGER)"),
    "weekday": ("ISODOW", "(STRFTIME('%w', {}) + 6) % 7 + 1"),
    "hour": ("HOUR", "CAST(STRFTIME('%H', {}) AS INTEGER)"),
}
_NUMBERED = {name: number for names in (MONTHS, WEEKDAYS) for number, name in enumerate(names, 1)}


def total(card: Card, schema: Schema, dialect: Dialect, row: str) -> str:
    """Write the points of a table's row, given the name that the row goes by."""
    terms = [str(card.base)]
    for rule in card.rules:
        tests = "\n    AND ".join(_test(own, schema, dialect, row) for own in rule.conditions)
        terms.append(f"CASE WHEN {tests} THEN {rule.points} ELSE 0 END")
    return added(terms, "\n  + ")


def _test(condition: Condition, schema: Schema, dialect: Dialect, row: str) -> str:
    node = schema.positions[condition.name]
    variable, field = schema.nodes[node], schema.fields[schema.owners[node]]
    column, values = f"{row}.{dialect.identifier(str(field.name))}", condition.values
    if field.date_order:
        part = next(kind for kind, name in field.parts.items() if name == variable.name)
        value = _date_part(_moment(column, field, dialect), part, dialect)
        values = tuple(_stamp(v) if variable.dated else _NUMBERED.get(v, v) for v in values)
    elif variable.holds_numbers and variable.values:
        value = _number(column, field, dialect)
    else:
        value, values = _text(column, field, variable, values, dialect)
    if not values:
        return f"{value} IS {'NULL' if condition.missing else 'NOT NULL'}"
    literals = ", ".join(
        repr(v) if type(v) is float and len(repr(v)) < 12 else dialect.literal(v) for v in values
    )
    if condition.test in COMPARISONS:
        test = f"{value} {_OPERATORS[condition.test]} {literals}"
    else:
        test = f"{value} {'IN' if condition.test == 'is' else 'NOT IN'} ({literals})"
    return f"COALESCE({test}, TRUE)" if condition.missing else test


def _number(column: str, field: Field, dialect: Dialect) -> str:
    """SQLite would read a word as 0, so there it becomes NULL. Elsewhere it stops the query."""
    if field.decimal == "," and dialect is not SQLITE:
        return Cell(dialect, column, field).number
    if dialect is SQLITE:
        if field.decimal == ",":
            pointed = f"REPLACE(REPLACE({column}, '.', ''), ',', '.')"
            column = f"IIF(INSTR({column}, ','), {pointed}, {column})"
        value = f"IIF({column} = CAST({column} AS REAL), {column} + 0, NULL)"
    else:
        value = f"NULLIF(CAST({column} AS {dialect.double}), 'NaN')"
    for number in dict.fromkeys(map(as_number, field.missing)):
        value = f"NULLIF({value}, {dialect.literal(number)})" if number == number else value
    return value


def _text(
    column: str, field: Field, variable: Variable, listed: tuple, dialect: Dialect
) -> tuple[str, tuple[str, ...]]:
    """Compare in lower case, if every database can do that and it tells all states apart."""
    keys, value = Spellings(field, variable), f"TRIM(CAST({column} AS TEXT))"
    if all(text.isascii() for text in keys.tidied) and keys.tidied.keys() <= {*field.missing}:
        value, codes = f"LOWER({value})", keys.folded | {m.lower(): -1 for m in field.missing}
    else:
        value = value if dialect is SQLITE else f"TRIM({dialect.text.format(column)})"
        codes = {text.strip(" "): code for text, code in keys.exact.items()}
    codes |= {str(int(s)): code for code, s in enumerate(variable.states) if type(s) is bool}
    marks = [m.lower() if value.startswith("LOWER") else m for m in field.missing]
    for mark in dict.fromkeys([*(m for m in MISSING_MARKS if m not in variable.values), *marks]):
        value = f"NULLIF({value}, {dialect.literal(mark)})"
    wanted = {variable.states.index(state) for state in listed}
    return value, tuple(text for text, code in codes.items() if code in wanted)


def _moment(column: str, field: Field, dialect: Dialect) -> str:
    if dialect is SQLITE:  # JSON stops the query at a text that DATETIME cannot read
        clock = f"DATETIME(SUBSTR({column}, 1, 19))"
        if field.zone:  # SQLite knows no named zones, so there a time with an offset stops it too
            ahead = fixed_minutes(field.zone)
            moved = "NULL" if ahead is None else f"DATETIME({column}, '{ahead:+} minutes')"
            clock = f"IIF({column} GLOB '*:*[-+Z]*', {moved}, {clock})"
        return f"COALESCE({clock}, JSON(NULLIF({column}, '')))"
    is_plain = field.date_order == "ymd" and not field.missing and not field.zone
    return f"CAST({column} AS TIMESTAMP)" if is_plain else Cell(dialect, column, field).moment


def _date_part(moment: str, part: str, dialect: Dialect) -> str:
    if part == "time":
        return moment
    unit, in_sqlite = _PARTS[part]
    return in_sqlite.format(moment) if dialect is SQLITE else f"EXTRACT({unit} FROM {moment})"


def _stamp(day: float) -> str:
    return as_timestamp(day).isoformat(" ")
