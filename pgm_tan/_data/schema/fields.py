"""An input column as a model knows it: how it is read, and what training saw of it."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pgm_tan._data.schema.date_parts import (
    offsets_in,
    offsets_of,
    read_day,
    read_days,
    split_day,
    split_days,
    warn_of_other_zone,
)
from pgm_tan._data.schema.orders import Order
from pgm_tan._data.schema.variables import Variable, check_name
from pgm_tan._data.spelling.dates import POSIX_FIRST_YEAR
from pgm_tan._data.spelling.numbers import read_numbers
from pgm_tan._data.spelling.text import tidy
from pgm_tan._data.tables.columns import Column, Dates, Numbers, as_number, with_decimal_comma


@dataclass(frozen=True)
class Profile:
    """The training rows of one column, by weight."""

    variable: Variable  # whose states are counted; for dates, the time
    counts: tuple[float, ...]  # of each state, but for the one that stands for missing values
    n_missing: float
    span: tuple[float, float] | None  # the least and the greatest finite number
    quantiles: tuple[float, ...] = ()  # of the numbers, if the bins are too few to show their shape
    orders: tuple[Order, ...] = ()  # with the columns that this one never falls below


@dataclass(frozen=True)
class Field:
    """An input column, and the names of the columns that are read from it.

    ``parts`` has the key "value" for an ordinary column, those of a date's parts for dates, and
    none for an identifier.
    """

    name: Hashable
    parts: Mapping[str, Hashable]
    date_order: str | None = None  # for dates alone
    missing: tuple[str, ...] = ()  # cells that marked a missing value in the training file
    profile: Profile | None = None
    first_year: int = POSIX_FIRST_YEAR  # of the hundred that a year of two digits may be
    offsets: tuple[int, ...] = ()  # of the training times from UTC, if no one zone is known
    zone: str | None = None  # on whose wall clock the times are read
    decimal: str = "."  # the mark of numbers that come as text

    def __post_init__(self) -> None:
        check_name(self.name)

    @classmethod
    def plain(cls, name: Hashable) -> "Field":
        """Make the field of a column that is taken as it is."""
        return cls(name, {"value": name})

    @property
    def is_plain(self) -> bool:
        """Whether reading leaves every value as it is."""
        return self.date_order is None and not self.missing and self.decimal == "."

    def part_of(self, name: Hashable) -> str:
        """Give the key of `parts` under which a node is read."""
        return next(kind for kind, own in self.parts.items() if own == name)

    def read(self, column: Column) -> list[Column]:
        """Make the columns of the parts."""
        column = self._without_marked(column) if self.missing else column
        if self.date_order is None:
            column = with_decimal_comma(column) if self.decimal == "," else column
            return [column] if self.parts else []
        if self.offsets:
            warn_of_other_zone(self.name, self.offsets, offsets_in(column))
        days = read_days(column, self.date_order, self.first_year, self.zone)
        return split_days(days, self.parts)

    def read_value(self, value: Any) -> dict[Hashable, Any]:
        """Do what `read` does for one value."""
        value = None if self.missing and self._is_marked(value) else value
        if self.date_order is None:
            if self.decimal == "," and isinstance(value, str):
                number = read_numbers([value], ",").item()
                value = number if number == number else value
            return dict.fromkeys(self.parts.values(), value)
        if self.offsets:
            warn_of_other_zone(self.name, self.offsets, offsets_of([value]))
        day = read_day(value, self.name, self.date_order, self.first_year, self.zone)
        return split_day(day, self.parts)

    def _without_marked(self, column: Column) -> Column:
        if isinstance(column, Dates):
            return column
        if isinstance(column, Numbers):
            marked = np.isin(column.numbers(), list(self._marked_numbers))
            return replace(column, series=column.series.astype(float).mask(marked))
        marked = np.array([*map(self._is_marked, column.values), False])
        return replace(column, codes=np.where(marked[column.codes], -1, column.codes))

    def _is_marked(self, value: Any) -> bool:
        if isinstance(value, str) and tidy(value) in self.missing:
            return True
        return not isinstance(value, bool) and as_number(value) in self._marked_numbers

    @cached_property
    def _marked_numbers(self) -> frozenset[float]:
        return frozenset(number for number in map(as_number, self.missing) if number == number)


def read_parts(fields: Iterable[Field], columns: Iterable[Column]) -> list[Column]:
    """Read each column by its field."""
    pairs = zip(fields, columns, strict=True)
    return [part for field, column in pairs for part in field.read(column)]
