"""The joint probability of the class and a row, with the row's gaps summed out exactly.

Families without a gap are looked up for a block of rows at a time. Then the nodes are visited from
the leaves to the root. Where a node is missing, it is summed out of its own table and its
children's, for every joint state of its missing parents. With no parent missing, that sum is a
factor of the result. Otherwise the latest missing parent takes it in, just as it would an observed
child's probability. A missing node with nothing observed below it sums to 1, and is passed over.
"""

from typing import NamedTuple

import numpy as np

from pgm_tan._core.arrays import Bools, Codes, Floats, Positions
from pgm_tan._core.network import FlatNetwork
from pgm_tan._support.kernels import kernel, leaf_kernel

_ROWS_AT_ONCE = 1024
_MOST_KEPT = 2**18  # sums at a time, which limits the rows that are swept together
# No factor exceeds 1, so a result above this has lost nothing that matters to underflow.
SAFE_PRODUCT = 1e-280


class _Room(NamedTuple):
    """Where the gaps of some rows are summed out."""

    totals: Floats  # (rows, classes): the product of the sums that no parent takes in
    kept: Floats  # (rows, classes, joint states of each node's parents in turn): the other sums
    first_kept: Positions  # (nodes,): where each node's turn starts
    informed: Bools  # (nodes, rows): at a gap, whether anything below it is observed
    rows: Positions  # those in which the node at hand is missing
    tried: Positions  # (nodes,): the state that stands in for a gap, or else the gap's own code
    # (nodes, 2): a cell with the node at hand in state 0, and the step to its next state
    in_tables: Positions
    in_kept: Positions


@kernel
def look_up_whole_families(
    result: Floats, codes: Codes, start: int, stop: int, net: FlatNetwork
) -> bool:
    """Fill some rows of ``result``, shape (classes, rows), from codes (attributes, rows).

    They get the log prior and the log probability of each node observed with all its parents.
    Return whether `add_gaps` has anything to add.
    """
    cells = np.empty((4, min(_ROWS_AT_ONCE, stop - start)), np.uint32)
    holed, has_gaps = np.empty(len(codes), np.bool_), False
    for first in range(start, stop, _ROWS_AT_ONCE):
        size = min(_ROWS_AT_ONCE, stop - first)
        has_gaps |= _find_holed(holed, codes, first, size, net)
        _look_up(result, codes, first, size, cells, holed, net)
    return has_gaps


@kernel
def add_gaps(
    result: Floats, codes: Codes, start: int, stop: int, net: FlatNetwork, safe_product: float
) -> None:
    """Add what the families with a gap contribute, in logarithms only where products underflow."""
    n_classes, n_nodes = len(result), len(codes)
    holed, first_kept, n_kept = np.empty(n_nodes, np.bool_), np.empty(n_nodes, np.uint32), 0
    _find_holed(holed, codes, start, stop - start, net)
    for node in net.upwards:
        first_kept[node] = n_kept
        n_kept += holed[node] * (net.offsets[node + 1] - net.offsets[node]) // net.n_states[node]
    most = max(1, min(stop - start, _ROWS_AT_ONCE, _MOST_KEPT // (1 + n_classes * n_kept)))
    pending = np.empty(most, np.bool_)
    room = _Room(
        np.empty((most, n_classes)),
        np.empty((most, n_classes, n_kept)),
        first_kept,
        np.empty((n_nodes, most), np.bool_),
        np.empty(most, np.uint32),
        np.empty(n_nodes, np.uint32),
        np.empty((n_nodes, 2), np.uint32),
        np.empty((n_nodes, 2), np.uint32),
    )
    for first in range(start, stop, most):
        rows = pending[: stop - first]
        rows[:] = True
        for in_logs in range(2):
            _sweep(codes, first, rows, holed, net, in_logs, room)
            if not _hand_over(result, first, rows, room.totals, in_logs, safe_product):
                break


@leaf_kernel
def _find_holed(holed: Bools, codes: Codes, first: int, size: int, net: FlatNetwork) -> bool:
    """Mark the nodes that have a gap in some rows, and tell whether one of them has a child."""
    matters = False
    for node in range(len(codes)):
        column, top = codes[node, first:], codes[node, first]
        for row in range(size):
            top = max(top, column[row])
        holed[node] = top == net.n_states[node]
        matters |= holed[node] & (net.first_child[node] < net.first_child[node + 1])
    return matters


@leaf_kernel
def _look_up(
    result: Floats,
    codes: Codes,
    first: int,
    size: int,
    cells: Positions,
    holed: Bools,
    net: FlatNetwork,
) -> None:
    for c in range(len(result)):
        total, prior = result[c, first:], net.logs[c, -2]
        for row in range(size):
            total[row] = prior
    for node in range(0, len(codes), 4):  # four to a pass, which saves loading and storing totals
        for k in range(4):
            _number_cells(cells[k, :size], codes, first, node + k, holed, net)
        one, two, three, four = cells[0], cells[1], cells[2], cells[3]
        for c in range(len(result)):
            total, logs = result[c, first:], net.logs[c]
            for row in range(size):
                so_far = total[row] + logs[one[row]] + logs[two[row]]
                total[row] = so_far + logs[three[row]] + logs[four[row]]


@leaf_kernel
def _number_cells(
    cells: Positions, codes: Codes, first: int, node: int, holed: Bools, net: FlatNetwork
) -> None:
    """Find each row's cell in a node's table. Gaps and nodes past the last get that of log 1."""
    nothing, width = np.uint32(net.logs.shape[1] - 1), net.members.shape[1] * (node < len(codes))
    offset = np.uint32(net.offsets[node]) if width else nothing
    for row in range(len(cells)):
        cells[row] = offset
    for k in range(width):
        column, stride = codes[net.members[node, k], first:], np.uint32(net.strides[node, k])
        for row in range(len(cells) if stride else 0):
            cells[row] += column[row] * stride
    for k in range(width):
        member = net.members[node, k]
        column, gap = codes[member, first:], np.uint32(net.n_states[member])
        for row in range(len(cells) if holed[member] and net.strides[node, k] else 0):
            cells[row] = nothing if np.uint32(column[row]) == gap else cells[row]


@leaf_kernel
def _hand_over(
    result: Floats, first: int, pending: Bools, totals: Floats, in_logs: int, safe_product: float
) -> bool:
    """Add the pending rows' totals to the result, unless they underflowed. Tell if any did."""
    any_left = False
    for row in range(len(pending)):
        smallest = 1.0
        for c in range(len(result)):
            smallest = min(smallest, totals[row, c])
        if pending[row] and (in_logs or smallest > safe_product):
            pending[row] = False
            for c in range(len(result) if smallest < 1.0 else 0):
                result[c, first + row] += totals[row, c] if in_logs else np.log(totals[row, c])
        any_left |= pending[row]
    return any_left


@leaf_kernel
def _sweep(
    codes: Codes,
    first: int,
    pending: Bools,
    holed: Bools,
    net: FlatNetwork,
    in_logs: int,
    room: _Room,
) -> None:
    """Fill the totals of the pending rows. Going node by node keeps the branches predictable."""
    for row in range(len(pending)):
        for c in range(room.totals.shape[1]):
            room.totals[row, c] = 0.0 if in_logs else 1.0
    for node in range(len(codes)):
        room.tried[node] = net.n_states[node]
        for row in range(len(pending) if holed[node] else 0):
            room.informed[node, row] = False
    for node in net.upwards:
        column, gap, count = codes[node, first:], net.n_states[node], 0
        for row in range(len(pending) if holed[node] else 0):
            room.rows[np.uint64(count)] = row
            count += (column[row] == gap) & pending[row]
        room.tried[node] = 0
        for i in range(count):
            _sum_out(node, codes[:, first + room.rows[i]], room.rows[i], net, in_logs, room)
        room.tried[node] = gap


@leaf_kernel
def _sum_out(
    node: int, values: Codes, row: int, net: FlatNetwork, in_logs: int, room: _Room
) -> None:
    """Sum a node out of one row, for each joint state of its missing parents."""
    n_states, totals, kept = np.uint64(net.n_states[node]), room.totals[row], room.kept[row]
    has_missing_parents = _try_next_states(node, values, net, room.tried)
    while True:
        line = np.uint64(_locate(node, node, values, net, room.tried)[0])
        n_observed, n_summed = _list_children(node, values, row, net, room)
        room.informed[node, row] = n_observed + n_summed > 0
        children = room.in_tables[:n_observed], room.in_kept[:n_summed]
        top = np.uint64(net.offsets[node]) + line
        for c in range(0, len(totals) if n_observed + n_summed else 0, 2):
            d = min(c + 1, len(totals) - 1)
            if in_logs:
                one = _sum_of_logs(net.logs[c], kept[c], top, n_states, *children)
                two = _sum_of_logs(net.logs[d], kept[d], top, n_states, *children)
            else:
                one, two = _sums(net.chances, kept, c, d, top, n_states, *children)
            if has_missing_parents:
                place = np.uint64(room.first_kept[node]) + line // n_states
                kept[c, place], kept[d, place] = one, two
            elif in_logs:
                totals[c], totals[d] = totals[c] + one, totals[d] + two
            else:
                totals[c], totals[d] = totals[c] * one, totals[d] * two
        if not (has_missing_parents and _try_next_states(node, values, net, room.tried)):
            return


@leaf_kernel
def _sums(
    tables: Floats,
    kept: Floats,
    c: int,
    d: int,
    top: int,
    n_states: int,
    in_tables: Positions,
    in_kept: Positions,
) -> tuple[float, float]:
    """Sum a table's line times the children's factors, for two classes, which share the work."""
    first, second, one, two = tables[c], tables[d], 0.0, 0.0
    for state in range(n_states):
        term, twin = first[top + state], second[top + state]
        for i in range(len(in_tables)):
            cell = in_tables[i, 0] + in_tables[i, 1] * state
            term, twin = term * first[cell], twin * second[cell]
        for i in range(len(in_kept)):
            cell = in_kept[i, 0] + in_kept[i, 1] * state
            term, twin = term * kept[c, cell], twin * kept[d, cell]
        one, two = one + term, two + twin
    return one, two


@leaf_kernel
def _sum_of_logs(
    table: Floats, kept: Floats, top: int, n_states: int, in_tables: Positions, in_kept: Positions
) -> float:
    """Do in logarithms, for one class, what `_sums` does."""
    total = -np.inf
    for state in range(n_states):
        term = table[top + state]
        for i in range(len(in_tables)):
            term += table[in_tables[i, 0] + in_tables[i, 1] * state]
        for i in range(len(in_kept)):
            term += kept[in_kept[i, 0] + in_kept[i, 1] * state]
        total = np.logaddexp(total, term)
    return total


@leaf_kernel
def _try_next_states(node: int, values: Codes, net: FlatNetwork, tried: Positions) -> bool:
    """Count down through the joint states of a node's missing parents, as an odometer would.

    The count starts from the gaps' own codes. It ends with them too, and False is then returned.
    """
    borrow = True
    for k in range(1, net.members.shape[1]):
        parent = net.members[node, k]
        gap = net.n_states[parent]
        if values[parent] == gap and net.strides[node, k] and (borrow or tried[parent] == gap):
            borrow = tried[parent] == 0
            tried[parent] = gap - 1 if borrow else tried[parent] - 1
    if borrow:
        for k in range(1, net.members.shape[1]):
            if net.strides[node, k]:
                tried[net.members[node, k]] = net.n_states[net.members[node, k]]
    return not borrow


@leaf_kernel
def _list_children(
    node: int, values: Codes, row: int, net: FlatNetwork, room: _Room
) -> tuple[int, int]:
    """List the children whose latest missing parent is a node: those observed, and those summed."""
    n_observed = n_summed = 0
    for child in net.children[net.first_child[node] : net.first_child[node + 1]]:
        line, step, whole = _locate(child, node, values, net, room.tried)
        n_states = net.n_states[child]
        if values[child] != n_states:
            room.in_tables[n_observed, 0] = net.offsets[child] + line + values[child]
            room.in_tables[n_observed, 1] = step
            n_observed += whole
        elif whole and room.informed[child, row]:
            room.in_kept[n_summed, 0] = room.first_kept[child] + line // n_states
            room.in_kept[n_summed, 1] = step // n_states
            n_summed += 1
    return n_observed, n_summed


@leaf_kernel
def _locate(
    owner: int, node: int, values: Codes, net: FlatNetwork, tried: Positions
) -> tuple[int, int, bool]:
    """Find where a table's line starts, a node's stride there, and whether no gap is left."""
    line, step, whole = 0, 0, True
    for k in range(1, net.members.shape[1]):
        parent, stride = net.members[owner, k], net.strides[owner, k]
        state = min(np.uint32(values[parent]), tried[parent])
        line += stride * state
        step += stride * (parent == node)
        whole &= (stride == 0) | (state != net.n_states[parent])
    return line, step, whole
