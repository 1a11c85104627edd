"""A scorecard: rules with whole points, and the scale that turns their total into odds."""

import math
import operator
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pgm_tan._data.schema.schema import Schema
from pgm_tan._data.schema.variables import Variable
from pgm_tan._support.kernels import spans
from pgm_tan._support.types import Codes, Floats, Ints, without_caches

COMPARISONS = {
    "at most": operator.le,
    "over": operator.gt,
    "under": operator.lt,
    "at least": operator.ge,
}
LISTS = ("is", "is not")
_OPPOSITES = {"at most": "over", "under": "at least", "is": "is not"}
_OPPOSITES |= {second: first for first, second in _OPPOSITES.items()}
# The outcomes of a test. A rule's is the greatest of its conditions'.
PASSES, FAILS, NEUTRAL = range(3)
MAX_RULES, MAX_CONDITIONS = 200, 4
MAX_LOG_ODDS = 300.0  # of all points together; beyond it a probability is lost to underflow


class Condition(NamedTuple):
    """A test of one attribute. With no values, "is" and "is not" tell whether it is missing."""

    name: Hashable
    test: str  # one of `COMPARISONS` or `LISTS`
    values: tuple[Any, ...]  # a threshold, which for dates is in days since 1970; or those listed
    missing: bool | None  # whether it holds for a missing value; None makes the rule neutral

    @property
    def cut(self) -> float:
        """The greatest number on the lower side of a comparison."""
        strict = self.test in ("under", "at least")
        return math.nextafter(self.values[0], -math.inf) if strict else float(self.values[0])

    @property
    def opposite(self) -> "Condition":
        """The condition that holds where this one fails."""
        missing = None if self.missing is None else not self.missing
        return self._replace(test=_OPPOSITES[self.test], missing=missing)

    def outcomes(self, variable: Variable, new_is_neutral: bool = False) -> Codes:
        """Test each state of a variable that has this `cut` or all these values."""
        if self.test in COMPARISONS:
            tops = np.r_[variable.cuts or (), np.inf, variable.special]
            passed = COMPARISONS[self.test](tops, self.values[0])
        else:
            listed, states = set(self.values), variable.states[: variable.code_of_missing]
            passed = np.array([state in listed for state in states], bool) ^ (self.test != "is")
        found = np.where(np.append(passed, bool(self.missing)), PASSES, FAILS).astype(np.uint8)
        if self.missing is None:
            found[-1] = NEUTRAL
        if new_is_neutral and self.values and variable.other_state:
            found[[variable.code_of_unseen, *variable.unseen]] = NEUTRAL
        return found


class Rule(NamedTuple):
    """Points for the rows that pass all of some conditions."""

    conditions: tuple[Condition, ...]
    points: float = math.nan  # whole, or NaN while they are still to be fitted
    share: float = math.nan  # of the training rows, by weight
    rate: float = math.nan  # of the positive class among those
    # The points if some value cannot be judged; NaN while they are to be fitted. Without them, a
    # category that training never saw is simply in no list.
    neutral: float | None = None
    reason: str | None = None  # the lender's own wording or code


def with_neutral(rule: Rule, schema: Schema) -> Rule:
    """Ask for a rule's neutral points to be fitted, if it can meet a value that it cannot judge."""
    for condition in rule.conditions:
        has_categories = schema.nodes[schema.positions[condition.name]].cuts is None
        if condition.missing is None or (has_categories and condition.values):
            return rule._replace(neutral=math.nan)
    return rule._replace(neutral=None)


class Scale(NamedTuple):
    """A total of ``score`` means ``odds`` to 1 against the class ``positive``, 0 or 1."""

    positive: int
    score: float
    odds: float
    points_to_double: float

    @property
    def nats(self) -> float:
        """What one point adds to the log odds of the second class."""
        return (-1 if self.positive else 1) * math.log(2) / self.points_to_double

    @property
    def even(self) -> float:
        """The total at which the odds are even."""
        return self.score - self.points_to_double * math.log2(self.odds)

    def log_odds(self, totals: Any) -> Any:
        """Turn totals into the log odds of the second class."""
        return (totals - self.even) * self.nats

    def totals(self, log_odds: Any) -> Any:
        """Give the whole totals that are nearest to some log odds."""
        return np.rint(log_odds / self.nats + self.even).astype(np.int64)

    def total_at(self, probability: float) -> float:
        """Give the total, whole or not, at which the positive class has some probability."""
        return self.even + self.points_to_double * math.log2((1 - probability) / probability)

    def probability(self, totals: Any) -> Any:
        """Turn totals into the probability of the positive class."""
        return 1 / (1 + self.odds * np.exp2((totals - self.score) / self.points_to_double))


@dataclass(frozen=True, eq=False)
class Card:
    """Rules over a network's attributes, each with a state for any value, even a missing one."""

    nodes: tuple[Variable, ...]
    rules: tuple[Rule, ...]
    scale: Scale
    base: int = 0  # the points that every row starts with
    # If the rules were learned: the log loss that the boosted network expects of the card, and of
    # itself.
    losses: tuple[float, float] | None = None
    trends: tuple[tuple[Hashable, int], ...] = ()  # columns, with the only way that points move
    lines: tuple[tuple[float, float], ...] = ()  # the share and rate of each line of each column
    span: tuple[int, int] | None = None  # of nearly all training rows' totals
    scale_is_estimated: bool = False

    __getstate__ = without_caches

    @cached_property
    def tests(self) -> list[list[tuple[int, Codes]]]:
        """For each condition of each rule, its attribute's position and each state's outcome."""
        places = {variable.name: node for node, variable in enumerate(self.nodes)}

        def test(condition: Condition, rule: Rule) -> tuple[int, Codes]:
            node = places[condition.name]
            return node, condition.outcomes(self.nodes[node], rule.neutral is not None)

        return [[test(condition, rule) for condition in rule.conditions] for rule in self.rules]

    @cached_property
    def conditions(self) -> dict[Hashable, list[Condition]]:
        """All rules' conditions, by the name of their attribute, in the order of the rules."""
        found: dict[Hashable, list[Condition]] = {}
        for rule in self.rules:
            for condition in rule.conditions:
                found.setdefault(condition.name, []).append(condition)
        return found

    @cached_property
    def combinations(self) -> list[int]:
        """The positions of the rules that test several attributes."""
        return [k for k, tests in enumerate(self.tests) if len({node for node, _ in tests}) > 1]

    @cached_property
    def awards(self) -> Ints:
        """Each rule's points by its outcome, shape (rules, 3)."""
        lines = [(rule.points, 0, rule.neutral or 0) for rule in self.rules]
        return np.array(lines, np.int64).reshape(-1, 3)

    @cached_property
    def points(self) -> Ints:
        """Each rule's points."""
        return np.array([rule.points for rule in self.rules], np.int64)

    def outcomes(self, codes: Codes) -> Codes:
        """Test some rows by each rule, shape (rules, rows)."""
        nodes, starts, by_state = self._flat
        found = np.empty((len(self.rules), codes.shape[1]), np.uint8)
        for rows in spans(codes.shape[1], 4096):
            found[:, rows] = by_state[codes[nodes, rows] + starts].max(axis=1)
        return found

    def totals(self, codes: Codes) -> Ints:
        """Add up each row's points."""
        pairs = zip(self.awards, self.outcomes(codes), strict=True)
        start = np.full(codes.shape[1], self.base, np.int64)
        return sum((awards.take(outcomes) for awards, outcomes in pairs), start)

    def class_scores(self, codes: Codes) -> Floats:
        """Give log posteriors up to a constant, shape (2, rows). Equal totals tie to the bit."""
        scores = np.zeros((2, codes.shape[1]))
        scores[1] = self.scale.log_odds(self.totals(codes))
        return scores

    def with_odds_times(self, ratios: Sequence[float]) -> "Card":
        """Keep the points, and state their odds once each class is so much likelier."""
        odds = self.scale.odds * ratios[1 - self.scale.positive] / ratios[self.scale.positive]
        return replace(self, scale=self.scale._replace(odds=odds))

    @cached_property
    def _flat(self) -> tuple[Ints, Ints, Codes]:
        """Lay the `tests` end to end. A short rule repeats a condition, so that all are as long."""
        width = max(map(len, self.tests), default=1)
        padded = [own[k % len(own)] for own in self.tests for k in range(width)]
        nodes = np.array([node for node, _ in padded], np.int64).reshape(-1, width)
        starts = np.cumsum([0, *(len(states) for _, states in padded)])[:-1].reshape(-1, width, 1)
        return (
            nodes,
            starts,
            np.concatenate([*(states for _, states in padded), np.zeros(1, np.uint8)]),
        )
