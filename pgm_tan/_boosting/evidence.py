"""What smoothed counts say about the class, as terms to blend with the boosted scores.

Boosting learns from the rows that it gets wrong. Counts learn from all rows, so they add most where
classes are many and far apart. A family's term is log P(class | family) - log P(class | parents),
shrunk so that it is the same for all classes in a cell far from any row.
"""

from typing import Any, NamedTuple

import numpy as np

from pgm_tan._boosting.bands import Banding
from pgm_tan._boosting.rows import Rows
from pgm_tan._inference.chordal import Parents, families_of
from pgm_tan._support.arrays import Floats, Ints

# What a row counts for in another category, or a quarter of the rows further along an order.
_BLURS, _LONE_BLUR = (0.001, 0.05), 0.2
_IMAGINED_ROWS = 1.0


class Evidence(NamedTuple):
    """A sum of tables, and its scores for some rows, each left out of the counts in turn."""

    tables: dict[tuple[int, ...], Floats]  # for some attributes, shape (classes, *their bands)
    scores: Floats  # (classes, rows)
    # Counts that leave a row out lean against its class. In the small cells of joint tables, a
    # negative weight would profit from that leak.
    least_weight: float


def gather_evidence(rows: Rows, banding: Banding, parents: Parents, held: Ints) -> list[Evidence]:
    """Make one sum over the attributes alone or, if there are arcs, some over the families."""
    free = banding.nodes.directions == 0  # counts would not keep to a direction
    families = [family for family in families_of(parents) if free[list(family)].all()]
    return _Counter(rows, banding, held).sums(families, _BLURS if any(parents) else (_LONE_BLUR,))


def count_cells(banding: Banding, family: tuple[int, ...], rows: Rows) -> tuple[Floats, Ints]:
    """Count a family with the class, shape (classes, *bands), and give each row's cell."""
    shape = banding.n_bands[list(family)]
    cells = np.zeros(len(rows.labels), np.int64)
    for node, n_bands in zip(family, shape, strict=True):
        cells *= n_bands
        cells += banding.codes[node]
    size = shape.prod()
    counts: Any = np.bincount(rows.labels * size + cells, rows.weights, rows.n_classes * size)
    return counts.reshape(-1, *shape), cells


class _Counter:
    def __init__(self, rows: Rows, banding: Banding, held: Ints) -> None:
        self.rows, self.banding, self.held = rows, banding, held
        self.prior = np.exp(rows.log_prior())[:, None]
        one_copy = rows.weights[held] / rows.copies[held]
        self.own = (rows.labels[held] == np.arange(rows.n_classes)[:, None]) * one_copy
        counts = map(
            np.bincount, banding.codes, [rows.weights] * len(banding.maps), banding.n_bands
        )
        self.shares = [(count + 0.5) / (count + 0.5).sum() for count in counts]

    def sums(self, families: list[tuple[int, ...]], blurs: tuple[float, ...]) -> list[Evidence]:
        least = 0.0 if any(len(family) > 1 for family in families) else -np.inf
        sums = [Evidence({}, np.zeros(self.own.shape), least) for _ in blurs]
        for family in families:
            counts, cells = count_cells(self.banding, family, self.rows)
            for blur, (tables, scores, _) in zip(blurs, sums, strict=True):
                tables[family], left_out = self._term(family, counts, cells[self.held], blur)
                scores += left_out
        return sums

    def _term(
        self, family: tuple[int, ...], counts: Floats, cells: Ints, blur: float
    ) -> tuple[Floats, Floats]:
        *kernels, last = (self._kernel(node, blur) for node in family)
        last *= self.shares[family[-1]][:, None]
        last /= last.sum(axis=0)  # along its own attribute a row is spread, not repeated
        for kernel in (*kernels, last):
            counts = np.tensordot(counts, kernel, (1, 1))
        near = counts.reshape(len(counts), -1)
        around = counts.sum(axis=-1).reshape(len(counts), -1)
        table = self._ratio(near, around.repeat(len(last), axis=1)).reshape(counts.shape)
        contexts, bands = np.divmod(cells, len(last))
        others = near[:, cells] - self.own * last.diagonal()[bands], around[:, contexts] - self.own
        return table, self._ratio(*(np.maximum(count, 0) for count in others))

    def _ratio(self, near: Floats, around: Floats) -> Floats:
        expected = (around + _IMAGINED_ROWS * self.prior) / (around.sum(axis=0) + _IMAGINED_ROWS)
        return np.log(near / expected + _IMAGINED_ROWS)

    def _kernel(self, node: int, blur: float) -> Floats:
        shares, n_ordered = self.shares[node], self.banding.n_ordered[node]
        middles = (shares.cumsum() - shares / 2)[:n_ordered]
        distances = 1 - np.eye(len(shares))
        distances[:n_ordered, :n_ordered] = 4 * np.abs(middles[:, None] - middles)
        return blur**distances
