"""From any product of small factors to a network's probability tables.

Normalising a factor over its attribute leaves a remainder over the class and the parents, which
the factor of the latest parent takes in. That keeps the posterior of every complete row, but not
the attributes' marginals, on which the posteriors of rows with gaps depend. Iterative
proportional fitting repairs those with factors that do not involve the class, and so again keep
the posterior of every complete row.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pgm_tan._core.arrays import Floats, Ints
from pgm_tan._core.elimination import Factor, elimination_order, product
from pgm_tan._core.inference import posteriors
from pgm_tan._core.marginals import family_marginals
from pgm_tan._core.network import Network, Parents, families_of, latest_parent, parents_first
from pgm_tan._support.kernels import kernel
from pgm_tan._support.limits import check_cells

_SMALLEST = 1e-300


class _Tree(NamedTuple):
    """The families, each under that of its latest parent, or else under the class, the last."""

    tour: Ints  # (steps, 3), depth first: the family above, a family, 1 on entering, 0 on leaving
    starts: Ints  # where each family's cells start; its own attribute has stride 1
    n_states: Ints
    contexts: Ints  # for each cell of the family above, the joint state of a family's parents
    context_starts: Ints


def fold(
    factors: Sequence[Factor],
    n_states: Sequence[int],
    like: Network | None = None,
    repairs: int = 10,
) -> Network:
    """Make the network whose joint distribution is the normalised product of some factors.

    ``n_states`` has the attributes and, as the last node, the class. Given ``like``, the network
    has its arcs, whose families must hold the factors. Each of ``repairs`` sweeps then brings the
    marginal of every family's attributes closer to that of ``like``.
    """
    target = len(n_states) - 1
    parents = triangulate([f.nodes for f in factors], n_states) if like is None else like.parents
    check_cells(count_cells(parents, n_states), "Summing gaps out in one sweep")
    families = [(target, *family) for family in (*families_of(parents), ())]
    placed = zip(_place(factors, parents), families, strict=True)
    parts = [product(own, family, n_states) for own, family in placed]
    logs = np.ascontiguousarray(np.hstack([part.reshape(len(part), -1) for part in parts]))
    tree, chances = _tree(parents, [part.shape[1:] for part in parts]), np.ones(logs.shape)
    _sweep(logs, chances, tree, np.empty(0), False)
    if like is not None and parents:
        wanted = np.concatenate([joint.sum(axis=0).ravel() for joint in family_marginals(like)])
        for _ in range(repairs):
            _sweep(logs, chances, tree, wanted, True)
    chances[:, -1] = posteriors(logs[:, -1:])[0]
    chances = np.where(logs > -np.inf, np.maximum(chances, _SMALLEST), 0.0)
    split = zip(np.split(chances, tree.starts[1:-1], axis=1), parts, strict=True)
    *tables, prior = (table.reshape(part.shape).copy() for table, part in split)
    return Network(prior, parents, tuple(tables))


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


def _tree(parents: Parents, shapes: Sequence[tuple[int, ...]]) -> _Tree:
    top, families = len(parents), [*families_of(parents), ()]
    below: list[list[int]] = [[] for _ in families]
    contexts = [np.empty(0, np.int64)]
    for node, group in enumerate(parents):
        above = latest_parent(parents, node) if group else top
        below[above].append(node)
        states = dict(zip(families[above], np.indices(shapes[above], sparse=True), strict=True))
        context = np.zeros(shapes[above], np.int64)
        for parent in group:
            context = context * states[parent].size + states[parent]
        contexts.append(context.ravel())
    tour, pending = [], [(top, node, 1) for node in reversed(below[top])]
    while pending:
        tour.append(step := pending.pop())
        above, node, entering = step
        if entering:
            pending += [(above, node, 0), *((node, child, 1) for child in reversed(below[node]))]
    return _Tree(
        np.array(tour, np.int64).reshape(-1, 3),
        np.cumsum([0, *map(math.prod, shapes)]),
        np.array([shape[-1] for shape in shapes[:-1]], np.int64),
        np.concatenate(contexts),
        np.cumsum([len(context) for context in contexts]),
    )


@kernel
def _sweep(logs: Floats, chances: Floats, tree: _Tree, wanted: Floats, repair: bool) -> None:
    """Tour the families: on the way down repair each, and on the way up normalise it.

    ``logs`` and ``chances``, both of shape (classes, cells), end as the tables. A repair needs
    them to start so too. It keeps P(family | class) of the open families in ``chances``, and the
    prior apart as a logarithm, since over many attributes one class can fall far behind.
    """
    log_prior = logs[:, -1].copy()
    for above, node, entering in tree.tour:
        start, stop, upper = tree.starts[node], tree.starts[node + 1], tree.starts[above]
        contexts = tree.contexts[tree.context_starts[node] : tree.context_starts[node + 1]]
        n_states = tree.n_states[node]
        if entering and repair:
            for c in range(len(logs)):
                _join(chances[c, start:stop], n_states, chances[c, upper:], contexts)
            _match(logs, chances, log_prior, wanted, start, stop)
        elif not entering:
            for c in range(len(logs)):
                if repair:
                    _hand_up(chances[c, start:stop], n_states, chances[c, upper:], contexts)
                rest = _normalise(logs[c, start:stop], chances[c, start:stop], n_states)
                for cell in range(len(contexts)):
                    logs[c, upper + cell] += rest[contexts[cell]]


@kernel
def _marginal(upper: Floats, contexts: Ints, n_contexts: int) -> Floats:
    totals = np.zeros(n_contexts)
    for cell in range(len(contexts)):
        totals[contexts[cell]] += upper[cell]
    return totals


@kernel
def _join(table: Floats, n_states: int, upper: Floats, contexts: Ints) -> None:
    """Turn one class's table into joint probabilities, given those of the family above."""
    totals = _marginal(upper, contexts, len(table) // n_states)
    for context in range(len(totals)):
        for cell in range(context * n_states, (context + 1) * n_states):
            table[cell] *= totals[context]


@kernel
def _match(
    logs: Floats, joint: Floats, log_prior: Floats, wanted: Floats, start: int, stop: int
) -> None:
    """Scale all classes of each cell alike, so that they add up to what is wanted."""
    prior = np.exp(log_prior - log_prior.max())
    prior /= prior.sum()
    for cell in range(start, stop):
        total = 0.0
        for c in range(len(joint)):
            total += prior[c] * joint[c, cell]
        ratio = max(wanted[cell], _SMALLEST) / max(total, _SMALLEST)
        log_ratio = np.log(ratio)
        for c in range(len(joint)):
            joint[c, cell] *= ratio
            logs[c, cell] += log_ratio
    for c in range(len(joint)):
        growth = max(joint[c, start:stop].sum(), _SMALLEST)
        joint[c, start:stop] /= growth
        log_prior[c] += np.log(growth)


@kernel
def _hand_up(joint: Floats, n_states: int, upper: Floats, contexts: Ints) -> None:
    """Make one class's joint probabilities in the family above agree with those in this one."""
    ratios = _marginal(upper, contexts, len(joint) // n_states)
    for context in range(len(ratios)):
        total = 0.0
        for cell in range(context * n_states, (context + 1) * n_states):
            total += joint[cell]
        ratios[context] = total / max(ratios[context], _SMALLEST)
    for cell in range(len(contexts)):
        upper[cell] *= ratios[contexts[cell]]


@kernel
def _normalise(logs: Floats, table: Floats, n_states: int) -> Floats:
    """Normalise one class's log factor over its attribute, and return the log remainders."""
    rest = np.empty(len(logs) // n_states)
    for context in range(len(rest)):
        first, last = context * n_states, (context + 1) * n_states
        top, total = -np.inf, 0.0
        for cell in range(first, last):
            top = max(top, logs[cell])
        if top == -np.inf:  # the parents never have these states, so any distribution will do
            for cell in range(first, last):
                table[cell], logs[cell] = 1 / n_states, -np.log(n_states)
            rest[context] = top
            continue
        for cell in range(first, last):
            table[cell] = np.exp(logs[cell] - top)
            total += table[cell]
        rest[context] = top + np.log(total)
        for cell in range(first, last):
            table[cell] /= total
            logs[cell] -= rest[context]
    return rest
