"""Cuts that differ from one member of an ensemble to the next, and so average to smooth curves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, cycle, islice

import numpy as np

from pgm_tan._binning.cuts import SortedColumn
from pgm_tan._counting.distinct_rows import DistinctRows
from pgm_tan._schema.variables import Variable, count_states
from pgm_tan._support.arrays import Floats
from pgm_tan._tables.columns import Categories, is_number
from pgm_tan._training.training import Training

# The most cuts of a column, by member in turn. Coarse bins leave rows enough to show how columns
# act together, and fine ones show the shape of each. The finest also get MDL's cuts, which find
# sharp thresholds and grow in number with the rows.
CUT_COUNTS = (4, 6, 2, 12)


@dataclass(frozen=True)
class Cutting:
    """Each member's variables, and the finest ones, which have the cuts of all members."""

    members: tuple[tuple[Variable, ...], ...]
    finest: tuple[Variable, ...]

    def coarsen(self, sample: DistinctRows, member: int) -> DistinctRows:
        """Turn rows in the codes of the finest variables into a member's."""
        n_states = count_states(self.members[member])
        codes = np.empty(sample.codes.shape, np.min_scalar_type(n_states.max()))
        for j, (fine, coarse) in enumerate(zip(self.finest, self.members[member], strict=True)):
            if coarse.cuts == fine.cuts:
                codes[j] = sample.codes[j]
            else:
                bins = np.searchsorted(np.array(coarse.cuts), [*(fine.cuts or ()), np.inf])
                codes[j] = np.r_[bins, bins[-1] + 1 : n_states[j] + 1][sample.codes[j]]
        return replace(sample, codes=codes, n_states=n_states)


def draw_cutting(training: Training, n_members: int, rng: np.random.Generator) -> Cutting:
    """Cut every column of numbers anew for each member, unless the user has said how to cut it."""
    rows, columns, finest = training.rows, [], list(training.variables)
    weights = rows.weights_for_cuts(training.binning, training.surveys)
    counts = list(islice(cycle(CUT_COUNTS), n_members))
    for j, variable in enumerate(training.variables):
        if not _is_free(training, j):
            columns.append([variable] * n_members)
            continue
        column = SortedColumn.of(
            training.binning.amounts(rows.columns[j]), rows.labels.codes, weights
        )
        cuts = [
            np.union1d(drawn, variable.cuts or ()) if count == max(CUT_COUNTS) else drawn
            for count, drawn in zip(counts, shifted_quantiles(column, counts, rng), strict=True)
        ]
        columns.append([variable.recut(own) for own in cuts])
        finest[j] = variable.recut(sorted(set(chain(*cuts))))
    return Cutting(tuple(zip(*columns, strict=True)), tuple(finest))


def shifted_quantiles(
    column: SortedColumn, counts: Sequence[int], rng: np.random.Generator
) -> list[Floats]:
    """For each count, take at most so many cuts at evenly spaced quantiles from a random start.

    Each distinct value counts as the square root of its weight, so that one common value, such
    as a zero, does not use up the cuts that the rest of the column needs.
    """
    shifts = rng.random(len(counts))
    boundaries = column.boundaries()
    if not len(boundaries):
        return [np.empty(0) for _ in counts]
    mass = np.sqrt(np.add.reduceat(column.weights, np.r_[0, boundaries])).cumsum()
    below = mass[:-1] / mass[-1]
    wanted = ((np.arange(n) + shift) / n for n, shift in zip(counts, shifts, strict=True))
    return [column.cuts_nearest(boundaries, below, shares) for shares in wanted]


def _is_free(training: Training, j: int) -> bool:
    """Tell whether a column is ours to cut. A few whole numbers are, since they have an order."""
    binning, variable, column = training.binning, training.variables[j], training.rows.columns[j]
    chosen = variable.name in binning.cuts or binning.kinds.get(variable.name) == "categorical"
    if chosen or binning.method != "mdl":
        return False
    if variable.cuts is not None:
        return True
    values = variable.values
    declared = isinstance(column, Categories) and column.declared
    return not declared and len(values) > 2 and all(map(is_number, values))
