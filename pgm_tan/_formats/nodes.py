"""Anyone's discrete network, node by node, and the model that it is for a chosen class."""

import math
import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any

import numpy as np

from pgm_tan._data.schema.fields import Field
from pgm_tan._data.schema.schema import Schema
from pgm_tan._data.schema.variables import Band, Variable
from pgm_tan._data.spelling.text import require_name
from pgm_tan._data.tables.columns import in_order, is_missing
from pgm_tan._network.inference.dag import Dag
from pgm_tan._network.model.model import LabelledNetwork
from pgm_tan._support.limits import check_cells
from pgm_tan._support.messages import listing
from pgm_tan._support.types import Floats

NOTE_KEY = "pgm_tan_schema"  # under which a network carries its note: see schema_note.py
_ROUNDING = 0.0101  # by which a row may miss a sum of 1, as 0.33, 0.33, 0.33 does
_BAND_NAME = re.compile(r".*[ _]band[_\d]*", re.DOTALL)


@dataclass(frozen=True, eq=False)
class Node:
    """A variable with its probability table."""

    states: tuple[Any, ...]
    parents: tuple[Hashable, ...]
    table: Floats  # (*parents' states, states)


Nodes = Mapping[Hashable, Node]
States = Mapping[Any, Sequence[Any]]
Bands = Mapping[Hashable, tuple[Hashable, tuple[int, ...]]]  # each one's finer node, and its groups


def table_shape(name: Hashable, parents: Sequence[Hashable], states: States) -> tuple[int, ...]:
    """Find the shape that a node's table must have."""
    if strangers := [each for each in (*parents, name) if each not in states]:
        raise ValueError(f"the table of {name!r} names {listing(strangers)}, which is no variable")
    shape = tuple(len(states[each]) for each in (*parents, name))
    check_cells(math.prod(shape), f"the table of {name!r}")
    return shape


def check_nodes(nodes: Nodes) -> None:
    """Refuse what is no Bayesian network."""
    for name, node in nodes.items():
        if not 0 < len(node.states) == len(set(node.states)) or any(map(is_missing, node.states)):
            raise ValueError(f"{name!r} needs distinct states, not [{listing(node.states)}]")
        if len(set(node.parents)) < len(node.parents):
            raise ValueError(f"{name!r} has the same parent twice")
        proper = (abs(node.table.sum(axis=-1) - 1) < _ROUNDING) & (node.table >= 0).all(axis=-1)
        if not proper.all():
            row = np.unravel_index(proper.argmin(), proper.shape)
            given = {p: nodes[p].states[k] for p, k in zip(node.parents, row, strict=True)}
            raise ValueError(
                f"the probabilities of {name!r}{f' given {given}' if given else ''} must lie "
                f"between 0 and 1 and sum to 1, but are {listing(node.table[row].tolist())}"
            )
    try:
        TopologicalSorter({name: node.parents for name, node in nodes.items()}).prepare()
    except CycleError as error:
        raise ValueError(f"the arcs {listing(pairwise(error.args[1]))} form a cycle") from None


def with_class(nodes: Nodes, target: Hashable, bands: Bands | None = None) -> LabelledNetwork:
    """Make one of some checked nodes the class, and read each of the others from a column."""
    target = target if target in nodes else require_name(target, nodes, "target")
    if len(nodes) < 2 or len(nodes[target].states) < 2:
        raise ValueError(
            f"The target {target!r} needs two states or more, and another variable to be "
            "predicted from. Choose another target or network."
        )
    bands = _find_bands(nodes, target) if bands is None else bands
    columns = [name for name in nodes if name != target and name not in bands]
    places = {name: place for place, name in enumerate([*columns, *bands, target])}
    classes = tuple(in_order(nodes[target].states))  # as scikit-learn's metrics assume
    ranks = [nodes[target].states.index(label) for label in classes]

    parents, tables = [], []
    for name in places:
        family, table = (*nodes[name].parents, name), _normalised(nodes[name].table)
        if target in family:
            table = table.take(ranks, family.index(target))
        group = sorted(nodes[name].parents, key=lambda parent: parent != target)
        parents.append(tuple(places[parent] for parent in group))
        tables.append(table.transpose([family.index(each) for each in (*group, name)]).copy())

    variables = {name: Variable(name, nodes[name].states) for name in (*columns, *bands)}
    for name, (fine, groups) in bands.items():
        variables[name] = replace(variables[name], band=Band(places[fine], groups))
    fields = tuple(map(Field.plain, columns))
    schema = Schema(fields, tuple(variables.values()), Variable(target, classes), by_name=True)
    return LabelledNetwork(schema, Dag(tuple(parents), tuple(tables)))


def _normalised(table: Floats) -> Floats:
    """Normalise the rows that were rounded, and keep every bit of the others."""
    totals = table.sum(axis=-1, keepdims=True)
    return table / np.where(abs(totals - 1) < 1e-13, 1.0, totals)


def _find_bands(nodes: Nodes, target: Hashable) -> Bands:
    """Know an exported band by its name and by a leaf that fixes it. It then needs no column."""
    bands, with_children = {}, {parent for node in nodes.values() for parent in node.parents}
    for name, node in nodes.items():
        if len(node.parents) == 2 and node.parents[0] == target and name not in with_children:
            band, possible = node.parents[1], node.table.any(axis=0)
            if _BAND_NAME.fullmatch(str(band)) and (possible.sum(axis=0) == 1).all():
                bands[band] = (name, tuple(possible.argmax(axis=0).tolist()))
    return bands
