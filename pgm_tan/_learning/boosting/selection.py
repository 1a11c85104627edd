"""Choosing the columns that a model keeps, and the attributes that get terms and arcs."""

from collections.abc import Hashable

import numpy as np
from scipy.special import ndtr

from pgm_tan._learning.boosting.annealing import MOST_NODES
from pgm_tan._learning.boosting.attributes import Limits, in_required_arcs
from pgm_tan._learning.boosting.bags import FEW_BAGS, AdditiveFit, Booster, Snapshot
from pgm_tan._learning.boosting.bands import finest_bands
from pgm_tan._learning.boosting.interactions import Interactions, permutation_scores, tree_gains
from pgm_tan._learning.boosting.relevance import (
    associated,
    contradicted,
    dependent_on,
    interacting,
    significance,
)
from pgm_tan._support.messages import listing, warn
from pgm_tan._support.types import Floats, Ints

# People ask most about what matters. So many attributes have an importance of 1, and none has less
# than this.
_MOST_IMPORTANT, _LEAST_IMPORTANCE = 10, 0.15


def relevant_main_effects(booster: Booster, limits: Limits) -> tuple[Booster, AdditiveFit]:
    """Boost the main effects of the attributes that tell something."""
    booster = _with_relevance(booster, limits)
    main = booster.fit_main_effects()
    _warn_of_contradictions(booster.attributes.names[contradicted(booster, main.best)].tolist())
    return booster, main


def _with_relevance(booster: Booster, limits: Limits) -> Booster:
    """Give no term to the attributes that tell nothing, and note those of strong pairs."""
    allowed = booster.attributes.allowed
    relevant = associated(booster, []) & allowed
    if (relevant == allowed).all() and len(relevant) <= MOST_NODES:
        return booster
    additive, start = booster.fit_main_effects(FEW_BAGS)
    booster = booster.with_attributes(pair_scores=interacting(booster, additive))
    relevant |= (booster.attributes.pair_scores > 0) | in_required_arcs(booster.attributes, limits)
    if not relevant[allowed].all():
        relevant |= dependent_on(booster, relevant & allowed)
    if not relevant[allowed].all():
        relevant |= associated(booster, additive.main_effects)
    # The others get a permutation test with trees, as far as the shortlist has room for them.
    chosen = shortlist(booster.with_attributes(has_terms=relevant & allowed), additive, limits)
    if len(doubtful := np.flatnonzero((allowed & ~relevant)[chosen])):
        candidates = finest_bands(booster, chosen).candidates()
        p_values = ndtr(-permutation_scores(booster, start, candidates, doubtful))
        relevant[chosen[doubtful]] = p_values < significance(booster) / 4 / len(doubtful)
    return booster.with_attributes(has_terms=relevant & allowed)


def shortlist(booster: Booster, additive: Snapshot, limits: Limits, at_least: int = 0) -> Ints:
    """Choose the attributes of required arcs, the strongest pairs and the largest main effects."""
    attributes, needed = booster.attributes, in_required_arcs(booster.attributes, limits)
    most = max(MOST_NODES, at_least, needed.sum())
    if len(needed) <= most:
        return np.arange(len(needed))
    spreads = _main_effect_squares(booster, additive)
    paired = attributes.pair_scores > np.sort(attributes.pair_scores)[-most // 2]
    return np.sort(np.lexsort((-spreads, ~attributes.has_terms, ~paired, ~needed))[:most])


def importance_of(
    booster: Booster, additive: Snapshot, chosen: Ints, found: Interactions
) -> Floats:
    """Weigh some attributes by their main effects and, less so, by their interactions."""
    squares = _main_effect_squares(booster, additive)[chosen]
    shares = squares / (squares.sum() + 1e-30) + 0.3 * found.totals / (found.totals.sum() + 1e-30)
    sizes = np.sqrt(shares) + 1e-9
    return np.clip(sizes / np.sort(sizes)[-_MOST_IMPORTANT:][0], _LEAST_IMPORTANCE, 1)


def best_columns(booster: Booster, limits: Limits) -> Ints:
    """Keep the attributes of ``max_columns``, dropping a third at a time of those that gain least.

    Columns that are alike share their gain. Screening again gives it all to the one that is left.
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
    booster = _with_relevance(booster, limits)
    start, additive = booster.new_bags(FEW_BAGS), booster.fit_main_effects(FEW_BAGS).best
    kept = shortlist(booster, additive, limits, 2 * most * np.bincount(owners).max())
    while len(columns := np.unique(owners[kept])) > most:
        # Every attribute is tried at each level, so that of two alike the better gets the gain.
        shape = booster.settings.screening_shape._replace(attributes=len(kept))
        found = tree_gains(booster, start, finest_bands(booster, kept).candidates(), shape)
        gains = np.bincount(owners[kept], found.totals / 2)
        gains += np.bincount(owners[kept[found.splits[:, 0]]], found.own_gains, len(gains))
        gains[needed] = np.inf
        best_first = columns[np.argsort(-gains[columns], kind="stable")]
        kept = kept[np.isin(owners[kept], best_first[: max(most, 2 * len(columns) // 3)])]
    return np.flatnonzero(np.isin(owners, columns))


def _main_effect_squares(booster: Booster, additive: Snapshot) -> Floats:
    """The sum of squares of each attribute's main effect over the rows."""
    squares = np.zeros(len(additive.main_effects))
    for node, main_effect in enumerate(additive.main_effects):
        counts = booster.rows.counts(node) + 1e-12
        squares[node] = (
            (main_effect - np.average(main_effect, 1, counts)[:, None]) ** 2 * counts
        ).sum()
    return squares


def _warn_of_contradictions(names: list[Hashable]) -> None:
    if names:
        warn(
            f"The rows say the opposite of monotonic_cst for {listing(names)}, so the model makes "
            "little or no use of it. 1 means that the second class, classes_[1], becomes more "
            "likely as the column rises. Check the sign, or leave it out."
        )
