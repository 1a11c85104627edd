"""Probability tables from counts, with the same amount added to every cell."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from pgm_tan._learning.training.counts import FamilyCounts
from pgm_tan._network.inference.chordal import (
    ChordalNetwork,
    Parents,
    families_of,
    latest_parent,
    parents_first,
    sum_onto,
)
from pgm_tan._network.inference.factors import Factor
from pgm_tan._support.types import Floats

_STRENGTHS = 3.0 ** np.arange(6, -1, -1)[:, None]  # pseudo-counts of a coarser estimate
_PAIR_SWEEPS = 2
_PURE, _PURE_ROWS = 0.98, 5


def smooth(counts: Floats, alpha: float) -> Floats:
    """Add ``alpha`` to each count and normalise the last axis. No result underflows to zero."""
    padded = np.ascontiguousarray(counts) + alpha
    return np.maximum(padded / padded.sum(axis=-1, keepdims=True), 1e-300)


def state_given_class(single: Floats, alpha: float) -> Floats:
    """Estimate P(state | class) from counts of shape (classes, slots), less the missing slot."""
    return smooth(single[:, :-1], alpha)


def spread_missing(counts: Floats, shares: Sequence[Floats]) -> Floats:
    """Move the counts of missing parents, whose axes follow the class, into their states.

    A row with a missing parent is spread by that parent's entry in ``shares``, P(parent | class).
    Dropping it would let a mostly empty parent erase its child's evidence.
    """
    for axis, share in enumerate(shares, start=1):
        moved = np.moveaxis(counts, axis, -1)
        weights = share.reshape(len(share), *(1,) * (moved.ndim - 2), -1)
        counts = np.moveaxis(moved[..., :-1] + moved[..., -1:] * weights, -1, axis)
    return counts


def counted_network(parents: Parents, counts: FamilyCounts, alpha: float) -> ChordalNetwork:
    """Fill every table, the class prior too, with smoothed frequencies."""
    shares = {p: state_given_class(counts.single(p), alpha) for p in set().union(*parents)}
    tables = (
        smooth(spread_missing(family[..., :-1], [shares[parent] for parent in group]), alpha)
        for group, family in zip(parents, counts.tables, strict=True)
    )
    return ChordalNetwork(smooth(counts.classes, alpha), parents, tuple(tables))


def general_tables(
    parents: Parents, count: Callable[[Sequence[Sequence[int]]], FamilyCounts], alpha: float
) -> tuple[Floats, ...]:
    """Fill the tables of any graph in the same way. The class is its last node."""
    target = len(parents) - 1
    groups = [[member for member in family if member != target] for family in families_of(parents)]
    counts = count(groups)
    shares = [state_given_class(counts.single(attribute), alpha) for attribute in range(target)]

    def table(node: int) -> Floats:
        known = counts.tables[node] if node == target else counts.tables[node][..., :-1]
        spread = spread_missing(known, [shares[p] for p in parents[node] if p != target])
        if node == target:
            return smooth(np.moveaxis(spread, 0, -1), alpha)
        return smooth(spread if target in parents[node] else spread.sum(axis=0), alpha)

    return tuple(table(node) for node in range(len(parents)))


def backed_off(counts: Floats) -> Floats:
    """Estimate P(last axis | the others), backing off through fewer and fewer of them.

    The coarser estimate counts for as many rows as best predicts each row when it is left out.
    """
    if counts.ndim == 1:
        return (counts + 0.5) / (counts + 0.5).sum()
    coarser = backed_off(counts.sum(axis=-2))[..., None, :]
    totals = counts.sum(axis=-1, keepdims=True)
    filled = np.nonzero(counts)
    own, around, guess = (
        np.broadcast_to(a, counts.shape)[filled] for a in (counts, totals, coarser)
    )
    left_out = ((own - 1).clip(0) + _STRENGTHS * guess) / ((around - 1).clip(0) + _STRENGTHS)
    strength = _STRENGTHS[(own * np.log(left_out)).sum(axis=1).round(6).argmax()]
    return (counts + strength * coarser) / (totals + strength)


def tables_with_true_pairs(parents: Parents, counts: Sequence[Floats]) -> list[Floats]:
    """Smooth each family's counts, without the class, but keep the joint of each arc's two ends.

    A large table has few rows in a cell, so backing off would all but erase its last parents.
    Proportional fitting puts their pairs back, which are counted well.
    """
    joints: dict[int, Floats] = {}
    tables = list(map(backed_off, counts))
    for node in parents_first(parents):
        above, table, last = np.ones(()), tables[node], len(parents[node])
        if last:
            latest = latest_parent(parents, node)
            above = sum_onto(joints[latest][None], (*parents[latest], latest), parents[node])[0]
        axes = list(range(last + 1))
        pairs = [_pair(counts[node], k) for k in range(last)]
        pairs = list(map(_smoothed_pair, pairs))
        for k in [*reversed(range(last))] * _PAIR_SWEEPS:
            found = _pair(above[..., None] * table, k)
            table *= Factor((k, last), pairs[k] / found).spread_over(axes)
            table /= np.einsum("...s->...", table)[..., None]
        joints[node] = above[..., None] * table
    return tables


def _smoothed_pair(counts: Floats) -> Floats:
    """Back a joint off towards independence, but hardly so for a state that implies another."""
    sizes = counts.sum(axis=1, keepdims=True)
    smoothed = backed_off(counts) * (sizes + 0.5)
    by_row, by_column = (
        (counts.max(axis, keepdims=True) > _PURE * (total := counts.sum(axis, keepdims=True)))
        & (total >= _PURE_ROWS)
        for axis in (1, 0)
    )
    return np.where(by_row | by_column, counts + smoothed / 20 / _PURE_ROWS, smoothed)


def _pair(table: Floats, axis: int) -> Floats:
    """Sum a table onto one axis and the last."""
    shape = math.prod(table.shape[:axis]), table.shape[axis], -1, table.shape[-1]
    return np.einsum("apbs->ps", table.reshape(shape))
