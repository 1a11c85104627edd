"""BIF, the interchange format of JavaBayes, bnlearn, pgmpy and pyAgrum."""

import math
import re
from collections.abc import Sequence

import numpy as np

from pgm_tan._formats.nodes import Nodes, States, table_shape
from pgm_tan._formats.reading import syntax
from pgm_tan._support.arrays import Floats

_MOST_DEFAULTED_CELLS = 10_000_000  # since one default row can fill a table of any size


def read_bif(content: bytes) -> Nodes:
    """Read every variable and table, passing over properties."""
    variables, tables = [], []
    for head, body in syntax.blocks(syntax.without_comments(content, r"//[^\n]*|/\*.*?\*/")):
        if found := re.fullmatch(r'variable\s*"?(.+?)"?', head):
            variables.append((found[1], _states(found[1], body)))
        elif found := re.fullmatch(r"probability\s*\((.*)\)", head, re.DOTALL):
            tables.append((syntax.family(found[1]), body))
        elif not head.startswith("network"):
            raise syntax.unexpected(head)
    states = dict(variables)
    sizes = [(math.prod(len(states.get(n, ())) for n in own), own[0]) for own, _ in tables]
    if (cells := sum(size for size, _ in sizes)) > len(content) + _MOST_DEFAULTED_CELLS:
        raise ValueError(
            f"its tables have {cells:,} cells, and the limit for those that it does not spell out "
            f"is {_MOST_DEFAULTED_CELLS:,}; give {max(sizes)[1]!r} fewer parents"
        )
    return syntax.assemble(variables, tables, _table)


def _states(name: str, body: str) -> list[str]:
    for statement in syntax.statements(body):
        if found := re.fullmatch(r"(?s)type\s+discrete\s*\[\s*(\d+)\s*\]\s*\{(.*)\}", statement):
            if len(states := syntax.words(found[2])) != int(found[1]):
                raise ValueError(f"{name!r} declares {found[1]} states, but lists {len(states)}")
            return states
    raise ValueError(f"{name!r} is not a discrete variable with a list of states")


def _table(body: str, name: str, parents: Sequence[str], states: States) -> Floats:
    """Fill a table from one list, or from rows and a default for the others."""
    *above, own = shape = table_shape(name, parents, states)
    table, default = np.full(shape, np.nan), np.full(own, np.nan)
    places = [{state: k for k, state in enumerate(states[parent])} for parent in parents]
    for statement in syntax.statements(body):
        if statement.startswith("("):
            given, _, row = statement[1:].rpartition(")")
            if not np.isnan(table[cell := _row(given, places, name)]).all():
                raise ValueError(f"the table of {name!r} has two rows for {syntax.words(given)}")
            table[cell] = syntax.numbers(row, [own], name)
        elif statement.startswith("table"):  # in which the node's own state changes slowest
            table = np.moveaxis(syntax.numbers(statement[5:], [own, *above], name), 0, -1)
        elif statement.startswith("default"):
            default = syntax.numbers(statement[7:], [own], name)
        elif not statement.startswith("property"):
            raise syntax.unexpected(statement)
    return np.where(np.isnan(table).all(axis=-1, keepdims=True), default, table)


def _row(given: str, places: Sequence[dict[str, int]], name: str) -> tuple[int, ...]:
    labels = [given.strip()] if len(places) == 1 and '"' not in given else syntax.words(given)
    try:
        return tuple(known[label] for known, label in zip(places, labels, strict=True))
    except (KeyError, ValueError):
        raise ValueError(
            f"the table of {name!r} has a row for {labels}, which are not its parents' states"
        ) from None
