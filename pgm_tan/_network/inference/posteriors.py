"""Exact class posteriors of rows, with their missing values summed out.

Families without a missing value are looked up for a block of rows at a time. Then the nodes are
visited from the leaves to the root. Where a node is missing, it is summed out of its own table and
its children's, for every joint state of its missing parents. With no parent missing, that sum is a
factor of the result. Otherwise the latest missing parent receives it as a message, as it does an
observed child's probability. A missing node with nothing observed below it sums to 1, and is passed
over.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np

from pgm_tan._network.inference.chordal import ChordalNetwork, FlatNetwork
from pgm_tan._support.kernels import bare_kernel, kernel, leaf_kernel, spans, thread_map, worthwhile
from pgm_tan._support.types import Bools, Codes, Floats, Ints, Positions

_ready_for_missing: set[np.dtype] = set()  # the types of codes whose kernel is compiled

_ROWS_AT_ONCE = 1024
_MOST_KEPT = 2**18  # sums at a time, which limits the rows that are swept together
# No factor exceeds 1, so a result above this has lost nothing that matters to underflow.
SAFE_PRODUCT = 1e-280


def log_joint(network: ChordalNetwork, codes: Codes, threads: int = 1) -> Floats:
    """Compute log P(class, observed attributes), shape (classes, rows), from (attributes, rows).

    The kernel that sums missing values out is compiled only once a table has missing values. But
    the first single row compiles it anyway, so that a service which scores row by row does not
    stall on a later one.
    """
    flat, n_rows = network.flat, codes.shape[1]
    result = np.empty((len(network.prior), n_rows))
    warm_up = n_rows == 1 and codes.dtype not in _ready_for_missing

    def fill(start: int, stop: int) -> None:
        if look_up_whole_families(result, codes, start, stop, flat) or warm_up:
            add_missing(result, codes, start, stop, flat, SAFE_PRODUCT)
            _ready_for_missing.add(codes.dtype)

    if threads == 1:
        fill(0, n_rows)
    else:
        threads = worthwhile(threads, codes.size)
        shares = spans(n_rows, max(1, -(-n_rows // threads)))
        thread_map(lambda rows: fill(rows.start, rows.stop), shares, threads)
    return result


def posteriors(joint: Floats, threads: int = 1) -> Floats:
    """Normalise log joints, shape (classes, rows), to probabilities, shape (rows, classes)."""
    result = np.empty(joint.shape[::-1])

    def fill(rows: slice) -> None:
        odds = np.exp(joint[:, rows] - joint[:, rows].max(axis=0))
        np.divide(odds, reduce(np.add, odds), out=result[rows].T)

    def fill_two(rows: slice) -> None:  # with half as many exponentials
        with np.errstate(over="ignore", divide="ignore"):
            odds = np.exp(joint[1, rows] - joint[0, rows])
            np.reciprocal(1 + odds, out=result[rows, 0])
            np.reciprocal(1 + 1 / odds, out=result[rows, 1])

    shares, threads = spans(len(result), 32_768), worthwhile(threads, joint.size)
    thread_map(fill_two if len(joint) == 2 else fill, shares, threads)
    return result


def log_posteriors(joint: Floats) -> Floats:
    """Give the logarithm of `posteriors`, without underflow."""
    shifted = joint - joint.max(axis=0)
    return (shifted - np.log(np.exp(shifted).sum(axis=0))).T


class _Scratch(NamedTuple):
    """Where the missing values of some rows are summed out."""

    totals: Floats  # (rows, classes): the product of the sums that are sent to no parent
    kept: Floats  # (rows, classes, joint states of each node's parents in turn): the other sums
    first_kept: Positions  # (nodes,): where each node's part starts
    informed: Bools  # (nodes, rows): at a missing value, whether anything below it is observed
    rows: Positions  # those in which the node at hand is missing
    tried: Positions  # (nodes,): the state tried for a missing node, or else the missing code
    # (nodes, 2): a cell with the node at hand in state 0, and the step to its next state
    in_tables: Positions
    in_kept: Positions


def look_up_whole_families(
    result: Floats, codes: Codes, start: int, stop: int, net: FlatNetwork
) -> bool:
    """Fill some rows of ``result``, shape (classes, rows), from codes (attributes, rows).

    They get the log prior and the log probability of each node observed with all its parents.
    Return whether some parent is missing, so that `add_missing` has something to add.
    """
    cells = np.empty((4, min(_ROWS_AT_ONCE, stop - start) or 1), np.uint32)
    tables = net.logs, net.offsets, net.n_states, net.members, net.strides
    return _look_up(result, codes, start, stop, cells, *tables)


@bare_kernel
def _look_up(
    result: Floats,
    codes: Codes,
    start: int,
    stop: int,
    cells: Positions,
    logs: Floats,
    offsets: Ints,
    n_states: Ints,
    members: Positions,
    strides: Ints,
) -> bool:
    """Add four terms of two classes to a pass, which saves loads. The first term is the prior."""
    nothing, parent_missing = np.uint32(logs.shape[1] - 1), False  # that cell holds log 1
    for first in range(start, stop, cells.shape[1]):
        size = min(cells.shape[1], stop - first)
        for term in range(len(codes) // 4 * 4 + 4):
            node, line = term - 1, cells[term % 4, :size]
            is_node = 0 <= node < len(codes)
            offset = np.uint32(offsets[node] if is_node else nothing - (term == 0))
            for row in range(size):
                line[row] = offset
            if is_node:
                family = members[node], strides[node], n_states
                parent_missing |= _move_to_cells(line, codes, first, *family, nothing)
            for c in range(0, len(result) if term % 4 == 3 else 0, 2):
                d = min(c + 1, len(result) - 1)
                total, twin, table, other = result[c, first:], result[d, first:], logs[c], logs[d]
                for row in range(size):
                    one, two = (total[row], twin[row]) if term > 3 else (0.0, 0.0)
                    for k in range(4):
                        one, two = one + table[cells[k, row]], two + other[cells[k, row]]
                    total[row], twin[row] = one, two
    return parent_missing


@leaf_kernel
def _move_to_cells(
    cells: Positions,
    codes: Codes,
    first: int,
    family: Positions,
    strides: Ints,
    n_states: Ints,
    nothing: np.uint32,
) -> bool:
    """Go from a table's start to each row's cell, or ``nothing``. Tell if a parent is missing."""
    last_missing = -1
    for k in range(len(family)):
        column = codes[family[k], first : first + len(cells)]
        missing = np.uint32(n_states[family[k]])
        stride = np.uint32(strides[k])
        for row in range(len(cells) if stride else 0):
            cells[row] += column[row] * stride
        if stride and _has_missing(column, missing):
            last_missing = k
            for row in range(len(cells)):
                cells[row] = nothing if np.uint32(column[row]) == missing else cells[row]
    for row in range(len(cells) if last_missing >= 0 else 0):
        cells[row] = min(cells[row], nothing)
    return last_missing > 0


@kernel
def add_missing(
    result: Floats, codes: Codes, start: int, stop: int, net: FlatNetwork, safe_product: float
) -> None:
    """Add the families that have a missing value; in logarithms where products underflow."""
    n_classes, n_nodes = len(result), len(codes)
    any_missing, first_kept, n_kept = np.empty(n_nodes, np.bool_), np.empty(n_nodes, np.uint32), 0
    for node in range(n_nodes):
        any_missing[node] = _has_missing(codes[node, start:stop], np.uint32(net.n_states[node]))
    for node in net.upwards:
        first_kept[node] = n_kept
        n_kept += (
            any_missing[node] * (net.offsets[node + 1] - net.offsets[node]) // net.n_states[node]
        )
    most = max(1, min(stop - start, _ROWS_AT_ONCE, _MOST_KEPT // (1 + n_classes * n_kept)))
    pending = np.empty(most, np.bool_)
    scratch = _Scratch(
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
        for row in range(len(rows)):
            rows[row] = True
        for in_logs in range(2):
            _sweep(codes, first, rows, any_missing, net, in_logs, scratch)
            if not _add_totals(result, first, rows, scratch.totals, in_logs, safe_product):
                break


@leaf_kernel
def _has_missing(column: Codes, missing: np.uint32) -> bool:
    top = column[0]
    for row in range(len(column)):
        top = max(top, column[row])
    return top == missing


@leaf_kernel
def _add_totals(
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
    any_missing: Bools,
    net: FlatNetwork,
    in_logs: int,
    scratch: _Scratch,
) -> None:
    """Fill the totals of the pending rows. Going node by node keeps the branches predictable."""
    for row in range(len(pending)):
        for c in range(scratch.totals.shape[1]):
            scratch.totals[row, c] = 0.0 if in_logs else 1.0
    for node in range(len(codes)):
        scratch.tried[node] = net.n_states[node]
        for row in range(len(pending) if any_missing[node] else 0):
            scratch.informed[node, row] = False
    for node in net.upwards:
        column, missing, count = codes[node, first:], net.n_states[node], 0
        for row in range(len(pending) if any_missing[node] else 0):
            scratch.rows[np.uint64(count)] = row
            count += (column[row] == missing) & pending[row]
        scratch.tried[node] = 0
        for i in range(count):
            _sum_out(
                node, codes[:, first + scratch.rows[i]], scratch.rows[i], net, in_logs, scratch
            )
        scratch.tried[node] = missing


@leaf_kernel
def _sum_out(
    node: int, values: Codes, row: int, net: FlatNetwork, in_logs: int, scratch: _Scratch
) -> None:
    """Sum a node out of one row, for each joint state of its missing parents."""
    n_states, totals, kept = np.uint64(net.n_states[node]), scratch.totals[row], scratch.kept[row]
    has_missing_parents = _try_next_states(node, values, net, scratch.tried)
    while True:
        line = np.uint64(_locate(node, node, values, net, scratch.tried)[0])
        n_observed, n_summed = _list_children(node, values, row, net, scratch)
        scratch.informed[node, row] = n_observed + n_summed > 0
        children = scratch.in_tables[:n_observed], scratch.in_kept[:n_summed]
        top = np.uint64(net.offsets[node]) + line
        for c in range(0, len(totals) if n_observed + n_summed else 0, 2):
            d = min(c + 1, len(totals) - 1)
            if in_logs:
                one = _sum_of_logs(net.logs[c], kept[c], top, n_states, *children)
                two = _sum_of_logs(net.logs[d], kept[d], top, n_states, *children)
            else:
                one, two = _sums(net.probabilities, kept, c, d, top, n_states, *children)
            if has_missing_parents:
                place = np.uint64(scratch.first_kept[node]) + line // n_states
                kept[c, place], kept[d, place] = one, two
            elif in_logs:
                totals[c], totals[d] = totals[c] + one, totals[d] + two
            else:
                totals[c], totals[d] = totals[c] * one, totals[d] * two
        if not (has_missing_parents and _try_next_states(node, values, net, scratch.tried)):
            return


@leaf_kernel
def _sums(
    tables: Floats,
    kept: Floats,
    c: int,
    d: int,
    top: np.uint64,
    n_states: np.uint64,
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
    table: Floats,
    kept: Floats,
    top: np.uint64,
    n_states: np.uint64,
    in_tables: Positions,
    in_kept: Positions,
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
    """Count down through the joint states of a node's missing parents, the first changing fastest.

    The count starts from the missing values' own codes. It ends with them too, and False is then
    returned.
    """
    borrow = True
    for k in range(1, net.members.shape[1]):
        parent = net.members[node, k]
        missing = net.n_states[parent]
        if (
            values[parent] == missing
            and net.strides[node, k]
            and (borrow or tried[parent] == missing)
        ):
            borrow = tried[parent] == 0
            tried[parent] = missing - 1 if borrow else tried[parent] - 1
    if borrow:
        for k in range(1, net.members.shape[1]):
            if net.strides[node, k]:
                tried[net.members[node, k]] = net.n_states[net.members[node, k]]
    return not borrow


@leaf_kernel
def _list_children(
    node: int, values: Codes, row: int, net: FlatNetwork, scratch: _Scratch
) -> tuple[int, int]:
    """List the children whose latest missing parent is a node: those observed, and those summed."""
    n_observed = n_summed = 0
    for child in net.children[net.first_child[node] : net.first_child[node + 1]]:
        line, step, whole = _locate(child, node, values, net, scratch.tried)
        n_states = net.n_states[child]
        if values[child] != n_states:
            scratch.in_tables[n_observed, 0] = net.offsets[child] + line + values[child]
            scratch.in_tables[n_observed, 1] = step
            n_observed += whole
        elif whole and scratch.informed[child, row]:
            scratch.in_kept[n_summed, 0] = scratch.first_kept[child] + line // n_states
            scratch.in_kept[n_summed, 1] = step // n_states
            n_summed += 1
    return n_observed, n_summed


@leaf_kernel
def _locate(
    owner: int, node: int, values: Codes, net: FlatNetwork, tried: Positions
) -> tuple[int, int, bool]:
    """Find where a table's line starts, a node's stride there, and whether every state is set."""
    line, step, whole = 0, 0, True
    for k in range(1, net.members.shape[1]):
        parent, stride = net.members[owner, k], net.strides[owner, k]
        state = min(np.uint32(values[parent]), tried[parent])
        line += stride * state
        step += stride * (parent == node)
        whole &= (stride == 0) | (state != net.n_states[parent])
    return line, step, whole
