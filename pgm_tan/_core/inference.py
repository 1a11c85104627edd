"""Exact class posteriors of rows with or without gaps, in log space throughout."""

from functools import reduce

import numpy as np

from pgm_tan._core.arrays import Codes, Floats, Ints
from pgm_tan._core.kernels import kernel, spans, thread_map, worthwhile
from pgm_tan._core.network import FlatNetwork, Network


def log_joint(network: Network, codes: Codes, threads: int = 1) -> Floats:
    """Compute log P(class, observed attributes), shape (classes, rows), from (attributes, rows)."""
    flat, n_rows = network.flat, codes.shape[1]
    result = np.empty((len(network.prior), n_rows))

    def fill(rows: slice) -> None:
        result[:, rows] = np.log(network.prior)[:, None]
        _add_observed_families(result, codes, rows.start, rows.stop, flat)
        if (codes[:, rows].max(axis=1) == flat.n_states)[flat.parents[flat.strides > 0]].any():
            _sum_out_gaps(result, codes, rows.start, rows.stop, flat)

    threads = worthwhile(threads, codes.size)
    thread_map(fill, spans(n_rows, max(1, -(-n_rows // threads))), threads)
    return result


def posteriors(joint: Floats, threads: int = 1) -> Floats:
    """Normalise log joints, shape (classes, rows), to probabilities, shape (rows, classes)."""
    result = np.empty(joint.shape[::-1])

    def fill(rows: slice) -> None:
        odds = np.exp(joint[:, rows] - joint[:, rows].max(axis=0))
        np.divide(odds, reduce(np.add, odds), out=result[rows].T)

    thread_map(fill, spans(len(result), 32_768), worthwhile(threads, joint.size))
    return result


@kernel
def _add_observed_families(
    result: Floats, codes: Codes, start: int, stop: int, net: FlatNetwork
) -> None:
    """Add the log probability of every attribute that is observed along with its parents."""
    buffer = np.empty(2048, np.uint32)
    for first in range(start, stop, len(buffer)):
        cells = buffer[: stop - first]
        for node in range(len(codes)):
            column = codes[node, first:]
            for row in range(len(cells)):
                cells[row] = column[row]
            for k in range(net.parents.shape[1]):
                column, stride = (
                    codes[net.parents[node, k], first:],
                    np.uint32(net.strides[node, k]),
                )
                for row in range(len(cells)):
                    cells[row] += column[row] * stride
            for c in range(len(result)):
                total, table = result[c, first:], net.logs[c, net.offsets[node] :]
                for row in range(len(cells)):
                    total[row] += table[cells[row]]


@kernel
def _sum_out_gaps(result: Floats, codes: Codes, start: int, stop: int, net: FlatNetwork) -> None:
    """Add what the families with a gap contribute, eliminating gaps from the leaves to the root.

    A gap takes in the children that no later gap has taken. Its sum goes into the gap slot of its
    own table, so its parent reads it just as it would read an observed child's probability.
    """
    logs, n_states = net.logs.copy(), net.n_states
    values, gaps = np.empty(len(codes), np.int64), np.empty(len(codes) + 1, np.int64)
    taken_in_row = np.full(len(codes), -1)
    arcs, cells = np.empty(len(codes), np.int64), np.empty(len(codes), np.int64)
    hidden, terms = np.empty(net.parents.shape[1], np.int64), np.empty(n_states.max())
    for row in range(start, stop):
        n_gaps = 0
        for node in net.order:
            values[node], gaps[n_gaps] = codes[node, row], node
            n_gaps += values[node] == n_states[node]
        for gap in range(n_gaps - 1, -1, -1):
            node, n_arcs, n_hidden = gaps[gap], 0, 0
            for arc in range(net.first_child[node], net.first_child[node + 1]):
                arcs[n_arcs] = arc
                n_arcs += taken_in_row[net.children[arc, 0]] != row
                taken_in_row[net.children[arc, 0]] = row
            if n_arcs == 0:  # nothing is observed below, so the sum is one
                taken_in_row[node] = row
                continue
            for k in range(len(hidden)):
                parent = net.parents[node, k]
                if parent != node and values[parent] == n_states[parent]:
                    hidden[n_hidden], values[parent] = parent, 0
                    n_hidden += 1
            values[node] = 0
            while True:
                own = _cell(net, values, node)
                for a in range(n_arcs):
                    cells[a] = _cell(net, values, net.children[arcs[a], 0])
                for c in range(len(result)):
                    for state in range(n_states[node]):
                        term = logs[c, own + state]
                        for a in range(n_arcs):
                            term += logs[c, cells[a] + state * net.children[arcs[a], 1]]
                        terms[state] = term
                    logs[c, own + n_states[node]] = _log_sum_exp(terms, n_states[node])
                    if n_hidden == 0:
                        result[c, row] += logs[c, own + n_states[node]]
                if not _next_states(values, hidden, n_hidden, n_states):
                    break
            values[node] = n_states[node]
            for k in range(n_hidden):
                values[hidden[k]] = n_states[hidden[k]]


@kernel
def _cell(net: FlatNetwork, values: Ints, node: int) -> int:
    cell = net.offsets[node] + values[node]
    for k in range(net.parents.shape[1]):
        cell += values[net.parents[node, k]] * net.strides[node, k]
    return cell


@kernel
def _next_states(values: Ints, nodes: Ints, count: int, n_states: Ints) -> bool:
    """Step some nodes to their next joint state like an odometer; False once it wraps round."""
    for k in range(count):
        values[nodes[k]] += 1
        if values[nodes[k]] < n_states[nodes[k]]:
            return True
        values[nodes[k]] = 0
    return False


@kernel
def _log_sum_exp(terms: Floats, count: int) -> float:
    top, total = terms[0], 0.0
    for i in range(1, count):
        top = max(top, terms[i])
    for i in range(count):
        total += np.exp(terms[i] - top)
    return top + np.log(total)
