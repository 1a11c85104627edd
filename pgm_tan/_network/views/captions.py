"""States, names and numbers as a reader would say them."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from pgm_tan._data.schema.date_parts import MONTHS, WEEKDAYS
from pgm_tan._data.schema.schema import Schema
from pgm_tan._data.schema.variables import Variable
from pgm_tan._network.model.bin_values import bins_of
from pgm_tan._support.messages import printable


def state_labels(variable: Variable, whole: bool = False) -> list[str]:
    """Name each state: a bin as "up to 5", "5 to 12" or "over 12", and any other as it is.

    Among ``whole`` numbers, a bin goes by the first and the last that it holds.
    """
    labels = [visible(state) for state in variable.states]
    if not shows_bounds(variable):
        return labels
    if not (edges := edge_labels(variable)):
        return ["any", *labels[1:]]
    rest = labels[variable.n_ordered :]
    if whole:
        tops = [math.floor(cut) for cut in variable.cuts or ()]
        spans = (f"{b}" if a + 1 == b else f"{a + 1} to {b}" for a, b in pairwise(tops))
        return [f"up to {tops[0]}", *spans, f"over {tops[-1]}", *rest]
    first = "under" if labels[0].endswith(")") else "up to"
    last = "from" if labels[len(edges)].startswith("[") else "after" if variable.dated else "over"
    return [
        f"{first} {edges[0]}",
        *map("{} to {}".format, edges, edges[1:]),
        f"{last} {edges[-1]}",
        *rest,
    ]


def is_whole(schema: Schema, node: int) -> bool:
    """Tell whether a node's bins each hold some whole numbers, and no others."""
    variable, field = schema.nodes[node], schema.fields[schema.owners[node]]
    if (
        not shows_bounds(variable)
        or variable.dated
        or not (np.diff(np.floor(variable.cuts or ())) > 0).all()
    ):
        return False
    return bool(field.date_order) or bins_of(variable, field.profile).scale == 1  # an hour is whole


def calendar_order(variable: Variable) -> list[int] | None:
    """Put the states in the order of the year or of the week, if they are months or weekdays."""
    texts = [str(value).strip().lower() for value in variable.values]
    for names in (MONTHS, WEEKDAYS):
        starts = [name.lower() for name in names]
        if (
            variable.cuts is None
            and 2 < len(texts) <= len(names)
            and all(t[:3] in starts for t in texts)
        ):
            ordered = sorted(range(len(texts)), key=lambda k: starts.index(texts[k][:3]))
            return [*ordered, *range(len(texts), len(variable.states))]
    return None


def edge_labels(variable: Variable) -> list[str]:
    """Write the cuts of a variable that `shows_bounds`, as its states do."""
    return [state.split(", ")[1][:-1] for state in variable.states[: variable.n_ordered - 1]]


def shows_bounds(variable: Variable) -> bool:
    """Tell bins, whose states are intervals, from categories and from a few whole numbers."""
    return variable.cuts is not None and isinstance(variable.states[0], str)


def visible(value: object) -> str:
    """Write a name or a state on one line, in quotes if it would otherwise be blank."""
    text = printable(value)
    return text if text.strip() else repr(text)


def figure(value: float, form: str = ".3f") -> str:
    """Write a number, or a dash for one that could not be had."""
    return format(value, form) if value == value else "\N{EN DASH}"


def quantity(count: int, noun: str) -> str:
    """Write "1 row" or "2,000 rows"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def in_words(texts: Sequence[str], joint: str = "and") -> str:
    """Write "a, b and c"."""
    return f" {joint} ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))
