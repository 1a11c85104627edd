"""A weight for each cell of each table, boosted on what the networks together still get wrong."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from pgm_tan._counting.distinct_rows import DistinctRows
from pgm_tan._inference.chordal import Parents, families_of
from pgm_tan._parameters.level_weights import log_loss
from pgm_tan._parameters.newton import TableLayout, sweep_tables
from pgm_tan._support.arrays import Floats
from pgm_tan._support.kernels import thread_map, worthwhile

# Each round's ridge, and its stride: the multiple of its own step that a network takes. The pool
# moves by only that network's share, so a stride may be as long as there are networks.
_ROUNDS = ((60.0, 1), (30.0, 2), (15.0, 3), (6.0, 4), (3.0, 4), (1.5, 4))


def cell_weights(
    parents: Sequence[Parents], samples: Sequence[DistinctRows], scores: Floats, threads: int
) -> list[list[tuple[tuple[int, ...], Floats]]]:
    """Fit each network's further terms: a table for each attribute, and one for its family.

    The samples are the same rows in each network's codes, and ``scores``, of shape
    (classes, rows), is the mean of the networks' scores so far.
    """
    groups = [[g for f in families_of(own) for g in dict.fromkeys([f[-1:], f])] for own in parents]
    layouts, rows = list(map(TableLayout.of, samples, groups)), samples[0]
    threads = worthwhile(threads, len(layouts) * rows.codes.size)
    n_rounds = 1 + _helpful_rounds(layouts, scores, rows, threads)
    *_, (_, cells) = islice(_boost(layouts, scores, rows, rows.weights), n_rounds)
    return [
        [
            (group, part.reshape(-1, *layout.n_states[list(group)]))
            for group, part in zip(own, np.split(flat, layout.starts[1:-1], axis=1), strict=True)
        ]
        for own, layout, flat in zip(groups, layouts, cells, strict=True)
    ]


def _helpful_rounds(
    layouts: Sequence[TableLayout], scores: Floats, rows: DistinctRows, threads: int
) -> int:
    """Count the rounds for which boosting on each half of the rows lowers the loss of the other.

    This errs on the low side, since the scores of each half were counted with the other half.
    """

    def held_out_losses(held: Floats) -> Iterator[float]:
        for boosted, _ in _boost(layouts, scores, rows, rows.weights - held):
            yield log_loss(boosted, rows.labels, held)[0]

    halves = list(map(held_out_losses, rows.held_out_weights(2, 2)))
    best, _ = log_loss(scores, rows.labels, rows.weights)
    for done in range(len(_ROUNDS) - 1):
        loss = sum(thread_map(next, halves, threads))
        if loss >= best:
            return done
        best = loss
    return len(_ROUNDS) - 1


def _boost(
    layouts: Sequence[TableLayout], scores: Floats, rows: DistinctRows, weights: Floats
) -> Iterator[tuple[Floats, list[Floats]]]:
    """Yield the pooled scores and each network's cells after each round, updated in place."""
    pooled = scores.copy()
    cells = [np.zeros((len(scores), layout.starts[-1])) for layout in layouts]
    for ridge, longest in _ROUNDS:
        stride = min(longest, len(layouts))
        for layout, own in zip(layouts, cells, strict=True):
            steps, change = sweep_tables(layout, pooled, rows.labels, weights, ridge)
            own[-len(steps) :] += stride * steps
            pooled[-len(steps) :] += stride / len(layouts) * change
        yield pooled, cells
