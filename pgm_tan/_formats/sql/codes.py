"""From a table's cells to the codes of nodes, as the `Schema` reads them. Missing is NULL.

The types of the columns are unknown, so each expression serves text as well as numbers or dates.
Which code a spelling has is asked of the schema, and is not worked out a second time.
"""

import string
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pgm_tan._data.schema.date_parts import fixed_minutes, split_day
from pgm_tan._data.schema.fields import Field
from pgm_tan._data.schema.variables import ANSWERS, Variable
from pgm_tan._data.spelling.numbers import MISSING_WORDS
from pgm_tan._data.spelling.text import tidy
from pgm_tan._data.tables.columns import as_number, is_number
from pgm_tan._formats.sql.dialects import Dialect, case, first_of
from pgm_tan._support.kernels import spans

USUAL_WIDTH = string.ascii_lowercase * 2 + string.digits + " "
FULL_WIDTH = "".join(chr(ord(c) + 0xFEE0) for c in string.ascii_letters + string.digits) + "\u3000"

_SPACES = r"\s+"
_UNIT = r"[$€£¥₹\x25]"  # a percent sign would be a placeholder to some drivers
_GROUPED = "[1-9][0-9]{0,2}([, '][0-9]{3})+|[1-9][0-9]?([, '][0-9]{2})+[, '][0-9]{3}"
_POWER = "([eE][-+]?[0-9]+)?"
_BARE = rf"[-+]?(([0-9]+[.]?[0-9]*|[.][0-9]+){_POWER}|[iI]nf(inity)?)"
_SIZE = f"(([0-9]+|{_GROUPED})([.][0-9]*)?|[.][0-9]+){_POWER}"
_AMOUNT = f"([-+]?({_UNIT} ?)?|{_UNIT} ?[-+]){_SIZE}( ?{_UNIT})?|{_BARE}"
_OWED = r"^\(([^-+a-zA-Z]+)\)$|^([0-9,]*[0-9][.,][0-9]+)-$"

_YEAR, _SMALL = "([0-9]{4})", "([0-9][0-9]?)"
# The days and times that the schema reads. PostgreSQL can try no cast, so a pattern has to tell.
_DAY = "(0?[1-9]|1[0-2])-(0?[1-9]|1[0-9]|2[0-8])|(0?[13-9]|1[0-2])-(29|30)|(0?[13578]|1[02])-31"
_LEAP_YEAR = "(1[6-9]|2[01])(0[48]|[2468][048]|[13579][26])|1600|2000"
_TIME = "[ T]([01]?[0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?"
_MOMENT = f"((1[6-9]|2[01])[0-9]{{2}}-({_DAY})|({_LEAP_YEAR})-0?2-29)({_TIME})?"
_CLOCK = "([ T][0-9][0-9]?:[0-9]{2}(:[0-9]{2}([.][0-9]+)?)?)"
_ZONE = " ?(Z|UTC|[-+][0-9]{2}(:?[0-9]{2})?)$"
_OFFSET = "^.*([-+])([0-9]{2}):?([0-9]{2})$"
_TO_YEAR_FIRST = {"dmy": r"\3-\2-\1", "mdy": r"\3-\1-\2"}

_BRANCHES = 9
_NARROWED = str.maketrans(FULL_WIDTH, USUAL_WIDTH)
_SUMMED_OUT = -1  # ends a search, which NULL would not, and then becomes NULL
# What EXTRACT calls each part of a date, and for each of its values some day since 1970 with it.
_CYCLES = {
    "month": ("MONTH", {month: 31.0 * (month - 1) for month in range(1, 13)}),
    "weekday": ("ISODOW", {weekday: weekday + 3.0 for weekday in range(1, 8)}),
    "hour": ("HOUR", {hour: hour / 24 for hour in range(24)}),
}


@dataclass(frozen=True)
class Cell:
    """Expressions for the value that ``value`` names."""

    dialect: Dialect
    value: str
    field: Field

    @property
    def text(self) -> str:
        """The value as the database writes it."""
        return self.dialect.text.format(self.value)

    @property
    def tidied(self) -> str:
        """The text without outer spaces, and with its accents composed."""
        spaced = f"REPLACE({self.dialect.composed.format(self.text)}, CHR(160), ' ')"
        return self.dialect.replaced(spaced, r"^\s+|\s+$", "")

    @property
    def folded(self) -> str:
        """The tidied text in lower case, with single spaces and letters of the usual width."""
        narrow = f"TRANSLATE(LOWER({self.tidied}), '{FULL_WIDTH}', '{USUAL_WIDTH}')"
        return f"TRIM({self.dialect.replaced(narrow, _SPACES, ' ')})"

    @property
    def bare_number(self) -> str:
        """The number that the text is, without units or separators; else NULL."""
        return case((self.dialect.fits(self.tidied, _BARE), self._double(self.tidied)))

    @property
    def amount(self) -> str:
        """The number that the text spells, as 1,200, $5, 13.5% and (2.50) do; else NULL."""
        return self._amount(self.tidied)

    def _amount(self, text: str) -> str:
        signed = self.dialect.replaced(text, _OWED, r"-\1\2")
        digits = self.dialect.replaced(signed, f"[, ']|{_UNIT}", "")
        return case((self.dialect.fits(signed, _AMOUNT), self._double(digits)))

    @property
    def number(self) -> str:
        """The value of a numeric column: NULL for NaN, words and marks of a missing value."""
        dialect = self.dialect
        spelt = case((f"{self.value} IS NOT NULL", self.amount))
        number = first_of(dialect.quick_number.format(self.value), spelt)
        if self.field.decimal == ",":
            swapped = self._amount(f"TRANSLATE({self.tidied}, '.,', ',.')")
            number = first_of(case((dialect.is_text.format(self.value), swapped)), number)
        for marker in dict.fromkeys(
            map(dialect.literal, map(as_number, ["nan", *self.field.missing]))
        ):
            number = f"NULLIF({number}, {marker})"
        return number

    @property
    def moment(self) -> str:
        """The value of a column of dates. Text with digits that it cannot read stops the query."""
        dialect, text = self.dialect, self.tidied
        if order := _TO_YEAR_FIRST.get(self.field.date_order or ""):
            text = dialect.replaced(text, f"^{_SMALL}[-/.]{_SMALL}[-/.]{_YEAR}", order)
        text = dialect.replaced(text, f"^{_YEAR}[-/.]{_SMALL}[-/.]{_SMALL}", r"\1-\2-\3")
        text = dialect.replaced(text, _CLOCK + _ZONE, r"\1")
        # A day that does not exist is a missing value. A month past 12 may mean another order,
        # which is not.
        no_day = dialect.fits(text, f"{_YEAR}-(0?[0-9]|1[0-2]|99)-{_SMALL}{_CLOCK}?")
        advice = f"Give column {self.field.name!r} the type DATE or TIMESTAMP. It holds: "
        marked = [(dialect.among(self.tidied, self.field.missing), "NULL")]
        typed, read = dialect.is_date.format(self.value), f"CAST({text} AS TIMESTAMP)"
        if self.field.zone:  # an instant goes by way of its text, which has the session's offset
            typed += f" AND NOT ({dialect.is_instant.format(self.value)})"
            zoned = dialect.fits(self.tidied, f".*{_CLOCK}{_ZONE}")
            read = case((zoned, self._on_wall_clock(read, self.field.zone)), otherwise=read)
        return case(
            (typed, dialect.moment.format(self.value)),
            *(marked if self.field.missing else ()),
            (dialect.fits(text, _MOMENT), read),
            (no_day, "NULL"),
            (
                dialect.fits(self.text, ".*[0-9].*"),
                dialect.failure.format(f"{dialect.literal(advice)} || {self.text}"),
            ),
        )

    def _on_wall_clock(self, clock: str, zone: str) -> str:
        """Move the time of a text that ends in an offset to a zone."""
        dialect = self.dialect
        text = dialect.replaced(self.tidied, "(Z|UTC)$", "+00")
        text = dialect.replaced(text, "([-+][0-9]{2})$", r"\1:00")
        hours, minutes = (
            f"CAST({dialect.replaced(text, _OFFSET, part)} AS INTEGER)"
            for part in (r"\1\2", r"\1\3")
        )
        utc = f"({clock} - ({hours} * 60 + {minutes}) * INTERVAL '1 minute')"
        if (ahead := fixed_minutes(zone)) is not None:
            return f"({utc} + {ahead} * INTERVAL '1 minute')"
        return f"TIMEZONE({dialect.literal(zone)}, TIMEZONE('UTC', {utc}))"

    def _double(self, text: str) -> str:
        return f"CAST({text} AS {self.dialect.double})"


def number_code(dialect: Dialect, number: str, variable: Variable) -> str:
    """Find the bin or the special state of a number, which is NULL at missing values."""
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
    codes = {k: _written(variable, code) for k, code in cycle_codes(field, part, variable).items()}
    found = dialect.switch(cycle_number(moment, part), codes)
    missing = _written(variable, variable.code_of_missing)
    return _integer(case((f"{moment} IS NULL", missing), otherwise=found))


def cycle_number(moment: str, part: str) -> str:
    """Extract a month, a weekday or an hour. The schema rounds to a millisecond first."""
    return f"EXTRACT({_CYCLES[part][0]} FROM {moment} + INTERVAL '500 microseconds')"


def cycle_codes(field: Field, part: str, variable: Variable) -> dict[int, int]:
    """Give the code of each month from 1, each weekday from 1 for Monday, or each hour."""
    days = _CYCLES[part][1]
    codes = {
        k: variable.code(split_day(day, field.parts)[variable.name]) for k, day in days.items()
    }
    return {key: variable.code_of_unseen if code is None else code for key, code in codes.items()}


def state_code(cell: Cell, variable: Variable) -> str:
    """Find the state that a cell means: by its text, else tidied, else by what it spells."""
    dialect, keys = cell.dialect, Spellings(cell.field, variable)
    number = cell.amount if any(map(is_number, variable.states)) else cell.bare_number
    stored = dialect.quick_number.format(cell.value)  # spares 7.0 the work on text that follows
    respelt = first_of(
        dialect.switch(stored, keys.numbers),
        dialect.search(cell.tidied, keys.tidied),
        dialect.search(_lowered(cell.folded, keys.folded, dialect), keys.folded),
        dialect.switch(number, keys.numbers),
        _written(variable, None),
    )
    missing = _written(variable, variable.code_of_missing)
    others = case((f"{cell.value} IS NULL", missing), otherwise=f"NULLIF({respelt}, {_SUMMED_OUT})")
    return _integer(dialect.search(cell.text, keys.exact, others))


@dataclass(frozen=True)
class Spellings:
    """The keys by which SQL can find a variable's states, each with its code."""

    field: Field
    variable: Variable

    @property
    def exact(self) -> dict[str, int]:
        """Each state's text."""
        return _observed({text: self._code(state) for text, state in self._states.items()})

    @property
    def tidied(self) -> dict[str, int]:
        """Those that `folded` would not find. Some databases lower only the letters A to Z."""
        codes = self._unless_shared(tidy) | {mark: self._code(mark) for mark in self.field.missing}
        return {
            text: code
            for text, code in codes.items()
            if not text.isascii() or self.folded.get(_fold(text)) != code
        }

    @cached_property
    def folded(self) -> dict[str, int]:
        """Texts in lower case, with the words for missing values and for yes and no."""
        words = {word: self.variable.code(word) for word in (*MISSING_WORDS, *ANSWERS)}
        meaningful: Any = {
            word: code for word, code in words.items() if code not in self._missing_codes
        }
        return meaningful | self._unless_shared(_fold)

    @cached_property
    def numbers(self) -> dict[float, int]:
        """The numbers that states and marks of a missing value spell."""
        spelt = [*map(as_number, [*self.variable.states, *self.field.missing]), 0.0, 1.0]
        # Floats cannot tell larger whole numbers apart, so those are found by their text alone.
        return _observed({number: self._code(number) for number in spelt if abs(number) < 2**53})

    @cached_property
    def _states(self) -> dict[str, Any]:
        """Each state, by the text that a database makes of it."""
        states: dict[str, Any] = {}
        for state in self.variable.states:
            text = str(state).lower() if isinstance(state, bool) else str(state)
            if text in states or not isinstance(state, str | int | float):
                twin = f" beside {states[text]!r}" if text in states else ""
                raise ValueError(
                    f"Column {self.field.name!r} has the state {state!r}{twin}, which SQL cannot "
                    "match. Make the column all text, all numbers or all booleans, and refit."
                )
            states[text] = state
        return states

    @property
    def _missing_codes(self) -> tuple[int | None, ...]:
        return None, len(self.variable.states)

    def _code(self, value: Any) -> Any:
        code = self.variable.code(self.field.read_value(value)[self.variable.name])
        return _SUMMED_OUT if code in self._missing_codes else code

    def _unless_shared(self, key: Callable[[str], str]) -> dict[str, int]:
        sharing = Counter(map(key, self._states))
        return {
            key(text): self._code(state) if sharing[key(text)] == 1 else _SUMMED_OUT
            for text, state in self._states.items()
        }


def _lowered(text: str, keys: Iterable[str], dialect: Dialect) -> str:
    """Lower the other letters that some keys have, since some databases lower only A to Z."""
    others = sorted({c for key in keys for c in key if not c.isascii() and c.upper().lower() == c})
    lower = "".join(c for c in others if c.upper() != c and len(c.upper()) == 1)
    if not lower:
        return text
    return f"TRANSLATE({text}, {dialect.literal(lower.upper())}, {dialect.literal(lower)})"


def _observed(codes: dict[Any, int]) -> dict[Any, int]:
    return {key: code for key, code in codes.items() if code != _SUMMED_OUT}


def _fold(text: str) -> str:
    return " ".join(tidy(text).lower().translate(_NARROWED).split())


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
