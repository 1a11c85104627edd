"""Choosing the columns that a model keeps, and the attributes that may have arcs."""

import numpy as np

from pgm_tan._boosting.bags import Sum, Trainer, start_bags
from pgm_tan._boosting.bands import finest_bands
from pgm_tan._boosting.rows import Rows
from pgm_tan._boosting.scouting import scout
from pgm_tan._boosting.task import Limits, Nodes
from pgm_tan._support.arrays import Bools, Ints

_MOST_JOINED = 64  # the cells would not stretch to arcs among more attributes


def shortlist(rows: Rows, additive: Sum, needed: Bools, at_least: int = 0) -> Ints:
    """Choose the ``needed`` attributes, and then those whose own effect varies most."""
    most = max(_MOST_JOINED, at_least, needed.sum())
    if len(needed) <= most:
        return np.arange(len(needed))
    spreads = np.zeros(len(needed))
    for node, curve in enumerate(additive.curves):
        counts = rows.counts(node) + 1e-12
        means = np.average(curve, axis=1, weights=counts)
        spreads[node] = ((curve - means[:, None]) ** 2 * counts).sum()
    return np.sort(np.lexsort((-spreads, ~needed))[:most])


def in_required_arcs(nodes: Nodes, limits: Limits) -> Bools:
    """Tell which attributes are at an end of a required arc."""
    return np.isin(nodes.positions, limits.arcs.required)


def without_cycles(nodes: Nodes, limits: Limits) -> Ints:
    """Leave out the weekday and month of a date that has a direction, as they rise and fall."""
    cycles = np.isin(nodes.columns, nodes.columns[nodes.directions != 0]) & (nodes.directions == 0)
    if (cycles & in_required_arcs(nodes, limits)).any():
        raise ValueError(
            "required_arcs names a part of a date that monotonic_cst leaves out, since it rises "
            "and falls with time. Remove the arc or the direction."
        )
    return np.flatnonzero(~cycles)


def best_columns(trainer: Trainer, nodes: Nodes, additive: Sum, limits: Limits, most: int) -> Ints:
    """Keep the attributes of ``most`` columns, dropping a third at a time of those that gain least.

    Columns that are alike share their gain. Scouting again lets the survivor collect it.
    """
    rows, needed = trainer.rows, in_required_arcs(nodes, limits)
    if (fewest := len(set(nodes.columns[needed]))) > most:
        raise ValueError(
            f"required_arcs joins {fewest} columns, but max_attributes is {most}. "
            "Raise it, or require fewer arcs."
        )
    per_column = np.bincount(nodes.columns).max()
    kept = shortlist(rows, additive, needed, 2 * most * per_column)
    start, columns = start_bags(rows, nodes), np.unique(nodes.columns[kept])
    while len(columns) > most:
        found = scout(trainer, start, finest_bands(rows, nodes, kept, trainer.rng), greedy=True)
        owners = nodes.columns[kept]
        gains = np.bincount(owners[found.splits[:, 0]], found.own_gains, owners.max() + 1) * 1.0
        gains += np.bincount(owners, found.worth / 2)
        gains[nodes.columns[needed]] = np.inf
        columns = columns[
            np.argsort(-gains[columns], kind="stable")[: max(most, 2 * len(columns) // 3)]
        ]
        kept = kept[np.isin(owners, columns)]
    return np.flatnonzero(np.isin(nodes.columns, columns))
