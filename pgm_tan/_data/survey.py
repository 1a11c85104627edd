"""What a column's rows show of its kind and its states. Surveys of parts of a table add up."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pgm_tan._data.columns import MOST_WHOLE_STATES, Column, Numbers, in_order, is_number
from pgm_tan._data.variables import check_states
from pgm_tan._support.messages import listing, warn

_FEWEST_IDENTIFIER_ROWS = 20
_IDENTIFIER_NAME = re.compile(r"(?i:(^|[\W_])(id|no|nr|key|index)$|^unnamed: 0$)|[a-z]I[dD]$")


@dataclass(frozen=True)
class Survey:
    """The distinct values of a column, kept only while they could become its states."""

    name: Hashable
    seen: frozenset[Any] | None  # None once the column is known to be numeric
    declared: tuple[Any, ...]  # a categorical's categories, in their order
    n_values: int
    n_gaps: int

    @property
    def states(self) -> list[Any]:
        """The declared categories, then any other values, sorted."""
        return [*self.declared, *in_order((self.seen or frozenset()).difference(self.declared))]

    def merge(self, other: "Survey", kind: str | None) -> "Survey":
        """Add the survey of other rows of the same column."""
        seen: frozenset[Any] | None = (self.seen or frozenset()) | (other.seen or frozenset())
        declared = tuple(dict.fromkeys(self.declared + other.declared))
        if self.seen is None or other.seen is None:
            if kind is None and not all(map(is_number, seen or ())):
                raise ValueError(
                    f"Column {self.name!r} holds numbers in some partitions and text in others. "
                    "Convert it, or give its kind in Discretizer(kinds=...)."
                )
            seen = None
        n_values, n_gaps = self.n_values + other.n_values, self.n_gaps + other.n_gaps
        return _settled(Survey(self.name, seen, declared, n_values, n_gaps), kind)


def survey(column: Column, kind: str | None) -> Survey:
    """Survey a column whose kind is "numeric", "categorical" or, if None, up to its values."""
    if isinstance(column, Numbers) and kind != "categorical":
        n_gaps = int(np.isnan(column.numbers()).sum())
        return Survey(column.name, None, (), len(column.series) - n_gaps, n_gaps)
    column = column.categories()
    seen = frozenset(column.values[code] for code in column.present())
    n_gaps = int((column.codes < 0).sum()) if column.codes.min(initial=0) < 0 else 0
    declared = column.values if column.declared else ()
    return _settled(Survey(column.name, seen, declared, len(column.codes) - n_gaps, n_gaps), kind)


def warn_of_identifiers(surveys: list[Survey], columns: list[Column]) -> None:
    """Point out columns in which nearly every row has a state, or a serial number, of its own."""
    names = [s.name for s, column in zip(surveys, columns, strict=True) if _identifies(s, column)]
    if names:
        warn(
            f"Nearly every row has a value of its own in {listing(names)}, which looks like an "
            "identifier. It cannot help to predict new rows: drop it."
        )


def _settled(found: Survey, kind: str | None) -> Survey:
    """Forget the values of a column that is numeric, and refuse one with too many states."""
    if found.seen is None:
        return found
    numbers = kind is None and not found.declared and all(map(is_number, found.seen))
    few_whole = len(found.seen) <= MOST_WHOLE_STATES and all(type(v) is int for v in found.seen)
    if kind == "numeric" or (numbers and not few_whole):
        return Survey(found.name, None, (), found.n_values, found.n_gaps)
    check_states(found.name, len(found.seen.union(found.declared)))
    return found


def _identifies(found: Survey, column: Column) -> bool:
    if found.n_values < _FEWEST_IDENTIFIER_ROWS:
        return False
    if found.seen is not None:
        return len(found.seen) > 0.9 * found.n_values
    # Distinct numbers are as likely to be measurements, so there the name has to agree.
    named = _IDENTIFIER_NAME.search(str(found.name)) is not None
    return named and isinstance(column, Numbers) and column.series.is_unique
