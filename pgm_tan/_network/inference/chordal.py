"""The one form of network that the kernels work on, and the marginals of its families."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import TopologicalSorter
from itertools import combinations
from typing import NamedTuple, TypeAlias

import numpy as np

from pgm_tan._support.types import Floats, Ints, Positions

# For each attribute, the attributes that are its parents.
Parents: TypeAlias = tuple[tuple[int, ...], ...]


class FlatNetwork(NamedTuple):
    """A network's tables laid end to end for the kernels, followed by the prior and by a 1."""

    probabilities: Floats  # (classes, cells + 2)
    logs: Floats
    offsets: Ints  # (attributes + 1,): where each table starts
    n_states: Ints
    members: Positions  # (attributes, largest family): the attribute, then its parents
    strides: Ints  # of each member's axis; 0 pads the smaller families
    children: Positions  # those of each attribute in turn
    first_child: Ints  # (attributes + 1,): where each attribute's children start
    upwards: Positions  # the attributes that have children, the latest first


@dataclass(frozen=True)
class ChordalNetwork:
    """An augmented naive Bayes network in which each attribute's parents are joined to each other.

    The class is a parent of every attribute, and is left out of ``parents``. Since an attribute's
    other parents are all parents of its latest one, a single sweep does exact inference.
    """

    prior: Floats  # (classes,)
    parents: Parents
    tables: tuple[Floats, ...]  # each (classes, *parents' states, states); zeros are allowed

    @cached_property
    def order(self) -> tuple[int, ...]:
        """The attributes, parents first and otherwise in column order."""
        return parents_first(self.parents)

    def latest_parent(self, attribute: int) -> int:
        """The parent whose own family holds all of an attribute's parents."""
        return latest_parent(self.parents, attribute)

    @cached_property
    def flat(self) -> FlatNetwork:
        """The network in the kernels' layout."""
        return _flatten(self)


def families_of(parents: Parents) -> list[tuple[int, ...]]:
    """List each node after its parents, as the axes of its table are."""
    return [(*group, node) for node, group in enumerate(parents)]


def children_of(parents: Parents) -> list[list[int]]:
    """List each node's children."""
    children: list[list[int]] = [[] for _ in parents]
    for child, group in enumerate(parents):
        for parent in group:
            children[parent].append(child)
    return children


def parents_first(parents: Parents) -> tuple[int, ...]:
    """Order the nodes, always taking the first whose parents are done. A cycle is a ValueError."""
    sorter, order = TopologicalSorter(dict(enumerate(parents))), []
    sorter.prepare()
    ready: list[int] = []
    while sorter.is_active():
        for node in sorter.get_ready():
            heapq.heappush(ready, node)
        order.append(heapq.heappop(ready))
        sorter.done(order[-1])
    return tuple(order)


def latest_parent(parents: Parents, attribute: int) -> int:
    """Find the parent whose own family holds all of an attribute's parents."""
    group = parents[attribute]
    return next(p for p in group if set(group) <= {p, *parents[p]})


def parents_are_joined(parents: Parents) -> bool:
    """Tell whether a `ChordalNetwork` can have this acyclic graph."""
    pairs = (pair for group in parents for pair in combinations(group, 2))
    return all(a in parents[b] or b in parents[a] for a, b in pairs)


def log_of(probabilities: Floats) -> Floats:
    """Take logarithms of probabilities, of which some may be zero."""
    with np.errstate(divide="ignore"):
        return np.log(probabilities)


def _flatten(network: ChordalNetwork) -> FlatNetwork:
    prior, children = network.prior[:, None], children_of(network.parents)
    tables = [table.reshape(len(prior), -1) for table in network.tables]
    probabilities = np.ascontiguousarray(np.hstack([*tables, prior, np.ones_like(prior)]))
    members = np.zeros((len(tables), 1 + max(map(len, network.parents), default=0)), np.uint32)
    strides = np.zeros(members.shape, np.int64)
    for node, family in enumerate(families_of(network.parents)):
        members[node, : len(family)] = family[::-1]
        strides[node, : len(family)] = np.cumprod([1, *network.tables[node].shape[:1:-1]])
    return FlatNetwork(
        probabilities,
        log_of(probabilities),
        _starts([table.shape[1] for table in tables]),
        np.array([table.shape[-1] for table in network.tables], np.int64),
        members,
        strides,
        np.array([child for group in children for child in group], np.uint32),
        _starts([len(group) for group in children]),
        np.array([node for node in network.order[::-1] if children[node]], np.uint32),
    )


def _starts(sizes: Sequence[int]) -> Ints:
    return np.cumsum([0, *sizes], dtype=np.int64)


def family_marginals(network: ChordalNetwork) -> list[Floats]:
    """Compute P(class, parents, attribute) for each attribute, shaped like its table."""
    joints: dict[int, Floats] = {}
    for node in network.order:
        above = network.prior
        if network.parents[node]:
            latest = network.latest_parent(node)
            family = (*network.parents[latest], latest)
            above = sum_onto(joints[latest], family, network.parents[node])
        joints[node] = above[..., None] * network.tables[node]
    return [joints[node] for node in range(len(joints))]


def sum_onto(table: Floats, attributes: Sequence[int], kept: Sequence[int]) -> Floats:
    """Sum a table of shape (classes, *attributes' states) down to (classes, *kept states)."""
    axes = [1 + attributes.index(attribute) for attribute in kept]
    others = tuple(axis for axis in range(1, table.ndim) if axis not in axes)
    return table.transpose(0, *axes, *others).sum(axis=tuple(range(1 + len(axes), table.ndim)))


def entropy(joint: Floats) -> float:
    """The entropy of a distribution of any shape, in nats."""
    return float(-(joint * np.log(np.where(joint > 0, joint, 1.0))).sum())


def parent_information(joint: Floats, axis: int) -> float:
    """The mutual information of one axis and the last, given all the others, in nats."""
    without_parent = joint.sum(axis=axis)
    parts = (without_parent, joint.sum(axis=-1), joint, without_parent.sum(axis=-1))
    child, parent, both, neither = map(entropy, parts)
    return max(0.0, child + parent - both - neither)
