"""A scorecard: rules with whole points, and the scale that turns their total into odds."""

import math
import operator
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pgm_tan._data.schema.variables import Variable
from pgm_tan._support.kernels import spans
from pgm_tan._support.types import Bools, Codes, Floats, Ints, without_caches

COMPARISONS = {
    "at most": operator.le,
    "over": operator.gt,
    "under": operator.lt,
    "at least": operator.ge,
}
LISTS = ("is", "is not")
MAX_RULES, MAX_CONDITIONS = 200, 4
MAX_LOG_ODDS = 300.0  # of all points together; beyond it a probability is lost to underflow


class Condition(NamedTuple):
    """A test of one attribute. With no values, "is" and "is not" tell whether it is missing."""

    name: Hashable
    test: str  # one of `COMPARISONS` or `LISTS`
    values: tuple[Any, ...]  # a threshold, which for dates is in days since 1970; or those listed
    missing: bool  # whether it holds for a missing value

    @property
    def cut(self) -> float:
        """The greatest number on the lower side of a comparison."""
        strict = self.test in ("under", "at least")
        return math.nextafter(self.values[0], -math.inf) if strict else float(self.values[0])

    def states(self, variable: Variable) -> Bools:
        """Mark the states that pass, of a variable that has this `cut` or all these values."""
        if self.test in COMPARISONS:
            tops = np.r_[variable.cuts or (), np.inf, variable.special]
            passed = COMPARISONS[self.test](tops, self.values[0])
        else:
            listed, states = set(self.values), variable.states[: variable.code_of_missing]
            passed = np.array([state in listed for state in states], bool) ^ (self.test != "is")
        return np.append(passed, self.missing) if variable.missing_state else passed


class Rule(NamedTuple):
    """Points for the rows that pass all of some conditions."""

    conditions: tuple[Condition, ...]
    points: float = math.nan  # whole, or NaN while they are still to be fitted
    share: float = math.nan  # of the training rows, by weight
    rate: float = math.nan  # of the positive class among those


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

    __getstate__ = without_caches

    @cached_property
    def tests(self) -> list[list[tuple[int, Bools]]]:
        """For each condition of each rule, its attribute's position and the states that pass."""
        places = {variable.name: node for node, variable in enumerate(self.nodes)}
        return [
            [(places[c.name], c.states(self.nodes[places[c.name]])) for c in rule.conditions]
            for rule in self.rules
        ]

    @cached_property
    def points(self) -> Ints:
        """Each rule's points."""
        return np.array([rule.points for rule in self.rules], np.int64)

    def applying(self, codes: Codes) -> Bools:
        """Tell which rules apply to which rows, shape (rules, rows)."""
        nodes, starts, passing = self._flat
        found = np.empty((len(self.rules), codes.shape[1]), bool)
        for rows in spans(codes.shape[1], 4096):
            found[:, rows] = passing[codes[nodes, rows] + starts].all(axis=1)
        return found

    def totals(self, codes: Codes) -> Ints:
        """Add up each row's points."""
        return self.base + np.einsum("k,kr->r", self.points, self.applying(codes))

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
    def _flat(self) -> tuple[Ints, Ints, Bools]:
        """Lay the `tests` end to end. A short rule repeats a condition, so that all are as long."""
        width = max(map(len, self.tests), default=1)
        padded = [own[k % len(own)] for own in self.tests for k in range(width)]
        nodes = np.array([node for node, _ in padded], np.int64).reshape(-1, width)
        starts = np.cumsum([0, *(len(states) for _, states in padded)])[:-1].reshape(-1, width, 1)
        return nodes, starts, np.concatenate([*(states for _, states in padded), [False]])
