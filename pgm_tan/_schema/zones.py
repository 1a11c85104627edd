"""The time zone of a column of dates. Dates count by the wall clock, so another zone moves them."""

import datetime
import re
from collections.abc import Hashable, Iterable
from typing import Any

from pgm_tan._support.messages import warn
from pgm_tan._tables.columns import Column, Dates, Numbers

_MOST_VALUES = 200
_OFFSET = re.compile(r":\d\d(?:\.\d+)? ?(?:(?:Z|UTC|GMT)$|(?:UTC|GMT)?([-+]\d\d):?(\d\d)?$)")


def zone_of(column: Column) -> tuple[int, ...]:
    """Give the minutes by which a column's clocks are ahead of UTC, or none if it does not say."""
    if isinstance(column, Dates):
        return offsets_of(column.series.iloc[:_MOST_VALUES].dropna().iloc[:1])
    values = () if isinstance(column, Numbers) else column.values
    return offsets_of(values[:: 1 + len(values) // _MOST_VALUES])


def offsets_of(values: Iterable[Any]) -> tuple[int, ...]:
    """List the offsets of some values. A named zone gives those of January and July, always two."""
    found = set()
    for value in values:
        if (zone := getattr(value, "tzinfo", None)) and zone.utcoffset(None) is None:
            return tuple(
                _minutes(zone.utcoffset(datetime.datetime(value.year, m, 1))) for m in (1, 7)
            )
        if zone:
            found.add(_minutes(zone.utcoffset(None)))
        elif isinstance(value, str) and (match := _OFFSET.search(value.strip())):
            hours, minutes = match[1] or "0", int(match[2] or 0)
            found.add(60 * int(hours) + (-minutes if hours[0] == "-" else minutes))
    return tuple(sorted(found))


def warn_of_other_zone(name: Hashable, before: tuple[int, ...], now: tuple[int, ...]) -> None:
    """Allow a lone offset its other season, unless it is that of UTC."""
    seasons = (-60, 0, 60) if len(before) == 1 and before != (0,) else (0,)
    if not set(now) <= {offset + change for offset in before for change in seasons}:
        warn(
            f"Column {name!r} was in the time zone {_written(before)} in training, and is in "
            f"{_written(now)} now. The model goes by the wall clock, so the same instant gets "
            "another hour. If these are not local times, convert them, as with dt.tz_convert."
        )


def _minutes(offset: datetime.timedelta) -> int:
    return round(offset.total_seconds() / 60)


def _written(offsets: tuple[int, ...]) -> str:
    zones = (
        datetime.timezone(datetime.timedelta(minutes=m % 1440 if m > 0 else -(-m % 1440)))
        for m in offsets
    )
    return " or ".join(dict.fromkeys(map(str, zones)))
