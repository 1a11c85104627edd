"""Out-of-sample log terms for the search, without refitting.

Leaving a row out is a subtraction from the counts, and an arc changes one additive term of each
row's log joint.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pgm_tan._core.arrays import Codes, Floats, Ints
from pgm_tan._core.pairs import PairCounts, count_pairs, pair_cells
from pgm_tan._core.sample import Sample
from pgm_tan._support.kernels import kernel
from pgm_tan._support.limits import check_cells


@dataclass(frozen=True)
class Fold:
    """A span of held-out rows, and the counts that they are scored with."""

    rows: slice
    counts: PairCounts


@dataclass(frozen=True)
class Holdout:
    """The rows on which a search is scored: those of all folds, one after another."""

    sample: Sample
    folds: tuple[Fold, ...]
    removed: Floats  # the weight that each row takes out of its fold's counts
    alpha: float

    def naive_bayes(self) -> Floats:
        """Compute each row's log joint with no arcs between attributes, shape (classes, rows)."""
        joint = np.empty((self.sample.n_classes, self.sample.n_rows))
        for fold in self.folds:
            labels, removed = self.sample.labels[fold.rows], self.removed[fold.rows]
            classes = fold.counts.singles.classes
            others = np.repeat(np.log(classes + self.alpha)[:, None], len(labels), axis=1)
            own = np.log(classes[labels] - removed + self.alpha)
            for single, column in zip(fold.counts.singles.tables, self.sample.codes, strict=True):
                codes, n_states = column[fold.rows], single.shape[1] - 1
                present, added = single[:, :-1].sum(axis=1), self.alpha * n_states
                terms = np.log((single + self.alpha) / (present[:, None] + added))
                terms[:, -1] = 0.0
                others += terms.take(codes, axis=1)
                out = removed * (codes != n_states)
                share = (single[labels, codes] - out + self.alpha) / (present[labels] - out + added)
                own += np.log(share) * (codes != n_states)
            others[labels, np.arange(len(labels))] = own
            joint[:, fold.rows] = others
        return joint

    def add_arcs(self, joints: Floats, arcs: Ints, sign: float = 1.0) -> None:
        """Change ``joints``, shape (networks, classes, rows), as some arcs change the log odds.

        Each line of ``arcs`` holds a network's number, a parent and a child.
        """
        codes, (left_out_of, lighter) = self.sample.codes, self._left_out
        for fold in self.folds:
            counts = (fold.counts.cells, fold.counts.offsets, fold.counts.n_states)
            shared = (joints, arcs, sign, self.alpha, *counts, codes)
            _add_arcs(*shared, left_out_of[fold.rows], fold.rows.start)
            if len(lighter):  # only in leave-one-out, which has one fold
                _take_out_lighter(*shared, lighter, self.sample.labels, self.removed)

    @cached_property
    def _left_out(self) -> tuple[np.ndarray, Ints]:
        """The class that each row takes one count from, or -1; and the rows that take less."""
        classes = np.where(self.removed == 1, self.sample.labels, -1).astype(np.int32)
        return classes, np.flatnonzero((self.removed > 0) & (self.removed < 1))


def leave_one_out(sample: Sample, alpha: float, threads: int) -> Holdout:
    """Score each row with the counts of all, less one copy of itself."""
    removed = np.minimum(sample.row_weights(), 1.0)
    fold = Fold(slice(0, sample.n_rows), count_pairs(sample, threads))
    return Holdout(sample, (fold,), removed, alpha)


def cross_validated(
    sample: Sample, splits: Sequence[tuple[Ints, Ints]], alpha: float, threads: int
) -> Holdout:
    """Score the test rows of each split with the counts of its training rows."""
    cells = len(splits) * pair_cells(sample.n_states, sample.n_classes)
    check_cells(cells, f"Counting every pair of columns in {len(splits)} folds")
    ends = np.cumsum([len(test) for _, test in splits]).tolist()
    folds = tuple(
        Fold(slice(end - len(test), end), count_pairs(sample.take(train), threads))
        for end, (train, test) in zip(ends, splits, strict=True)
    )
    held = sample.take(np.concatenate([test for _, test in splits]))
    return Holdout(held, folds, np.zeros(held.n_rows), alpha)


@kernel
def _add_arcs(
    joints: Floats,
    arcs: Ints,
    sign: float,
    alpha: float,
    cells: Floats,
    offsets: Ints,
    n_states: Ints,
    codes: Codes,
    left_out_of: np.ndarray,
    start: int,
) -> None:
    """Add log P(child | parent, class) - log P(child | class) to the rows that have both.

    Only differences between classes matter, so class 0's term is taken from the others' instead.
    """
    index = np.empty(len(left_out_of), np.uint32)
    for network, parent, child in arcs:
        counts = _with_margins(cells, offsets, n_states, joints.shape[1], parent, child)
        above, below = codes[parent, start:], codes[child, start:]
        width, size = np.uint32(counts.shape[2]), np.uint32(counts[0].size)
        base, gains = _gains(counts[0], alpha), np.empty(3 * size)
        for c in range(1, joints.shape[1]):
            own, joint = _gains(counts[c], alpha), joints[network, c, start:]
            for cell in range(size):  # for rows left out of neither class, of this one, of class 0
                gains[cell] = sign * (own[0, cell] - base[0, cell])
                gains[size + cell] = sign * (own[1, cell] - base[0, cell])
                gains[2 * size + cell] = sign * (own[0, cell] - base[1, cell])
            for row in range(len(index)):
                case = np.uint32((left_out_of[row] == c) + 2 * (left_out_of[row] == 0))
                index[row] = case * size + above[row] * width + below[row]
            for row in range(len(index)):
                joint[row] += gains[index[row]]


@kernel
def _take_out_lighter(
    joints: Floats,
    arcs: Ints,
    sign: float,
    alpha: float,
    cells: Floats,
    offsets: Ints,
    n_states: Ints,
    codes: Codes,
    rows: Ints,
    labels: Ints,
    removed: Floats,
) -> None:
    """Correct `_add_arcs` for rows of weight under 1, each of which leaves other counts behind."""
    for network, parent, child in arcs:
        counts = _with_margins(cells, offsets, n_states, joints.shape[1], parent, child)
        for row in rows:
            table, a, b = counts[labels[row]], codes[parent, row], codes[child, row]
            if a < n_states[parent] and b < n_states[child]:
                change = _gain(table, a, b, removed[row], alpha) - _gain(table, a, b, 0.0, alpha)
                joints[network, labels[row], row] += sign * change


@kernel
def _with_margins(
    cells: Floats, offsets: Ints, n_states: Ints, n_classes: int, parent: int, child: int
) -> Floats:
    """Copy a pair's counts, (classes, parent's slots, child's slots), with sums in the gap slots.

    The last line counts the child whatever the parent, and the last column sums over its states.
    """
    height, width = n_states[parent] + 1, n_states[child] + 1
    top = offsets[min(parent, child), max(parent, child)]
    down, across = (width, 1) if parent < child else (1, height)
    counts = np.zeros((n_classes, height, width))
    for c in range(n_classes):
        for a in range(height):
            for b in range(width - 1):
                count = cells[top + c * height * width + a * down + b * across]
                counts[c, -1, b] += count
                counts[c, -1, -1] += count
                if a < height - 1:
                    counts[c, a, b] = count
                    counts[c, a, -1] += count
    return counts


@kernel
def _gains(counts: Floats, alpha: float) -> Floats:
    """Tabulate `_gain` flat, 0 at gaps: for rows of another class, then for a row left out."""
    gains = np.zeros((2, counts.size))
    for removed in range(2):
        for a in range(counts.shape[0] - 1):
            for b in range(counts.shape[1] - 1):
                if counts[a, b] >= removed:
                    gains[removed, a * counts.shape[1] + b] = _gain(
                        counts, a, b, 1.0 * removed, alpha
                    )
    return gains


@kernel
def _gain(counts: Floats, a: int, b: int, removed: float, alpha: float) -> float:
    """How much more likely the child's state is, in nats, given the parent's."""
    added = alpha * (counts.shape[1] - 1)
    with_parent = (counts[a, b] - removed + alpha) / (counts[a, -1] - removed + added)
    without = (counts[-1, b] - removed + alpha) / (counts[-1, -1] - removed + added)
    return np.log(with_parent / without)
