"""The time zone of a column of dates, on whose wall clock all its times are read."""

import datetime
import re
import zoneinfo
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from pgm_tan._spelling.text import tidy_all
from pgm_tan._support.arrays import Floats
from pgm_tan._support.messages import warn
from pgm_tan._tables.columns import Categories, Column, Dates, Numbers, read_column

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
    names = {_name(value.tzinfo) for value in some.values if getattr(value, "tzinfo", None)}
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
            f"Column {name!r} was in the time zone {_written(before)} in training, and is in "
            f"{_written(now)} now. The model goes by the wall clock, so the same instant gets "
            "another hour. If these are not local times, convert them, as with dt.tz_convert."
        )


def _first_zone(column: Dates) -> datetime.tzinfo | None:
    return getattr(next(iter(column.series.dropna().iloc[:1]), None), "tzinfo", None)


def _name(zone: datetime.tzinfo) -> str | None:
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


def _written(offsets: tuple[int, ...]) -> str:
    zones = (
        datetime.timezone(datetime.timedelta(minutes=m % 1440 if m > 0 else -(-m % 1440)))
        for m in offsets
    )
    return " or ".join(dict.fromkeys(map(str, zones)))
