"""Bands: the few groups of an attribute's states that take part in joint tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pgm_tan._boosting.growing import MOST_BANDS, Ground
from pgm_tan._boosting.rows import Rows
from pgm_tan._boosting.task import Nodes
from pgm_tan._support.arrays import Bools, Codes, Floats, Ints


@dataclass(frozen=True)
class Banding:
    """Some attributes, each with the band of each of its states, and the rows in those bands."""

    nodes: Nodes
    maps: list[Ints]
    codes: Codes  # (attributes, rows), uint8, without gaps

    @cached_property
    def n_bands(self) -> Ints:
        """The number of bands of each attribute."""
        return np.array([bands.max() + 1 for bands in self.maps], np.int64)

    @cached_property
    def n_ordered(self) -> Ints:
        """How many of each attribute's first bands have an order."""
        pairs = zip(self.maps, self.nodes.n_ordered, strict=True)
        return np.array([bands[k - 1] + 1 if k else 0 for bands, k in pairs], np.int64)

    def ground(self, joined: Bools, appeal: Floats) -> Ground:
        """Let trees grow on these bands."""
        appeal = np.where(self.n_bands > 1, appeal, 0.0)
        return Ground(
            self.codes, self.n_bands, self.n_ordered, self.nodes.directions, joined, appeal
        )

    def merged(self, groups: Sequence[Ints]) -> "Banding":
        """Merge bands, given the new band of each old one."""
        maps = [new[old] for new, old in zip(groups, self.maps, strict=True)]
        codes = [new.astype(np.uint8)[old] for new, old in zip(groups, self.codes, strict=True)]
        return Banding(self.nodes, maps, np.array(codes))


def finest_bands(rows: Rows, nodes: Nodes, chosen: Ints, rng: np.random.Generator) -> Banding:
    """Give some attributes as many bands as a tree can tell apart.

    A gap that is no state takes a random band, which is what summing it out does on average.
    """
    maps, codes = [], np.empty((len(chosen), len(rows.labels)), np.uint8)
    for node, column in zip(chosen, codes, strict=True):
        counts = rows.counts(node) + 1e-12
        maps.append(_finest(counts, nodes.n_ordered[node], nodes.gap_state[node]))
        column[:] = np.r_[maps[-1], 0].astype(np.uint8)[rows.codes[node]]
        gaps = np.flatnonzero(rows.codes[node] == len(counts))
        column[gaps] = rng.choice(maps[-1], len(gaps), p=counts / counts.sum())
    return Banding(nodes.take(chosen), maps, codes)


def _finest(counts: Floats, n_ordered: int, gap_state: bool) -> Ints:
    """Cut ordered states at quantiles. Of the others, the most common have a band each."""
    if len(counts) <= MOST_BANDS:
        return np.arange(len(counts))
    others = counts[n_ordered:].copy()
    if gap_state:
        others[-1] = np.inf
    room = min(len(others), MOST_BANDS // 2 if n_ordered else MOST_BANDS)
    ranks = np.argsort(np.argsort(-others, kind="stable"))
    apart = np.flatnonzero(ranks < room - 1)
    bands = np.full(len(others), len(apart) - (gap_state and len(apart) > 0))
    bands[apart] = np.arange(len(apart))
    if gap_state:
        bands[-1] = room - 1
    mass = np.minimum(counts[:n_ordered], counts.sum() / MOST_BANDS)
    quantiles = (mass.cumsum() - mass / 2) / (mass.sum() * (1 + 1e-9)) * (MOST_BANDS - room)
    return np.unique(np.r_[quantiles.astype(np.int64), MOST_BANDS + bands], return_inverse=True)[1]
