"""From any positive factors over a network's families back to its probability tables.

Normalising a factor over its attribute leaves a remainder over the class and the parents, which
the factor of the latest parent takes in. That keeps the posterior of every complete row, but not
the attributes' marginals, on which the posteriors of rows with gaps depend. Iterative
proportional fitting repairs those with factors that do not involve the class, and so again keep
the posterior of every complete row.
"""

from collections.abc import Sequence
from typing import NamedTuple

import networkx as nx
import numpy as np
from scipy.special import softmax

from pgm_tan._core.arrays import Floats, Ints
from pgm_tan._core.marginals import family_marginals
from pgm_tan._core.network import Network, families_of
from pgm_tan._support.kernels import kernel

_SMALLEST = 1e-300


class _Tree(NamedTuple):
    """The families, each under that of its latest parent, or else under the class, the last."""

    tour: Ints  # (steps, 3), depth first: the family above, a family, 1 on entering, 0 on leaving
    starts: Ints  # where each family's cells start; its own attribute has stride 1
    n_states: Ints
    contexts: Ints  # for each cell of the family above, the joint state of a family's parents
    context_starts: Ints


def fold_factors(
    bias: Floats, factors: Sequence[Floats], reference: Network, repairs: int = 10
) -> Network:
    """Make the network whose posteriors of complete rows are those of some log factors.

    The factors are shaped like the tables of ``reference``. Each of ``repairs`` sweeps brings
    the marginal of every family's attributes closer to that of ``reference``.
    """
    tree = _tree(reference)
    logs = np.hstack([*(factor.reshape(len(bias), -1) for factor in factors), bias[:, None]])
    logs = np.ascontiguousarray(logs)
    wanted = np.concatenate([joint.sum(axis=0).ravel() for joint in family_marginals(reference)])
    chances = np.ones(logs.shape)
    for sweep in range(1 + repairs):
        _sweep(logs, chances, tree, wanted, sweep > 0)
    chances[:, -1] = softmax(logs[:, -1])
    *tables, prior = np.split(np.maximum(chances, _SMALLEST), tree.starts[1:-1], axis=1)
    shaped = (table.reshape(f.shape).copy() for table, f in zip(tables, factors, strict=True))
    return Network(prior[:, 0].copy(), reference.parents, tuple(shaped))


def _tree(network: Network) -> _Tree:
    top = len(network.parents)
    families = [*families_of(network.parents), ()]
    shapes = [*(table.shape[1:] for table in network.tables), ()]
    graph, contexts = nx.DiGraph(), []
    for node, group in enumerate(network.parents):
        above = network.latest_parent(node) if group else top
        graph.add_edge(above, node)
        states = dict(zip(families[above], np.indices(shapes[above], sparse=True), strict=True))
        context = np.zeros(shapes[above], np.int64)
        for parent in group:
            context = context * states[parent].size + states[parent]
        contexts.append(context.ravel())
    edges = nx.dfs_labeled_edges(graph, top)
    return _Tree(
        np.array([(above, node, way == "forward") for above, node, way in edges if node != top]),
        np.cumsum([0, *(table[0].size for table in network.tables), 1]),
        np.array([shape[-1] for shape in shapes[:-1]]),
        np.concatenate(contexts),
        np.cumsum([0, *map(len, contexts)]),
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
        for cell in range(first, last):
            table[cell] = np.exp(logs[cell] - top)
            total += table[cell]
        rest[context] = top + np.log(total)
        for cell in range(first, last):
            table[cell] /= total
            logs[cell] -= rest[context]
    return rest
