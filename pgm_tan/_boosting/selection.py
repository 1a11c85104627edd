"""Choosing the columns that a model keeps, and the attributes that get terms and arcs."""

import numpy as np
from scipy.special import ndtr

from pgm_tan._boosting.bags import Bag, Booster, Snapshot
from pgm_tan._boosting.bands import finest_bands
from pgm_tan._boosting.constraints import Limits, in_required_arcs
from pgm_tan._boosting.interactions import permutation_scores, screen
from pgm_tan._boosting.relevance import associated, dependent_on, interacting, significance
from pgm_tan._support.arrays import Ints


def with_relevance(
    booster: Booster, additive: Snapshot, start: list[Bag], limits: Limits
) -> Booster:
    """Give no say to the attributes that tell nothing, and more turns to those of strong pairs."""
    pairs = interacting(booster, additive)
    relevant = associated(booster) | (pairs > 0) | in_required_arcs(booster.attributes, limits)
    priorities = 1 + booster.settings.pair_priority * len(pairs) * pairs / (pairs.sum() + 1e-9)
    if not relevant.all():
        relevant |= dependent_on(booster, relevant)
    # The trees get a last look at the others, as far as there is room for them.
    chosen = shortlist(booster.with_priorities(priorities * relevant), additive, limits)
    if len(doubtful := np.flatnonzero(~relevant[chosen])):
        candidates = finest_bands(booster, chosen).candidates()
        p_values = ndtr(-permutation_scores(booster, start, candidates, doubtful))
        relevant[chosen[doubtful]] = p_values < significance(booster) / 4 / len(doubtful)
    return booster.with_priorities(priorities * relevant)


def shortlist(booster: Booster, additive: Snapshot, limits: Limits, at_least: int = 0) -> Ints:
    """Choose the attributes of required arcs, of the strongest pairs, and of the largest curves."""
    needed = in_required_arcs(booster.attributes, limits)
    most = max(booster.settings.most_joined, at_least, needed.sum())
    if len(needed) <= most:
        return np.arange(len(needed))
    spreads = np.zeros(len(needed))
    for node, curve in enumerate(additive.curves):
        counts = booster.rows.counts(node) + 1e-12
        means = np.average(curve, axis=1, weights=counts)
        spreads[node] = ((curve - means[:, None]) ** 2 * counts).sum()
    priorities = booster.attributes.priorities
    paired = priorities > max(1, np.sort(priorities)[-most // 2])
    return np.sort(np.lexsort((-spreads, priorities == 0, ~paired, ~needed))[:most])


def best_columns(booster: Booster, limits: Limits) -> Ints:
    """Keep the attributes of ``max_columns``, dropping a third at a time of those that gain least.

    Columns that are alike share their gain. Screening again lets the survivor collect it.
    """
    owners, most = booster.attributes.columns, limits.max_columns
    if most is None or len(set(owners)) <= most:
        return np.arange(len(owners))
    needed = owners[in_required_arcs(booster.attributes, limits)]
    if len(set(needed)) > most:
        raise ValueError(
            f"required_arcs joins {len(set(needed))} columns, but max_attributes is {most}. "
            "Raise it, or require fewer arcs."
        )
    start, additive = booster.new_bags(), booster.main_effects()[0]
    booster = with_relevance(booster, additive, start, limits)
    kept = shortlist(booster, additive, limits, 2 * most * np.bincount(owners).max())
    while len(columns := np.unique(owners[kept])) > most:
        # Every attribute is tried at each level, so that of two alike the better gets the gain.
        shape = booster.settings.screening_shape._replace(attributes=len(kept))
        found = screen(booster, start, finest_bands(booster, kept).candidates(), shape)
        gains = np.bincount(owners[kept], found.totals / 2)
        gains += np.bincount(owners[kept[found.splits[:, 0]]], found.own_gains, len(gains))
        gains[needed] = np.inf
        best_first = columns[np.argsort(-gains[columns], kind="stable")]
        kept = kept[np.isin(owners[kept], best_first[: max(most, 2 * len(columns) // 3)])]
    return np.flatnonzero(np.isin(owners, columns))
