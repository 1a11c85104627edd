"""Tables fitted to make class probabilities accurate, for one network or for a pool of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pgm_tan._counting.counts import FamilyCounts
from pgm_tan._counting.sample import Sample
from pgm_tan._inference.chordal import ChordalNetwork, Parents, families_of
from pgm_tan._parameters.backoff import estimates, levels_of
from pgm_tan._parameters.cell_weights import cell_weights
from pgm_tan._parameters.distinct import distinct_rows
from pgm_tan._parameters.level_weights import fit_level_weights, gather_ratios
from pgm_tan._parameters.population import fit_population
from pgm_tan._parameters.smoothing import smooth
from pgm_tan._parameters.terms import Terms
from pgm_tan._support.arrays import Floats
from pgm_tan._support.kernels import thread_map, worthwhile


@dataclass(frozen=True)
class Draft:
    """A network whose levels are weighted, but whose factors are not yet probabilities."""

    unweighted: ChordalNetwork  # of the back-off estimates
    bias: Floats  # (classes,)
    factors: tuple[Floats, ...]  # logarithms, shaped like the tables
    sample: Sample
    scores: Floats  # (classes, rows): of each of the sample's rows when it is left out


def discriminative_network(
    parents: Parents, counts: FamilyCounts, sample: Sample, alpha: float
) -> ChordalNetwork:
    """Fill a network's tables from counts, weighted to suit some or all of the counted rows."""
    return finish_together([draft_network(parents, counts, distinct_rows(sample), alpha)], 1)[0]


def draft_network(parents: Parents, counts: FamilyCounts, sample: Sample, alpha: float) -> Draft:
    """Weight each level of each attribute's back-off estimates."""
    prior = smooth(counts.classes, alpha)
    levels = [levels_of(family) for family in counts.tables]
    fitted = fit_level_weights(gather_ratios(parents, levels, sample, alpha), sample, prior)
    tables, factors = [], []
    for own, weights in zip(levels, fitted.levels, strict=True):
        chain = estimates(own, alpha)
        tables.append(chain[-1])
        factors.append(_weighted_factor(chain, weights))
    unweighted = ChordalNetwork(prior, parents, tuple(tables))
    return Draft(unweighted, fitted.bias, tuple(factors), sample, fitted.scores)


def finish_together(drafts: Sequence[Draft], threads: int) -> list[ChordalNetwork]:
    """Boost the cells of drafts of the same rows for their mean score, then make them networks."""
    scores = sum((draft.scores for draft in drafts), np.zeros(1)) / len(drafts)
    parents = [draft.unweighted.parents for draft in drafts]
    boosts = cell_weights(parents, [draft.sample for draft in drafts], scores, threads)

    def finish(number: int) -> ChordalNetwork:
        draft = drafts[number]
        parts = zip(families_of(parents[number]), draft.factors, boosts[number], strict=True)
        terms = Terms(draft.bias, [(family, logs + boost) for family, logs, boost in parts])
        return fit_population(terms, draft.unweighted)

    cells = sum(factor.size for draft in drafts for factor in draft.factors)
    return thread_map(finish, range(len(drafts)), worthwhile(threads, 10 * cells))


def _weighted_factor(chain: Sequence[Floats], weights: Floats) -> Floats:
    """Add each level's weighted log ratio to log P(x), which is the first of the chain."""
    factor = np.log(chain[0])
    for level in range(len(chain) - 1):
        factor = factor + weights[level] * np.log(chain[level + 1] / chain[level])
    return factor
