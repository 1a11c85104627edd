"""Finding a column's name as people type it."""

import re
from collections.abc import Hashable, Iterable

from pgm_tan._spelling.text import tidy
from pgm_tan._support.messages import unknown

_GUARD = re.compile(r"^'\s*(?=[-+=@])")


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
