"""Out-of-sample log terms for the search, without refitting.

Leaving a row out is a subtraction from the counts, and an arc changes one additive term of each
row's log joint.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pgm_tan._learning.training.pairs import PairCounts, count_pairs, pair_cells
from pgm_tan._learning.training.sample import Sample
from pgm_tan._support.kernels import bare_kernel, leaf_kernel
from pgm_tan._support.limits import check_cells
from pgm_tan._support.types import Codes, Floats, Ints, Positions


@dataclass(frozen=True)
class HeldOutRows:
    """A span of held-out rows, and the counts that they are scored with."""

    rows: slice
    counts: PairCounts


@dataclass(frozen=True)
class Holdout:
    """The rows on which a search is scored: those of all folds, one after another."""

    sample: Sample
    folds: tuple[HeldOutRows, ...]
    removed: Floats  # the weight that each row takes out of its fold's counts
    alpha: float

    def naive_bayes(self) -> Floats:
        """Compute each row's log odds against class 0 without arcs, shape (classes - 1, rows)."""
        joint = np.empty((self.sample.n_classes, self.sample.n_rows))
        for fold in self.folds:
            labels, removed = self.sample.labels[fold.rows], self.removed[fold.rows]
            classes = fold.counts.singles.classes
            others = np.repeat(np.log(classes + self.alpha)[:, None], len(labels), axis=1)
            own = np.log(np.maximum(classes[labels] - removed, 0) + self.alpha)
            for single, column in zip(fold.counts.singles.tables, self.sample.codes, strict=True):
                codes, n_states = column[fold.rows], single.shape[1] - 1
                present, added = single[:, :-1].sum(axis=1), self.alpha * n_states
                terms = np.log((single + self.alpha) / (present[:, None] + added))
                terms[:, -1] = 0.0
                for line, table in zip(others, terms, strict=True):
                    line += table.take(codes)
                own += _own_terms(single, labels, codes, removed, self.alpha)
            others[labels, np.arange(len(labels))] = own
            joint[:, fold.rows] = others
        return joint[1:] - joint[0]

    def add_arcs(self, odds: Floats, arcs: Ints, sign: float = 1.0) -> None:
        """Change some networks' log odds, shape (networks, classes - 1, rows), as some arcs do.

        Each line of ``arcs`` holds a network's number, a parent and a child.
        """
        codes, (left_out_of, others) = self.sample.codes, self._left_out
        largest = (self.sample.n_states[arcs[:, 1:]] + 1).prod(axis=1).max(initial=0)
        room = np.empty(6 * largest)
        for fold in self.folds:
            counts = (fold.counts.cells, fold.counts.offsets, fold.counts.n_states)
            shared = (odds, arcs, sign, self.alpha, *counts, codes, room)
            rows = left_out_of[fold.rows]
            _add_arcs(*shared, rows, fold.rows.start, np.empty(4096, np.uint32))
            if len(others):  # only in leave-one-out, which has one fold
                _take_out_others(*shared, others, self.sample.labels, self.removed)

    @cached_property
    def _left_out(self) -> tuple[np.ndarray, Ints]:
        """The class that each row takes one count from, or -1; and the rows that take another."""
        narrow = np.min_scalar_type(-self.sample.n_classes)
        classes = np.where(self.removed == 1, self.sample.labels, -1).astype(narrow)
        return classes, np.flatnonzero((self.removed > 0) & (self.removed != 1))


def _own_terms(single: Floats, labels: Ints, codes: Codes, removed: Floats, alpha: float) -> Floats:
    """Compute each row's log P(state | its own class) without its weight; 0 if it is missing."""
    n_states, present = single.shape[1] - 1, single[:, :-1].sum(axis=1)

    def terms(labels: Ints, codes: Codes, removed: Floats) -> Floats:
        rest = (
            np.maximum(single[labels, codes] - removed, 0),
            np.maximum(present[labels] - removed, 0),
        )
        return np.log((rest[0] + alpha) / (rest[1] + alpha * n_states)) * (codes != n_states)

    if len(codes) > single.size and removed.min() == removed.max():  # so once for each cell
        classes, slots = np.divmod(np.arange(single.size), n_states + 1)
        return terms(classes, slots, removed[0]).take(labels * (n_states + 1) + codes)
    return terms(labels, codes, removed)


def leave_one_out(
    sample: Sample, alpha: float, threads: int, removed: Floats | None = None
) -> Holdout:
    """Score each row with the counts of all, less a weight: by default one row like itself."""
    removed = np.minimum(sample.row_weights(), 1.0) if removed is None else removed
    fold = HeldOutRows(slice(0, sample.n_rows), count_pairs(sample, threads))
    return Holdout(sample, (fold,), removed, alpha)


def cross_validated(
    sample: Sample, splits: Sequence[tuple[Ints, Ints]], alpha: float, threads: int
) -> Holdout:
    """Score the test rows of each split with the counts of its training rows."""
    cells = len(splits) * pair_cells(sample.n_states, sample.n_classes)
    check_cells(cells, f"Counting every pair of columns in {len(splits)} folds")
    ends = np.cumsum([len(test) for _, test in splits]).tolist()
    folds = tuple(
        HeldOutRows(slice(end - len(test), end), count_pairs(sample.take(train), threads))
        for end, (train, test) in zip(ends, splits, strict=True)
    )
    held = sample.take(np.concatenate([test for _, test in splits]))
    return Holdout(held, folds, np.zeros(held.n_rows), alpha)


@bare_kernel
def _add_arcs(
    odds: Floats,
    arcs: Ints,
    sign: float,
    alpha: float,
    cells: Floats,
    offsets: Ints,
    n_states: Ints,
    codes: Codes,
    room: Floats,
    left_out_of: np.ndarray,
    start: int,
    index: Positions,
) -> None:
    """Add log P(child | parent, class) - log P(child | class) to the rows that have both.

    Class 0's term is taken from the others'.
    """
    for i in range(len(arcs)):
        network, parent, child = arcs[i, 0], arcs[i, 1], arcs[i, 2]
        height, width = n_states[parent] + 1, n_states[child] + 1
        size = height * width
        counts, base, gains = room[:size], room[size : 3 * size], room[3 * size :]
        for c in range(odds.shape[1] + 1):
            _copy_with_margins(counts, cells, offsets, n_states, c, parent, child)
            for cell in range(size):
                whole = _gain(counts, width, cell, 0.0, alpha)
                less = _gain(counts, width, cell, 1.0, alpha)
                if c == 0:
                    base[cell], base[size + cell] = whole, less
                # For rows left out of neither class, of this one, and of class 0.
                gains[cell] = sign * (whole - base[cell])
                gains[size + cell] = sign * (less - base[cell])
                gains[2 * size + cell] = sign * (whole - base[size + cell])
            for first in range(0, len(left_out_of) if c else 0, len(index)):
                classes = left_out_of[first : first + len(index)]
                own = odds[network, c - 1, start + first :]
                above, below = codes[parent, start + first :], codes[child, start + first :]
                for row in range(len(classes)):
                    case = np.uint32((classes[row] == c) + 2 * (classes[row] == 0))
                    index[row] = case * size + above[row] * width + below[row]
                for row in range(len(classes)):
                    own[row] += gains[index[row]]


@bare_kernel
def _take_out_others(
    odds: Floats,
    arcs: Ints,
    sign: float,
    alpha: float,
    cells: Floats,
    offsets: Ints,
    n_states: Ints,
    codes: Codes,
    room: Floats,
    rows: Ints,
    labels: Ints,
    removed: Floats,
) -> None:
    """Correct `_add_arcs` for the rows that take another weight than 1 out of the counts."""
    for i in range(len(arcs)):
        network, parent, child = arcs[i, 0], arcs[i, 1], arcs[i, 2]
        width = n_states[child] + 1
        counts = room[: (n_states[parent] + 1) * width]
        for c in range(odds.shape[1] + 1):
            _copy_with_margins(counts, cells, offsets, n_states, c, parent, child)
            for row in rows:
                if labels[row] == c:
                    cell = codes[parent, row] * width + codes[child, row]
                    less = _gain(counts, width, cell, removed[row], alpha)
                    change = sign * (less - _gain(counts, width, cell, 0.0, alpha))
                    for other in range(1, odds.shape[1] + 1):
                        odds[network, other - 1, row] += change * ((other == c) - (c == 0))


@leaf_kernel
def _copy_with_margins(
    counts: Floats, cells: Floats, offsets: Ints, n_states: Ints, c: int, parent: int, child: int
) -> None:
    """Copy one class's counts of a pair, flat from (parent's slots, child's), with its margins.

    The last line counts the child whatever the parent, and the last column sums over its states.
    """
    height, width = n_states[parent] + 1, n_states[child] + 1
    top = (offsets[parent, child] if parent < child else offsets[child, parent]) + c * len(counts)
    down, across = (width, 1) if parent < child else (1, height)
    for cell in range(len(counts)):
        counts[cell] = 0.0
    for a in range(height):
        for b in range(width - 1):
            count = cells[top + a * down + b * across]
            counts[b - width] += count
            counts[-1] += count
            if a < height - 1:
                counts[a * width + b] = count
                counts[a * width + width - 1] += count


@leaf_kernel
def _gain(counts: Floats, width: int, cell: int, removed: float, alpha: float) -> float:
    """How much more likely the child's state is, in nats, given the parent's; 0 if missing."""
    b, added = cell % width, alpha * (width - 1)
    if b == width - 1 or cell >= len(counts) - width or counts[cell] < removed * (1 - 1e-9):
        return 0.0
    with_parent = (max(counts[cell] - removed, 0.0) + alpha) / (
        counts[cell - b + width - 1] - removed + added
    )
    without = (counts[b - width] - removed + alpha) / (counts[-1] - removed + added)
    return np.log(with_parent / without)
