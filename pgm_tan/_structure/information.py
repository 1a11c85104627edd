"""What attributes tell about the class, and about each other beyond the class."""

import numpy as np
from scipy.special import rel_entr

from pgm_tan._counting.counts import FamilyCounts
from pgm_tan._counting.pairs import PairCounts
from pgm_tan._support.arrays import Bools, Floats, Ints
from pgm_tan._support.kernels import bare_kernel


def pair_information(counts: PairCounts) -> tuple[Floats, Floats]:
    """Give I(first; second | class), unsmoothed, over the rows that have both, and their weight.

    Both are symmetric matrices of shape (attributes, attributes), with a zero diagonal.
    """
    nats, rows = np.zeros((2, *counts.offsets.shape))
    tables = counts.cells, counts.offsets, counts.n_states, counts.n_classes
    _measure(nats, rows, *tables, *np.empty((2, counts.n_states.max())))
    return nats + nats.T, rows + rows.T


def single_information(singles: FamilyCounts) -> Floats:
    """Compute each attribute's I(attribute; class), unsmoothed, over the rows that have it."""
    joints = (table[:, :-1] / (table[:, :-1].sum() or 1.0) for table in singles.tables)
    return np.array([rel_entr(p, np.outer(p.sum(axis=1), p.sum(axis=0))).sum() for p in joints])


def is_constant(singles: FamilyCounts) -> Bools:
    """Mark the attributes whose rows show one state at most, and so carry nothing."""
    return np.array([table[:, :-1].any(axis=0).sum() < 2 for table in singles.tables])


@bare_kernel
def _measure(
    nats: Floats,
    rows: Floats,
    cells: Floats,
    offsets: Ints,
    n_states: Ints,
    n_classes: int,
    first: Floats,
    second: Floats,
) -> None:
    """Fill the upper triangles with the sum of n(a, b, c) log(n(a, b, c) n(c) / n(a, c) n(b, c)).

    ``nats`` is that sum over ``rows``, the total count. ``cells`` and ``offsets`` are as in
    `PairCounts`, and ``first`` and ``second`` are scratch space for n(a, c) and n(b, c).
    """
    for i in range(len(n_states)):
        for j in range(i + 1, len(n_states)):
            if offsets[i, j] < 0:  # too large to be counted
                continue
            height, width = n_states[i], n_states[j]
            for c in range(n_classes):
                top, total = offsets[i, j] + c * (height + 1) * (width + 1), 0.0
                for k in range(max(height, width)):
                    first[k] = second[k] = 0.0
                for a in range(height):
                    for b in range(width):
                        count = cells[top + a * (width + 1) + b]
                        first[a] += count
                        second[b] += count
                        total += count
                for a in range(height):
                    for b in range(width):
                        count = cells[top + a * (width + 1) + b]
                        if count > 0:
                            nats[i, j] += count * np.log(count / first[a] * (total / second[b]))
                rows[i, j] += total
            nats[i, j] = max(0.0, nats[i, j] / rows[i, j]) if rows[i, j] > 0 else 0.0
