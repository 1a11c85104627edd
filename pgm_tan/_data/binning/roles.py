"""What each training column is: an identifier, dates, numbers written as text, or as it seems."""

import datetime
import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from pgm_tan._data.binning.binning import Binning
from pgm_tan._data.schema.date_parts import (
    DATE_TYPES,
    PARTS,
    day_numbers,
    offsets_in,
    read_days,
    shown_century,
    shown_order,
    zone_of,
)
from pgm_tan._data.schema.fields import Field
from pgm_tan._data.schema.variables import unused
from pgm_tan._data.spelling.dates import holds_dates
from pgm_tan._data.spelling.numbers import (
    FEW_VALUES,
    holds_numbers,
    is_missing_word,
    needs_other_mark,
    read_numbers,
)
from pgm_tan._data.tables.columns import Categories, Column, Dates, Numbers, is_number
from pgm_tan._support.messages import kind_option, listing, warn
from pgm_tan._support.types import Ints

_FEWEST_IDENTIFIER_ROWS = 20
_FEWEST_COUNTED_ROWS = 50
_SAMPLE_ROWS = 200
_EXPECTED_REPEATS = 5
_FEWEST_BLOCK_ROWS = 20  # on average, between two turns of a serial number
_THIN_TAIL = 3  # how much longer the steps at an end of sorted measurements are than the middle's
_TIME_NAME = re.compile(r"(?i)time|date|epoch|stamp|(^|[\W_])(ts|at)$")
_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|no|nr|num|number|serial|key|index)$)|[a-z](I[dD]|No|Num|Number|Key)$"
    r"|(?i:^unnamed: 0$|^row[\W_]?(id|num|number|names?)?$)|^(__index_)?level_0"
)

_kind_option = partial(kind_option, python="Discretizer({})")


def choose_fields(
    columns: Sequence[Column],
    binning: Binning,
    originals: Callable[[], Ints] | None = None,
    labels: Ints | None = None,
) -> tuple[list[Field], Binning]:
    """Give each column its field, and mark for binning those of their parts that are numbers.

    ``originals`` finds the rows that are no copies, since an identifier is copied with its row.
    With ``labels``, a short running number is an identifier too if the class follows it.
    """

    def identifier(column: Column, leading: bool) -> bool:
        if labels is not None and _counts_sorted_rows(column, labels):
            return True
        many = isinstance(column, Categories) and len(column.values) > 50 + len(column) / 20
        if originals and (many or _IDENTIFIER_NAME.search(str(column.name))):
            return identifies(column, leading) or identifies(column.take(originals()), leading)
        return identifies(column, leading)

    roles = {column.name: role_of(column, binning.kinds.get(column.name)) for column in columns}
    identifiers = [
        column.name
        for position, column in enumerate(columns)
        if roles[column.name] == "plain"
        and column.name not in binning.kinds
        and identifier(column, leading=position == 0 and len(columns) > 1)
    ]
    left_out = identifiers if len(identifiers) < len(columns) else []
    _warn_of_identifiers(identifiers, bool(left_out), columns)
    taken = set(roles)

    def field(column: Column) -> Field:
        if roles[column.name] == "dates":
            return _date_field(column, binning.date_order, taken)
        if roles[column.name] == "comma text":
            return replace(Field.plain(column.name), decimal=",")
        return Field(column.name, {}) if column.name in left_out else Field.plain(column.name)

    fields = [field(column) for column in columns]
    ordered = [f.parts[part] for f in fields for part in ("time", "hour") if part in f.parts]
    dated = frozenset(field.name for field in fields if field.date_order)
    binning = with_numeric_text(binning, roles, columns)
    kinds = {**binning.kinds, **dict.fromkeys(ordered, "numeric")}
    return fields, replace(binning, kinds=kinds, dated=dated)


def role_of(column: Column, kind: str | None) -> str:
    """Class a column as "dates", "numeric text", "comma text" or "plain".

    Comma text is numeric text with a decimal comma. A kind that the user gave holds.
    """
    if kind == "categorical" or (isinstance(column, Categories) and column.declared):
        return "plain"
    if isinstance(column, Numbers):
        return "dates" if isinstance(column, Dates) else "plain"
    types = set(map(type, column.values))
    if any(issubclass(each, datetime.time | datetime.timedelta) for each in types):
        raise TypeError(
            f"Column {column.name!r} holds dates or times that are no days of the calendar. Turn "
            "it into a number, such as hours or days, or drop it."
        )
    if any(issubclass(each, DATE_TYPES) for each in types):
        return "dates"
    first = [str(value) for value in column.values[:_SAMPLE_ROWS]]
    if str not in types or not re.search(r"\d", "".join(first)):
        return "plain"
    digits = all(text.strip().isdecimal() for text in first)
    if not (digits and kind == "numeric") and holds_dates(first):
        return "dates"
    texts = list(map(str, column.values))
    # Bare digits are codes, and measurements are text only through a stray cell, a unit or a comma.
    if len(texts) <= FEW_VALUES or all(text.isdecimal() for text in texts):
        return "plain"
    rows = np.bincount(column.codes[column.codes >= 0], minlength=len(texts))
    if holds_numbers(texts, rows):
        return "numeric text" if kind is None else "plain"
    return "comma text" if needs_other_mark(texts, rows, ".") else "plain"


def with_numeric_text(
    binning: Binning, roles: dict[Hashable, str], columns: Sequence[Column]
) -> Binning:
    """Have the columns of numbers written as text binned, and point out any words among them."""
    marks = {"numeric text": ".", "comma text": ","}
    numeric = [c for c in columns if roles[c.name] in marks and c.name not in binning.kinds]
    if worded := [c.name for c in numeric if _has_words(c.categories(), marks[roles[c.name]])]:
        warn(
            f"The text in {listing(worded)} was read as numbers, and the words there as missing "
            f"values. To keep each text as a state, pass {_kind_option(worded[0], 'categorical')}."
        )
    return replace(binning, kinds={**binning.kinds, **{c.name: "numeric" for c in numeric}})


def _has_words(column: Categories, mark: str) -> bool:
    texts = [value for value in column.values if isinstance(value, str)]
    unread = np.flatnonzero(np.isnan(read_numbers(texts, mark)))
    return not all(is_missing_word(texts[k]) for k in unread)


def identifies(column: Column, leading: bool) -> bool:
    """Tell a column in which nearly every row has a text, or a serial number, of its own."""
    if len(column) < _FEWEST_IDENTIFIER_ROWS:
        return False
    if isinstance(column, Categories):
        if len(column.values) < 0.9 * _FEWEST_IDENTIFIER_ROWS:
            return False
        n_values = int(np.count_nonzero(column.codes >= 0))
        labels = column.declared or not all(map(is_number, column.values))
        if labels:
            return n_values >= _FEWEST_IDENTIFIER_ROWS and len(column.present()) > 0.9 * n_values
    if any(_is_long_serial(column.name, run) for run, _ in _runs(column)):
        return True
    # Other distinct numbers are as likely to be measurements, so the name or place has to agree.
    named = _IDENTIFIER_NAME.search(str(column.name)) is not None
    if (
        not (named or leading)
        or (np.nan_to_num(column.take(slice(_SAMPLE_ROWS)).numbers()) % 1).any()
    ):
        return False
    numbers = column.numbers()
    numbers = numbers[np.isfinite(numbers)]
    if len(numbers) < _FEWEST_IDENTIFIER_ROWS:
        return False
    rising, dense = (np.diff(numbers) > 0).all(), np.ptp(numbers) < 2 * len(numbers)
    if named or (column.name == "column_1" and (rising or dense)):  # unnamed in its file
        exact = column.series.dropna() if isinstance(column, Numbers) else numbers
        return len(np.unique(exact)) == len(numbers)
    # A first column that counts up from about 0, with few numbers skipped, numbers the rows.
    return bool(rising and dense and 0 <= numbers[0] <= 5 and len(numbers) >= _FEWEST_COUNTED_ROWS)


def _runs(column: Column) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """If distinct whole numbers go one way, in one block or several, give the longest, rising.

    With it come all rows' places. Rows that were shuffled, as for a split, are tried in the order
    of their index too.
    """
    if type(column) is not Numbers or len(column) < _FEWEST_COUNTED_ROWS:
        return
    first, index = column.numbers(slice(_SAMPLE_ROWS)), column.series.index
    present = ~np.isnan(first)
    if np.isinf(first).any() or (first[present] % 1).any() or present.sum() < _FEWEST_BLOCK_ROWS:
        return
    first = column.series.iloc[:_SAMPLE_ROWS][present]
    if not first.is_unique:
        return
    for keys in (pd.RangeIndex(len(index)), *[index] * _is_shuffled(index)):
        steps = np.diff(first.to_numpy(float)[keys[:_SAMPLE_ROWS][present].argsort()])
        if 4 * min((steps > 0).sum(), (steps < 0).sum()) < len(steps):
            order = keys.argsort()
            if (run := _longest_run(column.series.iloc[order].dropna())) is not None:
                yield run, order


def _is_shuffled(index: pd.Index) -> bool:
    return index.dtype.kind in "iu" and not index.is_monotonic_increasing


def _longest_run(series: pd.Series) -> np.ndarray | None:
    floats = series.to_numpy(float)
    if not (abs(floats) < 2**62).all() or (floats % 1).any() or not series.is_unique:
        return None
    numbers = series.to_numpy(np.int64)
    numbers = numbers if np.median(np.diff(numbers)) > 0 else numbers[::-1]
    turns = np.flatnonzero(np.diff(numbers) < 0) + 1
    if (len(turns) + 1) * _FEWEST_BLOCK_ROWS > len(numbers):
        return None
    return max(np.split(numbers, turns), key=len)


def _is_long_serial(name: Hashable, run: np.ndarray) -> bool:
    """Tell account numbers from sorted measurements, which vary more or thin out at an end."""
    low, high, steps = int(run[0]), int(run[-1]), np.diff(run)
    long = (low >= 10**4 and high < 2 * low) or (low >= 10**7 and high < 10 * low)
    if not long or _TIME_NAME.search(str(name)):
        return False
    tail = max(10, len(steps) // 20)
    return max(np.median(steps[:tail]), np.median(steps[-tail:])) < _THIN_TAIL * np.median(steps)


def _counts_sorted_rows(column: Column, labels: Ints) -> bool:
    """Tell numbers so close that measurements would have repeated, if the class goes with them."""
    for run, order in _runs(column):
        is_time = _TIME_NAME.search(str(column.name)) or (run[0] >= 1500 and run[-1] <= 2100)
        if not is_time and len(run) / np.median(np.diff(run)) / 2 > _EXPECTED_REPEATS:
            places = (np.arange(len(labels)) + 0.5) / len(labels) - 0.5  # whose variance is 1 / 12
            sums, sizes = np.bincount(labels[order], places), np.bincount(labels)
            # The first rows of a partitioned table that is sorted may all be of one class.
            if len(sizes) == 1 or (abs(sums) > 5 * np.sqrt(sizes / 12)).any():
                return True
    return False


def _warn_of_identifiers(names: list[Hashable], left_out: bool, columns: Sequence[Column]) -> None:
    if not names:
        return
    first = next(column for column in columns if column.name == names[0])
    amounts = not np.isnan(first.take(slice(_SAMPLE_ROWS)).numbers()).all()
    keep = _kind_option(names[0], "numeric" if amounts else "categorical")
    outcome = f"It was left out. To keep it, pass {keep}" if left_out else "Add other columns"
    warn(
        f"Nearly every row has a value of its own in {listing(names)}, which looks like an "
        f"identifier and cannot help to predict new rows. {outcome}."
    )


def _date_field(column: Column, order: str | None, taken: set[Hashable]) -> Field:
    try:
        order = shown_order(column, order)
    except ValueError as error:
        raise ValueError(f"{error} In Python, that is an option of Discretizer.") from None
    has_hours = (np.nan_to_num(day_numbers(read_days(column, order))) % 1).any()
    parts: dict[str, Hashable] = {"time": column.name}
    for part in PARTS[1 : None if has_hours else -1]:
        parts[part] = unused(f"{column.name} {part}", taken)
        taken.add(parts[part])
    first_year = shown_century(column, order)
    zone = zone_of(column, lambda some: day_numbers(read_days(some, order, first_year)))
    offsets = offsets_in(column) if has_hours and zone is None else ()
    return Field(column.name, parts, order, first_year=first_year, offsets=offsets, zone=zone)
