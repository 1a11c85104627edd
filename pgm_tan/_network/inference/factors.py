"""Products of factors, in logarithms: variable elimination, and normalising them into a network.

Normalising a factor over its attribute leaves a remainder over the class and the parents, which is
multiplied into the factor of the latest parent. What reaches the top is the class's prior.
"""

import heapq
import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from pgm_tan._network.inference.chordal import (
    ChordalNetwork,
    Parents,
    families_of,
    latest_parent,
    parents_first,
)
from pgm_tan._support.limits import check_cells
from pgm_tan._support.types import Floats

_HOPELESS_BITS = 40  # no table this large will be made, so the arcs it would add are not counted

SMALLEST = 1e-300  # what is possible stays so, though its probability underflows


class Factor(NamedTuple):
    """A table of logarithms with an axis for each of some nodes. A zero is ``-inf``."""

    nodes: tuple[int, ...]
    logs: Floats

    def given(self, observed: Mapping[int, int]) -> "Factor":
        """Fix the observed nodes at their states."""
        cell = tuple(observed.get(node, slice(None)) for node in self.nodes)
        return Factor(
            tuple(n for n in self.nodes if n not in observed), np.asarray(self.logs[cell])
        )

    def spread_over(self, nodes: Sequence[int]) -> Floats:
        """View the table with an axis for each of more nodes, of length 1 for those it lacks."""
        own = self.logs.transpose([self.nodes.index(node) for node in nodes if node in self.nodes])
        return own[tuple(slice(None) if node in self.nodes else None for node in nodes)]


def elimination_order(
    groups: Iterable[Iterable[int]], n_states: Mapping[int, int], kept: Collection[int] = ()
) -> dict[int, tuple[int, ...]]:
    """Remove the nodes of ``n_states`` one by one, giving each one's neighbours at that time.

    The nodes of a group are joined, and removing a node joins its neighbours. The next to go is
    the one that adds the least, counted in pairs of states, so a chordal graph gains no arc.
    networkx's heuristics count nodes instead, and would join two columns of thousands of states.
    """
    around: dict[int, set[int]] = {node: set() for node in n_states}
    for group in groups:
        _join(around, group)
    bits = {node: math.log2(max(2, count)) for node, count in n_states.items()}

    def cost(node: int) -> tuple[float, float, int]:
        size = round(bits[node] + sum(map(bits.__getitem__, around[node])), 6)
        if size > _HOPELESS_BITS:
            return math.inf, size, -node
        added = (pair for pair in combinations(around[node], 2) if pair[0] not in around[pair[1]])
        return sum(n_states[a] * n_states[b] for a, b in added), size, -node

    costs = {node: cost(node) for node in around if node not in kept}
    queue, order = sorted(costs.values()), {}
    while costs:
        best = heapq.heappop(queue)
        if costs.get(node := -best[-1]) != best:
            continue
        del costs[node]
        order[node] = tuple(sorted(neighbours := around.pop(node)))
        for neighbour in neighbours:
            around[neighbour].remove(node)
        _join(around, neighbours)
        changed = neighbours.union(*(around[n] for n in neighbours)) if best[0] else neighbours
        for other in changed & costs.keys():
            costs[other] = cost(other)
            heapq.heappush(queue, costs[other])
    return order


def sum_product(factors: Sequence[Factor], kept: Sequence[int]) -> Floats:
    """Sum all but some nodes out of a product. The result has an axis for each of those."""
    return _eliminate(factors, kept, lambda bucket: np.logaddexp.reduce(bucket.logs))


def max_product(factors: Sequence[Factor]) -> dict[int, int] | None:
    """Find the joint state at which a product is greatest, or None if it is zero everywhere."""
    choices = []

    def maximise(bucket: Factor) -> Floats:
        choices.append((bucket.nodes, bucket.logs.argmax(axis=0)))
        return bucket.logs.max(axis=0)

    if _eliminate(factors, (), maximise) == -np.inf:
        return None
    states: dict[int, int] = {}
    for (node, *later), best in reversed(choices):
        states[node] = int(best[tuple(states[other] for other in later)])
    return states


def _eliminate(
    factors: Sequence[Factor], kept: Sequence[int], remove_first: Callable[[Factor], Floats]
) -> Floats:
    """Bucket elimination (Dechter, 1999), given how to remove a table's first node."""
    n_states = {n: size for f in factors for n, size in zip(f.nodes, f.logs.shape, strict=True)}
    order = elimination_order((factor.nodes for factor in factors), n_states, kept)
    for nodes in (kept, *((node, *others) for node, others in order.items())):
        check_cells(math.prod(n_states[node] for node in nodes), "An exact answer")
    rank = {node: number for number, node in enumerate(order)}
    buckets: list[list[Factor]] = [[] for _ in range(len(order) + 1)]

    def put_in_bucket(factor: Factor) -> None:
        buckets[min((rank[n] for n in factor.nodes if n in rank), default=-1)].append(factor)

    for factor in factors:
        put_in_bucket(factor)
    for bucket, (node, others) in zip(buckets, order.items(), strict=False):
        nodes = (node, *others)
        put_in_bucket(Factor(others, remove_first(Factor(nodes, product(bucket, nodes, n_states)))))
        bucket.clear()
    return product(buckets[-1], kept, n_states)


def product(
    factors: Iterable[Factor], nodes: Sequence[int], n_states: Mapping[int, int] | Sequence[int]
) -> Floats:
    """Multiply factors into one table of logarithms over some nodes, which include all theirs."""
    alike: dict[tuple[int, ...], Floats] = {}  # so that the whole table is passed over less often
    for logs in (factor.spread_over(nodes) for factor in factors):
        alike[logs.shape] = alike.get(logs.shape, 0.0) + logs
    total = np.zeros([n_states[node] for node in nodes])
    for logs in alike.values():
        total += logs
    return total


def _join(around: dict[int, set[int]], group: Iterable[int]) -> None:
    for first, second in combinations(group, 2):
        around[first].add(second)
        around[second].add(first)


def normalise(factors: Sequence[Factor], n_states: Sequence[int]) -> ChordalNetwork:
    """Make the network whose joint distribution is the normalised product of some factors.

    ``n_states`` has the attributes and, as the last node, the class.
    """
    parents = triangulate([factor.nodes for factor in factors], n_states)
    log_prior, tables = normalise_onto(parents, factors, n_states)
    return ChordalNetwork(_normalise(log_prior)[0], parents, tables)


def normalise_onto(
    parents: Parents, factors: Sequence[Factor], n_states: Sequence[int]
) -> tuple[Floats, tuple[Floats, ...]]:
    """Give each class's log total and the tables, for a graph whose families hold the factors."""
    check_cells(count_cells(parents, n_states), "Summing missing values out in one sweep")
    target, order = len(parents), parents_first(parents)
    rank = {node: number for number, node in enumerate((target, *order))}
    placed: dict[int, list[Factor]] = {node: [] for node in rank}
    for factor in factors:
        placed[max(factor.nodes, key=rank.__getitem__, default=target)].append(factor)
    tables = {}
    for node in reversed(order):
        above = (target, *parents[node])
        tables[node], rest = _normalise(product(placed[node], (*above, node), n_states))
        placed[latest_parent(parents, node) if parents[node] else target].append(
            Factor(above, rest)
        )
    return product(placed[target], [target], n_states), tuple(
        map(tables.__getitem__, range(target))
    )


def triangulate(groups: Sequence[Sequence[int]], n_states: Sequence[int]) -> Parents:
    """Choose parents that are joined, so that each group lies in a family or is the class alone."""
    attributes = dict(enumerate(map(int, n_states[:-1])))
    order = elimination_order(([n for n in g if n in attributes] for g in groups), attributes)
    return tuple(order[node] for node in attributes)


def count_cells(parents: Parents, n_states: Sequence[int]) -> int:
    """Count the cells of a network's tables. The class is the last of ``n_states``."""
    sizes = (math.prod(int(n_states[node]) for node in family) for family in families_of(parents))
    return int(n_states[-1]) * (1 + sum(sizes))


def _normalise(logs: Floats) -> tuple[Floats, Floats]:
    """Split logarithms into distributions over the last axis, and their log totals."""
    top = logs.max(axis=-1, keepdims=True)
    impossible = top == -np.inf
    logs = logs - np.where(impossible, 0.0, top)
    logs[impossible[..., 0]] = 0.0  # where the parents never have these states, any will do
    table = np.exp(logs)
    totals = np.einsum("...s->...", table)[..., None]
    table /= totals
    np.maximum(table, SMALLEST * (logs > -np.inf), out=table)
    return table, (top + np.log(totals))[..., 0]
