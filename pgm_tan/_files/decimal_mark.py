"""The one decimal mark of a file."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from pgm_tan._files.distinct_texts import Distinct
from pgm_tan._files.sheet import option
from pgm_tan._spelling.numbers import OTHER_MARK, SAMPLE_TEXTS, read_numbers, strays
from pgm_tan._spelling.text import characters_in, matches
from pgm_tan._support.messages import kind_option, warn


def shown_mark(columns: Sequence[pa.Array], suggested: str) -> str | None:
    """Return the mark that more of the columns' distinct texts need, or None if they leave it open.

    Where the point is usual, one column that needs it is enough.
    """
    for length in (SAMPLE_TEXTS, None):
        leads = [_lead_of_point(texts[:length]) for texts in columns]
        if sum(leads) > 0 or (suggested == "usual" and max(leads, default=0) > 0):
            return "."
        if sum(leads) < 0:
            return ","
    return None


def check_mark(column: Distinct, shown: str | None, suggested: str) -> None:
    """Speak up if a column of numbers has cells such as 1,234, whose mark is in doubt."""
    marks = OTHER_MARK[shown] if shown else ".,"
    if not characters_in(column.texts, marks):
        return
    doubtful = matches(column.texts, rf"[^\d.,]*[1-9]\d?\d?[{marks}]\d\d\d[^\d.,]*")
    if not doubtful.any():
        return
    grouped = doubtful & matches(column.texts, f".*[{OTHER_MARK[shown or '.']}].*")
    opening = f"Column {column.name!r} has ambiguous numbers, whose mark"
    ending = (
        f"{column.located(grouped if grouped.any() else doubtful)}. Say which mark is decimal with "
        f"{option('decimal', '.')} or {option('decimal', ',')}, or keep the cells as states with "
        f"{kind_option(column.name, 'categorical')}."
    )
    if shown is None and (suggested == "open" or grouped.any()):
        raise ValueError(f"{opening} may set off thousands or decimals: {ending}")
    if grouped.any() and not matches(column.texts, r"\D*\d+[.,]\d{3}[.,].+").any():
        warn(f"{opening} was taken to set off thousands: {ending}")
    # Whoever writes three decimals writes them in every cell, so 870 beside 2.261 is suspect.
    if shown is None and suggested == "likely" and matches(column.texts, r"-?\d{1,3}").any():
        warn(f"{opening} was taken to set off decimals: {ending}")


def _lead_of_point(texts: pa.Array) -> int:
    """Count the texts that need a point, less those that need a comma, unless most are words."""
    if not characters_in(texts, ".,"):
        return 0
    by_point, by_comma = (read_numbers(texts, mark) for mark in ".,")
    if strays(texts, np.fmin(by_point, by_comma)).mean() >= 0.5:
        return 0
    return int(np.isnan(by_comma).sum() - np.isnan(by_point).sum())
