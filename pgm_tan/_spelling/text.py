"""Text in its tidy form, and spellings that look alike."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pgm_tan._support.arrays import Bools

Texts: TypeAlias = Sequence[str] | pa.Array

# Arrow matches faster than Python, but compiles the pattern anew for every call.
FEW_TEXTS = 200


def tidy(text: str) -> str:
    """Remove the differences that nobody can see: outer spaces, and how accents are stored."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip()


def folded(text: str) -> str:
    """Remove the differences of letter case, letter width and spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def tidy_all(texts: Texts) -> pa.Array:
    """Tidy many texts, of which a null becomes an empty one."""
    if not isinstance(texts, pa.Array | pa.ChunkedArray):
        texts = pa.array(texts, pa.large_string())
    if isinstance(texts, pa.ChunkedArray):
        texts = texts.combine_chunks()
    texts = without_nulls(texts)
    stored = _bytes(texts)
    if not len(stored) or (stored.min() > ord(" ") and stored.max() < 128):
        return texts
    texts = pc.ascii_trim_whitespace(texts)
    foreign = pc.invert(pc.string_is_ascii(texts))
    if not foreign.true_count:
        return texts
    tidied = pa.array(map(tidy, texts.filter(foreign).to_pylist()), texts.type)
    return pc.replace_with_mask(texts, foreign, tidied)


def without_nulls(texts: pa.Array) -> pa.Array:
    """Give texts one type, and make nulls empty, copying nothing unless that is needed."""
    texts = texts if texts.type == pa.large_string() else texts.cast(pa.large_string())
    return texts.fill_null("") if texts.null_count else texts


def characters_in(texts: pa.Array, characters: str) -> list[str]:
    """Return those of the characters that some text holds, at the speed of a scan of memory."""
    stored = _bytes(texts.cast(pa.large_string())).tobytes()
    return [each for each in characters if each.encode()[:1] in stored and each.encode() in stored]


def swapped(texts: pa.Array, first: str, second: str) -> pa.Array:
    """Exchange two ASCII characters in tidy texts, at the speed of a copy."""
    pair, offsets = (first + second).encode(), _offsets(texts)
    data = _bytes(texts).tobytes().translate(bytes.maketrans(pair, pair[::-1]))
    buffers = [None, pa.py_buffer(offsets - offsets[0]), pa.py_buffer(data)]
    return pa.Array.from_buffers(texts.type, len(texts), buffers)


def _offsets(texts: pa.Array) -> np.ndarray:
    return np.frombuffer(texts.buffers()[1], np.int64, len(texts) + 1, 8 * texts.offset)


def _bytes(texts: pa.Array) -> np.ndarray:
    data = texts.buffers()[2]
    if not len(texts) or data is None:
        return np.zeros(0, np.uint8)
    bounds = _offsets(texts)
    return np.frombuffer(data, np.uint8)[bounds[0] : bounds[-1]]


def matches(texts: pa.Array, pattern: str) -> Bools:
    """Say which texts match a pattern from end to end."""
    if len(texts) > FEW_TEXTS:
        return np.array(pc.match_substring_regex(texts, f"^(?:{pattern})$"))
    found = map(re.compile(pattern, re.ASCII).fullmatch, texts.to_pylist())
    return np.fromiter(map(bool, found), bool, len(texts))


def lookalikes(states: Iterable[str]) -> list[list[str]]:
    """Group the states that differ only in letter case, letter width, spacing or a full stop."""
    groups = defaultdict(list)
    for state in states:
        groups[re.sub(r"\.0?$", "", folded(state))].append(state)
    return [group for group in groups.values() if len(group) > 1]
