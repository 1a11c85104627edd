"""Files of Stata, SPSS and SAS, whose numbers stand for labels and for dates."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pgm_tan._data.files.column_types import narrowed
from pgm_tan._data.files.sheet import (
    TEXT,
    Options,
    Sheet,
    check_size,
    located,
    reporting_unreadable,
)
from pgm_tan._data.files.stored import stored_sheet
from pgm_tan._data.spelling.numbers import read_numbers
from pgm_tan._support.messages import warn

READERS = {
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
# For each package, the day that it counts from, and its formats of dates. Each has the unit and the
# size of one count, and whether it shows a time of day. Durations stay as they are stored.
_SAS_DAYS = (
    "DATE|WEEKDAT[EX]|WORDDAT[EX]|(DDMMYY|MMDDYY|YYMMDD)[BCDNPS]?|MONYY|YYMON|(IS|E|B)8601DA"
)
_CALENDARS = {
    "Stata": ("1960-01-01", {
        r"%-?t?d.*": ("D", 1, False),
        r"%-?t[cC](?!HH:MM(:SS)?$).*": ("ms", 1, True),
        r"%-?tw.*": ("W", 1, False),
        r"%-?tm.*": ("M", 1, False),
        r"%-?tq.*": ("M", 3, False),
        r"%-?th.*": ("M", 6, False),
    }),
    "SPSS": ("1582-10-14", {
        r"([AEJS]?DATE|QYR|MOYR|WKYR)[\d.]*": ("us", 10**6, False),
        r"(DATETIME|YMDHMS)[\d.]*": ("us", 10**6, True),
    }),
    "SAS": ("1960-01-01", {
        rf"({_SAS_DAYS})[\d.]*": ("D", 1, False),
        r"(DATETIME|DTDATE|DATEAMPM|MDYAMPM|(IS|E|B)8601D[TN])[\d.]*": ("us", 10**6, True),
    }),
}  # fmt: skip


def read_statistical(path: Path, options: Options) -> Sheet:
    """Read a file of a statistical package, with the missing values that it declares."""
    import pyreadstat

    suffix, errors = path.suffix.lower(), (pyreadstat.ReadstatError, pyreadstat.PyreadstatError)
    read = getattr(pyreadstat, READERS[suffix])
    package = {".dta": "Stata", ".sas7bdat": "SAS", ".xpt": "SAS"}.get(suffix, "SPSS")
    # These files name their encoding, so only another than the default is passed on.
    named = options.encoding != "utf-8" and suffix != ".por"
    encoding: dict[str, Any] = {"encoding": options.encoding} if named else {}
    with reporting_unreadable(path, "a Stata, SPSS or SAS file", OverflowError, *errors):
        _, about = read(path, metadataonly=True, **encoding)
        check_size(about.number_rows or 0, about.number_columns)
        # Its own dates fail on one odd value, and wrap durations round at a day.
        table, about = read(path, disable_datetime_conversion=True, **encoding)
        label_sets = about.value_labels
        catalogs = [path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")]
        if package == "SAS" and (catalog := next(filter(Path.exists, catalogs), None)):
            label_sets = pyreadstat.read_sas7bcat(catalog, **encoding)[1].value_labels
    if table.empty:
        raise ValueError("The table has no rows.")
    sheet, columns, kinds = stored_sheet(table, options), {}, dict[str, str]()
    for stored, (name, cells) in zip(table, sheet.cells.items(), strict=True):
        if pd.api.types.infer_dtype(cells) in ("integer", "floating"):
            cells = pd.to_numeric(
                cells
            )  # Stata's whole numbers come as objects if they have missing values.
            cells = _as_dates(cells, package, about.original_variable_types.get(stored) or "")
        labels = label_sets.get(about.variable_to_label.get(stored), {})
        columns[name] = _labelled(cells, labels, options.markers(name))
        # Numbers with a few labels among them are typed as they would be in a text file.
        kinds |= {name: "stored"} if columns[name].dtype == cells.dtype else {}
    return replace(sheet, cells=pd.DataFrame(columns), kinds=kinds, decimal=".")


def _as_dates(cells: pd.Series, package: str, shown_as: str) -> pd.Series:
    """Turn counts into dates, if their format is one of dates."""
    origin, formats = _CALENDARS[package]
    if not (
        found := [form for pattern, form in formats.items() if re.fullmatch(pattern, shown_as)]
    ):
        return cells
    (unit, size, timed), counts = found[0], cells.to_numpy(float)
    if unit == "W":  # Stata's years have 52 weeks each, of which the last is longer
        years = (np.datetime64(origin, "Y") + _steps(counts // 52, "Y")).astype("M8[D]")
        moments = years + _steps(counts % 52 * 7, "D")
    else:
        moments = np.datetime64(origin).astype(f"M8[{unit}]") + _steps(counts * size, unit)
    days = moments.astype("M8[D]")
    possible = (np.datetime64("0001-01-01") <= days) & (days <= np.datetime64("9999-12-31"))
    if (odd := cells[cells.notna() & ~possible]).size:
        warn(
            f"Column {cells.name!r} has dates outside the years 1 to 9999, which were read as "
            f"missing values: {located(odd.map(str))}. Correct them in the file."
        )
    dates = pd.Series(
        np.where(possible, moments, np.datetime64("NaT")).astype("M8[us]"), cells.index
    )
    return (dates if timed else dates.dt.date.where(possible)).rename(cells.name)


def _steps(counts: np.ndarray, unit: str) -> np.ndarray:
    """Make spans of time, with NaT for a count so large that a change of unit would overflow."""
    most = 1e18 if unit in ("us", "ms") else 1e9
    return np.where(abs(counts) < most, np.rint(counts), np.nan).astype(f"m8[{unit}]")


def _labelled(cells: pd.Series, labels: Mapping[Any, str], markers: Sequence[str]) -> pd.Series:
    """Put labels in place of their codes: as states if every value has one, or else as text."""
    if labels:
        cells = cells.mask(cells.isin(["", *markers, *read_numbers(markers)]))
    values = cells.dropna().unique().tolist()
    if values and all(value in labels for value in values):
        states = dict.fromkeys(labels[value] for value in sorted(values))
        return cells.map(labels).astype(pd.CategoricalDtype(list(states)))
    if cells.dtype.kind in "if" and (bare := [value for value in values if value not in labels]):
        # A label within a step of the bare numbers marks a point of their scale, such as an end.
        # One that stands apart, as 99 does, is a code.
        labels = {v: labels[v] for v in values if not min(bare) - 1 <= v <= max(bare) + 1}
    if not any(value in labels for value in values):
        return narrowed(cells)
    spelt = {value: labels.get(value, str(value).removesuffix(".0")) for value in values}
    return cells.map(spelt).astype(TEXT)
