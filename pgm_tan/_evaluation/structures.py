"""Comparing the arcs of two networks."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import networkx as nx

from pgm_tan._learners.pooled import PooledClassifier
from pgm_tan._learners.single import NetworkClassifier

Arc = tuple[Hashable, Hashable]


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
    from pgmpy.base import DAG
    from pgmpy.metrics import SHD

    one, other = _read_graph(first), _read_graph(second)
    dags = DAG(list(one.edges)), DAG(list(other.edges))
    for dag in dags:
        dag.add_nodes_from([*one, *other])
    either_way = one.to_undirected(), other.to_undirected()
    return StructureComparison(
        shared=[arc for arc in one.edges if other.has_edge(*arc)],
        reversed=[arc for arc in one.edges if other.has_edge(*arc[::-1])],
        only_first=[arc for arc in one.edges if not either_way[1].has_edge(*arc)],
        only_second=[arc for arc in other.edges if not either_way[0].has_edge(*arc)],
        shd=SHD()(*dags) if len(dags[0]) else 0,
    )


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
