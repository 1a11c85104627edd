"""Fitting a card's whole points and its base to every row of a table."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import expit, logit

from pgm_tan._learning.scorecard.logistic import Normal, fit_logistic
from pgm_tan._learning.training.sample import Sample, merge_rows
from pgm_tan._learning.training.training import Training
from pgm_tan._network.model.card import MAX_LOG_ODDS, NEUTRAL, PASSES, Card, Scale
from pgm_tan._network.model.card_blocks import column_blocks, ordered_entries
from pgm_tan._support.limits import check_cells
from pgm_tan._support.messages import listing, warn
from pgm_tan._support.types import Bools, Codes, Floats, Ints

_TAIL = 0.005  # of the rows, at each end, whose totals the printed table leaves out


class Patterns(Sample):
    """Rows merged by class and by each rule's outcome, which add up over the parts of a table."""

    weights: Floats

    @classmethod
    def of(cls, card: Card, sample: Sample, _: int) -> "Patterns":
        """Test some rows by each rule."""
        return cls._merged(card.outcomes(sample.codes), sample.labels, sample.row_weights())

    @classmethod
    def _merged(cls, codes: np.ndarray, labels: Ints, weights: Floats) -> "Patterns":
        sample = Sample(codes, labels, weights, np.full(len(codes), 3), 2)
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
    """Fit the points that are NaN, then the neutral points that are, and then the base.

    ``scales`` turn each class's weights into evidence, and ``prior`` is of all the rules' log odds.
    """
    rows = training.total(partial(Patterns.of, card))
    check_cells(3 * rows.codes.size, "Fitting the points of so many rules")
    design, evidence = _design(rows.codes, rows.weights), rows.weights * scales[rows.labels]
    points = np.array([rule.points for rule in card.rules], float)
    if card.scale_is_estimated:
        card = replace(card, scale=_estimated(card.scale, points, design, rows.labels, evidence))
    blank, nats = np.isnan(points), card.scale.nats
    if np.nansum(np.abs(points * nats)) > MAX_LOG_ODDS:
        raise ValueError(
            f"The points are too large for a scale on which {card.scale.points_to_double:g} double "
            "the odds. Check them, or raise points_to_double (--points-to-double)."
        )
    prior, free = prior or Normal.ridge(1 + blank.sum()), np.r_[True, blank]
    offsets = nats * np.nan_to_num(points) @ design[1:]
    fitted = fit_logistic(design[free], rows.labels, evidence, prior, prior.mean, offsets)
    points[blank] = _whole(fitted, nats, _signs(card, constraints)[blank] * np.sign(nats))
    if not blank.any():
        _warn_of_reversal(offsets, rows.labels, evidence)

    neutrals = points * _neutral_shares(rows, nats * points @ design[1:])
    neutrals = np.diff(
        np.rint(neutrals.cumsum().round(6)), prepend=0
    )  # so that errors do not add up
    figures = _figures(rows.codes == PASSES, rows.weights, rows.labels == card.scale.positive)
    rules = []
    for rule, own, neutral, (share, rate) in zip(
        card.rules, points, neutrals, figures, strict=True
    ):
        if rule.neutral is not None:
            rule = rule._replace(neutral=int(neutral if np.isnan(rule.neutral) else rule.neutral))
        rules.append(rule._replace(points=int(own), share=share, rate=rate))
    card = replace(card, rules=tuple(rules))
    totals = np.take_along_axis(card.awards, rows.codes.astype(int), axis=1).sum(axis=0)
    base = int(card.scale.totals(_level(nats * totals, rows)))
    order = np.argsort(totals)
    reached = rows.weights[order].cumsum() / rows.weights.sum()
    low, high = base + totals[order[reached.searchsorted([_TAIL, 1 - _TAIL])]]
    return replace(card, base=base, span=(int(low), int(high)))


def with_lines(card: Card, training: Training) -> Card:
    """Count the rows on each line of each column's block."""
    counts, lines = training.count([(node,) for node in range(len(card.nodes))]), []
    for block in column_blocks(card):
        states = np.array([line.states for line in block.lines])
        by_class = counts.single(block.lines[0].node)[:, : states.shape[1]]
        is_positive = np.repeat([0, 1], states.shape[1]) == card.scale.positive
        lines += _figures(np.tile(states, 2), by_class.ravel(), is_positive)
    return replace(card, lines=tuple(lines))


def _figures(covered: Bools, weights: Floats, is_positive: Bools) -> list[tuple[float, float]]:
    """Give the share and the positive rate of the rows that each line or rule covers."""
    sizes, positives = covered @ weights, covered @ (weights * is_positive)
    rates = np.divide(positives, sizes, out=np.full(len(sizes), np.nan), where=sizes > 0)
    return list(
        zip((sizes / weights.sum()).round(9).tolist(), rates.round(9).tolist(), strict=True)
    )


def _design(outcomes: Codes, weights: Floats) -> Floats:
    """Give 1s for the base; for each rule, 1 where it passes and its mean where it is neutral."""
    means = _passing_shares(outcomes, weights)[:, None]
    return np.vstack(
        [np.ones(len(weights)), np.where(outcomes == NEUTRAL, means, outcomes == PASSES)]
    )


def _passing_shares(outcomes: Codes, weights: Floats) -> Floats:
    return ((outcomes == PASSES) @ weights) / ((outcomes != NEUTRAL) @ weights).clip(1e-300)


def _level(log_odds: Floats, rows: Patterns) -> float:
    """Find what to add to some log odds, so that their mean probability is the rows' rate."""
    start = -np.average(log_odds, weights=rows.weights, keepdims=True)
    ones = np.ones((1, rows.n_rows))
    return fit_logistic(ones, rows.labels, rows.weights, Normal.ridge(1), start, log_odds).mean[0]


def _neutral_shares(rows: Patterns, log_odds: Floats) -> Floats:
    """Give the share of each rule's points with which a row of no known value has the base rate.

    A plain mean of the points would give less risk, as the logistic curve is not straight. With
    each row weighted by the slope of the curve's secant from the base rate's log odds, the mean log
    odds are exactly those of the base rate.
    """
    centre = logit(np.average(rows.labels, weights=rows.weights))
    distances = log_odds + _level(log_odds, rows) - centre
    distances[abs(distances) < 1e-6] = 1e-6
    slopes = (expit(centre + distances) - expit(centre)) / distances
    return _passing_shares(rows.codes, rows.weights * slopes)


def _estimated(
    scale: Scale, points: Floats, design: Floats, labels: Ints, weights: Floats
) -> Scale:
    """Regress the class on given points. Of the scales that fit, take the usual or roundest."""
    blank = np.isnan(points)
    given = np.nan_to_num(points) @ design[1:]
    unit = np.abs(given).max() or 1.0
    design = np.vstack([design[np.r_[True, blank]], given / unit * np.sign(scale.nats)])
    prior = Normal.ridge(len(design))
    prior.precision[-1, -1] = 1e-3
    fitted = fit_logistic(design, labels, weights, prior, prior.mean)
    slope, margin = fitted.mean[-1], 2 * np.sqrt(np.linalg.inv(fitted.precision)[-1, -1])
    if slope < margin:  # the rows do not show that these points tell anything
        return scale
    doubling = np.log(2) * unit
    rounded = (float(f"{np.clip(doubling / slope, 1, 1e4):.{digits}g}") for digits in (1, 2, 3))
    for own in (scale.points_to_double, *rounded):
        if abs(doubling / own - slope) <= margin:
            break
    return scale._replace(points_to_double=own)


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
        for node, outcomes in tests:
            variable = card.nodes[node]
            if constraint := constraints.get(variable.name):
                ordered = ordered_entries(outcomes == PASSES, variable)
                signs[k] += constraint * (int(ordered[-1]) - int(ordered[0]))
    return np.sign(signs)


def warn_of_wrong_signs(card: Card, constraints: Mapping[Hashable, int]) -> None:
    """Name the rules whose given points break the user's monotone constraints."""
    points = np.array([rule.points for rule in card.rules], float)
    places = np.flatnonzero(points * _signs(card, constraints) * card.scale.nats < 0)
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
