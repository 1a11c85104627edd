"""Comparing the arcs of two networks."""

from typing import Any, NamedTuple

import networkx as nx

from pgm_tan._estimators.pooled import PooledClassifier
from pgm_tan._estimators.single import NetworkClassifier
from pgm_tan._network.model.model import Arc


class StructureComparison(NamedTuple):
    """How two networks' arcs differ. Reversed arcs are given as the first network has them."""

    shared: list[Arc]
    reversed: list[Arc]
    only_first: list[Arc]
    only_second: list[Arc]
    shd: int


def compare_structures(first: Any, second: Any) -> StructureComparison:
    """List the arcs that two networks share, reverse and lack.

    Parameters
    ----------
    first, second : fitted single network, directed graph or list of (parent, child)
        A model's arcs include those at the class, unlike its ``arcs_``. pgmpy's networks are
        directed graphs.

    Returns
    -------
    named tuple
        The lists ``shared``, ``reversed``, ``only_first`` and ``only_second``, and ``shd``:
        pgmpy's structural Hamming distance, the arcs to add, delete or reverse.

    Examples
    --------
    >>> difference = compare_structures([("a", "b"), ("b", "c")], [("b", "a"), ("a", "c")])
    >>> difference.reversed, difference.only_first, difference.shd
    ([('a', 'b')], [('b', 'c')], 3)
    """
    one, other = _read_graph(first), _read_graph(second)
    shared = [arc for arc in one.edges if other.has_edge(*arc)]
    turned = [arc for arc in one.edges if other.has_edge(*arc[::-1])]
    only = _lacking(one, other), _lacking(other, one)
    return StructureComparison(shared, turned, *only, shd=sum(map(len, (turned, *only))))


def _lacking(graph: nx.DiGraph, other: nx.DiGraph) -> list[Arc]:
    return [(a, b) for a, b in graph.edges if not (other.has_edge(a, b) or other.has_edge(b, a))]


def _read_graph(network: Any) -> nx.DiGraph:
    if isinstance(network, PooledClassifier):
        raise TypeError("An ensemble has many structures. Compare one of its members_.")
    if isinstance(network, NetworkClassifier):
        network = network.to_pgmpy()
    if not isinstance(network, nx.DiGraph | list | tuple | set):
        raise TypeError(
            "Give a fitted network, a directed graph or a list of (parent, child), "
            f"not a {type(network).__name__}."
        )
    graph = nx.DiGraph(list(network.edges() if isinstance(network, nx.DiGraph) else network))
    if not nx.is_directed_acyclic_graph(graph):
        raise ValueError(f"The arcs {nx.find_cycle(graph)} form a cycle, which no network has.")
    return graph
