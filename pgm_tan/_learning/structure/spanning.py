"""CI-TAN: the tree, or forest, with the most conditional mutual information."""

from dataclasses import dataclass

import networkx as nx
import numpy as np

from pgm_tan._learning.structure.arc_rules import ArcRules
from pgm_tan._learning.structure.information import is_constant, pair_information
from pgm_tan._learning.training.pairs import PairCounts
from pgm_tan._network.inference.chordal import Parents
from pgm_tan._support.types import Bools, Floats, Ints

PENALTIES = ("bic", "aic")
_EDGES_PER_NODE_AT_ONCE = 8
_TIE_BREAK = 1e-11  # in nats: enough to settle a tie, and nothing else


def spanning_parents(
    counts: PairCounts,
    root: int | None,
    penalty: str | None,
    rules: ArcRules,
    evidence: float = 1.0,
) -> Parents:
    """Choose parents: a spanning tree, or with a penalty the arcs that gain more than it.

    Arcs point away from ``root``, and in any tree without it from the most observed attribute
    that has several states and lets the required arcs keep their direction. A count of 1 is worth
    ``evidence`` independent observations.
    """
    weights, rows = pair_information(counts)
    rows = rows * evidence
    allowed, constant = rules.allowed(range(len(weights))), is_constant(counts.singles)
    if penalty is None:
        weights -= _TIE_BREAK * constant + _TIE_BREAK * constant[:, None]  # which makes them leaves
    else:
        weights = (
            weights * rows - _penalties(counts, rows, penalty)
        ) / counts.singles.classes.sum()
        allowed &= weights > 1e-12
    if rules.required:
        forest, below = _forest_around(rules, root, np.where(allowed, weights, -np.inf))
    else:
        forest, below = _heaviest_forest(weights, allowed), set()

    missing = np.array([single[:, -1].sum() for single in counts.singles.tables])
    parents: list[tuple[int, ...]] = [()] * len(missing)
    for tree in nx.connected_components(forest):
        top = min(tree - below, key=lambda j: (j != root, constant[j], missing[j], j))
        for parent, child in nx.bfs_edges(forest, top):
            parents[child] = (parent,)
    return tuple(parents)


def _forest_around(rules: ArcRules, root: int | None, weights: Floats) -> tuple[nx.Graph, set[int]]:
    """Find the heaviest forest with the required arcs, and the nodes that lie below one of them.

    Directions matter here, since a required child can take no other parent.
    """
    orphans = np.full(len(weights), -3 * _TIE_BREAK)  # less than any allowed arc weighs
    if root is not None:
        weights[:, root] = -np.inf
    for parent, child in rules.required:
        weights[:, child] = orphans[child] = -np.inf
        weights[parent, child] = 0.0
    parents = heaviest_branching(weights, orphans)
    forest = nx.DiGraph(dict(enumerate(parents))).reverse()
    below = set().union(*nx.bfs_layers(forest, [child for _, child in rules.required]))
    return forest.to_undirected(), below


def _penalties(counts: PairCounts, rows: Floats, penalty: str) -> Floats:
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


@dataclass(frozen=True, eq=False)
class _Group:
    """A node, or a cycle of groups, with the best arc into it from each node and from nowhere."""

    gains: Floats  # what that arc adds, less the arcs within the group that it would replace
    children: Ints  # the node that it enters
    cycle: tuple["_Group", ...] = ()

    @property
    def parent(self) -> int:
        return int(self.gains.argmax())


def heaviest_branching(weights: Floats, orphans: Floats) -> Parents:
    """Give each node one parent at most, without a cycle, for the greatest sum of weights.

    ``weights`` has shape (parents, children), and ``orphans`` is each node's weight if it gets no
    parent. What is not allowed weighs minus infinity.

    This is Chu and Liu's and Edmonds' contraction of cycles. networkx copies its graph at each
    contraction, which takes minutes for a few hundred columns.
    """
    n = len(weights)
    gains = np.vstack([np.where(np.eye(n, dtype=bool), -np.inf, weights), orphans]).T
    nodes = [_Group(gains[node], np.full(n + 1, node)) for node in range(n)]
    outermost, above = list(nodes), dict[_Group, _Group]()
    rooted: set[_Group] = set()
    for start in range(n):
        path = [outermost[start]]
        while path[-1] not in rooted and path[-1].parent < n:
            group = outermost[path[-1].parent]
            if group in path:
                path, cycle = path[: path.index(group)], path[path.index(group) :]
                inside = [node for node in range(n) if outermost[node] in cycle]
                group = _contract(cycle, inside)
                above |= dict.fromkeys(cycle, group)
                outermost = [above.get(each, each) for each in outermost]
            path.append(group)
        rooted.update(path)

    parents: list[tuple[int, ...]] = [()] * n
    pending = list(dict.fromkeys(outermost))
    for group in pending:
        child = int(group.children[group.parent])
        parents[child] = (group.parent,) if group.parent < n else ()
        entered = nodes[child]
        while entered is not group:  # in each cycle on the way in, the others keep their own arcs
            pending += [other for other in above[entered].cycle if other is not entered]
            entered = above[entered]
    return tuple(parents)


def _contract(cycle: list[_Group], inside: list[int]) -> _Group:
    gains = np.array([group.gains - group.gains.max() for group in cycle])
    gains[:, inside] = -np.inf
    children = np.array([group.children for group in cycle])
    best = gains.argmax(axis=0), np.arange(gains.shape[1])
    return _Group(gains[best], children[best], tuple(cycle))
