"""A weight for each cell of each table, boosted on what the networks together still get wrong."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from pgm_tan._counting.sample import Sample
from pgm_tan._inference.chordal import Parents, families_of
from pgm_tan._parameters.level_weights import log_loss
from pgm_tan._support.arrays import Codes, Floats, Ints
from pgm_tan._support.kernels import kernel, thread_map, worthwhile

# Each round's ridge, and its stride: the multiple of its own step that a network takes. The pool
# moves by only that network's share, so a stride may be as long as there are networks.
_ROUNDS = ((60.0, 1), (30.0, 2), (15.0, 3), (6.0, 4), (3.0, 4), (1.5, 4))
_LONGEST_STEP = 2.0  # in nats: Newton's step overshoots where the loss is nearly straight


class Groups(NamedTuple):
    """The tables of one network that get weights: each attribute's own, and its family's."""

    codes: Codes
    n_states: Ints
    members: Ints  # (groups, largest family), padded in front with -1
    starts: Ints  # (groups + 1,): where each group's cells start


def cell_weights(
    parents: Sequence[Parents], samples: Sequence[Sample], scores: Floats, threads: int
) -> list[list[Floats]]:
    """Fit each network's log factors, one for each attribute and shaped like its table.

    The samples are the same rows in each network's codes, and ``scores``, of shape
    (classes, rows), is the mean of the networks' scores so far.
    """
    networks = [_groups(*pair) for pair in zip(parents, samples, strict=True)]
    labels, weights = samples[0].labels, samples[0].row_weights()
    threads = worthwhile(threads, len(networks) * samples[0].codes.size)
    n_rounds = 1 + _helpful_rounds(networks, scores, labels, weights, threads)
    *_, (_, cells) = islice(_boost(networks, scores, labels, weights), n_rounds)
    return [_as_factors(*pair) for pair in zip(networks, cells, strict=True)]


def _helpful_rounds(
    networks: Sequence[Groups], scores: Floats, labels: Ints, weights: Floats, threads: int
) -> int:
    """Count the rounds for which boosting on every other row lowers the loss of the rest.

    This errs on the low side, since the scores of each half were counted with the other half.
    """
    odd = np.arange(len(labels)) % 2

    def held_out_losses(half: Ints) -> Iterator[float]:
        for boosted, _ in _boost(networks, scores, labels, weights * half):
            yield log_loss(boosted, labels, weights * (1 - half))[0]

    halves = [held_out_losses(odd), held_out_losses(1 - odd)]
    best, _ = log_loss(scores, labels, weights)
    for done in range(len(_ROUNDS) - 1):
        loss = sum(thread_map(next, halves, threads))
        if loss >= best:
            return done
        best = loss
    return len(_ROUNDS) - 1


def _boost(
    networks: Sequence[Groups], scores: Floats, labels: Ints, weights: Floats
) -> Iterator[tuple[Floats, list[Floats]]]:
    """Yield the pooled scores and each network's cells after each round, updated in place."""
    pooled = scores.T.copy()
    cells = [np.zeros((groups.starts[-1], len(scores))) for groups in networks]
    for ridge, longest in _ROUNDS:
        stride = min(longest, len(networks))
        for groups, own in zip(networks, cells, strict=True):
            steps, change = _newton_sweep(groups, pooled, labels, weights, ridge)
            own += stride * steps
            pooled += stride / len(networks) * change
        yield pooled.T, cells


def _groups(parents: Parents, sample: Sample) -> Groups:
    families = families_of(parents)
    groups = [group for family in families for group in dict.fromkeys([family[-1:], family])]
    width = max(map(len, groups))
    members = np.array([(-1,) * (width - len(group)) + group for group in groups])
    sizes = np.where(members < 0, 1, sample.n_states[members]).prod(axis=1)
    return Groups(sample.codes, sample.n_states, members, np.r_[0, sizes.cumsum()])


def _as_factors(groups: Groups, cells: Floats) -> list[Floats]:
    """Add each attribute's own weights to its family's."""
    factors: dict[int, Floats] = {}
    for members, part in zip(groups.members, np.split(cells, groups.starts[1:-1]), strict=True):
        table = part.T.reshape(-1, *groups.n_states[members[members >= 0]])
        if members[-1] in factors:
            table = table + np.expand_dims(factors[members[-1]], tuple(range(1, table.ndim - 1)))
        factors[members[-1]] = table
    return list(factors.values())


@kernel
def _newton_sweep(
    groups: Groups, scores: Floats, labels: Ints, weights: Floats, ridge: float
) -> tuple[Floats, Floats]:
    """Take one damped Newton step in each table in turn, from scores of shape (rows, classes).

    Return the steps, shape (cells, classes), and what they add to the scores.
    """
    n_rows, n_classes = scores.shape
    steps, change = np.zeros((groups.starts[-1], n_classes)), np.zeros(scores.shape)
    chances, cells = np.empty(scores.shape), np.empty(n_rows, np.int64)
    for row in range(n_rows):
        top = scores[row].max()
        for c in range(n_classes):
            chances[row, c] = np.exp(scores[row, c] - top)
    for group in range(len(groups.members)):
        _locate(cells, groups, group)
        step = steps[groups.starts[group] : groups.starts[group + 1]]
        curvature, growth = np.zeros(step.shape), np.empty(step.shape)
        for row in range(n_rows):
            cell, weight, total = cells[row], weights[row], 0.0
            if cell < 0 or weight == 0:
                continue
            for c in range(n_classes):
                total += chances[row, c]
            step[cell, labels[row]] += weight
            for c in range(n_classes):
                chance = chances[row, c] / total
                chances[row, c] = chance
                step[cell, c] -= weight * chance
                curvature[cell, c] += weight * chance * (1 - chance)
        for cell in range(len(step)):
            for c in range(n_classes):
                # All classes move at once, which at most doubles the curvature of each alone.
                newton = step[cell, c] / (2 * curvature[cell, c] + ridge)
                step[cell, c] = min(max(newton, -_LONGEST_STEP), _LONGEST_STEP)
                growth[cell, c] = np.exp(step[cell, c]) if newton != 0 else 1.0
        for row in range(n_rows):
            cell = cells[row]
            if cell >= 0:
                for c in range(n_classes):
                    change[row, c] += step[cell, c]
                    chances[row, c] *= growth[cell, c]
    return steps, change


@kernel
def _locate(cells: Ints, groups: Groups, group: int) -> None:
    """Find each row's cell in a group's table: a negative number if the row has a gap there."""
    cells[:] = 0
    for member in groups.members[group]:
        if member >= 0:
            column, n_states = groups.codes[member], groups.n_states[member]
            for row in range(len(cells)):
                cells[row] = -1 if column[row] == n_states else cells[row] * n_states + column[row]
