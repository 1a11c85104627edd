"""Text in its tidy form, spellings that look alike, and a column's name as people type it."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pgm_tan._support.messages import unknown
from pgm_tan._support.types import Bools

Texts: TypeAlias = Sequence[str] | pa.Array

# Arrow matches faster than Python, but compiles the pattern anew for every call.
FEW_TEXTS = 200

_SHORT_WORDS = ("no", "y", "n", "m", "f", "t")
_WORD = re.compile(r"(?<!\w)[^\W\d_]{3,}(?![^\W_])")
_DOUBLED_LETTERS = re.compile(r"(?:([a-z])\1+)+|([a-z])/\2")
_MOST_SLIPS = 1 / 3  # of the rows; a spelling that is any commoner may well be meant

_GUARD = re.compile(r"^'\s*(?=[-+=@])")


def tidy(text: str) -> str:
    """Remove the differences that nobody can see: outer spaces, and how accents are stored."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip()


def folded(text: str) -> str:
    """Remove the differences of letter case, letter width and spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def spaced(text: str) -> str:
    """Remove the differences of letter width and spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).split())


def respellings(rows: Mapping[Any, float]) -> dict[str, str]:
    """Map each other spelling of a text to the commonest, given the rows of a column's values.

    Spacing and letter width never tell texts apart, and letter case does only among codes.
    """
    groups = _alike((value for value in rows if isinstance(value, str)), folded)
    if _are_codes(groups, rows):
        groups = [part for group in groups for part in _alike(group, spaced)]
    names: dict[str, str] = {}
    for group in groups:
        name = max(group, key=lambda text: (rows[text], text == spaced(text), text))
        names |= {text: name for text in group if text != name}
    return names


def places_among(values: Collection[Any], names: Sequence[Any]) -> list[int]:
    """Find each value among some names, in any spelling that fits just one of them; else -1."""
    exact = {name: place for place, name in enumerate(names)}
    places = [exact.get(value, -1) for value in values]
    for key in (spaced, folded) if -1 in places else ():
        fitting: dict[str, int] = {}
        for name in (name for name in exact if isinstance(name, str)):
            fitting[key(name)] = -1 if key(name) in fitting else exact[name]
        pairs = zip(values, places, strict=True)
        places = [
            fitting.get(key(v), -1) if at < 0 and isinstance(v, str) else at for v, at in pairs
        ]
    return places


def _alike(texts: Iterable[str], key: Callable[[str], str]) -> list[list[str]]:
    groups = defaultdict(list)
    for text in texts:
        groups[key(text)].append(text)
    return [group for group in groups.values() if len(group) > 1]


def _are_codes(groups: list[list[str]], rows: Mapping[Any, float]) -> bool:
    """Tell whether letter case has a meaning: in genotypes, and in non-words that often vary."""
    cased = []
    for group in groups:
        forms: Any = Counter()
        for text in group:
            forms[spaced(text)] += rows[text]
        cased += [forms] * (len(forms) > 1)
    if any(_is_heterozygous(form) for forms in cased for form in forms):
        return True
    others = [forms for forms in cased if not _spell_a_word(list(forms))]
    slips = sum(forms.total() - max(forms.values()) for forms in others)
    return 2 * len(others) > len(cased) and slips > _MOST_SLIPS * sum(f.total() for f in others)


def _is_heterozygous(text: str) -> bool:
    """Tell Aa, A/a and AaBB."""
    return not (text.islower() or text.isupper()) and bool(_DOUBLED_LETTERS.fullmatch(text.lower()))


def _spell_a_word(forms: list[str]) -> bool:
    """A word has at most one spelling with capitals inside it, as iPhone has."""
    odd = [form for form in forms if form not in (form.upper(), form.title(), form.capitalize())]
    text = forms[0].lower()
    return sum(not form.islower() for form in odd) < 2 and (
        text in _SHORT_WORDS or bool(_WORD.search(text))
    )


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
    """Group the states that are not spellings of one text only because of a full stop."""
    groups = _alike(states, lambda state: re.sub(r"\.0?$", "", folded(state)))
    return [group for group in groups if len(set(map(folded, group))) > 1]


def unguarded(text: str) -> str:
    """Remove the apostrophe that keeps a spreadsheet from taking a text for a formula."""
    return _GUARD.sub("", text)


def find_name(name: Hashable, names: Iterable[Hashable]) -> Hashable | None:
    """Find a name as it is spelt or, if that leaves no doubt, in another letter case or guarded."""
    wanted = tidy(str(name))
    loosely = unguarded(wanted).casefold()
    alike = [each for each in names if unguarded(tidy(str(each))).casefold() == loosely]
    found = [each for each in alike if tidy(str(each)) == wanted] or alike
    return found[0] if len(found) == 1 else None


def require_name(name: Hashable, names: Iterable[Hashable], what: str = "column") -> Hashable:
    """Find a name that the user typed, or refuse it with a suggestion."""
    choices = list(names)
    found = find_name(name, choices)
    if found is None:
        raise unknown(what, name, choices)
    return found


def split_assignment(text: str, names: Iterable[Hashable]) -> tuple[Hashable, str] | None:
    """Read NAME=VALUE for one of some names. Both may hold an equals sign: ``income=<=50K``."""
    for at in (at for at, char in enumerate(text) if char == "="):
        if (name := find_name(text[:at], names)) is not None:
            return name, text[at + 1 :]
    return None
