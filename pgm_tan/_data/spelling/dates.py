"""Dates as people write them, and the order of their day and month."""

import re
from collections.abc import Hashable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pgm_tan._data.spelling.text import Texts, matches, tidy_all
from pgm_tan._support.messages import warn
from pgm_tan._support.types import Floats

ORDERS = ("ymd", "dmy", "mdy")
POSIX_FIRST_YEAR = 1969  # of the hundred that two digits stand for, where nothing else is known

# In English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTHS = (
    "jan|january|januar|jänner|janv|janvier|ene|enero|gen|gennaio|janeiro|januari",
    "feb|february|februar|févr|février|febrero|febbraio|fev|fevereiro|februari",
    "mar|march|mär|märz|mrz|mars|marzo|março|mrt|maart",
    "apr|april|avr|avril|abr|abril|aprile",
    "may|mai|mayo|mag|maggio|maio|mei",
    "jun|june|juni|juin|junio|giu|giugno|junho",
    "jul|july|juli|juil|juillet|julio|lug|luglio|julho",
    "aug|august|août|ago|agosto|augustus",
    "sep|sept|september|septembre|septiembre|set|settembre|setembro",
    "oct|october|okt|oktober|octobre|octubre|ott|ottobre|out|outubro",
    "nov|november|novembre|noviembre|novembro",
    "dec|december|dez|dezember|déc|décembre|dic|diciembre|dicembre|dezembro",
)
MONTH_NUMBERS = {name: at for at, names in enumerate(_MONTHS, 1) for name in names.split("|")}
_NAME = rf"(?P<name>{'|'.join(_MONTHS)})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er)?"
_YEAR = r"(?P<year>(?:1[6-9]|2[01])\d\d)"
_ANY_YEAR = r"(?P<year>(?:1[6-9]|2[01])?\d\d)"
_TIME = (
    r"(?:[t, ]+(?P<hour>\d\d?):?(?P<minute>\d\d)(?::?(?P<second>\d\d(?:\.\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?:z|[a-z]{3,4})? ?(?:[-+]\d\d:?(?:\d\d)?)?)?"
)
# "first" and "next" are the day and the month, in an order that the text does not tell.
_DAYS = tuple(
    rf"(?:[a-z]{{3,9}},? )??{date}{_TIME}"
    for date in (
        rf"{_YEAR}[-/.年] ?(?P<month>\d\d?)[-/.月] ?{_DAY}日?",
        rf"(?P<first>\d\d?)[-/.] ?(?P<next>\d\d?)[-/.] ?{_YEAR}",
        r"(?P<first>\d\d?)[-/](?P<next>\d\d?)[-/](?P<year>\d\d)",
        r"(?P<first>\d\d)\.(?P<next>\d\d)\.(?P<year>\d\d)",
        rf"{_DAY}[-/. ]*(?:de )?{_NAME}[-/, ]*(?:de )?{_ANY_YEAR}",
        rf"{_NAME}[-/ ]{_DAY}[-/, ]+{_ANY_YEAR}",
        rf"{_YEAR}[-/ ]{_NAME}[-/ ]{_DAY}",
        rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)",
    )
)
FORMS = (
    *_DAYS,
    rf"{_NAME}[- ]{_YEAR}",
    rf"{_NAME}-(?P<year>\d\d)",
    rf"{_YEAR}[-/](?P<month>\d\d)",
    rf"(?P<month>\d\d)/{_YEAR}",
)
_DEFAULTS = {"year": np.nan, "month": np.nan, "first": np.nan, "next": np.nan, "half": np.nan}
_DEFAULTS |= {"day": 1, "hour": 0, "minute": 0, "second": 0}
_SAMPLE = 200
_SLIPS = 0.1  # the greatest share of dates in the other order that is taken for slips of typing
_FIRST = {"dmy": "day", "mdy": "month"}


def holds_dates(texts: Texts) -> bool:
    """Say whether most of the first texts have digits, and three in four of those are dates."""
    sample = tidy_all(texts[:_SAMPLE])
    with_digits = sample.filter(matches(sample, r".*\d.*"))
    if not len(with_digits) or len(sample) - len(with_digits) > max(3, len(with_digits)):
        return False
    parts = _parts(with_digits)
    unread = np.isnat(_moments(parts, "dmy")) & np.isnat(_moments(parts, "mdy"))
    return bool(unread.mean() <= 0.25)


def date_order(texts: Texts, column_name: Hashable, expected: str | None = None) -> str:
    """Give the one order that the dates show, else the expected one, or "ymd" if they need none."""
    texts = tidy_all(texts)
    texts = texts.filter(matches(texts, r"\D*\d\d?[-/.] ?\d\d?[-/.].*"))
    parts = _parts(texts)
    by_day, by_month = (~np.isnat(_moments(parts, order)) for order in ("dmy", "mdy"))
    only_by_day, only_by_month = by_day & ~by_month, by_month & ~by_day
    doubtful = by_day & by_month & (parts["first"] != parts["next"])
    signs = {"dmy": only_by_day, "mdy": only_by_month}
    shown = {order: texts[rows.argmax()].as_py() for order, rows in signs.items() if rows.any()}
    known = expected if expected in signs else None
    if len(shown) != 1 and doubtful.any() and not known:
        raise ValueError(
            f"Column {column_name!r} has dates such as {texts[doubtful.argmax()].as_py()!r}, whose "
            'day or month may come first. Say which with date_order="dmy" (--date-order dmy) or '
            'date_order="mdy" (--date-order mdy).'
        )
    if len(shown) == 2:
        if not (known and doubtful.any()):
            return "ymd"  # under which each is read in the one order that it can have
        both = (
            f"Column {column_name!r} has dates with the day first, as {shown['dmy']!r}, and with "
            f"the month first, as {shown['mdy']!r}"
        )
        if signs[known].sum() < (1 - _SLIPS) * (only_by_day | only_by_month).sum():
            raise ValueError(
                f"{both}, so {texts[doubtful.argmax()].as_py()!r} could be either. Write them all "
                "in one order, or as 2024-12-31."
            )
        warn(
            f"{both}. All were read {_FIRST[known]} first, and the few that cannot be are missing "
            "values. Write them all in one order."
        )
        return known
    order = next(iter(shown), known or "ymd")
    if known and order != known:
        warn(
            f"Column {column_name!r} was expected {_FIRST[known]} first, but has {shown[order]!r}, "
            f"so all these dates were read {_FIRST[order]} first. Check that they all have that "
            "order."
        )
    return order


def century_of(texts: Texts, order: str) -> int:
    """Choose the first of the hundred years that two digits stand for, with these in the middle.

    Years that all have two digits run on from their longest break, and end as POSIX would have it.
    """
    parts = _parts(tidy_all(texts))
    years = np.unique(parts["year"][~np.isnat(_moments(parts, order))])
    if len(short := years[years < 100]) == len(years) > 0:
        last = short[np.diff(short, append=short[0] + 100).argmax()]
        last = POSIX_FIRST_YEAR + (last - POSIX_FIRST_YEAR) % 100
        years = last - (last - short) % 100
    return century_around(years[years >= 100])


def century_around(years: Floats) -> int:
    """Give the first of the hundred years around some years, or at least up to their last."""
    if not len(years):
        return POSIX_FIRST_YEAR
    return int(max((years.min() + years.max()) // 2 - 49, years.max() - 99))


def read_dates(texts: Texts, order: str, first_year: int = POSIX_FIRST_YEAR) -> np.ndarray:
    """Return each text's time on the wall clock, or NaT where it is no date in this order."""
    texts = tidy_all(texts)
    if matches(texts, r"(?:1[6-9]|2[01])\d\d-\d\d-\d\d(?:[ T]\d\d:\d\d[\d:.]*)?").all():
        with suppress(pa.ArrowInvalid):
            return np.array(texts.cast(pa.timestamp("us")))
    return _moments(_parts(texts), order, first_year)


def _parts(texts: pa.Array) -> dict[str, Floats]:
    """Read each text's numbers by the first form that fits it."""
    parts = {name: np.full(len(texts), default, float) for name, default in _DEFAULTS.items()}
    texts, left = pc.utf8_lower(texts), np.arange(len(texts))
    for form in FORMS:
        fits = matches(texts, form)
        if fits.any():
            for name, found in _groups(texts.filter(fits), form).items():
                parts["month" if name == "name" else name][left[fits]] = _values(name, found)
            texts, left = texts.filter(~fits), left[~fits]
    return parts


def _groups(texts: pa.Array, form: str) -> dict[str, pa.Array]:
    found = pc.extract_regex(texts, f"^{form}$")
    return {name: found.field(name) for name in re.compile(form).groupindex}


def _values(name: str, found: pa.Array) -> Floats:
    distinct = found.dictionary_encode()
    words = {**MONTH_NUMBERS, "am": 0, "pm": 12, "": _DEFAULTS.get(name, np.nan)}
    values = [
        words[text] if text in words else float(text) for text in distinct.dictionary.tolist()
    ]
    return np.array(values, float)[distinct.indices.to_numpy()]


def _moments(
    parts: dict[str, Floats], order: str, first_year: int = POSIX_FIRST_YEAR
) -> np.ndarray:
    first, following, year, hour = (parts[name] for name in ("first", "next", "year", "hour"))
    day_first = (order == "dmy") | ((order == "ymd") & (first > 12))
    month = np.where(np.isnan(first), parts["month"], np.where(day_first, following, first))
    day = np.where(np.isnan(first), parts["day"], np.where(day_first, first, following))
    doubtful = (order == "ymd") & (first <= 12) & (following <= 12) & (first != following)
    year = np.where(year < 100, first_year + (year - first_year) % 100, year)
    hour = np.where(np.isnan(parts["half"]), hour, hour % 12 + parts["half"])
    valid = ~doubtful & (month >= 1) & (month <= 12) & (hour < 24) & (parts["minute"] < 60)
    months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype(int).astype("M8[M]")
    days = months.astype("M8[D]") + (day - 1).astype(int)
    valid &= (days.astype("M8[M]") == months) & (parts["second"] < 61)
    micros = np.rint(((hour * 60 + parts["minute"]) * 60 + parts["second"]) * 1e6)
    return np.where(
        valid, days + micros.astype(np.int64).astype("m8[us]"), np.datetime64("NaT", "us")
    )
