"""From a boosted network to the rules of a card, in the order in which people read them."""

import math
from collections import Counter
from collections.abc import Hashable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from pgm_tan._data.schema.encoding import add_bands
from pgm_tan._data.schema.schema import Schema
from pgm_tan._learning.boosting.attributes import Attributes
from pgm_tan._learning.scorecard.logistic import Normal
from pgm_tan._learning.scorecard.search import Fit, RuleSearch, Splits, Splitter
from pgm_tan._learning.training.sample import DistinctRows
from pgm_tan._network.inference.posteriors import log_posteriors
from pgm_tan._network.model.card import COMPARISONS, Card, Condition, Rule, Scale, with_neutral
from pgm_tan._network.model.effects import effect, importances
from pgm_tan._network.model.model import Model
from pgm_tan._support.types import Bools, Floats

# Probabilities have none of the labels' noise, so few rows are enough. The rows are shuffled.
_MOST_ROWS, _MOST_ATTRIBUTES = 20_000, 64


class Imitation(NamedTuple):
    """Rules that are yet without points, and what the boosted network says of their log odds."""

    rules: list[Rule]
    posterior: Normal
    design: Floats  # (1 + rules, some rows)
    boosted: Floats  # the network's log odds of those rows, with the classes' shares as given
    weights: Floats

    def losses(self, card: Card) -> tuple[float, float]:
        """Give the log loss of these rules' card and of the network, if the network is right."""
        own = card.scale.log_odds(card.base + card.points @ self.design[1:])
        losses = (
            np.logaddexp(0, odds) - expit(self.boosted) * odds for odds in (own, self.boosted)
        )
        first, second = (round(np.average(each, weights=self.weights), 6) for each in losses)
        return float(first), max(float(second), 1e-6)


def imitate(
    boosted: Model,
    schema: Schema,
    attributes: Attributes,
    rows: DistinctRows,
    scale: Scale,
    limits: tuple[int, int],
) -> Imitation:
    """Search the rows of a schema for at most so many rules, of at most so many conditions."""
    own, (n_rules, max_conditions) = boosted.schema, limits
    places = np.array([schema.positions[node.name] for node in own.observed])
    codes = np.empty((len(own.nodes), min(rows.n_rows, _MOST_ROWS)), own.code_type)
    codes[: len(places)], weights = rows.codes[places, :_MOST_ROWS], rows.weights[:_MOST_ROWS]
    add_bands(own.nodes, codes)
    log_odds = np.diff(log_posteriors(boosted.network.class_scores(codes)))[:, 0]

    shares = importances(boosted).to_numpy()[own.owners[: len(places)]].round(6)
    known = (codes[: len(places)] < rows.n_states[places, None]).any(axis=1)  # not an empty column
    known &= attributes.allowed[places] & ~_faint_parts(boosted)
    ranked = np.argsort(-shares * known, kind="stable")
    nodes = places[ranked[: np.clip(np.count_nonzero(shares * known), 1, _MOST_ATTRIBUTES)]]
    splitters = [
        Splitter(
            schema.nodes[j], attributes.n_ordered[j], attributes.constraints[j], rows.counts(j)
        )
        for j in nodes.tolist()
    ]
    # The rows' weights measure evidence, which may give the classes other shares.
    targets = expit(log_odds + np.log(rows.scales[1] / rows.scales[0]))
    chosen, typical = rows.codes[nodes, :_MOST_ROWS], np.c_[[each.typical for each in splitters]]
    chosen = np.where(chosen < rows.n_states[nodes, None], chosen, typical)  # few are missing
    search = RuleSearch(chosen, targets, weights, splitters, max_conditions)
    fit = _as_penalties(search, search.best(n_rules), scale)
    rules = [with_neutral(Rule(_conditions(splitters, splits)), schema) for splits in fit.rules]
    given = rows.as_given().weights[:_MOST_ROWS]
    return Imitation(rules, fit.posterior.with_free_intercept(), fit.design, log_odds, given)


def _faint_parts(boosted: Model) -> Bools:
    """Mark a date's parts that do little beside its time. Rules on them would mimic the trend."""
    schema = boosted.schema

    def spread(name: Hashable) -> float:
        found = effect(boosted, [name])
        return float(found.shares @ found.log_odds.iloc[:, 0] ** 2) ** 0.5

    columns = (schema.names[owner] for owner in schema.owners)
    pairs = zip(schema.observed, columns, strict=False)
    return np.array([v.name != name and spread(v.name) < spread(name) / 4 for v, name in pairs])


def in_reading_order(card: Card) -> Card:
    """Drop rules without points, and put the columns with most points first, combinations last."""
    rules, weights = [rule for rule in card.rules if rule.points], Counter[Hashable]()
    for rule in rules:
        size = abs(rule.points) * (rule.share * (1 - rule.share)) ** 0.5  # its standard deviation
        weights.update(dict.fromkeys((condition.name for condition in rule.conditions), size))
    ranks = {name: rank for rank, (name, _) in enumerate(weights.most_common())}

    def place(rule: Rule) -> tuple[Any, ...]:
        first, *others = rule.conditions
        return bool(others), ranks[first.name], first.cut if first.test in COMPARISONS else math.inf

    rules = [
        rule._replace(conditions=tuple(sorted(rule.conditions, key=lambda c: ranks[c.name])))
        for rule in rules
    ]
    return replace(card, rules=tuple(sorted(rules, key=place)))


def _as_penalties(search: RuleSearch, fit: Fit, scale: Scale) -> Fit:
    """Turn single conditions round so that they cost points, and a column's best line has few."""
    pairs = zip(fit.rules, fit.posterior.mean[1:] / scale.nats, strict=True)
    rules = [(rule[0].opposite,) if len(rule) == 1 and gain > 0 else rule for rule, gain in pairs]
    return search.fitted(rules)


def _conditions(splitters: list[Splitter], splits: Splits) -> tuple[Condition, ...]:
    return tuple(splitters[split.node].condition(split.mask) for split in splits)
