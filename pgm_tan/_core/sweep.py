"""Summing gaps out exactly, from the leaves to the root, for a block of rows at a time.

A *case* is a row in which a node is missing, with one joint state of its missing parents filled
in. For each case the node is summed out of its own table and its children's. With no parent
missing, the sum is a factor of the row's result. Otherwise it goes into the gap slot of a spare
table lent to that row, where the latest missing parent reads it just as it would read an observed
child's probability. All other cells of gaps hold 1, so what is already summed out drops away.
"""

import numpy as np

from pgm_tan._core.arrays import Codes, Floats, Ints
from pgm_tan._core.network import FlatNetwork
from pgm_tan._support.kernels import kernel

_ROWS_AT_ONCE = 4096
_SPARE_CELLS = 131_072
# No factor exceeds 1, so a result above this has lost nothing that matters to underflow.
_SAFE_PRODUCT = 1e-280


def add_families_with_gaps(result: Floats, codes: Codes, rows: slice, net: FlatNetwork) -> None:
    """Add to log joints, shape (classes, rows), what the families with a gap contribute."""
    parents = net.order[np.diff(net.first_mention)[net.order] > 1]  # a leaf's gap sums to 1
    nodes = np.array([j for j in parents[::-1] if codes[j, rows].max() == net.n_states[j]])
    if not len(nodes):
        return
    products = _sweep(codes, rows, net, nodes, in_logs=False)
    tiny = np.flatnonzero(products.min(axis=0) < _SAFE_PRODUCT)
    products[:, tiny] = 1.0
    logs = np.log(products, out=products)
    if len(tiny):  # sums of logarithms are slower, but never underflow
        again = codes.take(rows.start + tiny, axis=1)
        logs[:, tiny] = _sweep(again, slice(0, len(tiny)), net, nodes, in_logs=True)
    result[:, rows] += logs


def _sweep(codes: Codes, rows: slice, net: FlatNetwork, nodes: Ints, in_logs: bool) -> Floats:
    """Sweep block after block, halving the blocks if their cases outgrow the room for them."""
    (n_classes, n_cells), n_rows = net.logs.shape, rows.stop - rows.start
    tables = np.empty((n_classes, 2 * n_cells + _SPARE_CELLS))
    tables[:, :n_cells] = net.logs if in_logs else np.exp(net.logs)
    result, done, size = np.empty((n_classes, n_rows)), 0, min(_ROWS_AT_ONCE, n_rows)
    lent = np.zeros((len(codes), size), np.int32)  # from a node's table to a row's spare one
    room = 4 * size + np.diff(net.offsets).max()
    cases = np.empty(room, np.uint32), np.empty((net.parents.shape[1], room), np.int32)
    while done < n_rows:
        block = np.full((n_classes, min(size, n_rows - done)), 0.0 if in_logs else 1.0)
        if _sweep_block(block, codes, rows.start + done, net, nodes, tables, lent, *cases, in_logs):
            result[:, done : done + size] = block
            done += size
        else:
            size, lent[:] = size // 2, 0
    return result


@kernel
def _sweep_block(
    result: Floats,
    codes: Codes,
    first: int,
    net: FlatNetwork,
    nodes: Ints,
    tables: Floats,
    lent: np.ndarray,
    all_rows: np.ndarray,
    fills: np.ndarray,
    in_logs: bool,
) -> bool:
    """Sum out some nodes, the latest first. Return whether there was room."""
    free = net.offsets[-1]
    for node in nodes:
        owners = net.mentions[net.first_mention[node] : net.first_mention[node + 1]]
        count = _find_gaps(all_rows, codes, first, result.shape[1], net, node, owners[1:], lent)
        count = _fill_parents(all_rows, fills, count, codes, first, net, node)
        if count < 0:
            return False
        rows = all_rows[:count]
        cells, steps = _locate(rows, fills, codes, first, net, owners, lent)
        sums = _sum_out(tables, cells, steps, net.n_states[node], in_logs)
        free = _pass_on(result, sums, rows, fills, cells[0], net, node, tables, lent, free, in_logs)
        if free < 0:
            return False
    return True


@kernel
def _find_gaps(
    rows: np.ndarray,
    codes: Codes,
    first: int,
    size: int,
    net: FlatNetwork,
    node: int,
    children: Ints,
    lent: np.ndarray,
) -> int:
    """List the rows in which a node is missing and something below it is observed."""
    column, gap, count = codes[node, first:], net.n_states[node], 0
    for row in range(size):
        rows[np.uint64(count)] = row
        count += column[row] == gap
    informed = np.zeros(count, np.bool_)
    for child in children:
        column, gap, spare = codes[child, first:], net.n_states[child], lent[child]
        for i in range(count):
            informed[i] |= (column[rows[i]] != gap) | (spare[rows[i]] != 0)
    count = 0
    for i in range(len(informed)):
        rows[np.uint64(count)] = rows[i]
        count += informed[i]
    return count


@kernel
def _fill_parents(
    rows: np.ndarray,
    fills: np.ndarray,
    count: int,
    codes: Codes,
    first: int,
    net: FlatNetwork,
    node: int,
) -> int:
    """Repeat rows for each state of a missing parent; -1 if they do not fit.

    A fill is the state less the code of a gap, so 0 for a parent that is observed.
    """
    for k, parent in enumerate(net.parents[node]):
        column, gap = codes[parent, first:], net.n_states[parent]
        for i in range(count):
            fills[k, i] = 0
            if parent != node and column[rows[i]] == gap:
                if count + gap > len(rows):
                    return -1
                fills[k, i] = -gap
                for state in range(1, gap):
                    rows[count], fills[k, count] = rows[i], state - gap
                    for earlier in range(k):
                        fills[earlier, count] = fills[earlier, i]
                    count += 1
    return count


@kernel
def _locate(
    rows: np.ndarray,
    fills: np.ndarray,
    codes: Codes,
    first: int,
    net: FlatNetwork,
    owners: Ints,
    lent: np.ndarray,
) -> tuple[np.ndarray, Ints]:
    """Find each case's cell in some tables with the first owner in state 0, and its strides."""
    node = owners[0]
    cells, steps = np.empty((len(owners), len(rows)), np.uint32), np.empty(len(owners), np.int64)
    for f, owner in enumerate(owners):
        cell, column, spare = cells[f], codes[owner, first:], lent[owner]
        steps[f] = owner == node
        for k, parent in enumerate(net.parents[owner]):
            steps[f] += net.strides[owner, k] * (parent == node)
        offset = net.offsets[owner] - steps[f] * net.n_states[node]
        for i in range(len(rows)):
            cell[i] = offset + spare[rows[i]] + column[rows[i]]
        for i in range(len(rows)):
            spare[rows[i]] = 0  # taken, so that an earlier parent does not read it again
        for k, parent in enumerate(net.parents[owner]):
            column, stride = codes[parent, first:], net.strides[owner, k]
            for i in range(len(rows)):
                cell[i] += column[rows[i]] * stride
            for q in range(len(fills)):
                for i in range(len(rows) if net.parents[node, q] == parent else 0):
                    cell[i] += fills[q, i] * stride
    return cells, steps


@kernel
def _sum_out(tables: Floats, cells: np.ndarray, steps: Ints, states: int, in_logs: bool) -> Floats:
    """Sum the product of each case's cells over a node's states, shape (classes, cases)."""
    sums, terms = np.empty((len(tables), cells.shape[1])), np.empty(cells.shape[1])
    for c in range(len(tables)):
        total = sums[c]
        total.fill(-np.inf if in_logs else 0.0)
        for state in range(states):
            terms.fill(0.0 if in_logs else 1.0)
            for f in range(len(cells)):
                table, cell = tables[c, state * steps[f] :], cells[f]
                for i in range(len(terms)):
                    terms[i] = terms[i] + table[cell[i]] if in_logs else terms[i] * table[cell[i]]
            for i in range(len(terms)):
                total[i] = np.logaddexp(total[i], terms[i]) if in_logs else total[i] + terms[i]
    return sums


@kernel
def _pass_on(
    result: Floats,
    sums: Floats,
    rows: np.ndarray,
    fills: np.ndarray,
    cells: np.ndarray,
    net: FlatNetwork,
    node: int,
    tables: Floats,
    lent: np.ndarray,
    free: int,
    in_logs: bool,
) -> int:
    """Put each sum in the result or in a spare table. Return the next free cell, or -1."""
    spare, top, size = lent[node], net.offsets[node], net.offsets[node + 1] - net.offsets[node]
    for i, row in enumerate(rows):
        filled = 0
        for k in range(len(fills)):
            filled |= fills[k, i]
        if not filled:
            for c in range(len(sums)):
                result[c, row] = (
                    result[c, row] + sums[c, i] if in_logs else result[c, row] * sums[c, i]
                )
            continue
        if not spare[row]:
            spare[row], free = free - top, free + size
            if free > tables.shape[1]:
                return -1
        for c in range(len(sums)):
            tables[c, spare[row] + cells[i] + net.n_states[node]] = sums[c, i]
    return free
