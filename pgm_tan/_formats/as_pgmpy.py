"""A network as pgmpy's. pgmpy takes seconds to import, so that waits until one is asked for."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pgm_tan._core.dag import Dag
from pgm_tan._data.variables import Variable

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork


def as_pgmpy(variables: Sequence[Variable], dag: Dag) -> "DiscreteBayesianNetwork":
    """Build a pgmpy network that shares nothing with ours."""
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork

    names, nodes = [variable.name for variable in variables], [dag.target, *range(dag.target)]
    network = DiscreteBayesianNetwork()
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
            state_names={names[i]: list(variables[i].states) for i in (node, *group)},
        )
        network.cpds.append(cpd)  # add_cpds would take time quadratic in the nodes
    return network
