"""What a column's rows show of its kind and its states. Surveys of parts of a table add up."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pgm_tan._schema.variables import check_states
from pgm_tan._spelling.numbers import FEW_VALUES
from pgm_tan._support.arrays import Floats
from pgm_tan._tables.columns import Column, Numbers, as_number, in_order, is_number


@dataclass(frozen=True)
class Survey:
    """The distinct values of a column, kept only while they could become its states."""

    name: Hashable
    seen: frozenset[Any] | None  # None once the column is known to be numeric
    declared: tuple[Any, ...]  # a categorical's categories, in their order
    n_missing: int
    low: float = math.inf  # of the finite numbers, but for special codes
    high: float = -math.inf
    special: frozenset[float] = frozenset()  # those of the special codes that some row has

    @property
    def states(self) -> list[Any]:
        """The declared categories, then any other values, sorted."""
        return [*self.declared, *in_order((self.seen or frozenset()).difference(self.declared))]

    @property
    def is_count(self) -> bool:
        """Whether the states are whole numbers that floats tell apart, and were not declared."""
        whole = all(type(value) is int and abs(value) < 2**51 for value in self.seen or [None])
        return whole and not self.declared

    def merge(self, other: "Survey", kind: str | None) -> "Survey":
        """Add the survey of other rows of the same column."""
        seen: frozenset[Any] | None = (self.seen or frozenset()) | (other.seen or frozenset())
        if self.seen is None or other.seen is None:
            if kind is None and not all(map(is_number, seen or ())):
                raise ValueError(
                    f"Column {self.name!r} holds numbers in some partitions and text in others. "
                    "Convert it, or give its kind in Discretizer(kinds=...)."
                )
            seen = None
        declared = tuple(dict.fromkeys(self.declared + other.declared))
        span = min(self.low, other.low), max(self.high, other.high)
        n_missing, special = self.n_missing + other.n_missing, self.special | other.special
        return _settled(Survey(self.name, seen, declared, n_missing, *span, special), kind)


def survey(
    column: Column, kind: str | None, special: Sequence[float], numbers: Callable[[], Floats]
) -> Survey:
    """Survey a column whose kind is "numeric", "categorical" or, if None, up to its values."""
    if kind == "numeric" or (isinstance(column, Numbers) and kind is None):
        return _of_numbers(column.name, numbers(), special)
    column = column.categories()
    seen = frozenset(column.values[code] for code in column.present())
    n_missing = int((column.codes < 0).sum()) if column.codes.min(initial=0) < 0 else 0
    found = Survey(column.name, seen, column.values if column.declared else (), n_missing)
    if not column.declared and all(map(is_number, seen)):
        amounts = _of_numbers(column.name, np.array(list(map(as_number, seen))), ())
        found = replace(found, low=amounts.low, high=amounts.high)
    return _settled(found, kind)


def _of_numbers(name: Hashable, numbers: Floats, special: Sequence[float]) -> Survey:
    present = frozenset(code for code in special if (numbers == code).any())
    low, high, n_missing = numbers.min(initial=np.inf), numbers.max(initial=-np.inf), 0
    if present or not (np.isfinite(low) and np.isfinite(high)):
        n_missing = int(np.isnan(numbers).sum())
        amounts = numbers[np.isfinite(numbers) & ~np.isin(numbers, list(present))]
        low, high = amounts.min(initial=np.inf), amounts.max(initial=-np.inf)
    return Survey(name, None, (), n_missing, float(low), float(high), present)


def _settled(found: Survey, kind: str | None) -> Survey:
    """Forget the values of a column that is numeric, and refuse one with too many states."""
    if found.seen is None:
        return found
    numbers = kind is None and not found.declared and all(map(is_number, found.seen))
    few_whole = len(found.seen) <= FEW_VALUES and all(type(v) is int for v in found.seen)
    if numbers and not few_whole:
        return replace(found, seen=None)
    check_states(found.name, len(found.seen.union(found.declared)))
    return found
