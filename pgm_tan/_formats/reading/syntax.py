"""What the readers share: blocks and words of a text, and tables from their numbers."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from pgm_tan._formats.nodes import Node, Nodes, States, table_shape
from pgm_tan._support.arrays import Floats
from pgm_tan._support.messages import listing

QUOTED = r'"(?:[^"\\]|\\.)*"'

Body = TypeVar("Body")


def without_comments(content: bytes, comment: str) -> str:
    """Decode a file, and drop what matches ``comment`` outside of quotes."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = content.decode("latin-1")
    return re.sub(f"({QUOTED})|{comment}", lambda match: match[1] or " ", text, flags=re.DOTALL)


def blocks(text: str) -> Iterator[tuple[str, str]]:
    """Yield the head and the body of each outermost ``head { body }``."""
    depth = start = opening = 0
    for mark in re.finditer(QUOTED + "|[{}]", text):
        if mark[0] == "{":
            opening, depth = opening if depth else mark.start(), depth + 1
        elif mark[0] == "}" and not (depth := depth - 1):
            yield text[start:opening].strip(), text[opening + 1 : mark.start()]
            start = mark.end()
    if rest := text[start:].strip():
        raise unexpected(rest)


def statements(body: str) -> list[str]:
    """Split a block's body at its semicolons."""
    return [each.strip() for each in re.findall(f'(?:{QUOTED}|[^;"]+)+', body) if each.strip()]


def words(text: str) -> list[str]:
    """Split a list of names at its commas or, if it has none, at its spaces."""
    bare = r'[^\s,"][^,"]*' if "," in re.sub(QUOTED, "", text) else r'[^\s"]+'
    found = re.findall(f"{QUOTED}|{bare}", text)
    return [word[1:-1].replace(r"\"", '"') if word[0] == '"' else word.strip() for word in found]


def family(text: str) -> list[str]:
    """Read ``child | parents``."""
    if not (names := [name for side in text.split("|") for name in words(side)]):
        raise ValueError("a table has no variable")
    return names


def numbers(text: str, shape: Sequence[int], name: str) -> Floats:
    """Read as many numbers as fill a shape, however they are grouped."""
    try:
        found = np.array(re.findall(r"[^\s,()]+", text), float)
    except ValueError as error:
        raise ValueError(f"the table of {name!r} holds more than numbers ({error})") from None
    if len(found) != math.prod(shape):
        raise ValueError(
            f"the table of {name!r} has {len(found):,} numbers where it needs {math.prod(shape):,}"
        )
    return found.reshape(shape)


def assemble(
    variables: Sequence[tuple[str, Sequence[str]]],
    tables: Sequence[tuple[Sequence[str], Body]],
    read: Callable[[Body, str, Sequence[str], States], Floats],
) -> Nodes:
    """Pair each variable and its states with the one table whose family starts with it."""
    states, counts = dict(variables), Counter(names[0] for names, _ in tables)
    if not states:
        raise ValueError("it has no variables")
    if twice := [name for name, count in Counter(n for n, _ in variables).items() if count > 1]:
        raise ValueError(f"it declares {listing(twice)} twice")
    if wrong := [name for name in states if counts[name] != 1]:
        raise ValueError(f"it must have exactly one table for {listing(wrong)}")
    nodes = {}
    for (name, *parents), body in tables:
        table = read(body, name, parents, states)
        nodes[name] = Node(tuple(states[name]), tuple(parents), table)
    return {name: nodes[name] for name in states}


def row_by_row(text: str, name: str, parents: Sequence[str], states: States) -> Floats:
    """Read a whole table in which the node's own state changes fastest."""
    return numbers(text, table_shape(name, parents, states), name)


def unexpected(text: str) -> ValueError:
    """Make the error for text that is cut short, or is no part of a discrete Bayesian network."""
    return ValueError(f"{' '.join(text[:60].split())!r} is no whole part of a discrete network")
