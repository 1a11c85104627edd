"""Newton boosting's two passes over the rows: summing gradients by cell, and adding a step.

For a row of weight w, class y and probabilities p, the log likelihood's gradient in the score of
class c is w (1[y = c] - p_c), and its hessian is w p_c (1 - p_c) (Friedman, Hastie and Tibshirani,
2000). The rows' odds are kept, not their scores, so a step multiplies them by a factor for each
cell and takes no exponential for each row. With two classes only the second has a score, so tables
have shape (scored classes, cells).
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pgm_tan._counting.distinct_rows import DistinctRows
from pgm_tan._support.arrays import Codes, Floats, Ints, Positions
from pgm_tan._support.kernels import bare_kernel, kernel, spans

Singles: TypeAlias = NDArray[np.float32]

_MOST_ROWS = 65_536  # in a block, which then stays in a core's cache
_LANES = 4  # sums of one cell, so that a run of equal rows does not wait for each addition
_LONGEST_STEP = 2.0  # in nats: Newton's step overshoots where the loss is nearly straight
_LONGEST_ODDS = 1e15  # within float32, and clear of its slow subnormals


class Block(NamedTuple):
    """Some consecutive rows."""

    span: slice
    odds: Singles  # (scored classes, rows)
    scales: Singles  # what turns a row's odds into probabilities
    labels: Codes  # the scored class of each row; a class without a score has none of those
    weights: Singles  # 0 for a row that is held out


@dataclass(frozen=True)
class RowOdds:
    """The rows under a model in training. Its arrays change in place."""

    blocks: list[Block]
    each: Callable[..., Iterable[Any]] = map  # or a pool's map, to share the blocks among threads

    @classmethod
    def of_prior(cls, log_prior: Floats, labels: Ints, weights: Floats) -> "RowOdds":
        """Start with every row at the classes' shares."""
        prior, unscored = np.exp(log_prior), int(len(log_prior) == 2)
        scale = prior[0] if unscored else 1.0
        n_blocks = -(-len(weights) // _MOST_ROWS)

        def block(span: slice) -> Block:
            scales = np.full(span.stop - span.start, scale, np.float32)
            odds = (prior[unscored:, None] / scales).astype(np.float32)
            own = (labels[span] - unscored).astype(np.uint16)
            return Block(span, odds, scales, own, weights[span].astype(np.float32))

        return cls(list(map(block, spans(len(weights), -(-len(weights) // n_blocks)))))

    def copy(self) -> "RowOdds":
        """Make a copy that can be trained apart."""
        blocks = [p._replace(odds=p.odds.copy(), scales=p.scales.copy()) for p in self.blocks]
        return replace(self, blocks=blocks)

    def histogram(self, cells: list[Codes], n_cells: int) -> Floats:
        """Sum the log likelihood's gradient and hessian, shape (2, scored classes, cells)."""

        def of_block(block: Block, own: Codes) -> Floats:
            sums = np.empty((2, len(block.odds), n_cells))
            lanes = np.empty((2, n_cells * (_LANES if len(own) > 32 * n_cells else 1)), np.float32)
            scratch = np.empty((2, len(own)), np.float32)
            _sum_gradients(*block[1:], own, sums, lanes, scratch)
            return sums

        first, *others = self.each(of_block, self.blocks, cells)
        return sum(others, first)

    def add(self, cells: list[Codes], step: Floats) -> None:
        """Add a step of shape (scored classes, cells) to the scores of the cells' rows."""
        factors = np.exp(step).astype(np.float32)
        list(
            self.each(lambda p, own: _multiply(p.odds, p.scales, own, factors), self.blocks, cells)
        )

    def probabilities(self, rows: Ints) -> Floats:
        """The probabilities of some rows, given in rising order, shape (classes, rows)."""
        found = []
        for span, odds, scales, *_ in self.blocks:
            own = rows[slice(*np.searchsorted(rows, (span.start, span.stop)))] - span.start
            scored = odds[:, own] * scales[own]
            found.append(scored if len(odds) > 1 else np.vstack([scales[own], scored]))
        return np.hstack(found, dtype=np.float64)


class TableLayout(NamedTuple):
    """Some tables laid end to end, and the rows that fall in their cells."""

    codes: Codes
    n_states: Ints
    members: Ints  # (tables, most attributes), padded in front with -1
    starts: Ints  # (tables + 1,): where each table's cells start

    @classmethod
    def of(cls, rows: DistinctRows, groups: Sequence[tuple[int, ...]]) -> "TableLayout":
        """Lay out a table for each group of attributes."""
        width = max(map(len, groups))
        members = np.array([(-1,) * (width - len(group)) + group for group in groups])
        sizes = np.where(members < 0, 1, rows.n_states[members]).prod(axis=1)
        return cls(rows.codes, rows.n_states, members, np.r_[0, sizes.cumsum()])


def sweep_tables(
    layout: TableLayout, scores: Floats, labels: Ints, weights: Floats, ridge: float
) -> tuple[Floats, Floats]:
    """Take one damped Newton step in each table in turn, from scores of shape (classes, rows).

    Return the steps, shape (scored classes, cells), and what they add to those classes' scores.
    """
    unscored, longest = int(len(scores) == 2), np.log(_LONGEST_ODDS)
    logs = (scores - (scores[0] if unscored else scores.max(axis=0)))[unscored:]
    odds = np.exp(logs.clip(-longest, longest)).astype(np.float32)
    rows = 1 / (unscored + odds.sum(axis=0)), (labels - unscored).astype(np.uint16)
    steps, change = np.zeros((len(odds), layout.starts[-1])), np.zeros(odds.shape)
    _sweep_tables(steps, change, odds, *rows, weights.astype(np.float32), layout, ridge)
    return steps, change


@kernel
def _sweep_tables(
    steps: Floats,
    change: Floats,
    odds: Singles,
    scales: Singles,
    labels: Codes,
    weights: Singles,
    layout: TableLayout,
    ridge: float,
) -> None:
    cells, scratch = np.empty(len(labels), np.uint32), np.empty((2, len(labels)), np.float32)
    for table in range(len(layout.members)):
        start, size = layout.starts[table], layout.starts[table + 1] - layout.starts[table]
        _locate(cells, layout, table, size)
        sums, lanes = np.empty((2, len(odds), size + 1)), np.empty((2, size + 1), np.float32)
        _sum_gradients(odds, scales, labels, weights, cells, sums, lanes, scratch)
        step, factors = np.zeros(size + 1), np.ones((len(odds), size + 1), np.float32)
        for c in range(len(odds)):
            for cell in range(size):
                # All classes move at once, which at most doubles the hessian of each alone. Of two
                # classes, the one with a score moves for both.
                newton = sums[0, c, cell] / (2 * sums[1, c, cell] + ridge)
                newton = min(max(newton, -_LONGEST_STEP), _LONGEST_STEP) * (1 + (len(odds) == 1))
                step[cell] = steps[c, start + cell] = newton
                factors[c, cell] = np.exp(newton) if newton else 1.0
            for row in range(len(cells)):
                change[c, row] += step[cells[row]]
        _multiply(odds, scales, cells, factors)


@bare_kernel
def _locate(cells: Positions, layout: TableLayout, table: int, size: int) -> None:
    """Find each row's cell in a table, or the one after the last if the row has a gap there."""
    for row in range(len(cells)):
        cells[row] = 0
    for member in layout.members[table]:
        if member >= 0:
            column, n_states = layout.codes[member], layout.n_states[member]
            for row in range(len(cells)):
                cell = cells[row] * n_states + column[row]
                cells[row] = size if column[row] == n_states or cell > size else cell


@bare_kernel
def _sum_gradients(
    odds: Singles,
    scales: Singles,
    labels: Codes,
    weights: Singles,
    cells: Codes,
    sums: Floats,
    lanes: Singles,
    scratch: Singles,
) -> None:
    n_cells, one = sums.shape[2], np.float32(1)
    n_lanes = lanes.shape[1] // n_cells
    for c in range(len(odds)):
        label = np.uint16(c)
        for row in range(len(cells)):
            p = odds[c, row] * scales[row]
            scratch[0, row] = weights[row] * (np.float32(labels[row] == label) - p)
            scratch[1, row] = weights[row] * p * abs(one - p)
        for slot in range(lanes.shape[1]):
            lanes[0, slot] = lanes[1, slot] = 0
        for row in range(len(cells)):
            lane = np.uint32(cells[row] * n_lanes + (row & (n_lanes - 1)))
            lanes[0, lane] += scratch[0, row]
            lanes[1, lane] += scratch[1, row]
        for cell in range(n_cells):
            gradient = hessian = 0.0
            for slot in range(cell * n_lanes, (cell + 1) * n_lanes):
                gradient, hessian = gradient + lanes[0, slot], hessian + lanes[1, slot]
            sums[0, c, cell], sums[1, c, cell] = gradient, hessian


@bare_kernel
def _multiply(odds: Singles, scales: Singles, cells: Codes, factors: Singles) -> None:
    least, most = np.float32(1 / _LONGEST_ODDS), np.float32(_LONGEST_ODDS)
    for row in range(len(cells)):
        scales[row] = len(odds) == 1
    for c in range(len(odds)):
        for row in range(len(cells)):
            odds[c, row] *= factors[c, cells[row]]
        for row in range(len(cells)):
            moved = odds[c, row]
            odds[c, row] = least if moved < least else most if moved > most else moved
            scales[row] += odds[c, row]
    for row in range(len(cells)):
        scales[row] = np.float32(1) / scales[row]
