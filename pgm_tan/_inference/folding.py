"""From any product of small factors to a network's probability tables.

Normalising a factor over its attribute leaves a remainder over the class and the parents, which
the factor of the latest parent takes in. That keeps the posterior of every complete row, but not
the attributes' marginals, on which the posteriors of rows with gaps depend. Iterative
proportional fitting repairs those with factors that do not involve the class, and so again keep
the posterior of every complete row.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pgm_tan._inference.chordal import (
    ChordalNetwork,
    Parents,
    children_of,
    families_of,
    latest_parent,
    parents_first,
)
from pgm_tan._inference.elimination import Factor, elimination_order, product
from pgm_tan._inference.marginals import family_marginals
from pgm_tan._support.arrays import Floats, Ints
from pgm_tan._support.kernels import bare_kernel, leaf_kernel
from pgm_tan._support.limits import check_cells

_SMALLEST = 1e-300
_PRIOR_REPAIRS = 3


class _Family(NamedTuple):
    """A family's table in the making. It lies under that of its latest parent, or the class."""

    logs: Floats  # (classes, parents' joint states, states)
    probabilities: Floats
    rests: Floats  # (classes, parents' joint states): what passes between it and the one above
    contexts: Ints  # for each cell of the family above, the joint state of this one's parents
    above: int


def fold(
    factors: Sequence[Factor],
    n_states: Sequence[int],
    like: ChordalNetwork | None = None,
    repairs: int = 10,
    shares: Floats | None = None,
) -> ChordalNetwork:
    """Make the network whose joint distribution is the normalised product of some factors.

    ``n_states`` has the attributes and, as the last node, the class. Given ``like``, the network
    has its arcs, whose families must hold the factors. Each of ``repairs`` sweeps then brings the
    marginal of every family's attributes closer to that of ``like``. Given the classes' ``shares``,
    the last few bring the prior closer to those instead.
    """
    target = len(n_states) - 1
    parents = triangulate([f.nodes for f in factors], n_states) if like is None else like.parents
    check_cells(count_cells(parents, n_states), "Summing gaps out in one sweep")
    families = [(target, *family) for family in (*families_of(parents), ())]
    placed = zip(_place(factors, parents), families, strict=True)
    parts = [product(own, family, n_states) for own, family in placed]
    tree = [_family(node, parents, parts) for node in range(len(parts))]
    tour, top = _tour(tree), tree[-1]
    _sweep(tree, tour, None)
    if like is not None and parents:
        joints = zip(family_marginals(like), tree, strict=False)
        wanted = [joint.sum(axis=0).reshape(family.logs.shape[1:]) for joint, family in joints]
        for left in range(repairs, 0, -1):
            if shares is None or left > _PRIOR_REPAIRS:
                _sweep(tree, tour, lambda node: wanted[node])
            else:
                _sweep(tree, tour, lambda node: _mixed(tree[node], shares))
    top.probabilities[:] = np.exp(top.logs - top.logs.max())
    top.probabilities[:] /= top.probabilities.sum()
    *tables, prior = (
        np.where(own.logs > -np.inf, np.maximum(own.probabilities, _SMALLEST), 0.0).reshape(
            part.shape
        )
        for own, part in zip(tree, parts, strict=True)
    )
    return ChordalNetwork(prior, parents, tuple(tables))


def triangulate(groups: Sequence[Sequence[int]], n_states: Sequence[int]) -> Parents:
    """Choose parents that are joined, so that each group lies in a family or is the class alone."""
    attributes = dict(enumerate(map(int, n_states[:-1])))
    order = elimination_order(([n for n in g if n in attributes] for g in groups), attributes)
    return tuple(order[node] for node in attributes)


def count_cells(parents: Parents, n_states: Sequence[int]) -> int:
    """Count the cells of a network's tables. The class is the last of ``n_states``."""
    sizes = (math.prod(int(n_states[node]) for node in family) for family in families_of(parents))
    return int(n_states[-1]) * (1 + sum(sizes))


def _place(factors: Sequence[Factor], parents: Parents) -> list[list[Factor]]:
    """Give each factor to its latest attribute, or else to the class."""
    top = len(parents)
    turn = {node: number for number, node in enumerate((top, *parents_first(parents)))}
    placed: list[list[Factor]] = [[] for _ in turn]
    for factor in factors:
        placed[max(factor.nodes, key=turn.__getitem__, default=top)].append(factor)
    return placed


def _family(node: int, parents: Parents, parts: Sequence[Floats]) -> _Family:
    """Set up one of the attributes' families, or the class's own, which comes last."""
    group = parents[node] if node < len(parents) else ()
    above, contexts = len(parents), np.array(0)
    if group:
        above = latest_parent(parents, node)
        shape: tuple[int, ...] = parts[above].shape[1:]
        states = dict(zip((*parents[above], above), np.indices(shape, sparse=True), strict=True))
        contexts = np.zeros(shape, np.int64)
        for parent in group:
            contexts = contexts * states[parent].size + states[parent]
    logs = parts[node].reshape(len(parts[node]), contexts.max() + 1, -1)
    return _Family(logs, np.ones(logs.shape), np.empty(logs.shape[:2]), contexts.ravel(), above)


def _tour(tree: Sequence[_Family]) -> list[tuple[int, bool]]:
    """List the attributes depth first, each on entering (True) and on leaving."""
    below = children_of((*((family.above,) for family in tree[:-1]), ()))
    tour, pending = [], [(node, True) for node in reversed(below[-1])]
    while pending:
        node, entering = pending.pop()
        tour.append((node, entering))
        if entering:
            pending += [(node, False), *((child, True) for child in reversed(below[node]))]
    return tour


def _mixed(family: _Family, shares: Floats) -> Floats:
    """The marginal that a family just entered would have, if the classes had these shares."""
    return np.einsum("c,cp,cps->ps", shares, family.rests, family.probabilities)


def _sweep(
    tree: Sequence[_Family],
    tour: Sequence[tuple[int, bool]],
    wanted: Callable[[int], Floats] | None,
) -> None:
    """Tour the families: on the way down repair each, and on the way up normalise it.

    The families end as the tables, and a repair needs them to start so too. It keeps
    P(family | class) of the open families in ``probabilities``, and the prior apart as a
    logarithm, since over many attributes one class can fall far behind.
    """
    log_prior, prior = tree[-1].logs.flatten(), np.empty(len(tree[-1].logs))
    flat = [
        (own.logs.reshape(len(prior), -1), own.probabilities.reshape(len(prior), -1))
        for own in tree
    ]
    for node, entering in tour:
        logs, probabilities, rests, contexts, above = tree[node]
        upper_logs, upper_probabilities = flat[above]
        if wanted is not None:
            _sum_onto(rests, upper_probabilities, contexts)
            if entering:
                _repair(logs, probabilities, rests, wanted(node), log_prior, prior)
            else:
                _hand_up(probabilities, rests, upper_probabilities, contexts)
        if not entering:
            _normalise(logs, probabilities, rests, upper_logs, contexts)


@bare_kernel
def _sum_onto(totals: Floats, upper: Floats, contexts: Ints) -> None:
    for c in range(len(upper)):
        for context in range(totals.shape[1]):
            totals[c, context] = 0.0
        for cell in range(len(contexts)):
            totals[c, contexts[cell]] += upper[c, cell]


@bare_kernel
def _hand_up(joint: Floats, parents: Floats, upper: Floats, contexts: Ints) -> None:
    """Make the joint probabilities in the family above agree with those in this one."""
    for c in range(len(joint)):
        for context in range(joint.shape[1]):
            total = 0.0
            for state in range(joint.shape[2]):
                total += joint[c, context, state]
            parents[c, context] = total / _positive(parents[c, context])
        for cell in range(len(contexts)):
            upper[c, cell] *= parents[c, contexts[cell]]


@leaf_kernel
def _positive(probability: float) -> float:
    return probability if probability > _SMALLEST else _SMALLEST


@bare_kernel
def _repair(
    logs: Floats, joint: Floats, parents: Floats, wanted: Floats, log_prior: Floats, prior: Floats
) -> None:
    """Turn a table into joint probabilities, given its parents', and scale each cell as wanted.

    All classes of a cell are scaled alike.
    """
    n_classes, n_contexts, n_states = joint.shape
    top, whole = -np.inf, 0.0
    for c in range(n_classes):
        top = log_prior[c] if log_prior[c] > top else top
    for c in range(n_classes):
        prior[c] = np.exp(log_prior[c] - top)
        whole += prior[c]
    for context in range(n_contexts):
        for state in range(n_states):
            total = 0.0
            for c in range(n_classes):
                joint[c, context, state] *= parents[c, context]
                total += prior[c] * joint[c, context, state]
            ratio = _positive(wanted[context, state]) / _positive(total / whole)
            log_ratio = np.log(ratio)
            for c in range(n_classes):
                joint[c, context, state] *= ratio
                logs[c, context, state] += log_ratio
    for c in range(n_classes):
        growth = _SMALLEST
        for context in range(n_contexts):
            for state in range(n_states):
                growth += joint[c, context, state]
        for context in range(n_contexts):
            for state in range(n_states):
                joint[c, context, state] /= growth
        log_prior[c] += np.log(growth)


@bare_kernel
def _normalise(logs: Floats, table: Floats, rests: Floats, upper: Floats, contexts: Ints) -> None:
    """Normalise a log factor over its attribute, and add what remains to the one above."""
    n_classes, n_contexts, n_states = logs.shape
    for c in range(n_classes):
        for context in range(n_contexts):
            own, probabilities, top, total = logs[c, context], table[c, context], -np.inf, 0.0
            for state in range(n_states):
                top = own[state] if own[state] > top else top
            for state in range(n_states):
                # Where the parents never have these states, any distribution will do.
                own[state] = own[state] - top if top > -np.inf else 0.0
                probabilities[state] = np.exp(own[state])
                total += probabilities[state]
            log_total = np.log(total)
            for state in range(n_states):
                probabilities[state] /= total
                own[state] -= log_total
            rests[c, context] = top + log_total
        for cell in range(len(contexts)):
            upper[c, cell] += rests[c, contexts[cell]]
