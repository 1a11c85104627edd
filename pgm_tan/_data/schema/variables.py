"""A node of a network, and which of its states a value means, wherever the value comes from."""

import re
from bisect import bisect_left
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pgm_tan._data.schema.date_parts import write_days
from pgm_tan._data.spelling.text import folded, spaced, tidy
from pgm_tan._data.tables.columns import (
    as_number,
    is_missing,
    is_number,
    marks_missing,
    not_plain,
    plain,
)
from pgm_tan._data.tables.frames import as_pandas
from pgm_tan._data.tables.labels import label_array
from pgm_tan._support.limits import MAX_STATES
from pgm_tan._support.messages import listing, warn
from pgm_tan._support.types import Ints, without_caches

MISSING_LABEL, OTHER_LABEL = "missing", "any other"
_NUMBERS = (float, int)
_FIRST_BIN = re.compile(r"\(-inf, .*\]|le_(minus_)?\d\w*")  # as `binned` and an export spell it

_TRUTH = {"true": 1, "false": 0}
ANSWERS = {"yes": True, "no": False, "true": True, "false": False}


class Band(NamedTuple):
    """How a node groups the states of a finer one, which comes before it in the schema."""

    fine: int
    groups: tuple[int, ...]  # for each of the finer node's states


@dataclass(frozen=True)
class Variable:
    """A node's states. Its codes number them, and ``len(states)`` is the code of a missing value.

    A numeric node's states are its bins, then its special numbers, then any state for missing
    values.
    """

    name: Hashable
    states: tuple[Any, ...]
    cuts: tuple[float, ...] | None = None  # if numeric: a value equal to a cut is in the lower bin
    missing_state: bool = (
        False  # the last state stands for missing values, which are then not summed out
    )
    unseen: frozenset[int] = frozenset()  # states that no training row has, read as missing values
    special: tuple[float, ...] = ()  # numbers that are codes, not amounts
    dated: bool = False  # the numbers are days since 1970
    band: Band | None = None
    other_state: bool = (
        False  # the state before that for missing values takes any value unseen in training
    )
    aliases: tuple[str, ...] = field(default=(), compare=False)  # another name for each state

    __getstate__ = without_caches

    def __post_init__(self) -> None:
        check_name(self.name)
        check_states(self.name, len(self.states))

    @property
    def kind(self) -> str:
        """One of "categorical", "numeric" and "date"."""
        return "categorical" if self.cuts is None else "date" if self.dated else "numeric"

    @property
    def n_ordered(self) -> int:
        """How many of the first states have an order."""
        return 0 if self.cuts is None else len(self.cuts) + 1

    @property
    def has_intervals(self) -> bool:
        """Whether the states are ranges of numbers, and not a few whole numbers or categories."""
        return self.cuts is not None and isinstance(self.states[0], str)

    @property
    def code_of_missing(self) -> int:
        """The code of a row that has no value."""
        return len(self.states) - self.missing_state

    @property
    def code_of_unseen(self) -> int:
        """The code of a value that fits no state. Among numbers, a word counts as missing."""
        if self.cuts is None and not self.other_state:
            return len(self.states)
        return len(self.values) if self.other_state else self.code_of_missing

    @property
    def values(self) -> tuple[Any, ...]:
        """The states that stand for values of training."""
        return self.states[: self.code_of_missing - self.other_state]

    @property
    def has_lost_cuts(self) -> bool:
        """Whether the states are bins by their names alone, as in a network that lost its note."""
        return self.cuts is None and bool(_FIRST_BIN.fullmatch(str(self.states[0])))

    def code(self, value: Any) -> int | None:
        """Give a raw value's code, or None if training had nothing like it."""
        if self.cuts is not None and isinstance(value, _NUMBERS) and abs(value) < 1e300:
            return self._bin(value) if self.special else bisect_left(self.cuts, value)
        try:
            return self._seen[value]
        except KeyError:
            pass
        except TypeError:
            raise not_plain(self.name) from None
        if is_missing(value):
            return self.code_of_missing
        if self.cuts is None:
            if (state := self.find(value)) is not None:
                return None if state in self.unseen else state
        elif not self.dated and (number := as_number(value)) == number:
            return self._bin(number)
        return self.code_of_missing if marks_missing(value, self.holds_numbers) else None

    def find(self, value: Any) -> int | None:
        """Find the one state that a value can mean, even a state without training rows."""
        state = self._matcher.find(value)
        is_alias = state is None and isinstance(value, str) and value in self.aliases
        return self.aliases.index(value) if is_alias else state

    def recut(self, cuts: Iterable[float]) -> "Variable":
        """Make the same column's variable with other bins."""
        special = () if self.cuts is None else self.special
        fresh = binned(self.name, cuts, self.missing_state, special, self.dated)
        shift = fresh.n_ordered - self.n_ordered
        return replace(fresh, unseen=frozenset(code + shift for code in self.unseen if special))

    @cached_property
    def holds_numbers(self) -> bool:
        """Whether the column is one of numbers, binned or each a state."""
        return self.cuts is not None or all(type(value) in (int, float) for value in self.values)

    def _bin(self, number: float) -> int | None:
        if number in self.special:
            code = self.n_ordered + self.special.index(number)
            return None if code in self.unseen else code
        return bisect_left(self.cuts or (), number)

    @cached_property
    def _seen(self) -> dict[Any, int]:
        codes = {state: code for code, state in enumerate(self.states) if code not in self.unseen}
        aliases = {name: code for code, name in enumerate(self.aliases) if code not in self.unseen}
        return {None: self.code_of_missing, **aliases, **codes}

    @cached_property
    def _matcher(self) -> "Matcher":
        return Matcher(self.states)


def check_name(name: Hashable) -> None:
    """Refuse a name that stands for a missing value."""
    if pd.isna(name) is True:
        raise ValueError(f"A column is named {name!r}, which no node can be. Rename it.")


def check_states(name: Hashable, count: int) -> None:
    """Refuse a column with more states than its codes can number."""
    if count > MAX_STATES:
        raise ValueError(
            f"Column {name!r} has {count:,} states or more; the limit is {MAX_STATES:,}. Drop it "
            "if it is an identifier, or else group its values."
        )


def binned(
    name: Hashable,
    cuts: Iterable[float],
    missing_state: bool,
    special: Sequence[float] = (),
    dated: bool = False,
) -> Variable:
    """Make a numeric column's variable, whose states show their bounds."""
    cuts = tuple(map(float, cuts))
    check_states(name, len(cuts) + 1)
    bounds = pairwise(["-inf", *(write_days if dated else _readable)(cuts), "inf"])
    labels = [f"({low}, {high}{')' if high == 'inf' else ']'}" for low, high in bounds]
    states = (*labels, *special, *[MISSING_LABEL] * missing_state)
    return Variable(name, states, cuts, missing_state, special=tuple(special), dated=dated)


def counted(name: Hashable, values: Sequence[int], missing_state: bool) -> Variable:
    """Make the variable of a few rising whole numbers, in which any other goes to the nearest."""
    cuts = tuple(low / 2 + high / 2 for low, high in pairwise(values))
    return Variable(name, (*values, *[MISSING_LABEL] * missing_state), cuts, missing_state)


def categorical(
    name: Hashable, states: Sequence[Any], seen: Collection[Any], missing_state: bool
) -> Variable:
    """Make any other column's variable. A column without any value still gets one state."""
    unseen = frozenset(code for code, state in enumerate(states) if state not in seen)
    if missing_state:
        return Variable(name, (*states, unused(MISSING_LABEL, states)), None, True, unseen)
    if not states:
        return Variable(name, (MISSING_LABEL,), unseen=frozenset({0}))
    return Variable(name, tuple(states), unseen=unseen)


def unused(name: Hashable, taken: Collection[Hashable]) -> Hashable:
    """Add underscores to a name until it is not taken."""
    while name in taken:
        name = f"{name}_"
    return name


def count_states(variables: Sequence[Variable]) -> Ints:
    """The number of states of each variable."""
    return np.array([len(variable.states) for variable in variables], np.int64)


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


def states_index(variables: Sequence[Variable]) -> pd.Index:
    """Index the joint states of some variables, the last one changing fastest."""
    levels = [pd.Index(list(v.states), name=v.name, tupleize_cols=False) for v in variables]
    return levels[0] if len(levels) == 1 else pd.MultiIndex.from_product(levels)
