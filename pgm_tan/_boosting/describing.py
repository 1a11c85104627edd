"""How the attributes go together, whatever the class. Gaps and queries depend on it."""

from itertools import combinations

import numpy as np
from scipy.special import entr

from pgm_tan._boosting.bands import Banding
from pgm_tan._support.arrays import Floats

_MOST_ROWS = 8_000  # for measuring pairs; the rows are shuffled
_STRENGTH = 10.0  # imagined rows behind the estimate with one parent fewer


def pair_dependence(banding: Banding, weights: Floats) -> Floats:
    """Each pair's mutual information in nats, less twice what chance gives, and at least 0."""
    codes, weights = banding.codes[:, :_MOST_ROWS].astype(np.int64), weights[:_MOST_ROWS]
    n_bands, total = banding.n_bands, weights.sum()
    alone = [entr(np.bincount(column, weights) / total).sum() for column in codes]
    nats = np.zeros((len(codes), len(codes)))
    for a, b in combinations(range(len(codes)), 2):
        both = entr(np.bincount(codes[a] * n_bands[b] + codes[b], weights) / total).sum()
        chance = ((n_bands[a] - 1) * (n_bands[b] - 1) + 4) / total
        nats[a, b] = nats[b, a] = max(0.0, alone[a] + alone[b] - both - chance)
    return nats


def conditional(counts: Floats) -> Floats:
    """Estimate P(last axis | the others), backing off through fewer and fewer of them."""
    if counts.ndim == 1:
        return (counts + 0.5) / (counts + 0.5).sum()
    coarser = conditional(counts.sum(axis=-2))[..., None, :]
    return (counts + _STRENGTH * coarser) / (counts.sum(axis=-1, keepdims=True) + _STRENGTH)
