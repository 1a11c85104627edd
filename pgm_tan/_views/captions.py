"""States, names and numbers as a reader would say them."""

from collections.abc import Sequence

from pgm_tan._schema.variables import Variable
from pgm_tan._support.messages import printable


def state_labels(variable: Variable) -> list[str]:
    """Name each state: a bin as "up to 5", "5 to 12" or "over 12", and any other as it is."""
    labels = [visible(state) for state in variable.states]
    if not shows_bounds(variable):
        return labels
    edges = edge_labels(variable)
    if not edges:
        return ["any", *labels[1:]]
    inner = map("{} to {}".format, edges, edges[1:])
    last = f"{'after' if variable.dated else 'over'} {edges[-1]}"
    return [f"up to {edges[0]}", *inner, last, *labels[variable.n_ordered :]]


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
