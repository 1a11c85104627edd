"""Weighing the boosted scores and the evidence of counts, on rows that neither has seen."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import Bounds, minimize

from pgm_tan._boosting.bags import Sum
from pgm_tan._boosting.evidence import Evidence
from pgm_tan._boosting.rows import Rows
from pgm_tan._parameters.level_weights import log_loss
from pgm_tan._support.arrays import Floats

_RIDGE = 20.0  # on the summed loss, towards the boosted scores as they are


@dataclass(frozen=True)
class Blend:
    """Scores of ``bias + scale * boosted + weights @ evidence``."""

    boosted: Sum
    evidence: list[Evidence]
    bias: Floats  # (classes,)
    scale: float
    weights: Floats
    losses: Floats  # of each held-out row

    def beats(self, other: "Blend", errors: float = 2.0) -> bool:
        """Tell whether this blend's held-out loss is lower, by so many standard errors."""
        gains, weights = other.losses - self.losses, self.boosted.held_weights
        return bool((weights * gains).sum() > errors * np.sqrt((weights * gains**2).sum()))


def blend(boosted: Sum, evidence: list[Evidence], rows: Rows) -> Blend:
    """Minimise the held-out log loss. The scale stays positive, so directions hold."""
    log_prior, labels = rows.log_prior(), rows.labels[boosted.held].astype(np.int64)
    terms = np.array([boosted.held_scores - log_prior[:, None], *(e.scores for e in evidence)])
    terms -= terms.mean(axis=1, keepdims=True)
    start = np.r_[1.0, np.zeros(len(evidence) + rows.n_classes)]
    total = boosted.held_weights.sum()

    def scores(point: Floats) -> Floats:
        weights, shift = np.split(point, [len(terms)])
        return np.einsum("t,tcr->cr", weights, terms) + (log_prior + shift)[:, None]

    def objective(point: Floats) -> tuple[float, Floats]:
        loss, errors = log_loss(scores(point), labels, boosted.held_weights)
        slopes = np.r_[np.einsum("tcr,cr->t", terms, errors), errors.sum(axis=1)]
        moved = point - start
        return (loss + _RIDGE * (moved**2).sum() / 2) / total, (slopes + _RIDGE * moved) / total

    least = [0.1, *(each.least_weight for each in evidence), *[-np.inf] * rows.n_classes]
    bounds = Bounds(least, np.inf)
    options = {"maxiter": 30, "ftol": 1e-6}
    best = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    final = scores(best)
    losses = np.logaddexp.reduce(final) - final[labels, np.arange(len(labels))]
    bias = log_prior + best[len(terms) :]
    return Blend(boosted, evidence, bias, best[0], best[1 : len(terms)], losses)
