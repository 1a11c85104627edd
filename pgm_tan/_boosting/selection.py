"""Choosing the columns that a model keeps, and the attributes that may have arcs."""

import numpy as np

from pgm_tan._boosting.bags import Booster, Snapshot
from pgm_tan._boosting.bands import finest_bands
from pgm_tan._boosting.constraints import Limits, in_required_arcs
from pgm_tan._boosting.interactions import screen
from pgm_tan._support.arrays import Ints


def shortlist(booster: Booster, additive: Snapshot, limits: Limits, at_least: int = 0) -> Ints:
    """Choose the attributes of required arcs, and then those whose main effect varies most."""
    needed = in_required_arcs(booster.attributes, limits)
    most = max(booster.settings.most_joined, at_least, needed.sum())
    if len(needed) <= most:
        return np.arange(len(needed))
    spreads = np.zeros(len(needed))
    for node, curve in enumerate(additive.curves):
        counts = booster.rows.counts(node) + 1e-12
        means = np.average(curve, axis=1, weights=counts)
        spreads[node] = ((curve - means[:, None]) ** 2 * counts).sum()
    return np.sort(np.lexsort((-spreads, ~needed))[:most])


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
    start = booster.new_bags()
    additive = booster.run_to_best(start, booster.main_effects_stage())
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
