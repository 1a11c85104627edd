"""The one record of a learned network."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple, TypeAlias

import networkx as nx
import numpy as np

from pgm_tan._core.arrays import Floats, Ints

# For each attribute, the attributes that are its parents.
Parents: TypeAlias = tuple[tuple[int, ...], ...]


class FlatNetwork(NamedTuple):
    """A network's log tables laid end to end for the kernels, with 0 in every cell of a gap."""

    logs: Floats  # (classes, cells)
    offsets: Ints  # where each attribute's table starts; its own axis has stride 1
    n_states: Ints
    parents: Ints  # (attributes, most parents), padded with the attribute itself
    strides: Ints  # of each parent's axis; 0 for the padding
    mentions: Ints  # for each attribute in turn, the tables it is in: its own, then its children's
    first_mention: Ints  # (attributes + 1,): where each attribute's turn starts
    order: Ints


@dataclass(frozen=True)
class Network:
    """An augmented naive Bayes network in which each attribute's parents are joined to each other.

    The class is a parent of every attribute, and is left out of ``parents``. Since an attribute's
    other parents are all parents of its latest one, a single sweep does exact inference.
    """

    prior: Floats  # (classes,)
    parents: Parents
    tables: tuple[Floats, ...]  # each (classes, *parents' states, states), positive

    @cached_property
    def order(self) -> tuple[int, ...]:
        """The attributes, parents first and otherwise in column order."""
        return tuple(nx.lexicographical_topological_sort(graph_of(self.parents)))

    def latest_parent(self, attribute: int) -> int:
        """The parent whose own family holds all of an attribute's parents."""
        group = self.parents[attribute]
        return next(p for p in group if set(group) <= {p, *self.parents[p]})

    @cached_property
    def flat(self) -> FlatNetwork:
        """The network in the kernels' layout."""
        return _flatten(self)


def families_of(parents: Parents) -> list[tuple[int, ...]]:
    """List each node after its parents, as the axes of its table are."""
    return [(*group, node) for node, group in enumerate(parents)]


def graph_of(parents: Parents) -> nx.DiGraph:
    """Make the directed graph of a list of parents."""
    graph = nx.DiGraph()
    graph.add_nodes_from(range(len(parents)))
    graph.add_edges_from((parent, child) for child, group in enumerate(parents) for parent in group)
    return graph


def parents_are_joined(parents: Parents) -> bool:
    """Tell whether a `Network` can have this acyclic graph."""
    pairs = (pair for group in parents for pair in combinations(group, 2))
    return all(a in parents[b] or b in parents[a] for a, b in pairs)


def _flatten(network: Network) -> FlatNetwork:
    n_attributes, n_classes = len(network.tables), len(network.prior)
    slots = [np.array(table.shape[1:]) + 1 for table in network.tables]
    offsets = np.cumsum([0, *(shape.prod() for shape in slots)])
    logs = np.zeros((n_classes, offsets[-1]))
    width = max(map(len, network.parents))
    parents = np.repeat(np.arange(n_attributes)[:, None], width, axis=1)
    strides = np.zeros_like(parents)
    for node, (group, table) in enumerate(zip(network.parents, network.tables, strict=True)):
        padded = logs[:, offsets[node] : offsets[node + 1]].reshape(n_classes, *slots[node])
        padded[tuple(map(slice, table.shape))] = np.log(np.ascontiguousarray(table))
        parents[node, : len(group)] = group
        strides[node, : len(group)] = np.cumprod(slots[node][:0:-1])[::-1]
    graph = graph_of(network.parents)
    mentions = np.array([owner for node in graph for owner in (node, *graph[node])])
    first_mention = np.cumsum([0, *(1 + len(graph[node]) for node in graph)])
    n_states = np.array([table.shape[-1] for table in network.tables])
    order = np.array(network.order)
    return FlatNetwork(logs, offsets, n_states, parents, strides, mentions, first_mention, order)
