"""To and from pgmpy's networks. It takes seconds to import, so that waits until it is needed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pgm_tan._formats.nodes import NOTE_KEY, Node, Nodes, check_nodes
from pgm_tan._inference.dag import Dag
from pgm_tan._schema.variables import Variable
from pgm_tan._tables.columns import plain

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
