"""Bands: the few groups of an attribute's states that take part in joint tables.

They start as fine as a tree can tell apart, and are merged so that a table can hold more
attributes. Merging follows Ward (1963), with each band as a point. For the terms, its coordinates
are its sides of the screening trees' splits. For the population, they are the distributions of the
other attributes and of the class within it.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
from networkx.algorithms.approximation import treewidth_min_fill_in

from pgm_tan._learning.boosting.attributes import Attributes
from pgm_tan._learning.boosting.bags import Booster
from pgm_tan._learning.boosting.dependence import Facts, PairShares, hidden_class_errors
from pgm_tan._learning.boosting.interactions import Interactions
from pgm_tan._learning.boosting.settings import Settings
from pgm_tan._learning.boosting.trees import MOST_BANDS, Candidates
from pgm_tan._learning.training.sample import Sample
from pgm_tan._support.types import Bools, Codes, Floats, Ints, Positions

_LOST_FACT = 1e3  # the cost of merging states that a hard fact tells apart
_FEWEST_MERGED = 5  # with fewer states, a band's own node would cost more than it saves


@dataclass(frozen=True)
class Banding:
    """Some attributes, each with the band of each of its states, and the rows in those bands."""

    chosen: Ints  # their positions among the booster's attributes
    attributes: Attributes
    maps: list[Ints]
    codes: Codes  # (attributes, rows), without missing values

    @cached_property
    def n_bands(self) -> Ints:
        """The number of bands of each attribute."""
        return np.array([bands.max() + 1 for bands in self.maps], np.int64)

    @cached_property
    def n_ordered(self) -> Ints:
        """How many of each attribute's first bands have an order."""
        pairs = zip(self.maps, self.attributes.n_ordered, strict=True)
        return np.array([bands[k - 1] + 1 if k else 0 for bands, k in pairs], np.int64)

    def candidates(
        self, arcs: Iterable[tuple[int, int]] | None = None, gains: Floats | None = None
    ) -> Candidates:
        """Offer the bands to trees: all alike, or along some arcs and by their screened gains."""
        joined = np.eye(len(self.maps), dtype=bool) | (arcs is None)
        for parent, child in arcs or ():
            joined[parent, child] = joined[child, parent] = True
        weights = 1.0 * (
            (self.n_bands > 1) & (self.n_bands <= MOST_BANDS) & self.attributes.has_terms
        )
        if gains is not None:
            weights *= np.sqrt(gains + gains.mean() / 20 + 1e-9) * (joined.sum(axis=0) > 1)
        constraints = self.attributes.constraints
        codes, offered = self.codes.astype(np.uint8, copy=False), weights.astype(np.float64)
        return Candidates(codes, self.n_bands, self.n_ordered, constraints, joined, offered)

    def cells(self, family: Sequence[int]) -> Positions:
        """Give each row's cell in a family's table."""
        cells = np.zeros(self.codes.shape[1], np.uint32)
        for node in family:
            cells *= np.uint32(self.n_bands[node])
            cells += self.codes[node]
        return cells

    def count(self, family: Sequence[int], rows: Sample) -> tuple[Floats, Positions]:
        """Count a family with the class, shape (classes, *bands), and give each row's cell."""
        shape, cells = self.n_bands[list(family)], self.cells(family)
        size = shape.prod()
        counts: Any = np.bincount(
            rows.labels * size + cells, rows.row_weights(), rows.n_classes * size
        )
        return counts.reshape(-1, *shape), cells

    def of(self, rows: Sample) -> "Banding":
        """Put other rows in the same bands. A missing value takes the band of a random row."""
        codes = np.empty((len(self.maps), rows.n_rows), self.codes.dtype)
        for node, bands, column in zip(self.chosen, self.maps, codes, strict=True):
            np.r_[bands, 0].astype(codes.dtype).take(rows.codes[node], out=column)
            if 0 < (missing := rows.codes[node] == len(bands)).sum() < len(missing):
                column[missing] = np.random.default_rng(node).choice(
                    column[~missing], missing.sum()
                )
        return replace(self, codes=codes)

    def without_rows(self) -> "Banding":
        """Keep only the bands, which is little to send to a worker."""
        return replace(self, codes=self.codes[:, :0])

    def by_state(self, nodes: Collection[int], rows: Sample) -> "Banding":
        """Give each state of some attributes a band of its own. Trees cannot split so many."""
        maps = [np.arange(len(own)) if n in nodes else own for n, own in enumerate(self.maps)]
        return replace(self, maps=maps, codes=np.empty((0, 0), np.uint16)).of(rows)

    def merged(self, groups: Sequence[Ints]) -> "Banding":
        """Merge bands, given the new band of each old one."""
        maps = [new[old] for new, old in zip(groups, self.maps, strict=True)]
        codes = [new.astype(np.uint8)[old] for new, old in zip(groups, self.codes, strict=True)]
        return Banding(self.chosen, self.attributes, maps, np.array(codes))


class Merge(NamedTuple):
    """One step of Ward's merging."""

    cost: float  # of all merges so far
    groups: Ints  # the merged band of each of the finest


def finest_bands(booster: Booster, chosen: Ints, facts: Facts | None = None) -> Banding:
    """Give some attributes as many bands as a tree can tell apart.

    A missing value that is no state takes a random band, which is what summing it out does on
    average.
    """
    rows, attributes = booster.rows, booster.attributes
    maps, codes = [], np.empty((len(chosen), len(rows.labels)), np.uint8)
    for place, (node, column) in enumerate(zip(chosen, codes, strict=True)):
        counts = rows.counts(node) + 1e-12
        kinds = (facts or Facts()).kinds(place, len(counts))
        maps.append(
            _finest(counts, attributes.n_ordered[node], attributes.missing_state[node], kinds)
        )
        column[:] = np.r_[maps[-1], 0].astype(np.uint8)[rows.codes[node]]
        missing = np.flatnonzero(rows.codes[node] == len(counts))
        column[missing] = booster.rng.choice(maps[-1], len(missing), p=counts / counts.sum())
    return Banding(chosen, attributes.take(chosen), maps, codes)


def band_merges(
    finest: Banding,
    pairs: PairShares,
    importance: Floats,
    found: Interactions,
    without_own: Iterable[Floats],
    facts: Facts,
    settings: Settings,
) -> list[list[Merge]]:
    """List each attribute's merges, from none to the last, with what they cost both halves.

    ``without_own`` has, for each attribute, the posteriors of the first rows without its main
    effect.
    """
    mean_gain, partners = found.totals.mean() + 1e-9, pairs.distances() ** 2 * importance
    merges = []
    for node, (n_ordered, posteriors) in enumerate(zip(finest.n_ordered, without_own, strict=True)):
        shares, (masks, gains) = pairs.shares[pairs.owners == node] + 1e-9, found.splits_of(node)
        points = _sides(shares, n_ordered, masks, gains / mean_gain)
        products = points @ points.T / settings.gain_price
        products += (
            importance[node] * pairs.profiles(node, partners[node]) / settings.dependence_price
        )
        free = n_ordered or len(shares) - finest.attributes.missing_state[node]
        steps = ward(products, shares, facts.kinds(node, len(shares)), free, n_ordered > 0)
        errors = hidden_class_errors(
            finest.codes[node], posteriors, n_ordered, [m.groups for m in steps]
        )
        costs = (errors / settings.hidden_error) ** 2
        merges.append([Merge(m.cost + c, m.groups) for m, c in zip(steps, costs, strict=True)])
    return merges


def band_limits(finest: Banding, budget: float, most_parents: int, required: Bools) -> Floats:
    """Give the most bands that each attribute may have within ``budget`` cells."""
    # A table of three attributes has to fit, and so do those of the attributes under their bands.
    roots = np.sqrt([len(bands) for bands in finest.maps])
    limits = np.minimum(
        (budget / 2) ** (1 / min(3, most_parents + 1)), budget / (2 * roots * roots.sum())
    )
    # So does the largest table that the ``required`` arcs call for.
    width = 1 + treewidth_min_fill_in(nx.Graph(np.argwhere(required).tolist()))[0]
    return np.where(
        required.any(axis=0), limits.clip(0, (budget / 2) ** (1 / max(width, 3))), limits
    )


def best_merge(merges: list[Merge], n_states: int, limit: float) -> Ints:
    """Choose the merge whose cost, plus the logarithm of its number of bands, is least."""
    allowed = [merge for merge in merges if merge.groups.max() + 1 <= limit] or merges[-1:]
    groups = min(allowed, key=lambda merge: merge.cost + np.log(merge.groups.max() + 1)).groups
    saves_little = 0.75 * n_states < groups.max() + 1 and n_states <= limit
    return merges[0].groups if n_states < _FEWEST_MERGED or saves_little else groups


def _finest(counts: Floats, n_ordered: int, missing_state: bool, kinds: Ints) -> Ints:
    """Cut ordered states at quantiles. Of the others, the most common have a band each.

    The rest share one for each of their ``kinds``, as far as there is room. A missing value's band
    is the last.
    """
    if len(counts) <= MOST_BANDS:
        return np.arange(len(counts))
    values = slice(n_ordered, len(counts) - missing_state)
    room = min(len(counts) - n_ordered, MOST_BANDS // 2 if n_ordered else MOST_BANDS)
    kinds = np.unique(kinds[values], return_inverse=True)[1]
    kinds = _ranks(np.bincount(kinds, counts[values], 1))[kinds].clip(0, room - missing_state - 1)
    ranks = _ranks(counts[values])
    apart = ranks < room - missing_state - kinds.max(initial=0) - 1
    bands = np.where(apart, np.arange(len(ranks)), len(ranks) + kinds)
    mass = np.minimum(counts[:n_ordered], counts.sum() / MOST_BANDS)
    quantiles = (mass.cumsum() - mass / 2) / (mass.sum() * (1 + 1e-9)) * (MOST_BANDS - room)
    keys = np.r_[quantiles.astype(np.int64), MOST_BANDS + bands, np.full(int(missing_state), 2**31)]
    return np.unique(keys, return_inverse=True)[1]


def _ranks(counts: Floats | Ints) -> Ints:
    return np.argsort(np.argsort(-counts, kind="stable"))


def _sides(shares: Floats, n_ordered: int, masks: Ints, gains: Floats) -> Floats:
    """Give each band's side of the screened splits and of all plain ones, scaled by their gains.

    Screening sees few of the splits that are worth making. So half of the attribute's gain, and a
    tenth of the mean gain of all attributes, is spread over the plain ones.
    """
    n_bands = len(shares)
    plain = [(1 << k) - 1 if k < n_ordered else 1 << k for k in range(min(n_ordered, 1), n_bands)]
    sides = (np.r_[masks, np.array(plain, np.int64)] >> np.arange(n_bands)[:, None]) & 1
    upper = shares @ sides
    variances = np.abs(upper * (1 - upper))
    even = variances[len(masks) :].copy()
    if n_ordered:
        even *= np.r_[shares[1:n_ordered] + shares[: n_ordered - 1], shares[n_ordered:]]
    even *= (gains.sum() / 2 + 0.1) / (even.sum() + 1e-30)
    return sides * np.sqrt(np.r_[gains / 2, even] / (variances + 1e-3))


def ward(products: Floats, shares: Floats, kinds: Ints, n_free: int, ordered: bool) -> list[Merge]:
    """Merge points by Ward's rule, given their inner products. Only the first ``n_free`` merge.

    Points of different ``kinds`` merge last, and at a cost that only a limit on the bands is worth.
    """
    merges = [Merge(0.0, np.arange(len(shares)))]
    while len(shares) > 2 and n_free > 1 + ordered:
        norms, free = np.diag(products)[:n_free], shares[:n_free]
        distances = np.maximum(norms[:, None] + norms - 2 * products[:n_free, :n_free], 1e-12)
        allowed = np.eye(n_free, k=1, dtype=bool) if ordered else ~np.tri(n_free, dtype=bool)
        costs = np.where(allowed, distances / (1 / free[:, None] + 1 / free), np.inf)
        costs += _LOST_FACT * (kinds[:n_free, None] != kinds[:n_free])
        low, high = divmod(int(costs.argmin()), n_free)
        kinds = np.delete(kinds, high)
        groups = np.r_[:high, low, high : len(shares) - 1]
        members = np.eye(len(shares) - 1)[groups].T * shares
        shares, n_free = members.sum(axis=1), n_free - 1
        means = members / shares[:, None]
        products = means @ products @ means.T
        merges.append(Merge(costs[low, high] + merges[-1].cost, groups[merges[-1].groups]))
    return merges
