"""Out-of-sample log terms for the search, without refitting.

Leaving a row out is a subtraction from the counts, and an arc changes one additive term of each
row's log joint.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pgm_tan._core.arrays import Codes, Floats, Ints
from pgm_tan._core.kernels import kernel
from pgm_tan._core.limits import check_cells
from pgm_tan._core.pairs import PairCounts, count_pairs, pair_cells
from pgm_tan._core.sample import Sample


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
        sample = self.sample
        joint = np.zeros((sample.n_classes, sample.n_rows))
        for fold in self.folds:
            labels = sample.labels[fold.rows]
            own = (labels == np.arange(sample.n_classes)[:, None]) * self.removed[fold.rows]
            joint[:, fold.rows] = _log_count(fold.counts.singles.classes[:, None], own, self.alpha)
            for single, column in zip(fold.counts.singles.tables, sample.codes, strict=True):
                codes, n_states = column[fold.rows], single.shape[1] - 1
                present = single[:, :-1].sum(axis=1, keepdims=True)
                term = _log_count(single[:, codes], own, self.alpha)
                term -= _log_count(present, own, self.alpha * n_states)
                joint[:, fold.rows] += term * (codes != n_states)
        return joint

    def add_arcs(self, joints: Floats, arcs: Ints, sign: float = 1.0) -> None:
        """Change ``joints``, shape (networks, classes, rows), as some arcs change the log odds.

        Each line of ``arcs`` holds a network's number, a parent and a child.
        """
        rows = (self.sample.codes, self.sample.labels, self.removed)
        for fold in self.folds:
            counts = (fold.counts.cells, fold.counts.offsets, fold.counts.n_states)
            span = (fold.rows.start, fold.rows.stop)
            _add_arcs(joints, arcs, sign, self.alpha, *counts, *rows, *span)


def leave_one_out(sample: Sample, alpha: float, threads: int) -> Holdout:
    """Score each row with the counts of all, less one copy of itself."""
    removed = np.ones(sample.n_rows) if sample.weights is None else np.minimum(sample.weights, 1.0)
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


def _log_count(counts: Floats, removed: Floats, added: float) -> Floats:
    return np.log(np.maximum(counts - removed, 0.0) + added)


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
    labels: Ints,
    removed: Floats,
    start: int,
    stop: int,
) -> None:
    """Add log P(child | parent, class) - log P(child | class) to the rows that have both.

    Only differences between classes matter, so class 0's term is taken from the others' instead.
    """
    labels, removed = labels[start:stop], removed[start:stop]
    left_out_of = np.where(removed == 1, labels, -1).astype(np.int32)
    lighter = np.flatnonzero((removed > 0) & (removed < 1))
    index = np.empty(stop - start, np.uint32)
    for network, parent, child in arcs:
        counts = _with_margins(cells, offsets, n_states, joints.shape[1], parent, child)
        above, below = codes[parent, start:stop], codes[child, start:stop]
        width, size = np.uint32(counts.shape[2]), np.uint32(counts[0].size)
        base = _gains(counts[0], alpha)
        for c in range(1, joints.shape[1]):
            own, joint = _gains(counts[c], alpha), joints[network, c, start:stop]
            gains = sign * np.concatenate((own[0] - base[0], own[1] - base[0], own[0] - base[1]))
            for row in range(len(index)):
                case = np.uint32((left_out_of[row] == c) + 2 * (left_out_of[row] == 0))
                index[row] = case * size + above[row] * width + below[row]
            for row in range(len(index)):
                joint[row] += gains[index[row]]
        for light in lighter:
            table, a, b = counts[labels[light]], above[light], below[light]
            if a < n_states[parent] and b < n_states[child]:
                change = _gain(table, a, b, removed[light], alpha) - _gain(table, a, b, 0.0, alpha)
                joints[network, labels[light], start + light] += sign * change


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
