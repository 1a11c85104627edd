"""From columns to variables: a survey of each column's values, and the user's choices about it."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import chdtrc, rel_entr

from pgm_tan._data.binning.cuts import (
    SortedColumn,
    auc_cuts,
    frequency_cuts,
    mdl_cuts,
    round_cuts,
    width_cuts,
)
from pgm_tan._data.schema.date_parts import day_numbers, read_day
from pgm_tan._data.schema.variables import Variable, binned, categorical, check_states, counted
from pgm_tan._data.spelling.dates import ORDERS
from pgm_tan._data.spelling.numbers import FEW_VALUES
from pgm_tan._data.spelling.text import folded, respellings
from pgm_tan._data.tables.columns import (
    Column,
    Numbers,
    as_number,
    in_order,
    is_number,
    marks_missing,
    plain,
)
from pgm_tan._data.tables.frames import position_of
from pgm_tan._support.kernels import thread_map, worthwhile
from pgm_tan._support.limits import MAX_STATES, require_choice, require_number
from pgm_tan._support.messages import unknown
from pgm_tan._support.types import Bools, Floats, Ints

METHODS: dict[str, Callable[[SortedColumn, int], Floats]] = {
    "mdl": lambda column, _: mdl_cuts(column),
    "auc": lambda column, _: auc_cuts(column),
    "frequency": frequency_cuts,
    "width": width_cuts,
}
SUPERVISED = ("mdl", "auc")
KINDS = ("numeric", "categorical")
_MANY_MISSING, _MISSING_LEVEL = 30, 0.01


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


@dataclass(frozen=True)
class Binning:
    """A `Discretizer`'s options by the columns' names, and what a learner adds to them."""

    method: str = "mdl"
    n_bins: int = 5
    cuts: Mapping[Hashable, Any] = field(default_factory=dict)  # the user's own
    kinds: Mapping[Hashable, str] = field(default_factory=dict)  # elsewhere the values decide
    special: Mapping[Hashable, tuple[float, ...]] = field(default_factory=dict)
    date_order: str | None = None
    dated: frozenset[Hashable] = frozenset()  # the columns of days since 1970
    n_columns: int = 1
    missing_as_state: bool = False
    tests_missing: bool = False  # whether a few missing values need evidence to become that state
    cutter: Callable[[SortedColumn], Floats] | None = (
        None  # a learner's own, in place of ``method``
    )
    orders_counts: bool = False  # whether a few whole numbers have an order too
    rounded: bool = False  # whether learned cuts move to round numbers

    def survey(self, columns: Sequence[Column], threads: int = 1) -> list[Survey]:
        """Survey each column."""

        def look(column: Column) -> Survey:
            kind, special = self.kinds.get(column.name), self.special.get(column.name, ())
            return survey(column, kind, special, lambda: self.numbers(column))

        return thread_map(look, columns, worthwhile(threads, sum(map(len, columns)) / 4))

    def merge_spellings(
        self, surveys: Sequence[Survey], columns: Sequence[Column], weights: Floats | None
    ) -> tuple[list[Survey], list[Column]]:
        """Make one state of a text's spellings, unless the column's categories were declared.

        The columns may be a sample of the surveyed rows, and only tell which is the commonest.
        """
        surveys, columns = list(surveys), list(columns)
        for j, found in enumerate(surveys):
            if found.seen and not found.declared and found.name not in self.kinds:
                rows = dict.fromkeys(found.seen, 0.0)
                if len({folded(v) if isinstance(v, str) else v for v in rows}) < len(rows):
                    column = columns[j].categories()
                    names = respellings(rows | column.rows_by_value(weights))
                    surveys[j] = replace(found, seen=frozenset(names.get(v, v) for v in rows))
                    columns[j] = column.renamed(names)
        return surveys, columns

    def numbers(self, column: Column) -> Floats:
        """Read a numeric column, with NaN at missing values."""
        return day_numbers(column) if column.name in self.dated else column.numbers()

    def amounts(self, column: Column) -> Floats:
        """Read the numbers to be cut, with NaN for missing values and special codes."""
        numbers, special = self.numbers(column), self.special.get(column.name)
        return np.where(np.isin(numbers, special), np.nan, numbers) if special else numbers

    def variables(
        self,
        surveys: Sequence[Survey],
        columns: Sequence[Column],
        labels: Ints,
        weights: Floats | None,
        threads: int = 1,
    ) -> tuple[Variable, ...]:
        """Make variables with the states of the surveys and cuts learned from the columns."""

        def variable(j: int) -> Variable:
            found, name = surveys[j], surveys[j].name
            missing_state = self.missing_as_state and found.n_missing > 0
            if missing_state and self.tests_missing:
                missing_state = _is_evidence(self._missing(found, columns[j]), labels, weights)
            if self.orders_counts and found.is_count and name not in self.kinds:
                return counted(name, found.states, missing_state)
            if found.seen is not None:
                return categorical(name, found.states, found.seen, missing_state)
            _require_numbers(found, columns[j])
            special = self.special.get(name, ())
            cuts = self._cuts(columns[j], labels, weights)
            unseen = (len(cuts) + 1 + k for k, s in enumerate(special) if s not in found.special)
            made = binned(name, cuts, missing_state, special, name in self.dated)
            return replace(made, unseen=frozenset(unseen))

        steps = 50 * len(labels) * sum(found.seen is None for found in surveys)
        return tuple(thread_map(variable, range(len(surveys)), worthwhile(threads, steps)))

    def _missing(self, found: Survey, column: Column) -> Bools:
        if found.seen is None:
            return np.isnan(self.numbers(column))
        return column.categories().codes < 0

    def _cuts(self, column: Column, labels: Ints, weights: Floats | None) -> Floats:
        name = column.name
        if name in self.cuts:
            order = (self.date_order or "ymd") if name in self.dated else None
            points = np.array(_numbers(self.cuts[name], name, "cuts", order), float)
            return np.unique(points[np.isfinite(points)])  # the end bins reach infinity anyway
        ordered = SortedColumn.of(self.amounts(column), labels, weights)
        cuts = self.cutter(ordered) if self.cutter else METHODS[self.method](ordered, self.n_bins)
        return round_cuts(cuts, ordered, name in self.dated) if self.rounded else cuts


def resolve_binning(
    names: Sequence[Hashable],
    *,
    method: str,
    n_bins: int,
    cuts: Any,
    kinds: Any,
    special: Any,
    date_order: Any,
) -> Binning:
    """Check a `Discretizer`'s options against a table's column names."""
    require_choice("method", method, tuple(METHODS))
    require_number("n_bins", n_bins, whole=True, at_least=2, at_most=MAX_STATES - 1)
    require_choice("date_order", date_order, (None, *ORDERS))
    cuts, kinds = _by_name(cuts, names, "cuts"), _by_name(kinds, names, "kinds")
    special = {
        name: tuple(dict.fromkeys(map(plain, _numbers(codes, name, "special codes"))))
        for name, codes in _by_name(special, names, "special").items()
    }
    for name, kind in kinds.items():
        if kind not in KINDS:
            raise unknown(f"kind for column {name!r}:", kind, KINDS)
        if kind == "categorical" and (name in cuts or name in special):
            other = "cuts" if name in cuts else "special codes"
            raise ValueError(f"Column {name!r} is categorical and has {other}. Choose one of them.")
    kinds |= dict.fromkeys([*cuts, *special], "numeric")
    return Binning(method, n_bins, cuts, kinds, special, date_order, n_columns=len(names))


def _is_evidence(missing: Bools, labels: Ints, weights: Floats | None) -> bool:
    """Tell whether the missing rows are many, or differ in their classes by a G-test.

    Otherwise a state of their own would learn only noise, and summing them out does better.
    """
    counts = np.bincount(labels, missing * (1.0 if weights is None else weights))
    if not 0 < counts.sum() < _MANY_MISSING:
        return bool(counts.sum())
    totals = np.bincount(labels, weights)
    statistic = 2 * rel_entr(counts, totals * counts.sum() / totals.sum()).sum()
    return bool(chdtrc(max(len(totals) - 1, 1), statistic) < _MISSING_LEVEL)


def _require_numbers(found: Survey, column: Column) -> None:
    """Refuse a numeric column that has nothing but words, which cannot be a few stray cells."""
    if found.low > found.high and not found.special:
        column = column.categories()
        values = (column.values[code] for code in column.present())
        for word in (v for v in values if np.isnan(as_number(v)) and not marks_missing(v, True)):
            raise ValueError(
                f"Column {found.name!r} is numeric, but holds {word!r} and no numbers. Check that "
                "it is the right column."
            )


def _by_name(option: Any, names: Sequence[Hashable], title: str) -> dict[Hashable, Any]:
    if option is None:
        return {}
    if not isinstance(option, Mapping):
        raise TypeError(f"{title} must be a dict with columns as keys, not {option!r}.")
    return {names[position_of(column, names, title)]: value for column, value in option.items()}


def _numbers(given: Any, name: Hashable, title: str, date_order: str | None = None) -> list[float]:
    """Read a list of numbers or, with an order, of dates."""
    read = as_number if date_order is None else lambda value: read_day(value, name, date_order)
    listed = np.iterable(given) and not isinstance(given, str | Mapping)
    numbers: list[Any] = [read(value) for value in given] if listed else [None]
    if not all(type(number) is float and number == number for number in numbers):
        what = "numbers" if date_order is None else "dates"
        raise ValueError(f"The {title} of column {name!r} must be a list of {what}, not {given!r}.")
    return numbers
