"""The joint probability of the class and a row, with the row's gaps summed out exactly.

Families without a gap are looked up for a block of rows at a time. Then each row's missing nodes
are visited from the leaves to the root. A node is summed out of its own table and its children's,
for every joint state of its missing parents. With no parent missing, that sum is a factor of the
result. Otherwise the latest missing parent takes it in, just as it would an observed child's
probability. A missing node with nothing observed below it sums to 1, and is passed over.

One kernel does all of it, so once any row has been predicted nothing is left to compile.
"""

import numpy as np

from pgm_tan._core.arrays import Bools, Codes, Floats, Positions
from pgm_tan._core.network import FlatNetwork
from pgm_tan._support.kernels import kernel, leaf_kernel

_ROWS_AT_ONCE = 2048
# No factor exceeds 1, so a result above this has lost nothing that matters to underflow.
SAFE_PRODUCT = 1e-280


@kernel
def fill_log_joints(
    result: Floats, codes: Codes, start: int, stop: int, net: FlatNetwork, safe_product: float
) -> None:
    """Fill some rows of ``result``, shape (classes, rows), from codes (attributes, rows)."""
    (n_classes, n_cells), n_nodes = net.logs.shape, len(codes)
    block = np.empty(min(_ROWS_AT_ONCE, stop - start), np.uint32)
    holed, marks = np.empty(n_nodes, np.bool_), np.empty((4, n_nodes), np.uint32)
    # Only as much of these is ever touched as the rows' gaps need.
    sums, products = np.empty((n_classes, n_cells)), np.empty((n_classes, n_cells))
    cells, totals = np.empty(n_cells, np.uint32), np.empty(n_classes)
    for first in range(start, stop, _ROWS_AT_ONCE):
        rows = block[: stop - first]
        _find_holed(holed, codes, first, len(rows), net)
        _look_up_whole_families(result, codes, first, rows, holed, net)
        scratch = (marks, cells, products, sums, totals)
        _add_gaps(result, codes, first, len(rows), holed, net, safe_product, *scratch)


@leaf_kernel
def _find_holed(holed: Bools, codes: Codes, first: int, size: int, net: FlatNetwork) -> None:
    """Mark the nodes that have a gap in a block of rows."""
    for node in range(len(codes)):
        column, top = codes[node, first:], codes[node, first]
        for row in range(size):
            top = max(top, column[row])
        holed[node] = top == net.n_states[node]


@leaf_kernel
def _look_up_whole_families(
    result: Floats, codes: Codes, first: int, cells: Positions, holed: Bools, net: FlatNetwork
) -> None:
    """Add up the log prior and the log probability of each node observed with all its parents."""
    for c in range(len(result)):
        total, prior = result[c, first:], net.logs[c, -2]
        for row in range(len(cells)):
            total[row] = prior
    for node in range(len(codes)):
        column, offset = codes[node, first:], net.offsets[node]
        for row in range(len(cells)):
            cells[row] = column[row]
        for k in range(1, net.members.shape[1]):
            column, stride = codes[net.members[node, k], first:], np.uint32(net.strides[node, k])
            for row in range(len(cells) if stride else 0):
                cells[row] += column[row] * stride
        nothing = np.uint32(net.logs.shape[1] - 1 - offset)  # the last cell, which holds log 1
        for k in range(net.members.shape[1]):
            member = net.members[node, k]
            column, gap = codes[member, first:], np.uint32(net.n_states[member])
            for row in range(len(cells) if holed[member] and net.strides[node, k] else 0):
                cells[row] = nothing if np.uint32(column[row]) == gap else cells[row]
        for c in range(len(result)):
            total, table = result[c, first:], net.logs[c, offset:]
            for row in range(len(cells)):
                total[row] += table[cells[row]]


@leaf_kernel
def _add_gaps(
    result: Floats,
    codes: Codes,
    first: int,
    size: int,
    holed: Bools,
    net: FlatNetwork,
    safe_product: float,
    marks: Positions,
    cells: Positions,
    products: Floats,
    sums: Floats,
    totals: Floats,
) -> None:
    """Add what the families with a gap contribute, in logarithms only where products underflow."""
    suspects, missing, taken, summed = marks[0], marks[1], marks[2], marks[3]
    n_suspects = turn = 0
    for node in net.upwards:
        suspects[n_suspects] = node
        n_suspects += holed[node]
    for node in range(len(codes)):
        taken[node] = summed[node] = 0
    for row in range(first, first + size if n_suspects else first):
        values, count = codes[:, row], 0
        for node in suspects[:n_suspects]:  # without a branch, which could not be predicted
            missing[np.uint64(count)] = node
            count += values[node] == net.n_states[node]
        for in_logs in range(2 if count else 0):
            scratch, turn = (taken, summed, cells, products, sums), turn + 1
            _sweep(totals, values, missing[:count], net, in_logs, turn, *scratch)
            smallest = 1.0
            for total in totals:
                smallest = min(smallest, total)
            if in_logs or smallest > safe_product:
                for c in range(len(totals)):
                    result[c, row] += totals[c] if in_logs else np.log(totals[c])
                break


@leaf_kernel
def _sweep(
    totals: Floats,
    row: Codes,
    missing: Positions,
    net: FlatNetwork,
    in_logs: int,
    turn: int,
    taken: Positions,
    summed: Positions,
    cells: Positions,
    products: Floats,
    sums: Floats,
) -> None:
    """Sum one row's missing nodes out. ``taken`` and ``summed`` mark nodes with the ``turn``.

    ``sums`` is laid out as the tables are, and holds a node's sums in the cells of its state 0.
    """
    tables, one = (net.logs, 0.0) if in_logs else (net.chances, 1.0)
    for c in range(len(totals)):
        totals[c] = one
    for node in missing:
        size = 0
        for child in net.children[net.first_child[node] : net.first_child[node + 1]]:
            observed = row[child] != net.n_states[child]
            if taken[child] != turn and (observed or summed[child] == turn):
                taken[child], fresh = turn, size == 0
                size, source = _locate(cells, row, node, child, net), tables if observed else sums
                for c in range(len(totals)):
                    for i in range(size):
                        so_far = one if fresh else products[c, i]
                        products[c, i] = _times(so_far, source[c, cells[i]], in_logs)
        if not size:
            continue
        summed[node], n_states = turn, net.n_states[node]
        _locate(cells, row, node, node, net)
        for c in range(len(totals)):
            for top in range(0, size, n_states):
                total = -np.inf if in_logs else 0.0
                for i in range(np.uint64(top), np.uint64(top + n_states)):
                    term = _times(products[c, i], tables[c, cells[i]], in_logs)
                    total = np.logaddexp(total, term) if in_logs else total + term
                sums[c, cells[top]] = total
        if _parents_are_observed(row, node, net):
            for c in range(len(totals)):
                totals[c] = _times(totals[c], sums[c, cells[0]], in_logs)


@leaf_kernel
def _locate(cells: Positions, row: Codes, node: int, owner: int, net: FlatNetwork) -> int:
    """List the cell of the owner's table for each joint state of a node's missing family.

    The node's own state changes fastest. Return how many joint states there are.
    """
    cell, size, width = net.offsets[owner], 1, net.members.shape[1]
    for k in range(width):
        member = net.members[owner, k]
        cell += net.strides[owner, k] * row[member] * (row[member] != net.n_states[member])
    cells[0] = cell
    for k in range(width):
        member = net.members[node, k]
        if net.strides[node, k] and row[member] == net.n_states[member]:
            stride = 0
            for q in range(width):
                stride += net.strides[owner, q] * (net.members[owner, q] == member)
            for i in range(size * (net.n_states[member] - 1)):
                cells[np.uint64(size + i)] = cells[i] + stride
            size *= net.n_states[member]
    return size


@leaf_kernel
def _parents_are_observed(row: Codes, node: int, net: FlatNetwork) -> bool:
    observed = True
    for k in range(1, net.members.shape[1]):
        parent = net.members[node, k]
        observed &= (net.strides[node, k] == 0) | (row[parent] != net.n_states[parent])
    return observed


@leaf_kernel
def _times(first: float, second: float, in_logs: int) -> float:
    return first + second if in_logs else first * second
