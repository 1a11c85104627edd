"""Which state a value means: the same rule for a DataFrame, a file's cell and a typed question."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from pgm_tan._spelling.text import folded, spaced, tidy
from pgm_tan._support.messages import listing, warn
from pgm_tan._tables.columns import as_number, is_number, plain
from pgm_tan._tables.frames import as_pandas
from pgm_tan._tables.labels import label_array

_TRUTH = {"true": 1, "false": 0}
ANSWERS = {"yes": True, "no": False, "true": True, "false": False}


class Matcher:
    """Finds a value among states: exactly, else as tidy text, else by what it spells.

    The first of these under which any state fits decides. If several fit, the value is unseen.
    """

    def __init__(self, states: Sequence[Any]) -> None:
        self.keys: list[Callable[[Any], Any]] = [plain, _tidied, _spaced, _meaning, _answer]
        if any(map(is_number, states)):
            self.keys.append(_amount)
        self.groups = [_grouped(states, key) for key in self.keys]

    def find(self, value: Any) -> int | None:
        """Give the position of the one state that a value can mean."""
        for key, groups in zip(self.keys, self.groups, strict=True):
            if found := groups.get(key(value)):
                return found[0] if len(found) == 1 else None
        return None


def as_classes(y: Any, classes: Sequence[Any] | np.ndarray) -> Any:
    """Spell true labels as some classes are spelt, and point out those that are none of them."""
    y, names = as_pandas(y), np.asarray(classes, object).tolist()
    codes, found = pd.factorize(np.asarray(y, dtype=object).ravel(), use_na_sentinel=False)
    places = list(map(Matcher(names).find, found))
    if new := [label for label, place in zip(found, places, strict=True) if place is None]:
        warn(
            f"y holds {listing(new, 5)}, but the model's classes are {listing(names)}. "
            "Those rows count as wrong: check their spelling."
        )
    meant = [label if at is None else names[at] for label, at in zip(found, places, strict=True)]
    if meant == found.tolist():
        return y
    labels = label_array(meant)[codes]
    return pd.Series(labels, y.index, name=y.name) if isinstance(y, pd.Series) else labels


def _grouped(states: Sequence[Any], key: Callable[[Any], Any]) -> dict[Any, list[int]]:
    groups: dict[Any, list[int]] = {}
    for position, state in enumerate(states):
        groups.setdefault(key(state), []).append(position)
    return groups


def _tidied(value: Any) -> Any:
    return tidy(value) if isinstance(value, str) else value


def _spaced(value: Any) -> Any:
    return spaced(value) if isinstance(value, str) else value


def _meaning(value: Any) -> Any:
    """The number or truth value that a value spells, or else its text in one letter case."""
    if isinstance(value, bool) or is_number(value):
        return value
    text = folded(str(value))
    for read in (int, float):
        with suppress(ValueError):
            if (number := read(text)) == number and "_" not in text:
                return number
    return _TRUTH.get(text, text)


def _answer(value: Any) -> Any:
    """Yes or no, of which many tools make booleans as they read a file."""
    text = tidy(str(value)).casefold()
    return ANSWERS.get(text, text)


def _amount(value: Any) -> Any:
    """A number written with a unit or with separators, as 5% is for the state 5."""
    return as_number(value) if isinstance(value, str) else value
