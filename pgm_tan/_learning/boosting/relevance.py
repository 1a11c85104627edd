"""Score tests of which attributes tell anything about the class, alone or in pairs.

Boosting gives every attribute some effect, and most to one of many states, even if it is noise. So
an attribute gets no term unless it is associated with the class, acts together with another, or
depends on one that does. Each is tested by its *contrasts*: the first cosines of its quantiles,
which are roughly linear, quadratic and cubic. Two matrix products then test all pairs, at any
width.
"""

from collections.abc import Iterator
from itertools import repeat

import numpy as np
from scipy.special import chdtrc, softmax
from scipy.stats import false_discovery_control

from pgm_tan._learning.boosting.bags import Booster, Snapshot
from pgm_tan._learning.training.sample import DistinctRows
from pgm_tan._support.kernels import spans
from pgm_tan._support.types import Bools, Codes, Floats, Ints

_MOST_PRODUCTS = 5e9  # rows times pairs of contrasts; the rows are shuffled
_FEWEST_ROWS, _MOST_ROWS = 1_000, 100_000
_MOST_CLASSES = 3  # the commonest, whose residuals are tested
_WIDE = 300  # attributes, past which each has its trend alone


def significance(booster: Booster) -> float:
    """The level of the tests. It stays under 4%, except on so few rows that large effects fail."""
    rate = booster.settings.false_discovery_rows / booster.rows.weights.sum()
    return float(np.clip(rate, 0.002, max(0.04, min(2 * rate, 0.5) ** 2)))


def associated(booster: Booster, main_effects: list[Floats]) -> Bools:
    """Tell which attributes are associated with the class, given the others' main effects, if any.

    The rule is Benjamini and Hochberg's. If those that fail it pass a test together, they are many
    and weak, and so all count.
    """
    rows, level, tests = booster.rows, significance(booster), []
    truth, weights = _truth(rows), rows.weights[:_MOST_ROWS]
    nodes = np.arange(rows.n_attributes)
    given = (
        posteriors_without(rows, main_effects, nodes)
        if main_effects
        else repeat(posteriors_of(rows, []))
    )
    for node, n_ordered, p in zip(nodes, booster.attributes.n_ordered, given, strict=False):
        codes, width = rows.codes[node, :_MOST_ROWS], rows.n_states[node] + 1
        gradients, hessians = (
            np.array([np.bincount(codes, weights * own, width)[:-1] for own in each])
            for each in (truth - p, p * (1 - p))
        )
        states, freedom = rows.counts(int(node)), rows.n_classes - 1
        waves = _contrasts(states)[:, :-1]
        smooth = (waves @ gradients.T) ** 2 / (waves**2 @ hessians.T + 1e-3)
        smooth = smooth.sum(axis=1) * freedom / rows.n_classes
        squares = (gradients**2 / (hessians + 1e-3)).sum() * freedom / rows.n_classes
        whole = squares, freedom * (np.count_nonzero(states) - 1)
        trend = (smooth[0], freedom) if n_ordered else whole
        tests.append([trend, (smooth.sum(), 3 * freedom) if n_ordered > 8 else whole, whole])
    squares, freedoms = np.moveaxis(np.array(tests, float).clip(0), 2, 0)
    p_values = (chdtrc(freedoms.clip(1), squares).min(axis=1) * 2).clip(0, 1)
    found = false_discovery_control(p_values) <= level
    return found | (chdtrc(freedoms[~found, 0].sum() + 1, squares[~found, 0].sum()) < level / 4)


def dependent_on(booster: Booster, others: Bools) -> Bools:
    """Tell which attributes depend on some others, and so may correct what those say."""
    return _pair_tests(booster, np.ones((1, booster.rows.n_rows)), others) > 0


def interacting(booster: Booster, additive: Snapshot) -> Floats:
    """Give each attribute the chi-square of its best pair, beyond what chance gives, or else 0."""
    rows, everything = booster.rows, np.ones(len(additive.main_effects), bool)
    commonest = np.argsort(-rows.log_prior(), kind="stable")[
        : min(rows.n_classes - 1, _MOST_CLASSES)
    ]
    return _pair_tests(booster, residuals(rows, additive.main_effects)[commonest], everything)


def contradicted(booster: Booster, additive: Snapshot) -> Ints:
    """Find the attributes whose trend breaks their constraint, alone and beside the others."""
    rows, found = booster.rows, []
    for node in np.flatnonzero(constraints := booster.attributes.constraints).tolist():
        n_ordered = booster.attributes.n_ordered[node]
        falling = _contrasts(rows.counts(node)[:n_ordered])[0]
        against = constraints[node] * falling[np.minimum(rows.codes[node], n_ordered)]
        errors = (residuals(rows, main_effects)[1] for main_effects in ([], additive.main_effects))
        if all(z_score(against[: len(own)] * own, rows.weights[: len(own)]) > 3 for own in errors):
            found.append(node)
    return np.array(found, np.int64)


def posteriors_of(rows: DistinctRows, main_effects: list[Floats]) -> Floats:
    """What some main effects predict for the first rows, shape (classes, rows)."""
    return softmax(_scores(rows, main_effects), axis=0)


def posteriors_without(
    rows: DistinctRows, main_effects: list[Floats], nodes: Ints
) -> Iterator[Floats]:
    """What some main effects predict for the first rows, with each of some attributes' left out."""
    scores = _scores(rows, main_effects)
    for node in nodes:
        own = _spread(main_effects[node], rows.codes[node, :_MOST_ROWS], len(scores))
        yield softmax(scores - own, axis=0)


def residuals(rows: DistinctRows, main_effects: list[Floats]) -> Floats:
    """What some main effects leave unexplained in the first rows, shape (classes, rows)."""
    return _truth(rows) - posteriors_of(rows, main_effects)


def _truth(rows: DistinctRows) -> Bools:
    return rows.labels[:_MOST_ROWS] == np.arange(rows.n_classes)[:, None]


def _scores(rows: DistinctRows, main_effects: list[Floats]) -> Floats:
    start = np.repeat(rows.log_prior()[:, None], min(rows.n_rows, _MOST_ROWS), axis=1)
    return sum(map(_spread, main_effects, rows.codes[:, :_MOST_ROWS], repeat(len(start))), start)


def _spread(main_effect: Floats, codes: Codes, n_classes: int) -> Floats:
    """Look rows up in a main effect, with 0 for a missing value and for a class without a score."""
    return np.pad(main_effect, ((n_classes - len(main_effect), 0), (0, 1))).take(codes, axis=1)


def z_score(values: Floats, weights: Floats) -> float:
    """Give the standard errors by which the sum of some observations is above zero."""
    return float((weights * values).sum() / np.sqrt((weights * values**2).sum() + 1e-300))


def _contrasts(counts: Floats) -> Floats:
    """Give three standardised scores to each state and 0 to missing, shape (3, states + 1)."""
    shares = counts / (counts.sum() + 1e-12)
    waves = np.cos(np.pi * np.arange(1, 4)[:, None] * (shares.cumsum() - shares / 2))
    waves -= (waves * shares).sum(axis=1, keepdims=True)
    waves /= np.sqrt((waves**2 * shares).sum(axis=1, keepdims=True) + 1e-6)
    return np.pad(waves, ((0, 0), (0, 1)))


def _pair_tests(booster: Booster, errors: Floats, partners: Bools) -> Floats:
    """Test whether the products of two attributes' contrasts go with some errors of the rows."""
    rows, n_nodes = booster.rows, len(partners)
    k = 3 if n_nodes <= _WIDE else 1
    n_rows = int(np.clip(_MOST_PRODUCTS / (k * n_nodes) ** 2, _FEWEST_ROWS, _MOST_ROWS))
    scores = [_contrasts(rows.counts(n))[:k, rows.codes[n, :n_rows]] for n in range(n_nodes)]
    own, owners = np.vstack(scores, dtype=np.float32), np.arange(n_nodes).repeat(k)
    chosen, weights = np.flatnonzero(partners[owners]), rows.weights[:n_rows]
    best, squared = np.zeros(len(own)), own**2
    for error in errors[:, :n_rows]:
        for span in spans(len(chosen), 512):
            others = own[chosen[span]] * error.astype(np.float32)
            weighted = others * weights.astype(np.float32)
            squares = (own @ weighted.T) ** 2 / (squared @ (weighted * others).T + 1e-6)
            squares[owners[:, None] == owners[chosen[span]]] = 0
            best = np.maximum(best, squares.max(axis=1))
    # The largest of n normal scores squares to about 2 log n.
    n_tests = len(errors) * len(own) * max(len(chosen), 1)
    chance = 2 * np.log(n_tests / significance(booster) / 10)
    return (best.reshape(-1, k).max(axis=1) - chance).clip(0).round(1)
