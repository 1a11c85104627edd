"""Variable elimination for each row in turn, where a network is too dense to triangulate.

    P(class, observed) = sum over the missing values of the product of P(node | parents)

This is bucket elimination: a *step* multiplies the factors of one node and sums that node out.
A row's values cut most of the graph away, so its own tables stay small however large those of the
whole network would be. All rows share one order of elimination.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pgm_tan._network.inference.chordal import parents_first
from pgm_tan._network.inference.factors import Factor, elimination_order
from pgm_tan._support.kernels import kernel, leaf_kernel, spans, thread_map, worthwhile
from pgm_tan._support.types import Bools, Codes, Floats, Ints

ROW_CELLS = 1 << 20  # cells for the tables of one row
_MOST_AXES = 64  # as in NumPy


class EliminationPlan(NamedTuple):
    """A network's tables laid end to end. The class is the last node, and is eliminated last."""

    logs: Floats
    offsets: Ints
    members: Ints  # (nodes, largest family): the node, then its parents; -1 pads
    n_states: Ints
    upwards: Ints  # the nodes, children first
    order: Ints  # of elimination
    steps: Ints  # each node's place in that order


class _Buckets(NamedTuple):
    """One row's factors over its unknown nodes, each filed under the first of them to go.

    The nodes' own tables are numbered first, and then the factors that the steps make.
    """

    first: Ints  # a factor of each step, or -1
    following: Ints  # the next factor of the same step, or -1
    starts: Ints  # of each factor's cells
    widths: Ints
    nodes: Ints  # (factors, axes)
    strides: Ints


def make_plan(factors: Sequence[Factor]) -> EliminationPlan:
    """Lay out each node's table, whose last axis is the node's own."""
    n_states = [factor.logs.shape[-1] for factor in factors]
    families, target = [factor.nodes for factor in factors], len(factors) - 1
    order = np.array([*elimination_order(families, dict(enumerate(n_states)), [target]), target])
    members = np.full((len(factors), max(map(len, families))), -1)
    for node, family in enumerate(families):
        members[node, : len(family)] = family[::-1]
    return EliminationPlan(
        np.concatenate([factor.logs.ravel() for factor in factors]),
        np.cumsum([0, *(factor.logs.size for factor in factors)]),
        members,
        np.array(n_states),
        np.array(parents_first(tuple(family[:-1] for family in families))[::-1]),
        order,
        np.argsort(order),
    )


def eliminate_rows(plan: EliminationPlan, codes: Codes, threads: int = 1) -> Floats:
    """Compute log P(class, observed), shape (classes, rows); NaN where `ROW_CELLS` is too few."""
    n_rows, threads = codes.shape[1], worthwhile(threads, 10 * codes.size)
    result = np.empty((plan.n_states[-1], n_rows))
    shares = spans(n_rows, max(1, -(-n_rows // threads)))
    thread_map(
        lambda rows: _fill(result, codes, rows.start, rows.stop, plan, ROW_CELLS), shares, threads
    )
    return result


@kernel
def _fill(
    result: Floats, codes: Codes, start: int, stop: int, plan: EliminationPlan, room: int
) -> None:
    """Fill some rows of ``result``, shape (classes, rows), from codes (attributes, rows)."""
    n = len(plan.n_states)
    lists, axes = np.empty((4, 2 * n), np.int64), np.empty((2, 2 * n, _MOST_AXES), np.int64)
    buckets = _Buckets(lists[0], lists[1], lists[2], lists[3], axes[0], axes[1])
    made, work, cells = np.empty(room), np.empty(room), np.empty(room, np.int64)
    values, needed = np.full(n, -1), np.empty(n, np.bool_)
    for row in range(start, stop):
        for node in range(n - 1):
            values[node] = codes[node, row] if codes[node, row] < plan.n_states[node] else -1
        _fill_buckets(buckets, values, needed, plan)
        fits = _eliminate(buckets, plan, made, work, cells)
        for c in range(len(result)):
            result[c, row] = work[c] if fits else np.nan


@leaf_kernel
def _fill_buckets(buckets: _Buckets, values: Ints, needed: Bools, plan: EliminationPlan) -> None:
    """Fix the tables at a row's values. An unknown node with nothing known below it sums to 1."""
    for node in range(len(values)):
        needed[node], buckets.first[node] = values[node] >= 0 or node == len(values) - 1, -1
    for node in plan.upwards:
        if needed[node]:
            start, stride, width = plan.offsets[node], 1, 0
            for member in plan.members[node]:
                if member < 0:
                    break
                needed[member] = True
                if values[member] >= 0:
                    start += stride * values[member]
                elif plan.n_states[member] > 1:
                    buckets.nodes[node, width], buckets.strides[node, width] = member, stride
                    width += 1
                stride *= plan.n_states[member]
            _put_in_bucket(buckets, node, start, width, plan.steps)


@leaf_kernel
def _put_in_bucket(buckets: _Buckets, factor: int, start: int, width: int, steps: Ints) -> None:
    """Put a factor in the bucket of the first of its nodes to be eliminated."""
    step = len(steps) - 1  # a factor without nodes goes in the class's bucket
    for axis in range(width):
        step = min(step, steps[buckets.nodes[factor, axis]])
    buckets.starts[factor], buckets.widths[factor] = start, width
    buckets.following[factor], buckets.first[step] = buckets.first[step], factor


@leaf_kernel
def _eliminate(
    buckets: _Buckets, plan: EliminationPlan, made: Floats, work: Floats, cells: Ints
) -> bool:
    """Sum out all but the class, whose table is left in ``work``. Tell if there was room."""
    n, used = len(plan.order), 0
    for step in range(n):
        if buckets.first[step] < 0:
            continue
        own, n_states = n + step, plan.n_states[plan.order[step]]
        width, size = _gather_nodes(buckets, step, plan, len(made) - used)
        if used + size > len(made):
            return False
        for i in range(size):
            work[i] = 0.0
        factor = buckets.first[step]
        while factor >= 0:
            _locate(cells, buckets, factor, step, width, plan)
            source = plan.logs if factor < n else made
            for i in range(size):
                work[i] += source[cells[i]]
            factor = buckets.following[factor]
        if step < n - 1:
            for i in range(size // n_states):
                made[used + i] = _log_sum(work, i * n_states, n_states)
            _put_in_bucket(buckets, own, used, width, plan.steps)
            used += size // n_states
    return True


@leaf_kernel
def _gather_nodes(
    buckets: _Buckets, step: int, plan: EliminationPlan, room: int
) -> tuple[int, int]:
    """Give the factor that a step makes its axes. Count them, and the cells before the sum."""
    own, leaving, factor = len(plan.order) + step, plan.order[step], buckets.first[step]
    width, size = 0, plan.n_states[leaving]
    while factor >= 0:
        for axis in range(buckets.widths[factor]):
            node = buckets.nodes[factor, axis]
            new = node != leaving and size <= room
            for k in range(width):
                new &= buckets.nodes[own, k] != node
            if new:
                buckets.nodes[own, width] = node
                buckets.strides[own, width] = size // plan.n_states[leaving]
                width, size = width + 1, size * plan.n_states[node]
        factor = buckets.following[factor]
    return width, size


@leaf_kernel
def _locate(
    cells: Ints, buckets: _Buckets, factor: int, step: int, width: int, plan: EliminationPlan
) -> None:
    """List a factor's cell for each joint state of a step's nodes, the leaving one fastest."""
    cells[0], size = buckets.starts[factor], 1
    for k in range(-1, width):
        node, stride = plan.order[step] if k < 0 else buckets.nodes[len(plan.order) + step, k], 0
        for axis in range(buckets.widths[factor]):
            stride += buckets.strides[factor, axis] * (buckets.nodes[factor, axis] == node)
        for i in range(size * (plan.n_states[node] - 1)):
            cells[size + i] = cells[i] + stride
        size *= plan.n_states[node]


@leaf_kernel
def _log_sum(logs: Floats, start: int, count: int) -> float:
    """Compute log(sum(exp(logs[start : start + count]))) without overflow."""
    top, total = -np.inf, 0.0
    for i in range(start, start + count):
        top = max(top, logs[i])
    for i in range(start, start + count if top > -np.inf else start):
        total += np.exp(logs[i] - top)
    return top + np.log(total)
