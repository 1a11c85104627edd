"""Hugin's NET language, as far as it describes discrete chance nodes by tables."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from pgm_tan._formats.nodes import Nodes, States
from pgm_tan._formats.reading import syntax
from pgm_tan._support.arrays import Floats

# pyAgrum writes states such as [0;18.5[ without quotes, so not every semicolon ends an attribute.
_END = r";(?=\s*(?:\w+\s*=|\Z))"


def read_hugin(content: bytes) -> Nodes:
    """Read every node's states and every potential's data, passing over other attributes."""
    blocks = list(syntax.blocks(syntax.without_comments(content, r"%[^\n]*")))
    if len(blocks) == 1 and re.fullmatch(r"class\s+\S+", blocks[0][0]):
        # A class's own attributes stand between its blocks, and each ends in a semicolon.
        inner = syntax.blocks(blocks[0][1] + " net {}")
        blocks = [(head.rpartition(";")[2].strip(), body) for head, body in inner]
    variables, tables = [], []
    for head, body in blocks:
        if found := re.fullmatch(r"(?:discrete\s+)?node\s+(\S+)", head):
            variables.append((found[1], _states(found[1], _lists(body))))
        elif found := re.fullmatch(r"potential\s*\((.*)\)", head, re.DOTALL):
            if (data := _lists(body).get("data")) is None:
                raise ValueError(f"{syntax.family(found[1])[0]!r} has no data")
            tables.append((syntax.family(found[1]), data))
        elif head != "net":
            raise syntax.unexpected(head)
    return syntax.assemble(variables, tables, _table)


def _lists(body: str) -> dict[str, str]:
    """Give the attributes whose values stand in brackets."""
    ends = [mark.end() for mark in re.finditer(f"{syntax.QUOTED}|{_END}", body) if mark[0] == ";"]
    texts = (body[start:stop] for start, stop in pairwise([0, *ends, len(body)]))
    found = (re.fullmatch(r"\s*(\w+)\s*=\s*\((.*)\)\s*;?\s*", text, re.DOTALL) for text in texts)
    return {each[1]: each[2] for each in found if each}


def _states(name: str, lists: dict[str, str]) -> list[str]:
    """A node of numbers or of intervals may leave its labels blank, and give their values."""
    if "states" not in lists:
        raise ValueError(f"{name!r} has no states")
    labels, values = syntax.words(lists["states"]), lists.get("state_values", "").split()
    if len(values) == len(labels) + 1:
        values = [f"{low} - {high}" for low, high in pairwise(values)]
    pairs = zip(labels, values if len(values) == len(labels) else labels, strict=True)
    return [label or value for label, value in pairs]


def _table(data: str, name: str, parents: Sequence[str], states: States) -> Floats:
    """Hugin scales each row to a sum of 1, so a row may hold counts or percentages."""
    table = syntax.row_by_row(data, name, parents, states)
    totals = table.sum(axis=-1, keepdims=True)
    return table / np.where(
        (totals > 0) & (abs(totals - 1) > 1e-9) & np.isfinite(totals), totals, 1
    )
