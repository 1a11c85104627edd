"""From any product of small factors to a network's probability tables.

Normalising a factor over its attribute leaves a remainder over the class and the parents, which
the factor of the latest parent takes in. What reaches the top is the class's prior.
"""

import math
from collections.abc import Sequence

import numpy as np

from pgm_tan._inference.chordal import (
    ChordalNetwork,
    Parents,
    families_of,
    latest_parent,
    parents_first,
)
from pgm_tan._inference.elimination import Factor, elimination_order, product
from pgm_tan._support.arrays import Floats
from pgm_tan._support.limits import check_cells

SMALLEST = 1e-300  # what is possible stays so, though its probability underflows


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
    check_cells(count_cells(parents, n_states), "Summing gaps out in one sweep")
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
