"""Reading other tools' network files: BIF, XMLBIF 0.3 and Hugin's NET.

pgmpy's readers take seconds to minutes, and misread some proper files in silence: a BIF table's
default row, a Hugin state with a space in it.
"""

import math
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import TypeVar
from xml.etree import ElementTree

import numpy as np

from pgm_tan._data.files.arff import unescaped
from pgm_tan._formats.nodes import NOTE_KEY, Node, Nodes, States, check_nodes, table_shape
from pgm_tan._support.messages import listing
from pgm_tan._support.types import Floats

_MOST_DEFAULTED_CELLS = 10_000_000  # since one default row can fill a table of any size

# pyAgrum writes states such as [0;18.5[ without quotes, so not every semicolon ends an attribute.
_HUGIN_END = r";(?=\s*(?:\w+\s*=|\Z))"

QUOTED = r'"(?:[^"\\]|\\.)*"'

Body = TypeVar("Body")


def read_bif(content: bytes) -> Nodes:
    """Read every variable and table, passing over properties."""
    variables, tables = [], []
    for head, body in blocks(without_comments(content, r"//[^\n]*|/\*.*?\*/")):
        if found := re.fullmatch(r'variable\s*"?(.+?)"?', head):
            variables.append((found[1], _bif_states(found[1], body)))
        elif found := re.fullmatch(r"probability\s*\((.*)\)", head, re.DOTALL):
            tables.append((family(found[1]), body))
        elif not head.startswith("network"):
            raise unexpected(head)
    states = dict(variables)
    sizes = [(math.prod(len(states.get(n, ())) for n in own), own[0]) for own, _ in tables]
    if (cells := sum(size for size, _ in sizes)) > len(content) + _MOST_DEFAULTED_CELLS:
        raise ValueError(
            f"its tables have {cells:,} cells, and the limit for those that it does not spell out "
            f"is {_MOST_DEFAULTED_CELLS:,}; give {max(sizes)[1]!r} fewer parents"
        )
    return assemble(variables, tables, _bif_table)


def _bif_states(name: str, body: str) -> list[str]:
    for statement in statements(body):
        if found := re.fullmatch(r"(?s)type\s+discrete\s*\[\s*(\d+)\s*\]\s*\{(.*)\}", statement):
            if len(states := words(found[2])) != int(found[1]):
                raise ValueError(f"{name!r} declares {found[1]} states, but lists {len(states)}")
            return states
    raise ValueError(f"{name!r} is not a discrete variable with a list of states")


def _bif_table(body: str, name: str, parents: Sequence[str], states: States) -> Floats:
    """Fill a table from one list, or from rows and a default for the others."""
    *above, own = shape = table_shape(name, parents, states)
    table, default = np.full(shape, np.nan), np.full(own, np.nan)
    places = [{state: k for k, state in enumerate(states[parent])} for parent in parents]
    for statement in statements(body):
        if statement.startswith("("):
            given, _, row = statement[1:].rpartition(")")
            if not np.isnan(table[cell := _bif_row(given, places, name)]).all():
                raise ValueError(f"the table of {name!r} has two rows for {words(given)}")
            table[cell] = numbers(row, [own], name)
        elif statement.startswith("table"):  # in which the node's own state changes slowest
            table = np.moveaxis(numbers(statement[5:], [own, *above], name), 0, -1)
        elif statement.startswith("default"):
            default = numbers(statement[7:], [own], name)
        elif not statement.startswith("property"):
            raise unexpected(statement)
    return np.where(np.isnan(table).all(axis=-1, keepdims=True), default, table)


def _bif_row(given: str, places: Sequence[dict[str, int]], name: str) -> tuple[int, ...]:
    labels = [given.strip()] if len(places) == 1 and '"' not in given else words(given)
    try:
        return tuple(known[label] for known, label in zip(places, labels, strict=True))
    except (KeyError, ValueError):
        raise ValueError(
            f"the table of {name!r} has a row for {labels}, which are not its parents' states"
        ) from None


def read_xmlbif(content: bytes) -> Nodes:
    """Read every variable and definition, passing over properties."""
    try:
        root = ElementTree.fromstring(content)
    except (ElementTree.ParseError, LookupError) as error:
        raise ValueError(f"it is not whole XML ({error})") from None
    variables = []
    for variable in root.iterfind("NETWORK/VARIABLE"):
        name, kind = _xml_text(variable, "NAME"), variable.get("TYPE", "nature")
        if kind not in ("nature", "discrete"):
            raise ValueError(f"{name!r} is a {kind} node, and only chance nodes can be read")
        variables.append((name, _xml_texts(variable, "OUTCOME")))
    tables = [
        ([_xml_text(table, "FOR"), *_xml_texts(table, "GIVEN")], _xml_text(table, "TABLE"))
        for table in root.iterfind("NETWORK/DEFINITION")
    ]
    return assemble(variables, tables, row_by_row)


def _xml_texts(element: ElementTree.Element, tag: str) -> list[str]:
    return [_as_meant((child.text or "").strip()) for child in element.iterfind(tag)]


def _as_meant(text: str) -> str:
    """Undo Weka's quoting. It quotes only where it must, so any other quotes are part of a name."""
    found = re.fullmatch(r"'((?:\\.|[^'\\])*)'", text)
    needed = found and (found[1] in ("", "?") or re.search(r"[\\ ,{}]", found[1]))
    return unescaped(text[1:-1]) if needed else text


def _xml_text(element: ElementTree.Element, tag: str) -> str:
    if len(found := _xml_texts(element, tag)) != 1:
        raise ValueError(f"a {element.tag} needs one {tag}, not {len(found)}")
    return found[0]


def read_hugin(content: bytes) -> Nodes:
    """Read every node's states and every potential's data, passing over other attributes."""
    found_blocks = list(blocks(without_comments(content, r"%[^\n]*")))
    if len(found_blocks) == 1 and re.fullmatch(r"class\s+\S+", found_blocks[0][0]):
        # A class's own attributes stand between its blocks, and each ends in a semicolon.
        inner = blocks(found_blocks[0][1] + " net {}")
        found_blocks = [(head.rpartition(";")[2].strip(), body) for head, body in inner]
    variables, tables = [], []
    for head, body in found_blocks:
        if found := re.fullmatch(r"(?:discrete\s+)?node\s+(\S+)", head):
            variables.append((found[1], _hugin_states(found[1], _hugin_lists(body))))
        elif found := re.fullmatch(r"potential\s*\((.*)\)", head, re.DOTALL):
            if (data := _hugin_lists(body).get("data")) is None:
                raise ValueError(f"{family(found[1])[0]!r} has no data")
            tables.append((family(found[1]), data))
        elif head != "net":
            raise unexpected(head)
    return assemble(variables, tables, _hugin_table)


def _hugin_lists(body: str) -> dict[str, str]:
    """Give the attributes whose values stand in brackets."""
    ends = [mark.end() for mark in re.finditer(f"{QUOTED}|{_HUGIN_END}", body) if mark[0] == ";"]
    texts = (body[start:stop] for start, stop in pairwise([0, *ends, len(body)]))
    found = (re.fullmatch(r"\s*(\w+)\s*=\s*\((.*)\)\s*;?\s*", text, re.DOTALL) for text in texts)
    return {each[1]: each[2] for each in found if each}


def _hugin_states(name: str, lists: dict[str, str]) -> list[str]:
    """A node of numbers or of intervals may leave its labels blank, and give their values."""
    if "states" not in lists:
        raise ValueError(f"{name!r} has no states")
    labels, values = words(lists["states"]), lists.get("state_values", "").split()
    if len(values) == len(labels) + 1:
        values = [f"{low} - {high}" for low, high in pairwise(values)]
    pairs = zip(labels, values if len(values) == len(labels) else labels, strict=True)
    return [label or value for label, value in pairs]


def _hugin_table(data: str, name: str, parents: Sequence[str], states: States) -> Floats:
    """Hugin scales each row to a sum of 1, so a row may hold counts or percentages."""
    table = row_by_row(data, name, parents, states)
    totals = table.sum(axis=-1, keepdims=True)
    return table / np.where(
        (totals > 0) & (abs(totals - 1) > 1e-9) & np.isfinite(totals), totals, 1
    )


READERS: dict[str, Callable[[bytes], Nodes]] = {
    ".bif": read_bif,
    ".xmlbif": read_xmlbif,
    ".xml": read_xmlbif,
    ".bifxml": read_xmlbif,
    ".net": read_hugin,
}


def read_nodes(path: str | os.PathLike[str]) -> tuple[Nodes, str | None]:
    """Read a network in the format that the path's extension names, and its note if it has one."""
    extension = Path(path).suffix.lower()
    if extension not in READERS:
        raise ValueError(
            f"A target is for a network in a file that ends in one of {', '.join(READERS)}, and "
            f"{path} does not. A model file knows its own class: leave the target out."
        )
    content = Path(path).expanduser().read_bytes()
    # Weka calls its XMLBIF files .bif, and pgmpy's save writes BIF into a file called .xml.
    if extension != ".net":
        extension = ".xml" if b"<BIF" in content.upper().replace(b"\0", b"") else ".bif"
    try:
        check_nodes(nodes := READERS[extension](content))
    except ValueError as error:
        raise ValueError(
            f"Cannot read the network {path}: {str(error).rstrip('.')}. Correct the file, or "
            "export it again."
        ) from None
    note = re.search(rf"{NOTE_KEY} = (\w+)".encode(), content)
    return nodes, note[1].decode() if note else None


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
