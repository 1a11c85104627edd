"""What an expert says about the arcs: ``required_arcs`` and ``forbidden_arcs``."""

import math
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise, product
from typing import Any

import numpy as np

from pgm_tan._data.schema.schema import Schema
from pgm_tan._data.schema.variables import count_states
from pgm_tan._data.tables.frames import position_of
from pgm_tan._learning.training.pairs import MAX_ARC_CELLS, small_pairs
from pgm_tan._network.inference.chordal import Parents
from pgm_tan._support.messages import listing, warn
from pgm_tan._support.types import Bools

_NodePair = tuple[int, int]
_MOST_NAMED = 10


@dataclass(frozen=True)
class ArcRules:
    """Arcs between attributes, as positions of nodes."""

    required: tuple[_NodePair, ...] = ()  # acyclic, and never at a band
    forbidden: frozenset[_NodePair] = frozenset()  # each pair in both directions, and at its bands

    def allowed(self, nodes: Sequence[int]) -> Bools:
        """Mark the pairs of different nodes that may be joined, shape (nodes, nodes), symmetric."""
        places = {node: place for place, node in enumerate(nodes)}
        allowed = ~np.eye(len(nodes), dtype=bool)
        for first, second in self.forbidden:
            if first in places and second in places:
                allowed[places[first], places[second]] = False
        return allowed

    def parents(self, n_attributes: int) -> Parents:
        """List each attribute's required parents."""
        groups: list[tuple[int, ...]] = [()] * n_attributes
        for parent, child in self.required:
            groups[child] += (parent,)
        return tuple(groups)


def read_arc_rules(
    schema: Schema, required_arcs: Any, forbidden_arcs: Any, most_parents: int | None = None
) -> ArcRules:
    """Read the two options, each None or pairs of columns, and refuse what cannot be obeyed.

    The reverse of an arc says the same about the data. So a forbidden arc keeps its columns apart
    in both directions, with all their nodes, unless its reverse is required.
    """
    wanted = _named_arcs(schema, required_arcs, "required_arcs")
    banned = _named_arcs(schema, forbidden_arcs, "forbidden_arcs")
    target = schema.target.name
    at_class = [arc for arc in wanted if arc[1] == target] + [a for a in banned if target in a]
    if at_class:
        raise ValueError(
            f"The class {target!r} is a parent of every column, so {listing(at_class)} cannot be "
            "obeyed. Drop the column, or draw the whole graph for PgmpyClassifier."
        )
    wanted = [arc for arc in wanted if arc[0] != target]
    required = tuple((schema.position(parent), schema.position(child)) for parent, child in wanted)
    apart = {arc for a, b in banned for arc in product(_nodes(schema, a), _nodes(schema, b))}
    if both := [named for named, arc in zip(wanted, required, strict=True) if arc in apart]:
        raise ValueError(
            f"Both required and forbidden: {listing(both)}. Remove each from one of the options."
        )
    _check_shape(wanted, most_parents)
    apart |= {(b, a) for a, b in apart}
    joined = {frozenset(arc) for arc in required}
    return ArcRules(
        required, frozenset(arc for arc in apart if {*map(schema.fine, arc)} not in joined)
    )


def _named_arcs(schema: Schema, arcs: Any, option: str) -> list[tuple[Hashable, Hashable]]:
    """Give an option's distinct arcs by name, in an order that does not vary between runs."""
    if arcs is None:
        return []
    if isinstance(arcs, set | frozenset):
        arcs = sorted(arcs, key=repr)
    # An iterator would be empty at the next fit, and its arcs ignored in silence.
    listed = isinstance(arcs, Iterable) and iter(arcs) is not arcs
    if not listed or isinstance(arcs, str) or not all(map(_is_pair, arcs)):
        raise TypeError(f"{option} must be a list of (parent, child) pairs, not {arcs!r}.")
    named = [(_name(schema, a, option), _name(schema, b, option)) for a, b in arcs]
    if loops := [arc for arc in named if arc[0] == arc[1]]:
        raise ValueError(f"{option} joins a column to itself: {listing(loops)}. Remove that.")
    return list(dict.fromkeys(named))


def _is_pair(arc: Any) -> bool:
    is_sequence = isinstance(arc, list | tuple | np.ndarray)
    return is_sequence and len(arc) == 2 and all(isinstance(end, Hashable) for end in arc)


def _name(schema: Schema, end: Any, option: str) -> Hashable:
    """Find what an arc's end stands for: a node's name, or a column's name or position."""
    if end in schema.positions:
        return schema.variables[schema.fine(schema.positions[end])].name
    return schema.names[position_of(end, schema.names, option)]


def _nodes(schema: Schema, name: Hashable) -> list[int]:
    """List the nodes that are read from a column, or from one part of a date, with their bands."""
    return [
        node
        for node, column in enumerate(schema.owners)
        if name in (schema.names[column], schema.nodes[schema.fine(node)].name)
    ]


def _check_shape(arcs: Sequence[tuple[Hashable, Hashable]], most_parents: int | None) -> None:
    parents: Mapping[Hashable, list[Hashable]] = {child: [] for _, child in arcs}
    for parent, child in arcs:
        parents[child].append(parent)
    try:
        TopologicalSorter(parents).prepare()
    except CycleError as error:
        cycle = listing(pairwise(error.args[1]))
        raise ValueError(f"required_arcs has a cycle. Remove one of {cycle}.") from None
    for child, group in parents.items():
        if most_parents is not None and len(group) > most_parents:
            raise ValueError(
                f"required_arcs gives {child!r} more parents than the {most_parents} that this "
                f"learner allows besides the class: {listing((p, child) for p in group)}. "
                "Remove or reverse some, or use KDB with a larger k."
            )


def forest_rules(schema: Schema, required_arcs: Any = None, forbidden_arcs: Any = None) -> ArcRules:
    """Read the options of a learner that can require one parent, and keep its tables small."""
    rules = read_arc_rules(schema, required_arcs, forbidden_arcs, most_parents=1)
    rules, large = forbid_large_tables(rules, schema)
    warn_of_large_tables(schema, large)
    return rules


def forbid_large_tables(rules: ArcRules, schema: Schema) -> tuple[ArcRules, set[int]]:
    """Forbid every arc that is too large on its own. Also returns the attributes at those arcs."""
    n_states, n_classes = count_states(schema.nodes), len(schema.target.states)
    for child, group in enumerate(rules.parents(len(n_states))):
        cells = n_classes * math.prod(n_states[[*group, child]].tolist())
        if group and cells > MAX_ARC_CELLS:
            arcs = listing((schema.nodes[p].name, schema.nodes[child].name) for p in group)
            raise ValueError(
                f"The required {arcs} would make a table of {cells:,} cells; the limit is "
                f"{MAX_ARC_CELLS:,}. Group the values of these columns, or remove the arc."
            )
    suspects = np.flatnonzero(n_classes * n_states * n_states.max() > MAX_ARC_CELLS)
    large = rules.allowed(suspects.tolist()) & ~small_pairs(n_states[suspects], n_classes)
    pairs = {(first, second) for first, second in suspects[np.argwhere(large)].tolist()}
    return replace(rules, forbidden=rules.forbidden | pairs), {node for node, _ in pairs}


def warn_of_large_tables(schema: Schema, attributes: Collection[int]) -> None:
    """Name the attributes that some arc was not considered for, those of most states first."""
    nodes = sorted((schema.nodes[j] for j in sorted(attributes)), key=lambda v: -len(v.states))
    if nodes:
        named = ", ".join(f"{v.name!r} ({len(v.states):,} states)" for v in nodes[:_MOST_NAMED])
        rest = f" and {len(nodes) - _MOST_NAMED:,} more" if len(nodes) > _MOST_NAMED else ""
        warn(
            f"Arcs that would make a table of over {MAX_ARC_CELLS:,} cells were left out, among "
            f"{named}{rest}. To allow them, group the values of these columns."
        )
