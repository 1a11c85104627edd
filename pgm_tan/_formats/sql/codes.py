"""From a table's cells to the codes of nodes, as the `Schema` reads them. A gap's code is NULL.

The types of the columns are unknown, so each expression serves text as well as numbers or dates.
Which code a spelling has is asked of the schema, and is not worked out a second time.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from pgm_tan._data.columns import as_number, is_number
from pgm_tan._data.dates import split_day
from pgm_tan._data.fields import Field
from pgm_tan._data.variables import Variable
from pgm_tan._formats.sql.cells import Cell
from pgm_tan._formats.sql.dialects import Dialect, case, first_of
from pgm_tan._spelling.numbers import GAP_WORDS
from pgm_tan._spelling.text import tidy
from pgm_tan._support.kernels import spans

_BRANCHES = 9
_SUMMED_OUT = -1  # ends a search, which NULL would not, and then becomes NULL
# What EXTRACT calls each part of a date, and for each of its values some day since 1970 with it.
_CYCLES = {
    "month": ("MONTH", {month: 31.0 * (month - 1) for month in range(1, 13)}),
    "weekday": ("ISODOW", {weekday: weekday + 3.0 for weekday in range(1, 8)}),
    "hour": ("HOUR", {hour: hour / 24 for hour in range(24)}),
}


def number_code(dialect: Dialect, number: str, variable: Variable) -> str:
    """Find the bin or the special state of a number, which is NULL at gaps."""
    arms = [(f"{number} IS NULL", _written(variable, variable.code_of_missing))]
    for special in variable.special:
        code = _written(variable, variable.code(special))
        arms.append((f"{number} = {dialect.literal(float(special))}", code))
    found = _bin(dialect, number, variable.cuts or (), range(variable.n_ordered))
    return _integer(case(*arms, otherwise=found))


def date_code(dialect: Dialect, moment: str, field: Field, part: str, variable: Variable) -> str:
    """Find the state of one part of a timestamp."""
    if part == "time":
        days = f"CAST({dialect.microseconds.format(moment)} AS {dialect.double}) / 864e8"
        return number_code(dialect, days, variable)
    unit, days_with = _CYCLES[part]
    values = {key: split_day(day, field.parts)[variable.name] for key, day in days_with.items()}
    codes = {key: _written(variable, variable.code(value)) for key, value in values.items()}
    rounded = f"{moment} + INTERVAL '500 microseconds'"  # the schema rounds to a millisecond
    found = dialect.switch(f"EXTRACT({unit} FROM {rounded})", codes)
    missing = _written(variable, variable.code_of_missing)
    return _integer(case((f"{moment} IS NULL", missing), otherwise=found))


def state_code(cell: Cell, variable: Variable) -> str:
    """Find the state that a cell means: by its text, else tidied, else by what it spells."""
    dialect, states = cell.dialect, _States(cell.field, variable)
    exact, folded = states.codes(states.texts), states.folded()
    tidied = {
        text: code for text, code in states.tidied().items() if not _folds_to(text, code, folded)
    }
    number = cell.amount if any(map(is_number, variable.states)) else cell.bare_number
    respelt = first_of(
        dialect.search(cell.tidied, tidied),
        dialect.search(cell.folded, folded),
        dialect.switch(number, states.numbers()),
    )
    missing = _written(variable, variable.code_of_missing)
    others = case((f"{cell.value} IS NULL", missing), otherwise=f"NULLIF({respelt}, {_SUMMED_OUT})")
    known = {text: code for text, code in exact.items() if code != _SUMMED_OUT}
    return dialect.search(cell.text, known, others)


@dataclass(frozen=True)
class _States:
    """The keys by which SQL can find a variable's states, each with its code."""

    field: Field
    variable: Variable

    def __post_init__(self) -> None:
        name, states = self.field.name, self.variable.states
        for state in (s for s in states if not isinstance(s, str | int | float)):
            raise ValueError(
                f"Column {name!r} has the state {state!r}, but SQL can match only text, numbers "
                "and booleans. Turn the column into text, and refit."
            )
        for text in (text for text, count in Counter(self.texts).items() if count > 1):
            raise ValueError(
                f"Column {name!r} has {text} both as text and as a value, which no column in SQL "
                "can. Give the column one type, and refit."
            )

    @property
    def texts(self) -> list[str]:
        return [str(s).lower() if isinstance(s, bool) else str(s) for s in self.variable.states]

    def codes(self, values: Iterable[Hashable]) -> dict[Any, int]:
        return {value: self._code(value) for value in values}

    def tidied(self) -> dict[str, int]:
        return self._unless_shared(tidy) | self.codes(self.field.missing)

    def folded(self) -> dict[str, int]:
        words = self.codes([*GAP_WORDS, "true", "false"])
        unmarked = {word: self.variable.code(word) for word in words}  # marks keep their case
        known = {word: code for word, code in unmarked.items() if code not in (None, self._gap)}
        return known | self._unless_shared(_fold)

    def numbers(self) -> dict[float, int]:
        spelt = [*map(as_number, [*self.variable.states, *self.field.missing]), 0.0, 1.0]
        exact = self.codes(number for number in spelt if abs(number) < 2**53)
        return {number: code for number, code in exact.items() if code != _SUMMED_OUT}

    @property
    def _gap(self) -> int:
        return len(self.variable.states)

    def _code(self, value: Any) -> int:
        code = self.variable.code(self.field.read_value(value)[self.variable.name])
        return _SUMMED_OUT if code is None or code == self._gap else code

    def _unless_shared(self, key: Any) -> dict[str, int]:
        sharing = Counter(map(key, self.texts))
        return {key(t): self._code(t) if sharing[key(t)] == 1 else _SUMMED_OUT for t in self.texts}


def _fold(text: str) -> str:
    return " ".join(tidy(text).lower().split())


def _folds_to(text: str, code: int, folded: dict[str, int]) -> bool:
    """Tell whether the next search finds the same. Some databases lower only A to Z."""
    return text.isascii() and folded.get(_fold(text)) == code


def _bin(dialect: Dialect, number: str, cuts: Sequence[float], bins: range) -> str:
    """Narrow a range of bins down to one, a few comparisons at a time."""
    if len(bins) == 1:
        return str(bins[0])
    *lower, top = (bins[part] for part in spans(len(bins), -(-len(bins) // _BRANCHES)))
    arms = (
        (f"{number} <= {dialect.literal(cuts[part[-1]])}", _bin(dialect, number, cuts, part))
        for part in lower
    )
    return case(*arms, otherwise=_bin(dialect, number, cuts, top))


def _written(variable: Variable, code: int | None) -> str:
    code = variable.code_of_unseen if code is None else code
    return "NULL" if code == len(variable.states) else str(code)


def _integer(code: str) -> str:
    return f"CAST({code} AS INTEGER)"
