"""One column of any dtype, as either an array of numbers or codes for its distinct values."""

import datetime
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_complex_dtype, is_numeric_dtype

from pgm_tan._core.arrays import Floats
from pgm_tan._support.kernels import thread_map, worthwhile

MOST_WHOLE_STATES = 10  # whole numbers with no more distinct values than this are categories
_GLANCE = 1024  # rows that usually settle a question about the whole column
_DATES = (datetime.date, datetime.time, datetime.timedelta, pd.Period, np.datetime64)


@dataclass(frozen=True)
class Numbers:
    """A column of a numeric dtype with more than `MOST_WHOLE_STATES` distinct values."""

    name: Hashable
    series: pd.Series

    def numbers(self) -> Floats:
        """The values as floats, NaN at gaps."""
        return self.series.to_numpy(np.float64, na_value=np.nan)

    def categories(self) -> "Categories":
        """The same column by its distinct values."""
        return _factorize(self.name, self.series)


@dataclass(frozen=True)
class Categories:
    """Any other column: each row is an index into ``values``, or -1 for a gap."""

    name: Hashable
    codes: np.ndarray
    values: tuple[Any, ...]
    declared: bool  # a categorical, which may declare values that no row has

    def numbers(self) -> Floats:
        """The values as floats, NaN at gaps, reading numbers that are written as text."""
        numbers = np.full(len(self.values) + 1, np.nan)  # the code -1 takes the last
        for code in self.present():
            numbers[code] = as_number(self.values[code], self.name)
        return numbers[self.codes]

    def categories(self) -> "Categories":
        """The column itself."""
        return self

    def present(self) -> list[int]:
        """The codes that some row has."""
        codes = np.unique(self.codes[:_GLANCE])
        if (codes >= 0).sum() < len(self.values):
            codes = np.flatnonzero(np.bincount(self.codes.astype(np.intp) + 1)) - 1
        return codes[codes >= 0].tolist()


Column: TypeAlias = Numbers | Categories


def read_columns(frame: pd.DataFrame, threads: int = 1) -> list[Column]:
    """Read each column of a table."""
    return thread_map(
        lambda item: read_column(*item), frame.items(), worthwhile(threads, frame.size)
    )


def read_column(name: Hashable, series: pd.Series) -> Column:
    """Read a column, refusing values that can be neither states nor binned."""
    if isinstance(series.dtype, pd.ArrowDtype) and series.dtype.type is pd.CategoricalDtype.type:
        series = series.array.__arrow_array__().to_pandas()
    if isinstance(series.dtype, pd.CategoricalDtype):
        values = tuple(map(plain, series.dtype.categories.tolist()))
        return Categories(name, series.array.codes, values, declared=True)
    if is_complex_dtype(series.dtype):
        raise ValueError(f"Complex data not supported: split column {name!r} into its real parts.")
    numeric = is_numeric_dtype(series.dtype) and not is_bool_dtype(series.dtype)
    if numeric and series.dtype == np.float16:
        series = series.astype(np.float32)
    if numeric and series.iloc[:_GLANCE].nunique() > MOST_WHOLE_STATES + 1:  # Arrow counts NaN
        return Numbers(name, series)
    column = _factorize(name, series)
    if any(issubclass(kind, _DATES) for kind in set(map(type, column.values))):
        raise TypeError(
            f"Column {name!r} holds dates or times. Turn it into a number or a category, such as "
            "an age in days or a month, or drop it."
        )
    return column


def plain(value: Any) -> Any:
    """Give a value its one spelling as a state: a Python scalar, and 1 rather than 1.0."""
    if isinstance(value, np.generic) and not isinstance(value, np.datetime64):
        value = value.item()
    if isinstance(value, Decimal):
        value = float(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def is_number(value: Any) -> bool:
    """Tell a number from text and from a boolean."""
    return isinstance(value, Real) and not isinstance(value, bool)


def as_number(value: Any, column: Hashable) -> float:
    """Read a value of a numeric column."""
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(
            f"Column {column!r} is numeric, but holds {value!r}. Correct that value, or replace it "
            "with a missing one; read_table does that for its missing_values."
        ) from None


def in_order(values: Iterable[Any]) -> list[Any]:
    """Sort values; if they do not compare, numbers first and the rest by their text."""
    values = list(values)
    try:
        return sorted(values)
    except TypeError:
        return sorted(values, key=lambda v: (0, v, "") if is_number(v) else (1, 0, repr(v)))


def _factorize(name: Hashable, series: pd.Series) -> Categories:
    try:
        codes, distinct = pd.factorize(series)
    except (TypeError, NotImplementedError):
        raise TypeError(
            f"Column {name!r} holds lists or the like, but each cell of the argument must be "
            "a string, a boolean or a number. Split it into plain columns, or drop it."
        ) from None
    values = tuple(map(plain, distinct.tolist()))
    codes = codes.astype(np.min_scalar_type(-len(values) - 1))
    if series.dtype == object or series.dtype.kind == "f":
        return _without_repeats(name, codes, values)
    return Categories(name, codes, values, declared=False)


def _without_repeats(name: Hashable, codes: np.ndarray, values: tuple[Any, ...]) -> Categories:
    """Merge what pandas keeps apart: a decimal and its float, or Arrow's NaN and its null."""
    places = {value: 0 for value in values if value == value}
    if len(places) < len(values):
        places = {value: place for place, value in enumerate(places)}
        codes = np.array([*(places.get(value, -1) for value in values), -1], codes.dtype)[codes]
    return Categories(name, codes, tuple(places), declared=False)
