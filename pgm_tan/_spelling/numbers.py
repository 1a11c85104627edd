"""Numbers as people write them, and whether a column of text holds numbers."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pgm_tan._core.arrays import Bools, Floats, Ints
from pgm_tan._spelling.dates import holds_dates
from pgm_tan._spelling.text import FEW_TEXTS, Texts, matches, tidy_all

GAP_WORDS = ("", "?", "na", "n/a", "#n/a", "<na>", "nan", "none", "null")
OTHER_MARK = {".": ",", ",": "."}
FEW_VALUES = 10
SAMPLE_TEXTS = 1000

_UNITS = "$€£¥₹%"
_ACCOUNTANTS_MINUS = re.compile(rf"\(([0-9.,{_UNITS} ]+)\)|([0-9,]*[0-9][.,][0-9]+)-")


def _pattern(mark: str) -> str:
    group = f"[{OTHER_MARK[mark]} ']"
    thousands = f"[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+"
    lakhs = f"[1-9][0-9]?(?:{group}[0-9]{{2}})+{group}[0-9]{{3}}"
    size = f"(?:(?:[0-9]+|{thousands}|{lakhs})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)"
    size += "(?:[eE][-+]?[0-9]+)?"
    return f"(?:[-+]?(?:[{_UNITS}] ?)?|[{_UNITS}] ?[-+]){size}(?: ?[{_UNITS}])?"


_NUMBER = {mark: re.compile(_pattern(mark)) for mark in OTHER_MARK}
_ORNAMENT = {mark: re.compile(f"[{other} '{_UNITS}]") for mark, other in OTHER_MARK.items()}


def is_gap_word(text: str) -> bool:
    """Say whether a text marks a gap when it stands among numbers."""
    return text.strip().lower() in GAP_WORDS


def gap_words(texts: pa.Array) -> Bools:
    """Say which of many tidy texts mark a gap when they stand among numbers."""
    return np.array(pc.is_in(pc.ascii_lower(texts), pa.array(GAP_WORDS)))


def read_numbers(texts: Texts, mark: str = ".") -> Floats:
    """Return each text's value under a decimal mark, or NaN where it is no finite number."""
    if len(texts) > FEW_TEXTS:
        values = _read_many(tidy_all(texts), mark)
    else:
        few = texts.to_pylist() if isinstance(texts, pa.Array) else texts
        values = np.array([_read_one(text or "", mark) for text in few], float)
    return np.where(np.isfinite(values), values, np.nan)


def holds_numbers(texts: Texts, counts: Sequence[int] | Ints, mark: str = ".") -> bool:
    """Say whether distinct texts, with their numbers of rows, are numbers but for a few strays."""
    texts = tidy_all(texts)
    if np.isnan(read_numbers(texts[:SAMPLE_TEXTS], mark)).all():
        return False
    present = ~gap_words(texts)
    texts, rows = texts.filter(present), np.asarray(counts)[present]
    good = ~np.isnan(read_numbers(texts, mark))
    numbers = texts.filter(good)
    varied = are_measurements(numbers, rows[good].sum())
    if _are_labels(numbers, rows[good], varied):
        return False
    few_strays = rows[good].sum() >= 0.9 * rows.sum() or ((~good).sum() <= 3 and good.sum() > 2)
    return bool(good.all() or (varied and few_strays))


def are_measurements(numbers: pa.Array, n_rows: int) -> bool:
    """Tell distinct measurements from a short scale such as 2, 3, 4, in a table of any length."""
    if len(numbers) > FEW_VALUES or len(numbers) <= 0.7 * n_rows:
        return len(numbers) > FEW_VALUES
    long = len(numbers) > 4 and matches(numbers, "..+").all()
    return bool(long or matches(numbers, ".*[.,].*").any())


def _are_labels(numbers: pa.Array, rows: Ints, varied: bool) -> bool:
    """Say whether the values would lose something: digits, padding, a date or differing units."""
    digits = np.array(pc.ascii_is_decimal(numbers))
    widths = np.array(pc.binary_length(numbers))
    if (widths[digits] >= 16).any() or ((widths == 8).all() and holds_dates(numbers)):
        return True
    padded = digits & (widths > 1) & np.array(pc.starts_with(numbers, "0"))
    slip = varied and rows[padded].sum() < 0.02 * rows.sum() and not 3 < widths.min() == max(widths)
    if padded.any() and not slip:
        return True
    signed = numbers.filter(matches(numbers, f".*[{_UNITS}].*"))
    return sum(pc.match_substring(signed, unit).true_count > 0 for unit in _UNITS) > 1


def _read_one(text: str, mark: str) -> float:
    # Full-width characters become plain, but 10² and 1½ must not become other numbers.
    if not text.isascii() and all(char.isdecimal() or not char.isnumeric() for char in text):
        text = unicodedata.normalize("NFKC", text).replace("\u2212", "-")
    text = text.strip()
    if owed := _ACCOUNTANTS_MINUS.fullmatch(text):
        text = f"-{owed[1] or owed[2]}"
    if not _NUMBER[mark].fullmatch(text):
        return np.nan
    return float(_ORNAMENT[mark].sub("", text).replace(mark, "."))


def _read_many(texts: pa.Array, mark: str) -> Floats:
    """Give what `_read_one` gives, calling it only for the rare spellings."""
    values = np.full(len(texts), np.nan)
    if mark == ".":
        with suppress(pa.ArrowInvalid):
            present = ~gap_words(texts)
            # A cast goes on after it fails, and failing is slow, so a few texts go first.
            texts.filter(present)[:SAMPLE_TEXTS].cast(pa.float64())
            values[present] = texts.filter(present).cast(pa.float64())
            return values
    usual = matches(texts, _NUMBER[mark].pattern)
    bare = pc.replace_substring_regex(texts.filter(usual), _ORNAMENT[mark].pattern, "")
    values[usual] = pc.replace_substring(bare, mark, ".").cast(pa.float64())
    rare = ~usual & matches(texts, r"\(.*|.*-|.*[^ -~].*")
    values[rare] = [_read_one(text, mark) for text in texts.filter(rare).to_pylist()]
    return values
