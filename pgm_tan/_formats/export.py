"""To and from pgmpy's networks, and through its writers to other tools' formats.

pgmpy takes seconds to import, so that waits until it is needed.
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pgm_tan._data.schema.variables import Variable, unused
from pgm_tan._data.tables.columns import plain
from pgm_tan._formats.nodes import NOTE_KEY, Node, Nodes, check_nodes
from pgm_tan._formats.safe_names import OriginalNames, with_safe_names
from pgm_tan._formats.schema_note import write_note
from pgm_tan._network.inference.dag import Dag
from pgm_tan._network.model.model import LabelledNetwork
from pgm_tan._support.atomic import replacing
from pgm_tan._support.types import Floats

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

    names, nodes = [variable.name for variable in variables], [dag.target, *range(dag.target)]
    network = DiscreteBayesianNetwork()
    network.graph.update({NOTE_KEY: note} if note else {})
    network.add_nodes_from([names[node] for node in nodes])
    network.add_edges_from([(names[parent], names[child]) for parent, child in dag.arcs])
    for node in nodes:
        table, group = dag.tables[node], dag.parents[node]
        cpd = TabularCPD(
            names[node],
            table.shape[-1],
            table.reshape(-1, table.shape[-1]).T.copy(),
            evidence=[names[parent] for parent in group] or None,
            evidence_card=list(table.shape[:-1]) or None,
            state_names={names[i]: _NotedStates(variables[i].states, note) for i in (node, *group)},
        )
        network.cpds.append(cpd)  # add_cpds would take time quadratic in the nodes
    return network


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
    if extension == ".xlsx" and network.card:
        from pgm_tan._formats.card_workbook import write_card

        with replacing(path) as draft:
            write_card(network.card, network.schema, draft)
        return OriginalNames({}, {})
    if extension not in WRITERS:
        raise ValueError(
            f"Cannot export to {str(path)!r}: end its name in one of {', '.join(WRITERS)}; or, "
            "for a scorecard, in .xlsx."
        )
    renamed, original = with_safe_names(network.schema.variables)
    parts = (renamed, network.dag)
    model = as_pgmpy(*(parts if WRITERS[extension] is _xmlbif else _with_two_states(*parts)))
    model.name = "classifier"
    note = write_note(network.schema, safe_names=True)
    with replacing(path) as draft:
        draft.write_text(
            WRITERS[extension](model, note and f"{NOTE_KEY} = {note}"), encoding="utf-8"
        )
    return original


def _bif(model: "DiscreteBayesianNetwork", note: str | None) -> str:
    from pgmpy.readwrite import BIFWriter

    return (f"// {note}\n" if note else "") + str(BIFWriter(model))


def _xmlbif(model: "DiscreteBayesianNetwork", note: str | None) -> str:
    from pgmpy.readwrite import XMLBIFWriter

    writer = XMLBIFWriter(model)
    writer.properties[next(iter(model))].text = note  # on a node, where pgmpy's reader keeps it
    for name, element in writer.properties.items():
        if not element.text:  # Weka fails on a property without text
            writer.variables[name].remove(element)
    return str(writer)


def _net(model: "DiscreteBayesianNetwork", note: str | None) -> str:
    from pgmpy.readwrite import NETWriter

    # Left alone, the writer rounds to eight decimals, which makes rare states impossible.
    writer = NETWriter(model)
    writer.net_cpd = lambda name: _nested(np.moveaxis(writer.tables[name], 0, -1))
    return (f"% {note}\n" if note else "") + str(writer)


def _nested(table: Floats) -> str:
    if table.ndim == 1:
        return f"({' '.join(np.format_float_positional(p, trim='0') for p in table)})"
    return "({})".format("\n  ".join(map(_nested, table)))


WRITERS = {".bif": _bif, ".xmlbif": _xmlbif, ".xml": _xmlbif, ".bifxml": _xmlbif, ".net": _net}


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
