"""The marginals of a network whose families are tilted by class-free factors, and their gradient.

Each family hangs below that of its latest parent, which holds all its parents, so the families form
a junction tree. A pass up it renormalises the tilted tables, and a pass down gives their marginals.
Two more passes carry expectations: for a sum R of functions of the class and
one node each, they give E[R, in a cell] for every cell. Tables lie end to end, as in `FlatNetwork`,
and a *context* is a joint state of a node's parents.
"""

import math
from typing import NamedTuple

import networkx as nx
import numpy as np

from pgm_tan._network.inference.chordal import ChordalNetwork
from pgm_tan._network.inference.factors import Factor
from pgm_tan._support.kernels import bare_kernel, leaf_kernel
from pgm_tan._support.types import Floats, Ints, Positions


class JunctionTree(NamedTuple):
    """The layout of a network's families. Offsets have shape (nodes + 1,)."""

    order: Ints  # parents first
    above: Ints  # each node's latest parent, or -1
    cells: Ints  # where each node's cells start
    contexts: Ints
    states: Ints
    links: Ints  # where each node's part of ``below`` starts
    below: Positions  # for each cell of the family above a node, the node's context

    @classmethod
    def of(cls, network: ChordalNetwork) -> "JunctionTree":
        """Lay out a network's families."""
        parents, shapes = network.parents, [table.shape[1:] for table in network.tables]
        above = [network.latest_parent(node) if group else -1 for node, group in enumerate(parents)]

        def contexts_above(node: int, upper: int) -> np.ndarray:
            numbers = np.arange(math.prod(shapes[node][:-1])).reshape(shapes[node][:-1])
            spread = Factor(parents[node], numbers.astype(float)).spread_over(
                (*parents[upper], upper)
            )
            return np.broadcast_to(spread, shapes[upper]).ravel()

        below = [
            contexts_above(n, upper) if upper >= 0 else np.zeros(0) for n, upper in enumerate(above)
        ]
        sizes = [
            (math.prod(s), math.prod(s[:-1]), s[-1], len(b))
            for s, b in zip(shapes, below, strict=True)
        ]
        cells, contexts, states, links = np.cumsum([(0,) * 4, *sizes], axis=0).T.copy()
        order, joined = np.array(network.order), np.concatenate(below).astype(np.uint32)
        return cls(order, np.array(above), cells, contexts, states, links, joined)


class Tilted(NamedTuple):
    """A network after a tilt. Each array has a first axis of classes."""

    log_totals: Floats  # of the tilted tables' product
    tables: Floats  # P(state | context, class) in each cell
    contexts: Floats  # P(context | class)
    states: Floats  # P(state | class)


def tilt(tree: JunctionTree, tables: Floats, factors: Floats) -> Tilted:
    """Multiply tables, shape (classes, cells), by a factor for each cell, and renormalise them."""
    n_classes, joint = len(tables), np.empty(len(factors))
    contexts, states = (np.empty((n_classes, ends[-1])) for ends in (tree.contexts, tree.states))
    tilted = Tilted(np.empty(n_classes), tables * factors, contexts, states)
    for c, own in enumerate(tilted.tables):
        tilted.log_totals[c] = _normalise(tree, own, contexts[c])
        _marginalise(tree, own, joint, contexts[c], states[c])
    return tilted


def expectations(
    tree: JunctionTree, tilted: Tilted, prior: Floats, values: Floats, means: Floats
) -> Floats:
    """Give E[R, in the cell] for each cell, where R adds up ``values``, shape (classes, states).

    In each class, R is first shifted to the given mean.
    """
    total, inside = np.zeros(tree.cells[-1]), np.empty(tree.cells[-1])
    below, sums = np.empty((2, tree.contexts[-1]))
    for c, (tables, contexts) in enumerate(zip(tilted.tables, tilted.contexts, strict=True)):
        inside[:] = 0
        _expect_below(tree, tables, values[c], inside, below)
        _expect(tree, tables, contexts, inside, below, sums, means[c])
        total += np.multiply(inside, prior[c], out=inside)
    return total


def fit_proportionally(tree: JunctionTree, tilted: Tilted, prior: Floats, wanted: Floats) -> Floats:
    """Find the factors that give each family in turn its wanted marginal, using ``tilted`` up."""
    graph = nx.DiGraph((upper, node) for node, upper in enumerate(tree.above.tolist()))
    steps = nx.dfs_labeled_edges(graph, -1)
    tour = [(node, way == "forward") for _, node, way in steps if node >= 0]
    factors, joints, prior = np.full(len(wanted), 1e-200), tilted.tables, prior.copy()
    for node, entering in tour:
        if entering:
            _enter(tree, node, joints, tilted.contexts, prior, wanted, factors)
        else:
            _leave(tree, node, joints, tilted.contexts, prior)
    return factors


@leaf_kernel
def _span(offsets: Ints, node: int) -> slice:
    return slice(offsets[node], offsets[node + 1])


@leaf_kernel
def _sum_down(tree: JunctionTree, node: int, cells: Floats, sums: Floats, top: float) -> None:
    """Sum the cells of the family above a node onto its contexts. A root's one gets ``top``."""
    below, upper = tree.below[_span(tree.links, node)], cells[tree.cells[tree.above[node]] :]
    for context in range(len(sums)):
        sums[context] = 0.0 if len(below) else top
    for cell in range(len(below)):
        sums[below[cell]] += upper[cell]


@bare_kernel
def _normalise(tree: JunctionTree, tables: Floats, contexts: Floats) -> float:
    log_total = 0.0
    for node in tree.order[::-1]:
        table, totals = tables[_span(tree.cells, node)], contexts[_span(tree.contexts, node)]
        width = len(table) // len(totals)
        for context in range(len(totals)):
            own, total = table[context * width : (context + 1) * width], 1e-300
            for state in range(width):
                total += own[state]
            totals[context], scale = total, 1 / total
            for state in range(width):
                own[state] *= scale
        below, upper = tree.below[_span(tree.links, node)], tables[tree.cells[tree.above[node]] :]
        for cell in range(len(below)):
            upper[cell] *= totals[below[cell]]
        log_total += 0.0 if len(below) else np.log(totals[0])
    return log_total


@bare_kernel
def _marginalise(
    tree: JunctionTree, tables: Floats, joint: Floats, contexts: Floats, states: Floats
) -> None:
    for node in tree.order:
        table, cells = tables[_span(tree.cells, node)], joint[_span(tree.cells, node)]
        given, own = contexts[_span(tree.contexts, node)], states[_span(tree.states, node)]
        _sum_down(tree, node, joint, given, 1.0)
        for state in range(len(own)):
            own[state] = 0.0
        for context in range(len(given)):
            for state in range(len(own)):
                cell = np.uint32(context * len(own) + state)
                cells[cell] = given[context] * table[cell]
                own[state] += cells[cell]


@bare_kernel
def _expect_below(
    tree: JunctionTree, tables: Floats, values: Floats, inside: Floats, means: Floats
) -> None:
    """Expect the values of each node and those below it, given a cell and given a context."""
    for node in tree.order[::-1]:
        table, cells = tables[_span(tree.cells, node)], inside[_span(tree.cells, node)]
        given, own = means[_span(tree.contexts, node)], values[_span(tree.states, node)]
        for context in range(len(given)):
            total = 0.0
            for state in range(len(own)):
                cell = np.uint32(context * len(own) + state)
                cells[cell] += own[state]
                total += table[cell] * cells[cell]
            given[context] = total
        below, upper = tree.below[_span(tree.links, node)], inside[tree.cells[tree.above[node]] :]
        for link in range(len(below)):
            upper[link] += given[below[link]]


@bare_kernel
def _expect(
    tree: JunctionTree,
    tables: Floats,
    contexts: Floats,
    inside: Floats,
    means: Floats,
    sums: Floats,
    mean: float,
) -> None:
    """Turn ``inside`` into E[all values, in the cell]."""
    for node in tree.order:
        table, cells = tables[_span(tree.cells, node)], inside[_span(tree.cells, node)]
        given, below = contexts[_span(tree.contexts, node)], means[_span(tree.contexts, node)]
        whole, width = sums[_span(tree.contexts, node)], len(table) // len(given)
        _sum_down(tree, node, inside, whole, mean)
        for context in range(len(given)):
            outside = whole[context] - given[context] * below[context]
            for state in range(width):
                cell = np.uint32(context * width + state)
                cells[cell] = table[cell] * (outside + given[context] * cells[cell])


@bare_kernel
def _enter(
    tree: JunctionTree,
    node: int,
    joints: Floats,
    contexts: Floats,
    prior: Floats,
    wanted: Floats,
    factors: Floats,
) -> None:
    """Turn a node's table into its family's joint with the class, and scale that as wanted."""
    span, width = _span(tree.cells, node), tree.states[node + 1] - tree.states[node]
    own, goal = factors[span], wanted[span]
    for c in range(len(prior)):
        joint, given = joints[c][span], contexts[c][_span(tree.contexts, node)]
        _sum_down(tree, node, joints[c], given, prior[c])
        for context in range(len(given)):
            for cell in range(context * width, (context + 1) * width):
                joint[cell] *= given[context]
                own[cell] += joint[cell]
    for cell in range(len(own)):
        own[cell] = (goal[cell] + 1e-200) / own[cell]
    for c in range(len(prior)):
        joint = joints[c][span]
        for cell in range(len(own)):
            joint[cell] *= own[cell]


@bare_kernel
def _leave(tree: JunctionTree, node: int, joints: Floats, contexts: Floats, prior: Floats) -> None:
    """Make the joint of the family above, or else the prior, agree with that of a node's family."""
    below, width = tree.below[_span(tree.links, node)], tree.states[node + 1] - tree.states[node]
    for c in range(len(prior)):
        joint, given = joints[c][_span(tree.cells, node)], contexts[c][_span(tree.contexts, node)]
        for context in range(len(given)):
            total = 0.0
            for cell in range(context * width, (context + 1) * width):
                total += joint[cell]
            given[context] = total / (given[context] + 1e-300)
        upper = joints[c][tree.cells[tree.above[node]] :]
        for cell in range(len(below)):
            upper[cell] *= given[below[cell]]
        prior[c] *= 1.0 if len(below) else given[0]
