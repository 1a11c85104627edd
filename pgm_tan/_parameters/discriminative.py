"""Tables fitted to make class probabilities accurate, for one network or for a pool of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pgm_tan._counting.counts import FamilyCounts
from pgm_tan._counting.distinct_rows import DistinctRows
from pgm_tan._inference.chordal import ChordalNetwork, Parents, families_of
from pgm_tan._parameters.backoff import estimates, levels_of
from pgm_tan._parameters.cell_weights import cell_weights
from pgm_tan._parameters.level_weights import fit_level_weights, gather_ratios
from pgm_tan._parameters.population import fit_population
from pgm_tan._parameters.smoothing import smooth
from pgm_tan._parameters.terms import Terms
from pgm_tan._support.arrays import Floats
from pgm_tan._support.kernels import thread_map, worthwhile


@dataclass(frozen=True)
class Draft:
    """A network's terms before its cells are boosted."""

    terms: Terms
    reference: ChordalNetwork  # of the back-off estimates
    rows: DistinctRows
    scores: Floats  # (classes, rows): of each row when it is left out


def draft_network(
    parents: Parents, counts: FamilyCounts, rows: DistinctRows, alpha: float
) -> Draft:
    """Weight each level of each attribute's back-off estimates, to suit some counted rows."""
    counts = counts.scaled(rows.scales)
    prior = smooth(counts.classes, alpha)
    fitted = fit_level_weights(gather_ratios(parents, counts, rows, alpha), rows, prior)
    chains = [estimates(levels_of(family), alpha) for family in counts.tables]
    factors = map(_weighted_factor, chains, fitted.levels)
    terms = Terms(fitted.bias, list(zip(families_of(parents), factors, strict=True)))
    given = prior * rows.scales.min() / rows.scales
    reference = ChordalNetwork(given / given.sum(), parents, tuple(chain[-1] for chain in chains))
    return Draft(terms, reference, rows, fitted.scores)


def finish_together(drafts: Sequence[Draft], threads: int) -> list[ChordalNetwork]:
    """Boost the cells of drafts of the same rows for their mean score, then make them networks."""
    scores = sum((draft.scores for draft in drafts), np.zeros(1)) / len(drafts)
    parents = [draft.reference.parents for draft in drafts]
    boosts = cell_weights(parents, [draft.rows for draft in drafts], scores, threads)

    def finish(number: int) -> ChordalNetwork:
        (bias, tables), rows = drafts[number].terms, drafts[number].rows
        terms = Terms(bias - np.log(rows.scales), [*tables, *boosts[number]])
        return fit_population(terms, drafts[number].reference, rows.as_given())

    cells = sum(table.size for draft in drafts for table in draft.reference.tables)
    return thread_map(finish, range(len(drafts)), worthwhile(threads, 10 * cells))


def _weighted_factor(chain: Sequence[Floats], weights: Floats) -> Floats:
    """Add each level's weighted log ratio to log P(x), which is the first of the chain."""
    factor = np.log(chain[0])
    for level in range(len(chain) - 1):
        factor = factor + weights[level] * np.log(chain[level + 1] / chain[level])
    return factor
