"""Adding terms from smoothed counts to the boosted scores, with weights fitted on held-out rows.

Boosting learns from the rows that it gets wrong. Counts learn from all rows, so they add most where
classes are many and far apart. A family's term is log P(class | family) - log P(class | parents),
of counts that a kernel has smoothed, and is the same for all classes in a cell far from any row.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import softmax

from pgm_tan._learning.boosting.bags import Booster, Snapshot
from pgm_tan._learning.boosting.bands import Banding
from pgm_tan._learning.boosting.relevance import z_score
from pgm_tan._learning.training.sample import DistinctRows
from pgm_tan._network.inference.chordal import Parents, families_of
from pgm_tan._support.types import Floats, Ints

_RIDGE, _DEPARTURE_RIDGE = 20.0, 300.0  # towards the boosted scores as they are; a shared weight


class CountTerm(NamedTuple):
    """One family's table at one bandwidth, and its scores for some rows, each left out in turn."""

    family: tuple[int, ...]
    bandwidth: float
    table: Floats  # (classes, *bands)
    scores: Any  # (classes, rows), in single precision


@dataclass(frozen=True)
class Blend:
    """Scores of ``bias + scale * boosted + weights @ counted``."""

    boosted: Snapshot
    counted: list[CountTerm]
    bias: Floats  # (classes,)
    scale: float
    weights: Floats
    losses: Floats  # of each held-out row
    share_left: float  # their sum over that of the base rate

    def beats(self, other: "Blend", errors: float, share: float = 0.0) -> bool:
        """Tell whether the held-out loss is lower by so many standard errors, and by a share."""
        weights, gains = self.boosted.held_weights, other.losses - self.losses
        large = (weights * gains).sum() > share * (weights * other.losses).sum()
        return bool(large and z_score(gains, weights) > errors)


def count_terms(
    rows: DistinctRows,
    banding: Banding,
    parents: Parents,
    boosted: Snapshot,
    bandwidths: tuple[float, ...],
) -> list[CountTerm]:
    """For each bandwidth, make each family's term and score the held-out rows with it."""
    # A row that is left out of the counts would still have its group in them.
    if rows.groups is not None or not bandwidths:
        return []
    attributes, held = banding.attributes, boosted.held
    free = (attributes.constraints == 0) & attributes.has_terms  # counts are not monotone
    families = [family for family in families_of(parents) if free[list(family)].all()]
    prior, classes = np.exp(rows.log_prior())[:, None], np.arange(rows.n_classes)[:, None]
    own = (rows.labels[held] == classes) * (rows.weights[held] / rows.observations[held])
    pairs = zip(banding.codes, banding.n_bands, strict=True)
    singles = [np.bincount(codes, rows.weights, n_bands) + 0.5 for codes, n_bands in pairs]
    shares = [counts / counts.sum() for counts in singles]
    terms = []
    for family in families:
        counts, cells = banding.count(family, rows)
        contexts, bands = np.divmod(cells[held], counts.shape[-1])
        for bandwidth in bandwidths:
            *others, last = (_smoother(shares[n], banding.n_ordered[n], bandwidth) for n in family)
            last *= shares[family[-1]][:, None]
            last /= last.sum(axis=0)  # along its own attribute a row is spread, not repeated
            near = counts
            for smoother in (*others, last):
                near = np.tensordot(near, smoother, (1, 1))
            near = near.reshape(len(counts), -1, len(last))
            around = near.sum(axis=-1, keepdims=True)
            table = _log_ratio(near, around, prior[..., None]).reshape(counts.shape)
            near = np.maximum(near[:, contexts, bands] - own * last.diagonal()[bands], 0)
            scores = _log_ratio(near, np.maximum(around[:, contexts, 0] - own, 0), prior)
            terms.append(
                CountTerm(family, bandwidth, table, np.float32(scores - scores.mean(axis=0)))
            )
    return terms


def blend(
    booster: Booster,
    boosted: Snapshot,
    lone: list[CountTerm],
    joint: list[CountTerm],
    optimism: float,
) -> Blend:
    """Minimise the held-out log loss. The scale stays positive, so monotone constraints hold.

    The terms of one kind and bandwidth share a weight, from which each may depart a little. Counts
    that leave a row out are biased against its class, and in the small cells of joint tables a
    negative weight would profit from that leak. ``optimism`` is added to each row's loss.
    """
    rows, counted, weights = booster.rows, [*lone, *joint], boosted.held_weights
    log_prior, labels, total = rows.log_prior(), rows.labels[boosted.held], weights.sum()
    own = boosted.held_scores - log_prior[:, None]
    terms = np.array([own - own.mean(axis=0), *(each.scores for each in counted)], np.float32)
    # Joint terms get a negative key, which sets them apart from lone ones.
    signed = [0.0, *(each.bandwidth for each in lone), *(-each.bandwidth for each in joint)]
    keys, kinds = np.unique(signed, return_inverse=True)
    # The parameters are the shared weights, the departures in like units, and the bias.
    parts, unit = np.cumsum([len(keys), len(terms)]), (1 + 50 * _DEPARTURE_RIDGE / total) ** -0.5
    start = np.r_[keys == 0, np.zeros(len(terms) + rows.n_classes)]
    # As the classes separate, every hessian shrinks with the loss, and so does the ridge.
    base_loss = -(weights * log_prior[labels]).sum()
    ridges = np.full(len(start), _RIDGE * min(1, 0.02 + 2 * boosted.loss(rows) / base_loss))
    ridges[slice(*parts)] = _DEPARTURE_RIDGE * unit**2

    def model(point: Floats) -> tuple[Floats, Floats]:
        shared, departures, shift = np.split(point, parts)
        return shared[kinds] + unit * departures * (keys[kinds] != 0), log_prior + shift

    def scores(point: Floats) -> Floats:
        by_term, bias = model(point)
        return np.einsum("t,tcr->cr", by_term.astype(np.float32), terms) + bias[:, None]

    def objective(point: Floats) -> tuple[float, Floats]:
        (loss, errors), moved = log_loss(scores(point), labels, weights), point - start
        slopes = np.einsum("tcr,cr->t", terms, errors.astype(np.float32))
        departing = unit * slopes * (keys[kinds] != 0)
        gradient = np.r_[np.bincount(kinds, slopes), departing, errors.sum(axis=1)]
        return (loss + (ridges * moved**2).sum() / 2) / total, (gradient + ridges * moved) / total

    least = np.full(len(start), -np.inf)
    least[: len(keys)] = np.select([keys < 0, keys == 0], [0.0, 0.1], -np.inf)
    options = {"method": "L-BFGS-B", "options": {"maxiter": 40, "ftol": 1e-6}}
    best = minimize(objective, start, jac=True, bounds=Bounds(least, np.inf), **options).x
    final = scores(best)
    losses = np.logaddexp.reduce(final) - final[labels, np.arange(len(labels))]
    # Weights that are fitted on these rows lower their loss by the degrees of freedom (Akaike).
    p = softmax(final, axis=0)
    hessians = np.array(
        [(weights * p * (own - (p * own).sum(axis=0)) ** 2).sum() for own in terms[1:]]
    )
    losses += (hessians / (hessians + _DEPARTURE_RIDGE)).sum() / total + optimism
    # The held-out rows have chosen the attributes and the rounds, so a slight gain may be chance.
    z = max(z_score(-log_prior[labels] - losses, weights), 1e-3)
    by_term, bias = model(best / (1 + (booster.settings.lucky_gain / z) ** 6))
    counted = [each._replace(scores=None) for each in counted]
    share_left = (weights * losses).sum() / base_loss
    return Blend(boosted, counted, bias, by_term[0], by_term[1:], losses, share_left)


def log_loss(scores: Floats, labels: Ints, weights: Floats) -> tuple[float, Floats]:
    """Sum the weighted loss of scores of shape (classes, rows), and give its gradient in them."""
    true = labels * len(labels) + np.arange(len(labels))
    shifted = scores - scores.max(axis=0)
    errors = np.exp(shifted, order="C")
    totals = errors.sum(axis=0)
    errors *= weights / totals
    errors.reshape(-1)[true] -= weights
    return float((weights * (np.log(totals) - shifted.take(true))).sum()), errors


def _smoother(shares: Floats, n_ordered: int, bandwidth: float) -> Floats:
    """What a row in each band counts for in each other band, shape (bands, bands)."""
    middles = (shares.cumsum() - shares / 2)[:n_ordered]
    distances = 1 - np.eye(len(shares))
    distances[:n_ordered, :n_ordered] = 4 * np.abs(middles[:, None] - middles)
    return bandwidth**distances


def _log_ratio(near: Floats, around: Floats, prior: Floats) -> Floats:
    """Compare each class's share in cells and in their contexts, with one pseudo-count in each."""
    expected = (around + prior) / (around.sum(axis=0) + 1)
    return np.log(near / expected + 1)
