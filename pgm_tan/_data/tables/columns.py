"""One column of any dtype: as numbers, as dates, or as codes for its distinct values."""

import math
from collections.abc import Hashable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_complex_dtype, is_numeric_dtype

from pgm_tan._data.spelling.numbers import FEW_VALUES, MISSING_MARKS, is_missing_word, read_numbers
from pgm_tan._support.kernels import thread_map, worthwhile
from pgm_tan._support.types import Floats

_SAMPLE_ROWS = 1024  # rows that usually settle a question about the whole column


@dataclass(frozen=True)
class Numbers:
    """A column of a numeric dtype with more than `FEW_VALUES` distinct values."""

    name: Hashable
    series: pd.Series

    def numbers(self, rows: Any = None) -> Floats:
        """The values of all or some rows as floats, NaN at missing values."""
        if rows is not None and isinstance(self.series.dtype, np.dtype):
            return self.series.to_numpy()[rows].astype(np.float64)
        return (self.series if rows is None else self.series.iloc[rows]).to_numpy(
            np.float64, na_value=np.nan
        )

    def categories(self) -> "Categories":
        """The same column by its distinct values."""
        return _factorize(self.name, self.series)

    def take(self, rows: Any) -> "Numbers":
        """Select rows by position."""
        return replace(self, series=self.series.iloc[rows])

    def __len__(self) -> int:
        return len(self.series)


@dataclass(frozen=True)
class Dates(Numbers):
    """A column whose dtype is one of dates."""

    def numbers(self, rows: Any = None) -> Floats:
        """Nothing but missing values, since a date is no amount."""
        return np.full(len(self if rows is None else self.series.index[rows]), np.nan)


@dataclass(frozen=True)
class Categories:
    """Any other column: each row is an index into ``values``, or -1 for a missing value."""

    name: Hashable
    codes: np.ndarray
    values: tuple[Any, ...]
    declared: bool  # a categorical, which may declare values that no row has
    ordered: bool = False

    def numbers(self, rows: Any = None) -> Floats:
        """The values as floats, reading those written as text; NaN where there is no number."""
        own = self if rows is None else self.take(rows)
        return np.array([*map(as_number, own.values), np.nan])[own.codes]  # -1 takes the last

    def take(self, rows: Any) -> "Categories":
        """Select rows by position, and of many values only those that the rows have."""
        codes = self.codes[rows]
        if len(self.values) <= len(codes):
            return replace(self, codes=codes)
        kept, codes = np.unique(np.append(codes, -1), return_inverse=True)
        return replace(self, codes=codes[:-1] - 1, values=tuple(self.values[k] for k in kept[1:]))

    def __len__(self) -> int:
        return len(self.codes)

    def categories(self) -> "Categories":
        """The column itself."""
        return self

    def renamed(self, names: Mapping[Any, Any]) -> "Categories":
        """Replace some values, merging those that become equal."""
        values = tuple(names.get(value, value) for value in self.values)
        return _without_repeats(self.name, self.codes, values)

    def rows_by_value(self, weights: Floats | None = None) -> dict[Any, float]:
        """Count the rows of each value."""
        counts = np.bincount(self.codes.astype(np.intp) + 1, weights, len(self.values) + 1)
        return dict(zip(self.values, counts[1:].tolist(), strict=True))

    def present(self) -> list[int]:
        """The codes that some row has."""
        codes = np.unique(self.codes[:_SAMPLE_ROWS])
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
        return Categories(
            name, series.array.codes, values, declared=True, ordered=bool(series.dtype.ordered)
        )
    if is_complex_dtype(series.dtype):
        raise ValueError(f"Complex data not supported: split column {name!r} into its real parts.")
    if series.dtype.kind == "M" or isinstance(series.dtype, pd.PeriodDtype):
        return Dates(name, series)
    numeric = is_numeric_dtype(series.dtype) and not is_bool_dtype(series.dtype)
    if numeric and series.dtype == np.float16:
        series = series.astype(np.float32)
    if numeric and series.iloc[:_SAMPLE_ROWS].nunique() > FEW_VALUES + 1:  # Arrow counts NaN
        return Numbers(name, series)
    return _factorize(name, series)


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


def as_number(value: Any) -> float:
    """Read a value of a numeric column, as a file's cell would be read; NaN if it is no number."""
    is_text = isinstance(value, str)
    if not (is_text and "_" in value):  # Python alone reads 1_000 as a number
        with suppress(TypeError, ValueError, OverflowError):
            return float(value)
    return read_numbers([value]).item() if is_text else math.nan


def with_decimal_comma(column: Column) -> Column:
    """Turn the texts that are numbers with a decimal comma into those numbers."""
    if isinstance(column, Numbers):
        return column
    texts = [value for value in column.values if isinstance(value, str)]
    pairs = zip(texts, read_numbers(texts, ",").tolist(), strict=True)
    return column.renamed({text: number for text, number in pairs if number == number})


def is_missing(value: Any) -> bool:
    """Tell None, NaN and their like from a value."""
    return value is None or value is pd.NA or bool(value != value)


def marks_missing(value: Any, among_numbers: bool) -> bool:
    """Tell whether a value that is no state is a text that people type for a missing value."""
    if not isinstance(value, str):
        return False
    return is_missing_word(value) if among_numbers else value.strip() in MISSING_MARKS


def not_plain(name: Hashable) -> TypeError:
    """Make the error for cells that cannot be states."""
    return TypeError(
        f"Column {name!r} holds lists or the like, but each cell of the argument must be "
        "a string, a boolean or a number. Split it into plain columns, or drop it."
    )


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
        raise not_plain(name) from None
    is_text = pd.api.types.infer_dtype(distinct) == "string" and series.dtype != object
    values = tuple(distinct.tolist() if is_text else map(plain, distinct.tolist()))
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
