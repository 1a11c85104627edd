"""A node of a network, as the user's column maps onto it."""

from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from pgm_tan._core.arrays import Ints
from pgm_tan._data.columns import is_number, plain
from pgm_tan._support.limits import MAX_STATES

GAP_LABEL = "missing"


@dataclass(frozen=True)
class Variable:
    """A column's states. Its codes number them, and ``len(states)`` is the code of a gap."""

    name: Hashable
    states: tuple[Any, ...]
    cuts: tuple[float, ...] | None = None  # if numeric: a value equal to a cut is in the lower bin
    gap_state: bool = False  # the last state stands for gaps, which are then not summed out
    unseen: frozenset[int] = frozenset()  # states that no training row has, read as gaps

    def __post_init__(self) -> None:
        if pd.isna(self.name) is True:
            raise ValueError(f"A column is named {self.name!r}, which no node can be. Rename it.")
        check_states(self.name, len(self.states))

    @property
    def kind(self) -> str:
        """Either "numeric" or "categorical"."""
        return "categorical" if self.cuts is None else "numeric"

    @property
    def code_of_missing(self) -> int:
        """The code of a row that has no value."""
        return len(self.states) - self.gap_state

    def find(self, value: Any) -> int | None:
        """Find a value's state, also for a number as text or the reverse, or spaced otherwise."""
        if value in self._codes:
            return self._codes[value]
        if self.cuts is not None or isinstance(value, bool):
            return None
        if isinstance(value, str):
            spelt = self._codes_of_spellings.get(_spelt(value))
            return self._codes_of_trimmed.get(value.strip(), spelt)
        return self._codes_of_text.get(value) if is_number(value) else None

    @cached_property
    def _codes(self) -> dict[Any, int]:
        return {state: code for code, state in enumerate(self.states)}

    @cached_property
    def _codes_of_spellings(self) -> dict[Any, int]:
        """The states that are not text, under what their text would be read as."""
        return {_spelt(str(s)): code for s, code in self._codes.items() if not isinstance(s, str)}

    @cached_property
    def _codes_of_text(self) -> dict[Any, int]:
        """The states that are text, under the number that they spell if no other does."""
        return self._text_states_by(_spelt)

    @cached_property
    def _codes_of_trimmed(self) -> dict[Any, int]:
        """Pandas keeps the spaces around a file's cells, and `read_table` does not."""
        return self._text_states_by(str.strip)

    def _text_states_by(self, key: Callable[[str], Any]) -> dict[Any, int]:
        groups: dict[Any, list[int]] = {}
        for state, code in self._codes.items():
            if isinstance(state, str):
                groups.setdefault(key(state), []).append(code)
        return {shared: codes[0] for shared, codes in groups.items() if len(codes) == 1}


def check_states(name: Hashable, count: int) -> None:
    """Refuse a column with more states than its codes can number."""
    if count > MAX_STATES:
        raise ValueError(
            f"Column {name!r} has {count:,} states or more; the limit is {MAX_STATES:,}. Drop it "
            "if it is an identifier, or else group its values."
        )


def binned(name: Hashable, cuts: Iterable[float], gap_state: bool) -> Variable:
    """Make a numeric column's variable, whose states show their bounds."""
    cuts = tuple(map(float, cuts))
    check_states(name, len(cuts) + 1)
    bounds = pairwise(["-inf", *_readable(cuts), "inf"])
    labels = [f"({low}, {high}{')' if high == 'inf' else ']'}" for low, high in bounds]
    return Variable(name, (*labels, GAP_LABEL) if gap_state else tuple(labels), cuts, gap_state)


def categorical(
    name: Hashable, states: Sequence[Any], seen: Collection[Any], gap_state: bool
) -> Variable:
    """Make any other column's variable. A column without any value still gets one state."""
    unseen = frozenset(code for code, state in enumerate(states) if state not in seen)
    if gap_state:
        return Variable(name, (*states, unused(GAP_LABEL, states)), None, True, unseen)
    if not states:
        return Variable(name, (GAP_LABEL,), unseen=frozenset({0}))
    return Variable(name, tuple(states), unseen=unseen)


def unused(name: Hashable, taken: Collection[Hashable]) -> Hashable:
    """Add underscores to a name until it is not taken."""
    while name in taken:
        name = f"{name}_"
    return name


def count_states(variables: Sequence[Variable]) -> Ints:
    """The number of states of each variable."""
    return np.array([len(variable.states) for variable in variables], np.int64)


def _spelt(text: str) -> Any:
    """The number that a text spells, or else the text in one letter case."""
    for read in (int, float):
        try:
            return plain(read(text))
        except ValueError:
            continue
    return text.strip().casefold()


def _readable(cuts: Sequence[float]) -> list[str]:
    """Write cuts to six digits, or as many more as keep a decimal place and tell them apart."""
    for digits in range(6, 18):
        texts = [
            f"{cut:.{max(digits, len(f'{abs(cut):.0f}') + 1) if abs(cut) < 1e15 else digits}g}"
            for cut in cuts
        ]
        if len(set(texts)) == len(texts):
            break
    return texts
