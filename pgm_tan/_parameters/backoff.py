"""Estimates that shrink towards the estimate with one parent fewer.

An attribute's *levels* are P(x | class), P(x | class, first parent) and so on up to its whole
family. Each is ``(count + strength * coarser) / (total + strength)``, and below them all is P(x).
A level counts the rows that have all its variables.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pgm_tan._parameters.smoothing import smooth
from pgm_tan._support.arrays import Codes, Floats, Ints

STRENGTH = 5.0  # imagined rows behind the coarser estimate, for each unit of alpha
_SMALLEST = 1e-300


@dataclass(frozen=True)
class Level:
    """The counts of an attribute with its first few parents, with every gap's slot emptied."""

    counts: Floats  # (classes, *those parents' slots, slots)
    totals: Floats  # the same, summed over the attribute


def levels_of(family: Floats) -> list[Level]:
    """Sum a family's counts, shape (classes, *parents' slots, slots), down to each level."""
    levels = []
    for depth in range(family.ndim - 2, -1, -1):
        known = (slice(None), *(slice(-1),) * (depth + 1))
        counts = np.zeros(family.shape)
        counts[known] = family[known]
        levels.append(Level(counts, np.einsum("...x->...", counts)))
        family = np.einsum("...px->...x", family)
    return levels[::-1]


def estimates(levels: Sequence[Level], alpha: float) -> list[Floats]:
    """Estimate P(x) and then each level, all with the axes of the family's table."""
    ndim = levels[-1].counts.ndim
    tables = [smooth(levels[0].counts[:, :-1].sum(axis=0), alpha)[(None,) * (ndim - 1)]]
    for depth, level in enumerate(levels):
        above = (slice(None), *(slice(-1),) * depth, *(None,) * (ndim - 2 - depth))
        counts, totals = level.counts[(*above, slice(-1))], level.totals[(*above, None)]
        tables.append(_shrink(counts, totals, tables[-1], alpha * STRENGTH))
    return tables


def left_out_ratios(
    levels: Sequence[Level], alpha: float, codes: Codes, labels: Ints, removed: Floats
) -> Floats:
    """Compute each level's log ratio to the one below, with each row out of the counts in turn.

    ``codes`` has shape (family, rows), and ``removed`` is the weight that each row takes out.
    The result has shape (levels, classes, rows), and is 0 wherever a level meets a gap.
    """
    *parents, states = codes.astype(np.int64)
    single = levels[0].counts.sum(axis=0)
    n_states = len(single) - 1
    own = (labels == np.arange(len(levels[0].counts))[:, None]) * removed
    others, rest = np.maximum(single[states] - removed, 0), np.maximum(single.sum() - removed, 0)
    probabilities = np.empty((len(levels) + 1, *own.shape))
    probabilities[0] = _shrink(others, rest, 1 / n_states, alpha * n_states)
    context = np.zeros_like(states)
    for depth, level in enumerate(levels):
        if depth:
            context = context * level.totals.shape[-1] + parents[depth - 1]
        counts = level.counts.reshape(len(own), -1).take(context * len(single) + states, axis=1)
        totals = level.totals.reshape(len(own), -1).take(context, axis=1)
        counts, totals = np.maximum(counts - own, 0), np.maximum(totals - own, 0)
        probabilities[depth + 1] = _shrink(counts, totals, probabilities[depth], alpha * STRENGTH)
    return np.log(probabilities[1:] / probabilities[:-1]) * (states < n_states)


def _shrink(counts: Floats, totals: Floats, coarser: Floats | float, strength: float) -> Floats:
    return np.maximum((counts + strength * coarser) / (totals + strength), _SMALLEST)
