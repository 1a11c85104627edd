"""Adding terms from smoothed counts to the boosted scores, with weights fitted on held-out rows.

Boosting learns from the rows that it gets wrong. Counts learn from all rows, so they add most where
classes are many and far apart. A family's term is log P(class | family) - log P(class | parents),
of counts that a kernel has smoothed, and is the same for all classes in a cell far from any row.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, minimize

from pgm_tan._boosting.bags import Booster, Snapshot
from pgm_tan._boosting.bands import Banding
from pgm_tan._boosting.relevance import z_score
from pgm_tan._counting.distinct_rows import DistinctRows
from pgm_tan._inference.chordal import Parents, families_of
from pgm_tan._parameters.level_weights import log_loss
from pgm_tan._support.arrays import Floats


class CountTerm(NamedTuple):
    """A sum of tables, and its scores for some rows, each left out of the counts in turn."""

    tables: dict[tuple[int, ...], Floats]  # for some attributes, shape (classes, *their bands)
    scores: Floats  # (classes, rows)
    # Counts that leave a row out lean against its class. In the small cells of joint tables, a
    # negative weight would profit from that leak.
    least_weight: float


@dataclass(frozen=True)
class Blend:
    """Scores of ``bias + scale * boosted + weights @ counted``."""

    boosted: Snapshot
    counted: list[CountTerm]
    bias: Floats  # (classes,)
    scale: float
    weights: Floats
    losses: Floats  # of each held-out row

    def beats(self, other: "Blend", errors: float = 2.0) -> bool:
        """Tell whether this blend's held-out loss is lower, by so many standard errors."""
        return z_score(other.losses - self.losses, self.boosted.held_weights) > errors


def count_terms(
    rows: DistinctRows,
    banding: Banding,
    parents: Parents,
    boosted: Snapshot,
    bandwidths: tuple[float, ...],
) -> list[CountTerm]:
    """For each bandwidth, add up the families' terms and score the held-out rows with them."""
    if rows.groups is not None:  # a row left out of the counts would still have its group in them
        return []
    attributes, held = banding.attributes, boosted.held
    free = (attributes.directions == 0) & (attributes.priorities > 0)  # counts keep to no direction
    families = [family for family in families_of(parents) if free[list(family)].all()]
    prior, classes = np.exp(rows.log_prior())[:, None], np.arange(rows.n_classes)[:, None]
    own = (rows.labels[held] == classes) * (rows.weights[held] / rows.observations[held])
    pairs = zip(banding.codes, banding.n_bands, strict=True)
    singles = [np.bincount(codes, rows.weights, n_bands) + 0.5 for codes, n_bands in pairs]
    shares = [counts / counts.sum() for counts in singles]
    least = 0.0 if any(len(family) > 1 for family in families) else -np.inf
    terms = [CountTerm({}, np.zeros(own.shape), least) for _ in bandwidths]
    for family in families:
        counts, cells = banding.count(family, rows)
        contexts, bands = np.divmod(cells[held], counts.shape[-1])
        for bandwidth, (tables, scores, _) in zip(bandwidths, terms, strict=True):
            *others, last = (_smoother(shares[n], banding.n_ordered[n], bandwidth) for n in family)
            last *= shares[family[-1]][:, None]
            last /= last.sum(axis=0)  # along its own attribute a row is spread, not repeated
            near = counts
            for smoother in (*others, last):
                near = np.tensordot(near, smoother, (1, 1))
            near = near.reshape(len(counts), -1, len(last))
            around = near.sum(axis=-1, keepdims=True)
            tables[family] = _log_ratio(near, around, prior[..., None]).reshape(counts.shape)
            near = np.maximum(near[:, contexts, bands] - own * last.diagonal()[bands], 0)
            scores += _log_ratio(near, np.maximum(around[:, contexts, 0] - own, 0), prior)
    return terms


def blend(booster: Booster, boosted: Snapshot, counted: list[CountTerm]) -> Blend:
    """Minimise the held-out log loss. The scale stays positive, so directions hold."""
    rows, ridge = booster.rows, booster.settings.blending_ridge
    log_prior, labels = rows.log_prior(), rows.labels[boosted.held]
    terms = np.array([boosted.held_scores - log_prior[:, None], *(e.scores for e in counted)])
    terms -= terms.mean(axis=1, keepdims=True)
    start = np.r_[1.0, np.zeros(len(counted) + rows.n_classes)]
    total = boosted.held_weights.sum()

    def scores(point: Floats) -> Floats:
        weights, shift = np.split(point, [len(terms)])
        return np.einsum("t,tcr->cr", weights, terms) + (log_prior + shift)[:, None]

    def objective(point: Floats) -> tuple[float, Floats]:
        loss, errors = log_loss(scores(point), labels, boosted.held_weights)
        gradient = np.r_[np.einsum("tcr,cr->t", terms, errors), errors.sum(axis=1)]
        moved = point - start
        return (loss + ridge * (moved**2).sum() / 2) / total, (gradient + ridge * moved) / total

    least = [0.1, *(each.least_weight for each in counted), *[-np.inf] * rows.n_classes]
    bounds = Bounds(least, np.inf)
    options = {"maxiter": 30, "ftol": 1e-6}
    best = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    final = scores(best)
    losses = np.logaddexp.reduce(final) - final[labels, np.arange(len(labels))]
    # The held-out rows have chosen the attributes and the rounds, so a slight gain may be luck.
    z = max(z_score(-log_prior[labels] - losses, boosted.held_weights), 1e-3)
    best = best / (1 + (booster.settings.lucky_gain / z) ** 6)
    bias = log_prior + best[len(terms) :]
    return Blend(boosted, counted, bias, best[0], best[1 : len(terms)], losses)


def _smoother(shares: Floats, n_ordered: int, bandwidth: float) -> Floats:
    """What a row in each band counts for in each other band, shape (bands, bands)."""
    middles = (shares.cumsum() - shares / 2)[:n_ordered]
    distances = 1 - np.eye(len(shares))
    distances[:n_ordered, :n_ordered] = 4 * np.abs(middles[:, None] - middles)
    return bandwidth**distances


def _log_ratio(near: Floats, around: Floats, prior: Floats) -> Floats:
    """Compare each class's share in cells and in their contexts, with one imagined row in each."""
    expected = (around + prior) / (around.sum(axis=0) + 1)
    return np.log(near / expected + 1)
