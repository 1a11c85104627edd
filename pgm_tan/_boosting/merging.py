"""Merging bands where the scouts' trees seldom split, so that joint tables hold more columns."""

from typing import NamedTuple

import numpy as np

from pgm_tan._boosting.bands import Banding
from pgm_tan._boosting.scouting import Findings
from pgm_tan._support.arrays import Floats, Ints

_GIVEN_UP = 0.02  # the share of the interactions' gain that merging may lose
# Scouts see few of the splits that are worth making. So this share of an attribute's gain, and a
# little of the mean gain of all attributes, is spread over every split.
_SPREAD, _FLOOR = 0.5, 0.1
_FEWEST_MERGED = 5  # with fewer states, a band's own node would cost more than it saves


class _Stage(NamedTuple):
    cost: float  # of the dearest merge so far
    groups: Ints


def merge_bands(banding: Banding, weights: Floats, found: Findings, budget: float) -> Banding:
    """Make the cheapest merges of all attributes, and any more that ``budget`` cells call for."""
    floor = _FLOOR * found.worth.mean()
    stages = [_stages(banding, node, weights, found, floor) for node in range(len(banding.maps))]
    costs = np.sort([stage.cost for own in stages for stage in own])
    dearest = costs[costs.cumsum() <= _GIVEN_UP * found.worth.sum()][-1]
    # A table of three attributes has to fit, and so do those of the attributes under their bands.
    roots = np.sqrt([len(bands) for bands in banding.maps])
    limits = np.minimum(np.cbrt(budget / 2), budget / (2 * roots * roots.sum()))
    chosen = []
    for own, bands, limit in zip(stages, banding.maps, limits, strict=True):
        groups = [stage.groups for stage in own if stage.cost <= dearest][-1]
        if len(bands) < _FEWEST_MERGED or groups.max() + 1 > 0.75 * len(bands):
            groups = own[0].groups
        if groups.max() + 1 > limit and len(bands) >= _FEWEST_MERGED:
            groups = next((s.groups for s in own if s.groups.max() + 1 <= limit), own[-1].groups)
        chosen.append(groups)
    return banding.merged(chosen)


def _stages(
    banding: Banding, node: int, weights: Floats, found: Findings, floor: float
) -> list[_Stage]:
    n_bands, n_ordered = banding.n_bands[node], banding.n_ordered[node]
    shares = np.bincount(banding.codes[node], weights, n_bands) / weights.sum() + 1e-9
    plain = [(1 << k) - 1 if k < n_ordered else 1 << k for k in range(min(n_ordered, 1), n_bands)]
    masks, gains = found.splits_of(node)
    sides = (np.r_[masks, np.array(plain, np.int64)] >> np.arange(n_bands)[:, None]) & 1
    upper = shares @ sides
    variances = np.abs(upper * (1 - upper))
    even = variances[len(masks) :].copy()
    if n_ordered:
        even *= np.r_[shares[1:n_ordered] + shares[: n_ordered - 1], shares[n_ordered:]]
    even *= (_SPREAD * gains.sum() + floor) / (even.sum() + 1e-30)
    points = sides * np.sqrt(np.r_[(1 - _SPREAD) * gains, even] / (variances + 1e-3))
    free = n_ordered or n_bands - banding.nodes.gap_state[node]
    return _ward(points @ points.T, shares, free, n_ordered > 0)


def _ward(products: Floats, shares: Floats, n_free: int, ordered: bool) -> list[_Stage]:
    """Merge points by Ward's rule, given their inner products. Only the first ``n_free`` merge."""
    stages = [_Stage(0.0, np.arange(len(shares)))]
    while len(shares) > 2 and n_free > 1 + ordered:
        norms, free = np.diag(products)[:n_free], shares[:n_free]
        distances = np.maximum(norms[:, None] + norms - 2 * products[:n_free, :n_free], 1e-12)
        allowed = np.eye(n_free, k=1, dtype=bool) if ordered else ~np.tri(n_free, dtype=bool)
        costs = np.where(allowed, distances / (1 / free[:, None] + 1 / free), np.inf)
        low, high = divmod(int(costs.argmin()), n_free)
        groups = np.r_[:high, low, high : len(shares) - 1]
        members = np.eye(len(shares) - 1)[groups].T * shares
        shares, n_free = members.sum(axis=1), n_free - 1
        means = members / shares[:, None]
        products = means @ products @ means.T
        stages.append(_Stage(max(costs[low, high], stages[-1].cost), groups[stages[-1].groups]))
    return stages
