"""What each training column is: an identifier, dates, numbers written as text, or as it seems."""

import datetime
import re
import shlex
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from pgm_tan._binning.binning import Binning
from pgm_tan._schema.date_parts import (
    DATE_TYPES,
    PARTS,
    day_numbers,
    read_days,
    shown_century,
    shown_order,
)
from pgm_tan._schema.fields import Field
from pgm_tan._schema.variables import unused
from pgm_tan._schema.zones import zone_of
from pgm_tan._spelling.dates import holds_dates
from pgm_tan._spelling.numbers import FEW_VALUES, holds_numbers, needs_other_mark
from pgm_tan._support.arrays import Ints
from pgm_tan._support.messages import kind_option, listing, warn
from pgm_tan._tables.columns import Categories, Column, Dates, Numbers, is_number

_FEWEST_IDENTIFIER_ROWS = 20
_FEWEST_COUNTED_ROWS = 50
_SAMPLE_ROWS = 200
_EXPECTED_REPEATS = 5
_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|no|nr|num|number|serial|key|index)$)|[a-z](I[dD]|No|Num|Number|Key)$"
    r"|(?i:^unnamed: 0$|^row[\W_]?(id|num|number|names?)?$)|^(__index_)?level_0"
)

_kind_option = partial(kind_option, python="Discretizer({})")


def choose_fields(
    columns: Sequence[Column], binning: Binning, originals: Callable[[], Ints] | None = None
) -> tuple[list[Field], Binning]:
    """Give each column its field, and mark for binning those of their parts that are numbers.

    ``originals`` finds the rows that are no copies, since an identifier is copied with its row.
    """

    def identifier(column: Column, leading: bool) -> bool:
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
        return Field(column.name, {}) if column.name in left_out else Field.plain(column.name)

    fields = [field(column) for column in columns]
    ordered = [f.parts[part] for f in fields for part in ("time", "hour") if part in f.parts]
    dated = frozenset(field.name for field in fields if field.date_order)
    binning = with_numeric_text(binning, roles)
    kinds = {**binning.kinds, **dict.fromkeys(ordered, "numeric")}
    return fields, replace(binning, kinds=kinds, dated=dated)


def role_of(column: Column, kind: str | None) -> str:
    """Class a column as "dates", "numeric text" or "plain". A kind that the user gave holds."""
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
    return "numeric text" if kind is None and _is_numeric_text(column) else "plain"


def with_numeric_text(binning: Binning, roles: dict[Hashable, str]) -> Binning:
    """Have the columns of numbers written as text binned, and say so."""
    names = [name for name, role in roles.items() if role == "numeric text"]
    if names:
        warn(
            f"The text in {listing(names)} was read as numbers, and any other cells there as gaps. "
            f"To keep each text as a state, pass {_kind_option(names[0], 'categorical')}."
        )
    return replace(binning, kinds={**binning.kinds, **dict.fromkeys(names, "numeric")})


def _is_numeric_text(column: Categories) -> bool:
    """Tell measurements that a stray cell or a unit has made text. Bare digits are codes."""
    texts = list(map(str, column.values))
    if len(texts) <= FEW_VALUES or all(text.isdecimal() for text in texts):
        return False
    rows = np.bincount(column.codes[column.codes >= 0], minlength=len(texts))
    held = holds_numbers(texts, rows)
    if not held and needs_other_mark(texts, rows, "."):
        warn(
            f"Column {column.name!r} seems to hold numbers with a decimal comma, such as "
            f"{texts[0]!r}, but they are text. Read the file with decimal=',' (--decimal ,)."
        )
    return held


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
    # Distinct numbers are as likely to be measurements, so the name or the place has to agree.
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


def warn_of_row_numbers(columns: Sequence[Column], labels: Ints, binning: Binning) -> None:
    """Point out a kept column that numbers the rows, if the class changes down the table."""
    for column in (c for c in columns if c.name not in binning.kinds and _numbers_the_rows(c)):
        places = (np.arange(len(labels)) + 0.5) / len(labels) - 0.5  # whose variance is 1 / 12
        sums, sizes = np.bincount(labels, places), np.bincount(labels).clip(1)
        if (abs(sums) > 5 * np.sqrt(sizes / 12)).any():
            warn(
                f"Column {column.name!r} goes one way down the table in small steps and never "
                "repeats, so it looks like an identifier. The class changes down the table too, so "
                f"the model will lean on it. Drop it (--ignore {shlex.quote(str(column.name))}), "
                f"or to keep it pass {_kind_option(column.name, 'numeric')}."
            )


def _numbers_the_rows(column: Column) -> bool:
    """Tell whole numbers in order that lie so close that measurements would have repeated."""
    if type(column) is not Numbers or len(column) < _FEWEST_COUNTED_ROWS:
        return False
    for rows in (slice(_FEWEST_COUNTED_ROWS), slice(None)):
        numbers = column.numbers(rows)
        steps = np.diff(numbers) if np.isfinite(numbers).all() else np.zeros(1)
        if (steps % 1).any() or not ((steps > 0).all() or (steps < 0).all()):
            return False
    return bool(len(steps) / np.median(abs(steps)) / 2 > _EXPECTED_REPEATS)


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
    zone = zone_of(column) if has_hours else ()
    return Field(column.name, parts, order, first_year=shown_century(column, order), zone=zone)
