"""The exact posterior of every missing value in many rows.

In a chordal network each missing value gets a table over the class and the missing values of its
family, so a row costs only the cells that agree with its values. Going up, every node sends a
message about its unknown parents to the latest of them, whose family holds the others. That leaves
P(missing value | unknown parents, class, row) in each table. Going down, each is multiplied by the
posterior of those parents.
"""

from typing import NamedTuple

import numpy as np

from pgm_tan._network.inference.chordal import FlatNetwork, log_of
from pgm_tan._network.inference.dag import Dag
from pgm_tan._network.inference.factors import Factor
from pgm_tan._support.kernels import bare_kernel, leaf_kernel
from pgm_tan._support.types import Codes, Floats, Ints, Positions


class _Row(NamedTuple):
    """One row's tables. Each starts where the node's own table does in the flat network."""

    tables: Floats  # (classes, cells)
    parents: Floats  # (classes, cells): a factor of a node's unknown parents, at its state 0
    scores: Floats  # (classes,): log P(class, row), and later P(class | row)
    cells: Ints  # what `_locate` lists
    strides: Ints  # (attributes, largest family): in ``tables``
    open_states: (
        Ints  # (attributes,): how many states a missing value may have; 0 if the node is observed
    )
    sizes: Ints  # (attributes,): of ``tables``
    starts: (
        Ints  # (attributes,): the cell of the network's table with every missing value at state 0
    )
    above: Ints  # (attributes,): the latest unknown parent, or -1


def missing_posteriors(dag: Dag, codes: Codes, n_values: Ints) -> list[Floats]:
    """Compute P(attribute | row) where each attribute is missing, each of shape (rows, values).

    ``codes`` has shape (nodes, rows), with the class. An attribute's missing values are known to
    hide one of its first ``n_values`` states. A row that the network rules out gets zeros.
    """
    missing = codes[:-1] == np.array(dag.n_states[:-1])[:, None]
    ends = np.cumsum([0, *(missing.sum(axis=1) * n_values)])
    result = np.zeros(ends[-1])
    posteriors = [
        part.reshape(-1, n) for part, n in zip(np.split(result, ends[1:-1]), n_values, strict=True)
    ]
    if dag.chordal is None:
        _eliminate_each(posteriors, dag, codes, n_values)
        return posteriors
    net, order = dag.chordal.flat, np.array(dag.chordal.order)
    floats = np.empty(net.logs.shape), np.empty(net.logs.shape), np.empty(len(net.logs))
    cells, by_node = np.empty(net.logs.shape[1], np.int64), np.empty((4, len(order)), np.int64)
    row = _Row(*floats, cells, np.empty_like(net.strides), *by_node)
    lines = np.ascontiguousarray(codes.T, np.int64)
    _fill(result, ends, lines, n_values, net, order, np.argsort(order), row)
    return posteriors


def _eliminate_each(posteriors: list[Floats], dag: Dag, codes: Codes, n_values: Ints) -> None:
    """Give each missing value of each distinct row an elimination, in a very dense network."""
    distinct, copies = np.unique(codes, axis=1, return_inverse=True)
    missing = distinct == np.array(dag.n_states)[:, None]
    limits = [
        Factor((node,), log_of((np.arange(dag.n_states[node]) < count) * 1.0))
        for node, count in enumerate(n_values)
        if count < dag.n_states[node]
    ]
    for node, posterior in enumerate(posteriors):
        logs = np.empty((distinct.shape[1], n_values[node]))
        for row in np.flatnonzero(missing[node]):
            observed = {
                n: k for n, k in enumerate(distinct[:, row].tolist()) if not missing[n, row]
            }
            open_limits = [limit for limit in limits if limit.nodes[0] not in observed]
            logs[row] = dag.log_marginal([node], observed, open_limits)[: n_values[node]]
        logs = logs[copies.ravel()[codes[node] == dag.n_states[node]]]
        totals = np.logaddexp.reduce(logs, axis=1, keepdims=True)
        posterior[:] = np.exp(logs - np.where(totals > -np.inf, totals, 0.0))


@bare_kernel
def _fill(
    result: Floats,
    cursors: Ints,
    lines: Ints,
    n_values: Ints,
    net: FlatNetwork,
    order: Ints,
    ranks: Ints,
    row: _Row,
) -> None:
    """Write each posterior at its attribute's cursor. ``ranks`` is the place in ``order``."""
    n, n_classes = len(order), len(row.scores)
    for number in range(len(lines)):
        line = lines[number]
        label = int(line[n])
        first, stop = (0, n_classes) if label == n_classes else (label, label + 1)
        for c in range(first, stop):
            row.scores[c] = net.logs[c, net.offsets[n]]
        for node in order:
            row.open_states[node] = n_values[node] if line[node] == net.n_states[node] else 0
            _lay_out(row, node, line, first, stop, net, ranks)
        for rank in range(n - 1, -1, -1):
            _pass_up(row, order[rank], first, stop, net)
        _normalise(row.scores, first, stop)
        for node in order:
            if row.open_states[node]:
                _pass_down(result[cursors[node] :], row, node, first, stop, net)
                cursors[node] += n_values[node]


@leaf_kernel
def _lay_out(
    row: _Row, node: int, line: Ints, first: int, stop: int, net: FlatNetwork, ranks: Ints
) -> None:
    """Fix a node's table at the row's values, and give a missing value its copy of what is left."""
    start, size, above = net.offsets[node], 1, np.int64(-1)
    for k in range(net.members.shape[1]):
        member, row.strides[node, k] = np.int64(net.members[node, k]), 0
        if net.strides[node, k] and row.open_states[member]:
            row.strides[node, k], size = size, size * row.open_states[member]
            if k and (above < 0 or ranks[member] > ranks[above]):
                above = member
        else:
            start += net.strides[node, k] * line[member]
    row.starts[node], row.sizes[node], row.above[node] = start, size, above
    if row.open_states[node]:
        _locate(row, node, net.members, node, net.strides, start)
        for c in range(first, stop):
            table, logs = row.tables[c, net.offsets[node] :], net.logs[c]
            for i in range(size):
                table[i] = logs[row.cells[i]]


@leaf_kernel
def _pass_up(row: _Row, node: int, first: int, stop: int, net: FlatNetwork) -> None:
    """Add the log probability of all that is observed at and below a node to the table above."""
    count, above = row.open_states[node], row.above[node]
    source = row.parents if count else net.logs
    strides = row.strides if count else net.strides
    start = net.offsets[node] if count else row.starts[node]
    if count:
        for c in range(first, stop):
            for cell in range(start, start + row.sizes[node], count):
                row.parents[c, cell] = _normalise(row.tables[c], cell, cell + count)
    if above < 0:
        for c in range(first, stop):
            row.scores[c] += source[c, start]
        return
    _locate(row, above, net.members, node, strides, start)
    for c in range(first, stop):
        table, logs = row.tables[c, net.offsets[above] :], source[c]
        for i in range(row.sizes[above]):
            table[i] += logs[row.cells[i]]


@leaf_kernel
def _pass_down(
    posterior: Floats, row: _Row, node: int, first: int, stop: int, net: FlatNetwork
) -> None:
    """Turn a missing node's table into its family's posterior, and sum that onto its states."""
    start, count, above = net.offsets[node], row.open_states[node], row.above[node]
    if above >= 0:
        _locate(row, above, net.members, node, row.strides, start)
    for c in range(first, stop):
        table, parents = row.tables[c], row.parents[c]
        for cell in range(start, start + row.sizes[node], count):
            parents[cell] = row.scores[c] if above < 0 else 0.0
        for i in range(row.sizes[above] if above >= 0 else 0):
            parents[row.cells[i]] += table[net.offsets[above] + i]
        for cell in range(start, start + row.sizes[node], count):
            for state in range(count):
                table[cell + state] *= parents[cell]
                posterior[state] += table[cell + state]


@leaf_kernel
def _locate(
    row: _Row, unknown: int, members: Positions, node: int, strides: Ints, start: int
) -> None:
    """List the cell of a node's table that agrees with each cell of a missing node's."""
    row.cells[0], size = start, 1
    for k in range(members.shape[1]):
        if row.strides[unknown, k]:
            member, stride = members[unknown, k], 0
            for axis in range(members.shape[1]):
                stride += strides[node, axis] * (members[node, axis] == member)
            for i in range(size * (row.open_states[member] - 1)):
                row.cells[size + i] = row.cells[i] + stride
            size *= row.open_states[member]


@leaf_kernel
def _normalise(logs: Floats, start: int, stop: int) -> float:
    """Turn some logarithms into shares of their sum, or zeros. Give the sum's logarithm."""
    top, total = -np.inf, 0.0
    for i in range(start, stop):
        top = max(top, logs[i])
    for i in range(start, stop):
        logs[i] = np.exp(logs[i] - top) if logs[i] > -np.inf else 0.0  # a band has mostly zeros
        total += logs[i]
    if total <= 1.0:  # nothing but the greatest, if that
        return top
    for i in range(start, stop):
        logs[i] /= total
    return top + np.log(total)
