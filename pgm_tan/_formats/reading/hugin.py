"""Hugin's NET language, as far as it describes discrete chance nodes by tables."""

import re

from pgm_tan._formats.nodes import Nodes
from pgm_tan._formats.reading import syntax


def read_hugin(content: bytes) -> Nodes:
    """Read every node's states and every potential's data, passing over other attributes."""
    variables, tables = [], []
    for head, body in syntax.blocks(syntax.without_comments(content, r"%[^\n]*")):
        if found := re.fullmatch(r"(?:discrete\s+)?node\s+(\S+)", head):
            variables.append((found[1], syntax.words(_attribute(body, "states", found[1]))))
        elif found := re.fullmatch(r"potential\s*\((.*)\)", head, re.DOTALL):
            names = syntax.family(found[1])
            tables.append((names, _attribute(body, "data", names[0])))
        elif head != "net":
            raise syntax.unexpected(head)
    return syntax.assemble(variables, tables, syntax.row_by_row)


def _attribute(body: str, key: str, name: str) -> str:
    for statement in syntax.statements(body):
        if found := re.fullmatch(rf"{key}\s*=\s*\((.*)\)", statement, re.DOTALL):
            return found[1]
    raise ValueError(f"{name!r} has no {key}")
