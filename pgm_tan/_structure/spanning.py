"""CI-TAN: the tree, or forest, with the most conditional mutual information."""

import networkx as nx
import numpy as np

from pgm_tan._core.arrays import Bools, Floats
from pgm_tan._core.network import Parents
from pgm_tan._core.pairs import PairCounts
from pgm_tan._structure.information import pair_information

PENALTIES = ("bic", "aic")
_EDGES_PER_NODE_AT_ONCE = 8


def spanning_parents(counts: PairCounts, root: int | None, penalty: str | None) -> Parents:
    """Choose parents: a spanning tree, or with a penalty the arcs that earn their parameters.

    Arcs point away from ``root``, and in any tree without it from the most observed attribute.
    """
    nats, rows = pair_information(counts)
    if penalty is None:
        forest = _heaviest_forest(nats, np.ones(nats.shape, bool))
    else:
        gains = (nats * rows - _prices(counts, rows, penalty)) / counts.singles.classes.sum()
        forest = _heaviest_forest(gains, gains > 1e-12)

    missing = np.array([single[:, -1].sum() for single in counts.singles.tables])
    parents: list[tuple[int, ...]] = [()] * len(missing)
    for tree in nx.connected_components(forest):
        top = root if root in tree else min(tree, key=lambda node: (missing[node], node))
        for parent, child in nx.bfs_edges(forest, top):
            parents[child] = (parent,)
    return tuple(parents)


def _prices(counts: PairCounts, rows: Floats, penalty: str) -> Floats:
    """The log likelihood that each arc must gain to pay for the free parameters that it adds."""
    free = counts.n_states - 1
    each = np.log(np.maximum(rows, 1.0)) / 2 if penalty == "bic" else 1.0
    return np.outer(free, free * float(counts.n_classes)) * each


def _heaviest_forest(weights: Floats, allowed: Bools) -> nx.Graph:
    """Find the maximum spanning forest. Ties, up to rounding, go to earlier columns.

    networkx gets the edges in batches, heaviest first, less those within a tree already found.
    The result is the same, and thousands of columns do not become millions of Python objects.
    """
    edges = np.argwhere(np.triu(allowed, 1))
    edges = edges[np.argsort(-weights[tuple(edges.T)].round(12), kind="stable")]
    forest, rank = nx.empty_graph(len(weights)), 0
    tree_of = np.empty(len(weights), np.int64)
    while len(edges):
        batch, edges = np.split(edges, [_EDGES_PER_NODE_AT_ONCE * len(weights)])
        forest.add_weighted_edges_from((a, b, -r) for r, (a, b) in enumerate(batch.tolist(), rank))
        forest, rank = nx.maximum_spanning_tree(forest), rank + len(batch)
        for number, tree in enumerate(nx.connected_components(forest)):
            tree_of[list(tree)] = number
        edges = edges[tree_of[edges[:, 0]] != tree_of[edges[:, 1]]]
    return forest
