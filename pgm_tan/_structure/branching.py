"""The heaviest directed forest, by Chu and Liu's and Edmonds' contraction of cycles.

networkx copies its graph at each contraction, which takes minutes for a few hundred columns.
"""

from dataclasses import dataclass

import numpy as np

from pgm_tan._inference.chordal import Parents
from pgm_tan._support.arrays import Floats, Ints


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
