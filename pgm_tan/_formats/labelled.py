"""A network in the user's names and states: the form in which every model leaves the package."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pgm_tan._core.arrays import Floats
from pgm_tan._core.network import Network, Parents, parents_are_joined
from pgm_tan._data.variables import Variable
from pgm_tan._formats.imports import import_pgmpy
from pgm_tan._support.messages import unknown

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork


@dataclass(frozen=True)
class LabelledNetwork:
    """Any acyclic network over the attributes and, as the last node, the class."""

    variables: tuple[Variable, ...]
    parents: Parents  # the class too, where it is a parent, and then first
    tables: tuple[Floats, ...]  # each (*parents' states, states)

    @classmethod
    def of(cls, network: Network, variables: Sequence[Variable]) -> "LabelledNetwork":
        """Name a network's attributes and, with the last variable, its class."""
        parents = tuple((len(network.parents), *group) for group in network.parents)
        return cls(tuple(variables), (*parents, ()), (*network.tables, network.prior))

    @property
    def target(self) -> int:
        """The position of the class."""
        return len(self.variables) - 1

    @property
    def names(self) -> list[Hashable]:
        """The nodes' names."""
        return [variable.name for variable in self.variables]

    @property
    def arcs(self) -> list[tuple[int, int]]:
        """Every arc as a parent and a child."""
        return [(parent, child) for child, group in enumerate(self.parents) for parent in group]

    def position(self, name: Hashable) -> int:
        """Find a node by name."""
        if name not in self.names:
            raise unknown("variable", name, self.names)
        return self.names.index(name)

    def unlabelled(self) -> Network:
        """Undo `of`."""
        *groups, above_class = self.parents
        parents = tuple(group[1:] for group in groups)
        augmented = not above_class and all(group[:1] == (self.target,) for group in groups)
        if not (augmented and parents_are_joined(parents)):
            raise ValueError("its arcs are not those of an augmented naive Bayes network")
        return Network(self.tables[-1], parents, self.tables[:-1])

    def joints(self, groups: Sequence[Sequence[int]], observed: Mapping[int, int]) -> list[Floats]:
        """Have pgmpy compute each group's joint posterior, with an axis for each of its nodes."""
        import_pgmpy()
        from pgmpy.inference import VariableElimination

        inference = VariableElimination(self.to_pgmpy())

        def joint(nodes: Sequence[int]) -> Floats:
            names = [self.variables[node].name for node in nodes]
            factor = inference.query(names, evidence=self.in_states(observed), show_progress=False)
            return factor.values.transpose([factor.variables.index(name) for name in names])

        return [joint(nodes) for nodes in groups]

    def in_states(self, observed: Mapping[int, int]) -> dict[Hashable, Any]:
        """Write nodes' state numbers as pgmpy takes evidence."""
        return {self.variables[i].name: self.variables[i].states[k] for i, k in observed.items()}

    def to_pgmpy(self) -> "DiscreteBayesianNetwork":
        """Build a pgmpy network that shares nothing with this one."""
        import_pgmpy()
        from pgmpy.factors.discrete import TabularCPD
        from pgmpy.models import DiscreteBayesianNetwork

        names, nodes = self.names, [self.target, *range(self.target)]
        network = DiscreteBayesianNetwork()
        network.add_nodes_from([names[node] for node in nodes])
        network.add_edges_from([(names[parent], names[child]) for parent, child in self.arcs])
        for node in nodes:
            table, group = self.tables[node], self.parents[node]
            cpd = TabularCPD(
                names[node],
                table.shape[-1],
                table.reshape(-1, table.shape[-1]).T,
                evidence=[names[parent] for parent in group] or None,
                evidence_card=list(table.shape[:-1]) or None,
                state_names={names[i]: list(self.variables[i].states) for i in (node, *group)},
            )
            network.cpds.append(cpd)  # add_cpds would take time quadratic in the nodes
        return network
