"""Summing gaps out of a row, from the leaves to the root.

A gap takes in the children that no later gap has taken, and is summed out for each joint state
of its own missing parents. The sum goes into the gap slot of its table, so a missing parent reads
it just as it reads an observed child's probability. With no parent missing, it joins the result.
"""

import numpy as np

from pgm_tan._core.arrays import Codes, Floats, Ints
from pgm_tan._core.kernels import kernel
from pgm_tan._core.network import FlatNetwork

# No factor exceeds 1, so a sum above this has lost nothing that matters to underflow.
_SAFE_SUM = 1e-280


def add_families_with_gaps(result: Floats, codes: Codes, rows: slice, net: FlatNetwork) -> None:
    """Add to log joints, shape (classes, rows), what the families with a gap contribute."""
    parents = net.order[np.diff(net.first_child)[net.order] > 0]  # a leaf's gap sums to 1
    with_gaps = [node for node in parents if codes[node, rows].max() == net.n_states[node]]
    if with_gaps:
        _sweep(result, codes, rows.start, rows.stop, net, np.array(with_gaps[::-1]))


@kernel
def _sweep(
    result: Floats, codes: Codes, start: int, stop: int, net: FlatNetwork, nodes: Ints
) -> None:
    # The steps are closures because numba counts references to every array that a call is passed.
    logs, offsets, n_states, parents, strides, children, first_child, _ = net
    logs, probabilities = logs.copy(), np.exp(logs)
    values, gaps, hidden, factors = np.empty((4, len(codes) + 1), np.int64)
    cells, steps = np.ones((2, len(codes) + 1), np.uint64)
    taken_in_row, summed_in_row = np.full((2, len(codes)), -1)

    def find_gaps(row: int) -> int:
        for node in range(len(codes)):
            values[node] = codes[node, np.uint64(row)]
        count = 0
        for node in nodes:
            gaps[count] = node
            count += values[np.uint64(node)] == n_states[np.uint64(node)]
        return count

    def take_factors(node: int, row: int) -> int:
        factors[0], count = node, 1
        for arc in range(first_child[node], first_child[node + 1]):
            child = children[arc, 0]
            factors[count], steps[count] = child, children[arc, 1]
            informative = (values[child] != n_states[child]) | (summed_in_row[child] == row)
            count += informative & (taken_in_row[child] != row)
            taken_in_row[child] = row
        return count

    def start_hidden_parents(node: int) -> int:
        count = 0
        for k in range(parents.shape[1]):
            parent = parents[node, k]
            if parent != node and values[parent] == n_states[parent]:
                hidden[count], values[parent] = parent, 0
                count += 1
        return count

    def next_hidden_states(count: int) -> bool:
        k = 0
        while k < count and values[hidden[k]] == n_states[hidden[k]] - 1:
            values[hidden[k]] = 0
            k += 1
        if k < count:
            values[hidden[k]] += 1
        return k < count

    def locate(count: int) -> None:
        for f in range(count):
            node = np.uint64(factors[f])
            cell = offsets[node] + values[node]
            for k in range(parents.shape[1]):
                cell += values[np.uint64(parents[node, k])] * strides[node, k]
            cells[f] = cell

    def sum_out(c: int, states: int, count: int) -> float:
        total = 0.0
        for state in range(states):
            product = 1.0
            for f in range(count):
                product *= probabilities[c, cells[f] + np.uint64(state) * steps[f]]
            total += product
        log = np.log(total)
        if total < _SAFE_SUM:
            log = _sum_in_logs(logs[c], cells[:count], steps, states)
        gap_slot = cells[0] + np.uint64(states)
        probabilities[c, gap_slot], logs[c, gap_slot] = total, log
        return log

    for row in range(start, stop):
        for gap in range(find_gaps(row)):
            node = gaps[gap]
            n_factors = take_factors(node, row)
            if n_factors == 1:  # nothing is observed below, so the sum is 1
                continue
            n_hidden, more = start_hidden_parents(node), True
            values[node], summed_in_row[node] = 0, row
            while more:
                locate(n_factors)
                for c in range(len(result)):
                    result[c, row] += sum_out(c, n_states[node], n_factors) * (n_hidden == 0)
                more = next_hidden_states(n_hidden)
            values[node] = n_states[node]
            for k in range(n_hidden):
                values[hidden[k]] = n_states[hidden[k]]


@kernel
def _sum_in_logs(logs: Floats, cells: np.ndarray, steps: np.ndarray, states: int) -> float:
    terms = np.zeros(states)
    for state in range(states):
        for f in range(len(cells)):
            terms[state] += logs[cells[f] + np.uint64(state) * steps[f]]
    return terms.max() + np.log(np.exp(terms - terms.max()).sum())
