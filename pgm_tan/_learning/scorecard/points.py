"""Fitting a card's whole points and its base to every row of a table."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from pgm_tan._learning.scorecard.logistic import Normal, fit_logistic
from pgm_tan._learning.training.sample import Sample, merge_rows
from pgm_tan._learning.training.training import Training
from pgm_tan._network.model.card import MAX_LOG_ODDS, Card
from pgm_tan._support.limits import check_cells
from pgm_tan._support.messages import listing, warn
from pgm_tan._support.types import Floats, Ints


class Patterns(Sample):
    """Rows merged by class and by which rules apply, which add up over the parts of a table."""

    weights: Floats

    @classmethod
    def of(cls, card: Card, sample: Sample, _: int) -> "Patterns":
        """Find the rules that apply to some rows."""
        return cls._merged(card.applying(sample.codes), sample.labels, sample.row_weights())

    @classmethod
    def _merged(cls, codes: np.ndarray, labels: Ints, weights: Floats) -> "Patterns":
        sample = Sample(codes.view(np.uint8), labels, weights, np.full(len(codes), 2), 2)
        rows = merge_rows(sample, weights, np.random.default_rng(0)) if len(labels) else sample
        return cls(rows.codes.astype(np.uint8), rows.labels, rows.weights, sample.n_states, 2)

    def __add__(self, other: "Patterns") -> "Patterns":
        pairs = zip((self.codes, self.labels, self.weights), vars(other).values(), strict=False)
        return self._merged(*map(np.hstack, pairs))


def with_points(
    card: Card,
    training: Training,
    scales: Floats,
    constraints: Mapping[Hashable, int],
    prior: Normal | None = None,
) -> Card:
    """Fit the points that are NaN, and then the base.

    ``scales`` turn each class's weights into evidence, and ``prior`` is of all the rules' log odds.
    """
    rows = training.total(partial(Patterns.of, card))
    check_cells(3 * rows.codes.size, "Fitting the points of so many rules")
    design, nats = np.vstack([np.ones(rows.n_rows), rows.codes]), card.scale.nats
    points = np.array([rule.points for rule in card.rules], float)
    blank, signs = np.isnan(points), _signs(card, constraints) * np.sign(nats)
    if np.nansum(np.abs(points * nats)) > MAX_LOG_ODDS:
        raise ValueError(
            f"The points are too large for a scale on which {card.scale.points_to_double:g} double "
            "the odds. Check them, or raise points_to_double (--points-to-double)."
        )
    _warn_of_wrong_signs(np.flatnonzero(points * signs < 0))
    prior, free = prior or Normal.ridge(1 + blank.sum()), np.r_[True, blank]
    offsets = nats * np.nan_to_num(points) @ design[1:]
    evidence = rows.weights * scales[rows.labels]
    fitted = fit_logistic(design[free], rows.labels, evidence, prior, prior.mean, offsets)
    points[blank] = _whole(fitted, nats, signs[blank])

    offsets, flat = nats * points @ design[1:], Normal.ridge(1)
    start = -np.average(offsets, weights=rows.weights, keepdims=True)
    level = fit_logistic(design[:1], rows.labels, rows.weights, flat, start, offsets).mean[0]
    covered = design @ rows.weights
    positives = design @ (rows.weights * (rows.labels == card.scale.positive))
    rates = np.divide(positives, covered, out=np.full(len(design), np.nan), where=covered > 0)
    figures = zip(points, (covered / covered[0]).round(9)[1:], rates.round(9)[1:], strict=True)
    rules = tuple(
        rule._replace(points=int(own), share=float(share), rate=float(rate))
        for rule, (own, share, rate) in zip(card.rules, figures, strict=True)
    )
    if not blank.any():
        _warn_of_reversal(offsets, rows.labels, evidence)
    return replace(card, rules=rules, base=int(card.scale.totals(level)))


def _whole(fitted: Normal, nats: float, signs: Floats) -> list[float]:
    """Round one rule's points at a time, and let the later ones make up for it."""
    whole = []
    for sign in signs:
        points = round(round(fitted.mean[1] / nats, 4))
        whole.append(points * (points * sign >= 0))
        fitted = fitted.given(1, whole[-1] * nats)
    return whole


def _signs(card: Card, constraints: Mapping[Hashable, int]) -> Floats:
    """Give the sign that keeps each rule's log odds within the monotone constraints, or 0."""
    signs = np.zeros(len(card.rules))
    for k, tests in enumerate(card.tests):
        for node, states in tests:
            variable = card.nodes[node]
            ordered = states[: variable.n_ordered or len(variable.values)]
            if constraint := constraints.get(variable.name):
                signs[k] += constraint * (int(ordered[-1]) - int(ordered[0]))
    return np.sign(signs)


def _warn_of_wrong_signs(places: Ints) -> None:
    if len(places):
        warn(
            f"The given points go against monotonic_cst in rule {listing((places + 1).tolist())}, "
            "and were kept. Change their sign, or leave them blank to have them fitted."
        )


def _warn_of_reversal(log_odds: Floats, labels: Ints, weights: Floats) -> None:
    products = (log_odds - np.average(log_odds, weights=weights)) * (
        labels - np.average(labels, weights=weights)
    )
    if products @ weights < -3 * np.sqrt(products**2 @ weights) - 1e-9:
        warn(
            "The given points rank these rows the wrong way round: more points should make the "
            "positive class less likely. Name the other class with positive (--positive)."
        )
