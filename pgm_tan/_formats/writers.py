"""Writing network files for other tools: BIF, XMLBIF 0.3 and Hugin's NET.

pgmpy's writers go cell by cell, and round Hugin's tables to eight decimals. The names here are
plain identifiers already, so nothing needs escaping. Each writer gives the file's lines.
"""

from collections.abc import Callable, Iterator
from itertools import product

import numpy as np

from pgm_tan._formats.nodes import Nodes
from pgm_tan._support.types import Floats


def write_xmlbif(nodes: Nodes, note: str | None) -> Iterator[str]:
    """Put the note on the first node, where pgmpy's reader keeps it."""
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield '<BIF VERSION="0.3">\n<NETWORK>\n<NAME>classifier</NAME>'
    for place, (name, node) in enumerate(nodes.items()):
        yield f'<VARIABLE TYPE="nature">\n  <NAME>{name}</NAME>'
        yield from (f"  <OUTCOME>{state}</OUTCOME>" for state in node.states)
        if note and place == 0:
            yield f"  <PROPERTY>{note}</PROPERTY>"
        yield "</VARIABLE>"
    for name, node in nodes.items():
        yield f"<DEFINITION>\n  <FOR>{name}</FOR>"
        yield from (f"  <GIVEN>{parent}</GIVEN>" for parent in node.parents)
        yield f"  <TABLE>{' '.join(_rows(node.table, ' '))}</TABLE>\n</DEFINITION>"
    yield "</NETWORK>\n</BIF>"


def write_bif(nodes: Nodes, note: str | None) -> Iterator[str]:
    """Label each row of a table with its parents' states."""
    if note:
        yield f"// {note}"
    yield "network classifier {\n}"
    for name, node in nodes.items():
        yield f"variable {name} {{"
        yield f"    type discrete [ {len(node.states)} ] {{ {', '.join(node.states)} }};\n}}"
    for name, node in nodes.items():
        parents = ", ".join(map(str, node.parents))
        yield f"probability ( {name}{f' | {parents}' if parents else ''} ) {{"
        contexts = product(*(nodes[parent].states for parent in node.parents))
        for context, row in zip(contexts, _rows(node.table, ", "), strict=True):
            yield f"    ( {', '.join(context)} ) {row};" if context else f"    table {row};"
        yield "}"


def write_hugin(nodes: Nodes, note: str | None) -> Iterator[str]:
    """Nest each table in brackets, one level for each parent."""
    if note:
        yield f"% {note}"
    yield "net {\n}"
    for name, node in nodes.items():
        states = " ".join(f'"{state}"' for state in node.states)
        yield f"node {name} {{\n    states = ({states});\n}}"
    for name, node in nodes.items():
        yield f"potential ({' '.join(map(str, (name, '|', *node.parents)))}) {{"
        yield f"    data = {_nested(node.table)};\n}}"


def _rows(table: Floats, separator: str) -> Iterator[str]:
    """Write each distribution with all its digits. The last parent changes fastest."""
    return (separator.join(map(repr, row)) for row in table.reshape(-1, table.shape[-1]).tolist())


def _nested(table: Floats) -> str:
    if table.ndim == 1:
        return f"({' '.join(np.format_float_positional(p, trim='0') for p in table)})"
    return "({})".format("\n  ".join(map(_nested, table)))


WRITERS: dict[str, Callable[[Nodes, str | None], Iterator[str]]] = {
    ".xmlbif": write_xmlbif,
    ".xml": write_xmlbif,
    ".bifxml": write_xmlbif,
    ".bif": write_bif,
    ".net": write_hugin,
}
