"""Numbers as people write them, and whether a column of text holds numbers."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pgm_tan._data.spelling.dates import holds_dates
from pgm_tan._data.spelling.text import FEW_TEXTS, Texts, characters_in, matches, swapped, tidy_all
from pgm_tan._support.types import Bools, Floats, Ints

MISSING_MARKS = (
    "",
    "?",
)  # a missing value in any column; the other words are missing values only among numbers
MISSING_WORDS = (*MISSING_MARKS, "na", "n/a", "#n/a", "<na>", "nan", "none", "null")
OTHER_MARK = {".": ",", ",": "."}
FEW_VALUES = 10  # no more distinct values than this make a scale or a set of codes
SAMPLE_TEXTS = 1000

_LONG_CODE = 16  # digits from which a float no longer holds every whole number
UNITS = "$€£¥₹%"
_ACCOUNTANTS_MINUS = re.compile(rf"\(([0-9.,{UNITS} ]+)\)|([0-9,]*[0-9][.,][0-9]+)-")


def _pattern(mark: str) -> str:
    group = f"[{OTHER_MARK[mark]} ']"
    thousands = f"[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+"
    lakhs = f"[1-9][0-9]?(?:{group}[0-9]{{2}})+{group}[0-9]{{3}}"
    size = f"(?:(?:[0-9]+|{thousands}|{lakhs})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)"
    size += "(?:[eE][-+]?[0-9]+)?"
    return f"(?:[-+]?(?:[{UNITS}] ?)?|[{UNITS}] ?[-+]){size}(?: ?[{UNITS}])?"


_NUMBER = {mark: re.compile(_pattern(mark)) for mark in OTHER_MARK}
_ORNAMENTS = {mark: f"{other} '{UNITS}" for mark, other in OTHER_MARK.items()}


def number_grammar(mark: str) -> dict[str, Any]:
    """Give the report's script what it reads typed numbers by, with the usual decimal mark first.

    So the patterns must be valid JavaScript too.
    """
    marks = [
        {"number": _NUMBER[m].pattern, "ornaments": _ORNAMENTS[m]} for m in (mark, OTHER_MARK[mark])
    ]
    return {
        "missingMarks": MISSING_MARKS,
        "missingWords": MISSING_WORDS,
        "marks": marks,
        "accountantsMinus": _ACCOUNTANTS_MINUS.pattern,
        "example": f"1{OTHER_MARK[mark]}234{mark}5",
    }


def is_missing_word(text: str) -> bool:
    """Say whether a text marks a missing value when it stands among numbers."""
    return text.strip().lower() in MISSING_WORDS


def _missing_words(texts: pa.Array) -> Bools:
    return np.array(pc.is_in(pc.ascii_lower(texts), pa.array(MISSING_WORDS)))


def read_numbers(texts: Texts, mark: str = ".") -> Floats:
    """Return each text's value under a decimal mark, or NaN where it is no finite number."""
    return _read_tidy(tidy_all(texts) if len(texts) > FEW_TEXTS else texts, mark)


def _read_tidy(texts: Texts, mark: str) -> Floats:
    if len(texts) > FEW_TEXTS:
        values = _read_many(texts, mark)
    else:
        few = texts.to_pylist() if isinstance(texts, pa.Array) else texts
        values = np.array([_read_one(text or "", mark) for text in few], float)
    values[np.isinf(values)] = np.nan
    return values


def holds_numbers(texts: Texts, counts: Sequence[int] | Ints, mark: str = ".") -> bool:
    """Say whether distinct texts, with their numbers of rows, are numbers but for a few strays."""
    return numbers_held(tidy_all(texts), np.asarray(counts), mark) is not None


def numbers_held(texts: pa.Array, rows: Ints, mark: str) -> Floats | None:
    """Return the values of tidy texts if they pass for a column of numbers, and else None."""
    if np.isnan(read_numbers(texts[:SAMPLE_TEXTS], mark)).all():
        return None
    values = _read_tidy(texts, mark)
    if len(characters_in(texts, UNITS)) > 1:  # $5 and €5 are not one value
        values[matches(texts, f".*[{UNITS}].*")] = np.nan
    good, stray = ~np.isnan(values), strays(texts, values)
    numbers, counts = (texts, rows) if good.all() else (texts.filter(good), rows[good])
    varied = are_measurements(numbers, counts.sum())
    # Words may fill a tenth of the rows, or any number of rows if there are only three words.
    rare = 9 * rows[stray].sum() <= counts.sum()
    few = rare or (len(numbers) > 2 and len(texts.filter(stray).unique()) <= 3)
    held = not stray.any() or (varied and few)
    return values if held and not _are_labels(numbers, counts, varied) else None


def needs_other_mark(texts: Texts, counts: Sequence[int] | Ints, mark: str) -> bool:
    """Say whether many distinct texts would pass for numbers under the other decimal mark."""
    return len(texts) > FEW_VALUES and holds_numbers(texts, counts, OTHER_MARK[mark])


def zero_padded(texts: pa.Array) -> Bools:
    """Say which texts are digits after a leading zero, like 007, which a number would lose."""
    digits = pc.and_(pc.ascii_is_decimal(texts), pc.greater(pc.binary_length(texts), 1))
    return np.array(pc.and_(digits, pc.starts_with(texts, "0")))


def too_long(texts: pa.Array) -> Bools:
    """Say which texts are more digits than a float holds, as an account's number is."""
    long = pc.greater_equal(pc.binary_length(texts), _LONG_CODE)
    return np.array(pc.and_(pc.ascii_is_decimal(texts), long))


def strays(texts: pa.Array, values: Floats) -> Bools:
    """Say which tidy texts, given their values, are neither numbers nor missing."""
    found = np.isnan(values)
    found[found] = ~_missing_words(texts.filter(found))
    return found


def are_measurements(numbers: pa.Array, n_rows: int) -> bool:
    """Tell distinct measurements from a short scale such as 2, 3, 4, in a table of any length."""
    if len(numbers) > FEW_VALUES or len(numbers) <= 0.7 * n_rows:
        return len(numbers) > FEW_VALUES
    long = len(numbers) > 4 and matches(numbers, "..+").all()
    return bool(long or matches(numbers, ".*[.,].*").any())


def _are_labels(numbers: pa.Array, rows: Ints, varied: bool) -> bool:
    """Say whether the values would lose something: digits, padding or a date."""
    if not pc.ascii_is_decimal(numbers).true_count:
        return False
    widths = pc.binary_length(numbers).to_numpy()
    if too_long(numbers).any() or ((widths == 8).all() and holds_dates(numbers)):
        return True
    padded = zero_padded(numbers)
    like_postcodes = 3 < widths.min() == widths.max()
    # Among measurements, a leading zero in under 2% of the rows is a slip of typing.
    slip = varied and rows[padded].sum() < 0.02 * rows.sum() and not like_postcodes
    return bool(padded.any()) and not slip


def _read_one(text: str, mark: str) -> float:
    # Full-width characters become plain, but 10² and 1½ must not become other numbers.
    if not text.isascii() and all(char.isdecimal() or not char.isnumeric() for char in text):
        text = unicodedata.normalize("NFKC", text).replace("\u2212", "-")
    text = text.strip()
    if owed := _ACCOUNTANTS_MINUS.fullmatch(text):
        text = f"-{owed[1] or owed[2]}"
    if not _NUMBER[mark].fullmatch(text):
        return np.nan
    return float(re.sub(f"[{_ORNAMENTS[mark]}]", "", text).replace(mark, "."))


def _read_many(texts: pa.Array, mark: str) -> Floats:
    """Give what `_read_one` gives, calling it only for the rare spellings."""
    pointed = texts if mark == "." else swapped(texts, ".", ",")
    with suppress(pa.ArrowInvalid):
        # A cast goes on after it fails, and failing is slow, so a few texts go first.
        pointed[:SAMPLE_TEXTS].cast(pa.float64())
        return np.array(pointed.cast(pa.float64()))
    values = np.full(len(texts), np.nan)
    usual = matches(texts, _NUMBER[mark].pattern)
    bare = texts.filter(usual)
    for ornament in characters_in(bare, _ORNAMENTS[mark]):
        bare = pc.replace_substring(bare, ornament, "")
    values[usual] = pc.replace_substring(bare, mark, ".").cast(pa.float64())
    rare = ~usual
    rare[rare] = matches(texts.filter(rare), r"\(.*|.*-|.*[^ -~].*")
    values[rare] = [_read_one(text, mark) for text in texts.filter(rare).to_pylist()]
    return values
