"""Choosing the columns that a model keeps, and the attributes that get terms and arcs."""

import numpy as np
from scipy.special import ndtr

from pgm_tan._boosting.bags import Bag, Booster, Snapshot
from pgm_tan._boosting.bands import finest_bands
from pgm_tan._boosting.constraints import Limits, in_required_arcs
from pgm_tan._boosting.interactions import Interactions, permutation_scores, screen
from pgm_tan._boosting.relevance import associated, dependent_on, interacting, significance
from pgm_tan._support.arrays import Floats, Ints


def with_relevance(
    booster: Booster, additive: Snapshot, start: list[Bag], limits: Limits
) -> Booster:
    """Give no say to the attributes that tell nothing, and more turns to those of strong pairs."""
    relevant = associated(booster, [])
    if relevant.all() and len(relevant) <= booster.settings.most_joined:
        return booster
    pairs = interacting(booster, additive)
    # Greedy trees come upon a pair by themselves, if they get to see it and one end has an effect.
    hidden = pairs * (~relevant | (len(pairs) > booster.settings.most_joined))
    priorities = 1 + booster.settings.pair_priority * len(pairs) * hidden / (pairs.sum() + 1e-9)
    relevant |= (pairs > 0) | in_required_arcs(booster.attributes, limits)
    if not relevant.all():
        relevant |= dependent_on(booster, relevant)
    if not relevant.all():
        relevant |= associated(booster, additive.curves)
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
    spreads = _curve_squares(booster, additive)
    priorities = booster.attributes.priorities
    paired = priorities > max(1, np.sort(priorities)[-most // 2])
    return np.sort(np.lexsort((-spreads, priorities == 0, ~paired, ~needed))[:most])


def importance_of(
    booster: Booster, additive: Snapshot, chosen: Ints, found: Interactions
) -> Floats:
    """Weigh some attributes by the size of their curves and, less so, of their interactions."""
    squares, settings = _curve_squares(booster, additive)[chosen], booster.settings
    shares = squares / (squares.sum() + 1e-30) + 0.3 * found.totals / (found.totals.sum() + 1e-30)
    sizes = np.sqrt(shares) + 1e-9
    return np.clip(
        sizes / np.sort(sizes)[-settings.most_important :][0], settings.least_importance, 1
    )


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


def _curve_squares(booster: Booster, additive: Snapshot) -> Floats:
    """The sum of squares of each attribute's main effect over the rows."""
    squares = np.zeros(len(additive.curves))
    for node, curve in enumerate(additive.curves):
        counts = booster.rows.counts(node) + 1e-12
        squares[node] = ((curve - np.average(curve, 1, counts)[:, None]) ** 2 * counts).sum()
    return squares
