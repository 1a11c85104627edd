"""Numbers as people write them, and the choice of decimal mark."""

import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd

from pgm_tan._files.cells import matches
from pgm_tan._files.records import TEXT, kind_option, located, option
from pgm_tan._support.messages import warn

_UNITS = "$€£¥₹%"
_PLAIN = r"-?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_EITHER_WAY = r"-?[1-9][0-9]{0,2}[.,][0-9]{3}"
_OTHER_MARK = {".": ",", ",": "."}


def plain_spelling(text: pd.Series) -> pd.Series:
    """Respell signs and wide digits, and drop a currency or per cent sign if it is the only one."""
    unusual = ~matches(text, _PLAIN)
    if not unusual.any():
        return text
    odd = text[unusual].map(_narrow).astype(TEXT).str.replace("\u2212", "-")
    units = [unit for unit in _UNITS if odd.str.contains(unit, regex=False).any()]
    if len(units) == 1:
        odd = odd.str.replace(rf"^([-+(]?)[{units[0]}] ?| ?[{units[0]}]$", r"\1", regex=True)
    odd = odd.str.replace(r"^\(([0-9.,]+)\)$|^([0-9,]*[0-9][.,][0-9]+)-$", r"-\1\2", regex=True)
    return text.mask(unusual, odd.str.replace(r"^\+([0-9.,])", r"\1", regex=True))


def is_number(text: pd.Series) -> pd.Series:
    """Say which cells are numbers, under either decimal mark."""
    return matches(text, f"{_pattern('.')}|{_pattern(',')}")


def shown_mark(columns: Iterable[pd.Series]) -> str | None:
    """Return the decimal mark that more cells need, or None if the cells leave it open."""
    lead = sum(
        int(matches(text, _pattern(".")).sum()) - int(matches(text, _pattern(",")).sum())
        for text in columns
    )
    return None if lead == 0 else "." if lead > 0 else ","


def column_mark(text: pd.Series, in_file: str | None, likely: str | None) -> str:
    """Choose a column's decimal mark, and speak up if a cell such as 1,234 is in doubt.

    ``in_file`` is the mark that the whole file shows, and ``likely`` the one its format suggests.
    """
    if (in_file or likely) == "." and not text.str.contains(",", regex=False).any():
        return "."
    mark = shown_mark([text]) or in_file
    doubtful = text[matches(text, _EITHER_WAY)]
    if doubtful.empty:
        return mark or "."
    grouped = doubtful[doubtful.str.contains(_OTHER_MARK[mark or "."], regex=False)]
    advice = (
        f"Say which mark is decimal with {option('decimal', '.')} or {option('decimal', ',')}, "
        f"or keep the cells as states with {kind_option(str(text.name), 'categorical')}."
    )
    if mark is None and (likely is None or not grouped.empty):
        raise ValueError(
            f"Column {text.name!r} has ambiguous numbers, whose mark may set off thousands or "
            f"decimals: {located(doubtful if grouped.empty else grouped)}. {advice}"
        )
    if not grouped.empty and not matches(text, r"-?\d+[.,]\d{3}[.,][\d.,]+").any():
        warn(
            f"Column {text.name!r} has ambiguous numbers, whose mark was taken to set off "
            f"thousands: {located(grouped)}. {advice}"
        )
    return mark or "."


def parse_numbers(text: pd.Series, mark: str) -> pd.Series:
    """Return the value of each cell, or NaN where it is no finite number."""
    digits = text.where(matches(text, _pattern(mark)))
    for old, new in ((_OTHER_MARK[mark], ""), (" ", ""), ("'", ""), (mark, ".")):
        digits = digits.str.replace(old, new)
    values = digits.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)
    return pd.Series(np.where(np.isfinite(values), values, np.nan), text.index, name=text.name)


def _narrow(cell: str) -> str:
    """Make full-width characters plain, without flattening 10² or 1½ into another number."""
    if cell.isascii() or any(char.isnumeric() and not char.isdecimal() for char in cell):
        return cell
    return unicodedata.normalize("NFKC", cell)


def _pattern(mark: str) -> str:
    group = f"[{_OTHER_MARK[mark]} ']"
    thousands = f"[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+"
    lakhs = f"[1-9][0-9]?(?:{group}[0-9]{{2}})+{group}[0-9]{{3}}"
    whole = f"(?:[0-9]+|{thousands}|{lakhs})"
    return f"-?(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"
