"""Text cells: their tidy form, gaps, dates, and spellings that look alike."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pgm_tan._files.records import TEXT

GAPS = ("", "?")
NUMERIC_GAPS = (*GAPS, "na", "n/a", "#n/a", "<na>", "nan", "none", "null")

# Arrow matches faster than Python, but compiles the pattern anew for every column.
_LONG_COLUMN = 2000

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"(?:0?[1-9]|[12]\d|3[01])(?:st|nd|rd|th)?"
_YEAR = r"(?:1[6-9]|2[01])\d\d"
_DATES = (
    rf"{_YEAR}[-/.年] ?{_DAY}[-/.月] ?{_DAY}日?",
    rf"{_DAY}[-/.] ?{_DAY}[-/.] ?{_YEAR}",
    rf"{_DAY}[-/]{_DAY}[-/]\d\d|[0-3]\d\.[01]\d\.\d\d",
    rf"{_DAY}[-/. ]*{_MONTH}[-/, ]*(?:{_YEAR}|\d\d)",
    rf"{_DAY}\.? (?:de )?[^ \d]{{3,10}} (?:de )?{_YEAR}",
    rf"{_MONTH}[-/ ]{_DAY}[-/, ]+(?:{_YEAR}|\d\d)",
    rf"{_YEAR}[-/ ]{_MONTH}[-/ ]{_DAY}",
    rf"{_MONTH}-\d\d|{_MONTH}[- ]{_YEAR}|{_YEAR}[-/](?:0[1-9]|1[0-2])|(?:0[1-9]|1[0-2])/{_YEAR}",
    rf"{_YEAR}(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])",
)
_DATE = rf"(?i:(?:[a-z]{{3,9}},? )?(?:{'|'.join(_DATES)})(?:[t, ]+\d\d?:?\d\d.*)?)"


def tidy(cell: str) -> str:
    """Remove the differences that nobody can see: outer spaces, and how accents are stored."""
    return unicodedata.normalize("NFC", cell).replace("\xa0", " ").strip()


def tidy_column(cells: pd.Series, missing: Sequence[str] = ()) -> pd.Series:
    """Tidy a column of text, and drop its gaps."""
    text = cells.dropna().astype(TEXT).str.strip()
    foreign = ~pc.string_is_ascii(pa.array(text)).to_numpy(zero_copy_only=False)
    if foreign.any():
        text = text.mask(foreign, text[foreign].map(tidy))
    return text[~text.isin([*GAPS, *(tidy(str(marker)) for marker in missing)])]


def without_numeric_gaps(text: pd.Series) -> pd.Series:
    """Drop the words that mark a gap among numbers."""
    return text[~text.str.lower().isin(NUMERIC_GAPS)]


def matches(text: pd.Series, pattern: str) -> pd.Series:
    """Say which cells match a pattern from end to end."""
    if len(text) > _LONG_COLUMN:
        return text.str.contains(f"^(?:{pattern})$").astype(bool)
    found = map(re.compile(pattern, re.ASCII).fullmatch, text.to_numpy(object))
    return pd.Series(np.fromiter(map(bool, found), bool, len(text)), text.index)


def holds_dates(text: pd.Series) -> bool:
    """Say whether nearly all of a column's first cells are dates, in a common spelling."""
    sample = without_numeric_gaps(text.head(200))
    return len(sample) > 0 and bool(matches(sample, _DATE).mean() >= 0.75)


def lookalikes(states: Iterable[str]) -> list[list[str]]:
    """Group the states that differ only in letter case, letter width, spacing or a full stop."""
    groups = defaultdict(list)
    for state in states:
        plain = " ".join(unicodedata.normalize("NFKC", state).casefold().split())
        groups[re.sub(r"\.0?$", "", plain)].append(state)
    return [group for group in groups.values() if len(group) > 1]
