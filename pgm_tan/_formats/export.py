"""To and from pgmpy's networks, and out to the format that a file's name asks for.

pgmpy takes seconds to import, so that waits until it is needed.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pgm_tan._data.schema.variables import Variable, unused
from pgm_tan._data.tables.columns import plain
from pgm_tan._formats.nodes import NOTE_KEY, Node, Nodes, check_nodes
from pgm_tan._formats.safe_names import OriginalNames, with_safe_names
from pgm_tan._formats.schema_note import write_note
from pgm_tan._formats.writers import WRITERS, write_xmlbif
from pgm_tan._network.inference.dag import Dag
from pgm_tan._network.model.model import LabelledNetwork
from pgm_tan._support.atomic import replacing

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork


class _NotedStates(list[Any]):
    """States with the network's note. pgmpy's ``copy`` drops attributes, but keeps these lists."""

    def __init__(self, states: Sequence[Any] = (), note: str | None = None) -> None:
        super().__init__(states)
        self.note = note

    def __deepcopy__(self, memo: object) -> "_NotedStates":
        return _NotedStates(self, self.note)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)  # so that a pickled network opens without this package


def as_pgmpy(
    variables: Sequence[Variable], dag: Dag, note: str | None = None
) -> "DiscreteBayesianNetwork":
    """Build a pgmpy network that shares nothing with ours."""
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork

    nodes, network = _named_nodes(variables, dag), DiscreteBayesianNetwork()
    network.graph.update({NOTE_KEY: note} if note else {})
    network.add_nodes_from(list(nodes))
    network.add_edges_from([(p, name) for name, node in nodes.items() for p in node.parents])
    for name, node in nodes.items():
        states, parents, table = node.states, node.parents, node.table
        cpd = TabularCPD(
            name,
            len(states),
            table.reshape(-1, len(states)).T.copy(),
            evidence=list(parents) or None,
            evidence_card=list(table.shape[:-1]) or None,
            state_names={n: _NotedStates(nodes[n].states, note) for n in (name, *parents)},
        )
        network.cpds.append(cpd)  # add_cpds would take time quadratic in the nodes
    return network


def _named_nodes(variables: Sequence[Variable], dag: Dag) -> Nodes:
    """Put the class first, and sort parents by name, as pgmpy's ``fit_update`` takes them to be."""
    nodes = {}
    for node in (dag.target, *range(dag.target)):
        parents: list[Any] = [variables[parent].name for parent in dag.parents[node]]
        axes = list(range(len(parents)))
        with suppress(TypeError):  # names without an order, which pgmpy's estimators refuse
            axes = sorted(axes, key=parents.__getitem__)
        table = dag.tables[node].transpose(*axes, len(axes))
        own = variables[node]
        nodes[own.name] = Node(own.states, tuple(parents[axis] for axis in axes), table)
    return nodes


def nodes_of(network: Any) -> Nodes:
    """Copy a pgmpy network's variables and tables."""
    from pgmpy.models import DiscreteBayesianNetwork

    if not isinstance(network, DiscreteBayesianNetwork):
        raise TypeError(
            f"network must be a pgmpy DiscreteBayesianNetwork, not a {type(network).__name__}. "
            "For a file use load, and for a graph without tables PgmpyClassifier."
        )
    try:
        network.check_model()
        cpds = {cpd.variable: cpd for cpd in network.cpds}
        nodes = {plain(name): _node(cpds[name]) for name in network}
        check_nodes(nodes)
    except ValueError as error:
        raise ValueError(
            f"The network cannot classify: {str(error).rstrip('.')}. Correct its tables, or learn "
            "them from data with PgmpyClassifier(network)."
        ) from None
    return nodes


def note_of(network: "DiscreteBayesianNetwork") -> str | None:
    """Find the note of a network that we built, of a copy, or of one that pgmpy read as XMLBIF."""
    notes = [properties.get(NOTE_KEY) for properties in (network.graph, *network.nodes.values())]
    notes += [getattr(s, "note", None) for cpd in network.cpds for s in cpd.state_names.values()]
    return next(filter(None, notes), None)


def _node(cpd: Any) -> Node:
    states, parents = cpd.state_names[cpd.variable], cpd.variables[1:]
    table = np.moveaxis(np.array(cpd.values, float), 0, -1)
    return Node(tuple(map(plain, states)), tuple(map(plain, parents)), table)


def export(network: LabelledNetwork, path: str | os.PathLike[str]) -> OriginalNames:
    """Write a network in the format that the path's extension names."""
    extension = Path(path).suffix.lower()
    if extension in (".xlsx", ".pmml") and network.card:
        from pgm_tan._formats.card_pmml import write_pmml
        from pgm_tan._formats.card_workbook import write_card

        with replacing(path) as draft:
            (write_pmml if extension == ".pmml" else write_card)(
                network.card, network.schema, draft
            )
        return OriginalNames({}, {})
    if extension not in WRITERS:
        raise ValueError(
            f"Cannot export to {str(path)!r}. End its name in .xmlbif, .xml or .bifxml for XMLBIF, "
            "which is quickest to read; in .bif for BIF; in .net for Hugin; or, for a scorecard, "
            "in .xlsx or .pmml. SQL comes from to_sql, or the command with .sql; .json from save."
        )
    renamed, original = with_safe_names(network.schema.variables)
    parts, write = (renamed, network.dag), WRITERS[extension]
    nodes = _named_nodes(*(parts if write is write_xmlbif else _with_two_states(*parts)))
    note = write_note(network.schema, safe_names=True)
    with replacing(path) as draft, draft.open("w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in write(nodes, note and f"{NOTE_KEY} = {note}"))
    return original


def _with_two_states(variables: list[Variable], dag: Dag) -> tuple[list[Variable], Dag]:
    """Give each variable of one state, which pyAgrum refuses, a second of probability zero."""
    variables = [
        replace(v, states=(*v.states, unused("never", [v.states[0].lower()])))
        if len(v.states) == 1
        else v
        for v in variables
    ]
    tables = []
    for table in dag.tables:
        if table.shape[-1] == 1:
            table = np.concatenate([table, np.zeros_like(table)], axis=-1)
        tables.append(np.broadcast_to(table, np.maximum(table.shape, 2)))
    return variables, replace(dag, tables=tuple(tables))
