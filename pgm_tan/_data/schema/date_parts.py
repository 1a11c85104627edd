"""A column of dates as the columns that a network learns from: time, month, weekday and hour.

All its times are read on the wall clock of one time zone. `pgm_tan._data.spelling.dates` reads
texts.
"""

import datetime
import re
import zoneinfo
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from pgm_tan._data.spelling.dates import (
    FORMS,
    MONTH_NUMBERS,
    POSIX_FIRST_YEAR,
    century_around,
    century_of,
    date_order,
    read_dates,
)
from pgm_tan._data.spelling.text import tidy_all
from pgm_tan._data.tables.columns import (
    Categories,
    Column,
    Dates,
    Numbers,
    is_missing,
    plain,
    read_column,
)
from pgm_tan._support.messages import warn
from pgm_tan._support.types import Floats

DATE_TYPES = (datetime.date, np.datetime64, pd.Period)
PARTS = ("time", "month", "weekday", "hour")

MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d)?)?")
_EPOCH, _DAY = np.datetime64(0, "us"), np.timedelta64(1, "D")
_SERIAL = re.compile(r"[1-9]\d{3,5}(?:[.,]\d+)?", re.ASCII)
_SERIAL_OF_1970 = 25_569
_LAST_YEAR = 2199  # that a text can have

_MOST_VALUES = 200
_MOST_FITTED = 20_000  # times that a zone is chosen by
_OFFSET = (
    r"(?i)(?::\d\d|t\d{4})[\d.]*(?: ?[ap]m)? ?(?:[a-z]{3,4} ?)??"
    r"(?P<offset>z|utc|gmt|[-+]\d\d:?(?:\d\d)?)$"
)
_FIXED = re.compile(r"([-+])(\d\d):?(\d\d)?")
# Many zones share their offsets for years on end, so the most populous are tried first.
_USUAL_ZONES = (
    *(f"America/{city}" for city in ("New_York", "Chicago", "Denver", "Los_Angeles")),
    *(f"Europe/{city}" for city in ("London", "Berlin", "Athens")),
    "Australia/Sydney",
    "Pacific/Auckland",
)


def shown_order(column: Column, fallback: str | None) -> str:
    """Give the order of day and month that a column's texts show, or else the fallback."""
    texts = _texts(column)
    return date_order(texts, column.name, fallback) if texts else fallback or "ymd"


def shown_century(column: Column, order: str) -> int:
    """Choose the first of the hundred years that a column's years of two digits will stand for."""
    if texts := _texts(column):
        return century_of(texts, order)
    return century_around(years_of(day_numbers(read_days(column, order))))


def years_of(days: Floats) -> Floats:
    """Give the years of some days since 1970, leaving NaN out."""
    return _moments(days[~np.isnan(days)]).astype("M8[Y]").astype(float) + 1970


def read_days(
    column: Column, order: str, first_year: int = POSIX_FIRST_YEAR, zone: str | None = None
) -> Column:
    """Turn dates into days since 1970 on the wall clock: a zone's, or else each time's own.

    A spreadsheet's serial numbers are dates too. Any other value stays, as text.
    """
    if isinstance(column, Dates):
        return Numbers(column.name, pd.Series(_days(_typed_moments(column.series, zone))))
    if isinstance(column, Numbers):
        days = _serial_days(numbers := column.numbers(), first_year)
        if np.array_equal(np.isnan(days), np.isnan(numbers)):
            return Numbers(column.name, pd.Series(days))
    column = column.categories()
    values = np.fromiter(column.values, object, len(column.values))
    typed = np.array([isinstance(value, DATE_TYPES) for value in values], bool)
    moments, texts = np.empty(len(values), "M8[us]"), [str(value) for value in values[~typed]]
    moments[typed] = np.array([_moment(value) for value in values[typed]], "M8[us]")
    moments[~typed] = read_dates(texts, shown_order(column, order), first_year)
    days = _days(on_wall_clock(moments, minutes_ahead(values), zone) if zone else moments)
    unread = np.isnan(days)
    days[unread] = _serial_days(np.array([*map(_serial, values[unread])], float), first_year)
    read = (day if day == day else str(v) for day, v in zip(days.tolist(), values, strict=True))
    return replace(column, values=tuple(read), declared=False)


def read_day(
    value: Any,
    name: Hashable,
    order: str,
    first_year: int = POSIX_FIRST_YEAR,
    zone: str | None = None,
) -> Any:
    """Do what `read_days` does for one value, and quickly for the usual ones."""
    if is_missing(value):
        return None
    if isinstance(value, DATE_TYPES):
        return float(_days(_moment(value, zone)))
    if isinstance(value, str) and _ISO.fullmatch(value):
        day = float(_days(read_dates([value], order))[0])
        return day if day == day else value
    alone = Categories(name, np.zeros(1, np.int8), (plain(value),), declared=False)
    return read_days(alone, order, first_year, zone).categories().values[0]


def as_serials(dates: pd.DatetimeIndex) -> pd.Index:
    """Write dates as a spreadsheet's serial numbers."""
    return pd.Index(_days(dates.to_numpy()) + _SERIAL_OF_1970)


def day_numbers(time: Column) -> Floats:
    """Give the days of a column from `read_days`, with NaN for whatever was no date."""
    if isinstance(time, Numbers):
        return time.numbers()
    return np.array([*(v if type(v) is float else np.nan for v in time.values), np.nan])[time.codes]


def split_days(time: Column, names: Mapping[str, Hashable]) -> list[Column]:
    """Make a column for each of some parts, from a column of `read_days`."""
    days = day_numbers(time)
    present = ~np.isnan(days)

    def part(kind: str) -> Column:
        if kind == "time":
            return time
        states, codes = _cycle(kind, _moments(np.where(present, days, 0.0)))
        return Categories(names[kind], np.where(present, codes, -1).astype(np.int8), states, True)

    return [part(kind) for kind in names]


def split_day(day: Any, names: Mapping[str, Hashable]) -> dict[Hashable, Any]:
    """Do what `split_days` does for one value from `read_day`."""
    values = dict.fromkeys(names.values()) | {names["time"]: day}
    for kind in names.keys() - {"time"} if type(day) is float else ():
        states, code = _cycle(kind, _moments(np.float64(day)))
        values[names[kind]] = states[code]
    return values


def write_days(days: Sequence[float]) -> list[str]:
    """Write cuts as the last day, or where that is too coarse the last moment, of their bins."""
    whole = all(2 * day % 1 == 0 for day in days)  # as between dates without a time of day
    for unit in ("D", "m", "s", "us")[not whole :]:
        texts = np.datetime_as_string(_moments(np.array(days)).astype(f"M8[{unit}]")).tolist()
        if len(set(texts)) == len(texts):
            break
    return [text.replace("T", " ") for text in texts]


def as_timestamp(day: float) -> pd.Timestamp:
    """Turn days since 1970 back into a date."""
    return pd.Timestamp(_moments(np.float64(day)))


def _texts(column: Column) -> list[str]:
    return [] if isinstance(column, Numbers) else [v for v in column.values if type(v) is str]


def _serial(value: Any) -> float:
    text = str(value).strip()
    return float(text.replace(",", ".")) if _SERIAL.fullmatch(text) else np.nan


def serial_years(first_year: int) -> tuple[int, int]:
    """Give the year from which, and that before which, a serial number is taken for a date."""
    first, last = sorted((first_year, POSIX_FIRST_YEAR))
    return first, min(last + 100, _LAST_YEAR)


def date_grammar() -> dict[str, Any]:
    """Give the report's script what it reads typed dates by, with patterns for JavaScript."""
    patterns = [each.replace("(?P<", "(?<").removeprefix("(?i)") for each in (_OFFSET, *FORMS)]
    return {
        "offset": patterns[0],
        "forms": patterns[1:],
        "months": MONTH_NUMBERS,
        "serial": _SERIAL.pattern,
        "serialOf1970": _SERIAL_OF_1970,
        "lastYear": _LAST_YEAR,
    }


def _serial_days(numbers: Floats, first_year: int) -> Floats:
    """Read serial numbers, with NaN for those that could be years or lie in another century."""
    years = 1900 + numbers / 365.25
    first, last = serial_years(first_year)
    fitting = (numbers > _LAST_YEAR) & (years >= first) & (years < last)
    numbers = np.where(fitting, numbers, np.nan)
    # With eight decimals or fewer, 10:00 may have been cut to just before ten.
    ticks = np.where(numbers.round(8) == numbers, 86_400, 86_400_000)
    return np.rint((numbers - _SERIAL_OF_1970) * ticks) / ticks


def _cycle(kind: str, moments: Any) -> tuple[tuple[Any, ...], Any]:
    states, unit, shift = {
        "month": (MONTHS, "M", 0),
        "weekday": (WEEKDAYS, "D", 3),  # 1970 began on a Thursday
        "hour": (tuple(range(24)), "h", 0),
    }[kind]
    return states, (moments.astype(f"M8[{unit}]").astype(np.int64) + shift) % len(states)


def _days(moments: Any) -> Any:
    return (moments - _EPOCH) / _DAY


def _moments(days: Any) -> Any:
    """Undo `_days`, to the millisecond, which a float holds for any century."""
    return _EPOCH + np.rint(days * 86_400_000).astype(np.int64).astype("m8[ms]")


def _moment(value: Any, zone: str | None = None) -> np.datetime64:
    stamp = value.to_timestamp() if isinstance(value, pd.Period) else pd.Timestamp(value)
    stamp = stamp.tz_convert(as_tzinfo(zone)) if zone and stamp.tzinfo else stamp
    return stamp.tz_localize(None).to_datetime64().astype("M8[us]")


def _typed_moments(series: pd.Series, zone: str | None) -> np.ndarray:
    if isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.to_timestamp()
    elif isinstance(series.dtype, pd.ArrowDtype):
        series = series.array.__arrow_array__().to_pandas(date_as_object=False)
    series = series.dt.tz_convert(as_tzinfo(zone)) if zone and series.dt.tz else series
    return series.dt.tz_localize(None).to_numpy().astype("M8[us]")


def zone_of(column: Column, wall_days: Callable[[Column], Floats]) -> str | None:
    """Name the zone of a column's times: their own, or else one that gives all their offsets.

    There is none if the times have no offsets, or are the local times of several places.
    """
    if isinstance(column, Dates) and _first_zone(column) is None:
        return None
    some = column.take(slice(None, None, 1 + len(column) // _MOST_FITTED))
    if isinstance(some, Dates):
        some = read_column(some.name, some.series.astype(object))
    some = some.categories()
    names = {_zone_name(value.tzinfo) for value in some.values if getattr(value, "tzinfo", None)}
    if len(names) == 1 and None not in names:
        return names.pop()
    offsets = minutes_ahead(some.values)
    if np.isnan(offsets).all():
        return None
    days = wall_days(Categories(some.name, np.arange(len(offsets)), some.values, False))
    known = ~np.isnan(days + offsets)
    days, offsets = days[known], offsets[known]
    if len(set(offsets)) <= 1:
        return _fixed_name(int(offsets[0])) if len(offsets) else None
    clocks = np.rint(days * 86_400).astype(np.int64).astype("M8[s]").astype("M8[us]")
    return _fitting_zone(clocks, offsets)


def as_tzinfo(zone: str) -> datetime.tzinfo:
    """Find a zone by its name in the IANA database, or by its offset, such as "+05:30"."""
    if (minutes := fixed_minutes(zone)) is not None:
        return datetime.timezone(datetime.timedelta(minutes=minutes))
    try:
        return zoneinfo.ZoneInfo(zone)
    except (zoneinfo.ZoneInfoNotFoundError, OSError):
        raise ValueError(f"the time zone {zone!r} is unknown (pip install -U tzdata)") from None


def fixed_minutes(zone: str) -> int | None:
    """Give the minutes by which a zone is ahead of UTC, if it is named by its offset."""
    return _read_offset(zone) if zone == "UTC" or _FIXED.fullmatch(zone) else None


def on_wall_clock(clocks: np.ndarray, offsets: Floats, zone: str) -> np.ndarray:
    """Move times that are some minutes ahead of UTC to a zone. Those with NaN are there already."""
    instants = clocks - np.nan_to_num(offsets * 60).round().astype(np.int64).astype("m8[s]")
    moved = pd.DatetimeIndex(instants, tz="UTC").tz_convert(as_tzinfo(zone)).tz_localize(None)
    return np.where(np.isnan(offsets), clocks, moved.to_numpy())


def minutes_ahead(values: Sequence[Any] | np.ndarray) -> Floats:
    """Give the offset from UTC of each typed or written time, or NaN where it has none."""
    texts = tidy_all([value if isinstance(value, str) else "" for value in values])
    found = pc.extract_regex(texts, _OFFSET).field("offset").dictionary_encode()
    written = [_read_offset(text) if text else np.nan for text in found.dictionary.to_pylist()]
    offsets = np.array(written, float)[found.indices.to_numpy()]
    for k, value in enumerate(values):
        if getattr(value, "tzinfo", None):
            offsets[k] = value.utcoffset().total_seconds() / 60
    return offsets


def offsets_in(column: Column) -> tuple[int, ...]:
    """Give the minutes by which a column's clocks are ahead of UTC, or none if it does not say."""
    if isinstance(column, Dates):
        return offsets_of(column.series.iloc[:_MOST_VALUES].dropna().iloc[:1])
    values = () if isinstance(column, Numbers) else column.values
    return offsets_of(values[:: 1 + len(values) // _MOST_VALUES])


def offsets_of(values: Iterable[Any]) -> tuple[int, ...]:
    """List the distinct offsets of some values."""
    return tuple(sorted({round(m) for m in minutes_ahead(list(values)).tolist() if m == m}))


def warn_of_other_zone(name: Hashable, before: tuple[int, ...], now: tuple[int, ...]) -> None:
    """Point out new offsets to a model that knows no zone to move the times to.

    A lone offset is allowed its other season, unless it is that of UTC.
    """
    seasons = (-60, 0, 60) if len(before) == 1 and before != (0,) else (0,)
    if not set(now) <= {offset + change for offset in before for change in seasons}:
        warn(
            f"Column {name!r} was in the time zone {_written_zones(before)} in training, and is in "
            f"{_written_zones(now)} now. The model goes by the wall clock, so the same instant "
            "gets another hour. If these are not local times, convert them, as with dt.tz_convert."
        )


def _first_zone(column: Dates) -> datetime.tzinfo | None:
    return getattr(next(iter(column.series.dropna().iloc[:1]), None), "tzinfo", None)


def _zone_name(zone: datetime.tzinfo) -> str | None:
    """Give the name that zoneinfo or pytz has for a zone."""
    return getattr(zone, "key", None) or getattr(zone, "zone", None)


def _fitting_zone(clocks: np.ndarray, offsets: Floats) -> str | None:
    def fits(zone: str, step: int) -> bool:
        some = slice(None, None, step)
        return np.array_equal(on_wall_clock(clocks[some], offsets[some], zone), clocks[some])

    if np.ptp(offsets) > 120:  # more than any daylight saving
        return None
    places = sorted(zone for zone in zoneinfo.available_timezones() if "/" in zone)
    step = 1 + len(clocks) // _MOST_VALUES
    return next((z for z in (*_USUAL_ZONES, *places) if fits(z, step) and fits(z, 1)), None)


def _read_offset(text: str) -> int:
    match = _FIXED.fullmatch(text)
    return int(f"{match[1]}1") * (60 * int(match[2]) + int(match[3] or 0)) if match else 0


def _fixed_name(minutes: int) -> str | None:
    name = f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"
    return "UTC" if minutes == 0 else name if abs(minutes) < 1440 else None


def _written_zones(offsets: tuple[int, ...]) -> str:
    zones = (
        datetime.timezone(datetime.timedelta(minutes=m % 1440 if m > 0 else -(-m % 1440)))
        for m in offsets
    )
    return " or ".join(dict.fromkeys(map(str, zones)))
