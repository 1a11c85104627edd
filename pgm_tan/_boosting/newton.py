"""Newton boosting's two passes over the rows: summing gradients by cell, and adding a step.

For a row of weight w, class y and probabilities p, the log likelihood's gradient in the score of
class c is w (1[y = c] - p_c), and its hessian is w p_c (1 - p_c) (Friedman, Hastie and Tibshirani,
2000). The rows' odds are kept, not their scores, so a step multiplies them by a factor for each
cell and takes no exponential for each row. With two classes only the second has a score, so tables
have shape (scored classes, cells).
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pgm_tan._support.arrays import Codes, Floats, Ints
from pgm_tan._support.kernels import bare_kernel, spans

Singles: TypeAlias = NDArray[np.float32]

_MOST_ROWS = 65_536  # in a block, which then stays in a core's cache
_LANES = 4  # separate sums for each cell, so that additions to one cell can overlap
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
            _sum_gradients(
                block.odds, block.scales, block.labels, block.weights, own, sums, lanes, scratch
            )
            return sums

        first, *others = self.each(of_block, self.blocks, cells)
        return sum(others, first)

    def add(self, cells: list[Codes], step: Floats) -> None:
        """Add a step of shape (scored classes, cells) to the scores of the cells' rows."""
        factors = np.exp(step).astype(np.float32)

        def in_block(block: Block, own: Codes) -> None:
            _multiply(block.odds, block.scales, own, factors)

        list(self.each(in_block, self.blocks, cells))

    def probabilities(self, rows: Ints) -> Floats:
        """The probabilities of some rows, given in rising order, shape (classes, rows)."""
        found = []
        for span, odds, scales, *_ in self.blocks:
            own = rows[slice(*np.searchsorted(rows, (span.start, span.stop)))] - span.start
            scored = odds[:, own] * scales[own]
            found.append(scored if len(odds) > 1 else np.vstack([scales[own], scored]))
        return np.hstack(found, dtype=np.float64)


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
    if len(odds) == 1:  # the same in fewer passes
        own, factor = odds[0], factors[0]
        for row in range(len(cells)):
            own[row] *= factor[cells[row]]
        for row in range(len(cells)):
            moved = own[row]
            moved = own[row] = least if moved < least else most if moved > most else moved
            scales[row] = np.float32(1) / (np.float32(1) + moved)
        return
    for row in range(len(cells)):
        scales[row] = 0
    for c in range(len(odds)):
        for row in range(len(cells)):
            odds[c, row] *= factors[c, cells[row]]
        for row in range(len(cells)):
            moved = odds[c, row]
            odds[c, row] = least if moved < least else most if moved > most else moved
            scales[row] += odds[c, row]
    for row in range(len(cells)):
        scales[row] = np.float32(1) / scales[row]
