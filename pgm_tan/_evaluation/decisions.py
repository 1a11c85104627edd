"""A model's decisions: where to cut, what they would have cost, and how they compare."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from pgm_tan._data.tables.columns import is_number
from pgm_tan._evaluation.figures import allowing_for_units, row_losses
from pgm_tan._network.model.card import Card
from pgm_tan._support.types import Floats, Ints
from pgm_tan.metrics._auc import multiclass_auc, multiclass_auc_error

_STEPS = 20

_ROUNDING = 1e-12


class DecisionRule(NamedTuple):
    """The one decision that groups, earnings and a comparison all use."""

    source: str  # "cutoff", "costs" or "likeliest"
    threshold: float | None  # the probability of the positive class from which on a row is rejected
    points: int | None  # the same for a card: the least total that is accepted
    accept: Any
    reject: Any
    single: Any = None  # with costs: the best one action for all rows
    saving_p_value: float = np.nan  # and a test of whether the decisions cost other than it


class Rival(NamedTuple):
    """The model that another is held against."""

    name: str
    is_on_training_rows: bool
    changes: list[tuple[Any, Any, int]]  # our action, its action and their rows; the most first


@dataclass(frozen=True)
class Decisions:
    """A model's choice for labelled rows: by a cut-off, else costs, else the likeliest class."""

    truth: Ints
    proba: Floats
    positive: int
    actions: list[Any]
    costs: Floats | None = None  # (rows, actions, classes)
    cutoff: float | None = None  # a probability of the positive class

    @cached_property
    def expected(self) -> Floats:
        """What the model expects each action to cost, shape (rows, actions)."""
        return (
            -self.proba if self.costs is None else np.einsum("rc,rac->ra", self.proba, self.costs)
        )

    @cached_property
    def chosen(self) -> Ints:
        """Each row's action; the earliest among equals."""
        if self.cutoff is None:
            return self.expected.argmin(axis=1)
        accept, reject = self.sides
        likeliest_other = np.where(np.arange(len(self.actions)) == reject, np.inf, self.expected)
        otherwise = likeliest_other.argmin(axis=1) if self.costs is None else accept
        return np.where(self.proba[:, self.positive] >= self.cutoff, reject, otherwise)

    @cached_property
    def paid(self) -> Floats:
        """What each action costs for the row's true class, shape (rows, actions)."""
        assert self.costs is not None
        return self.costs[np.arange(len(self.truth)), :, self.truth]

    @cached_property
    def realised(self) -> Floats:
        """What each row's action costs for its true class."""
        return self.paid[np.arange(len(self.truth)), self.chosen]

    @cached_property
    def sides(self) -> tuple[int, int]:
        """The action that suits the other classes best, and the one for the positive class."""
        if self.costs is None:
            return int(self.positive == 0), self.positive
        by_class, others = self.costs.mean(axis=0), self.proba.mean(axis=0)
        others[self.positive] = 0
        return int((by_class @ others).argmin()), int(by_class[:, self.positive].argmin())

    @cached_property
    def threshold(self) -> float | None:
        """The one probability at which the decision turns, if there is such."""
        accept, reject = self.sides
        if self.cutoff is not None or self.proba.shape[1] > 2:
            return self.cutoff
        if self.costs is None:
            return 0.5
        if accept == reject or not np.isin(self.chosen, self.sides).all():
            return None
        extra = self.costs[:, reject] - self.costs[:, accept]
        lost, saved = extra[extra.any(axis=1)][:, [1 - self.positive, self.positive]].T * [
            [1],
            [-1],
        ]
        if (lost + saved <= 0).any() or np.ptp(turns := lost / (lost + saved)) > _ROUNDING:
            return None
        return round(float(turns[0]), 12) if 0 < turns[0] < 1 else None

    def rule(self, card: Card | None, design_effect: float) -> DecisionRule:
        """Describe the decision. ``card`` is one whose positive class is this one."""
        source = "likeliest" if self.costs is None else "costs"
        source, points = source if self.cutoff is None else "cutoff", None
        if card and self.threshold is not None:
            turn = round(card.scale.total_at(self.threshold), 6)
            accepts_ties = self.cutoff is None and self.sides[0] < self.sides[1]
            points = math.ceil(turn) if accepts_ties else math.floor(turn) + 1
        found = DecisionRule(
            source, self.threshold, points, *(self.actions[side] for side in self.sides)
        )
        if self.costs is None:
            return found
        single = self.paid.sum(axis=0).argmin()
        p_value = allowing_for_units(_paired(self.realised - self.paid[:, single]), design_effect)
        return found._replace(single=self.actions[single], saving_p_value=p_value)


def read_cutoff(cutoff: Any, card: Card | None, positive: int) -> float | None:
    """Turn the option into a probability. That of a card's points lies between two totals."""
    if cutoff is None:
        return None
    if card is None:
        if not (is_number(cutoff) and 0 < cutoff < 1):
            raise ValueError(f"cutoff (--cutoff) is a probability between 0 and 1, not {cutoff!r}.")
        return float(cutoff)
    if not (is_number(cutoff) and abs(cutoff) < 1e7) or 0 < cutoff < 1:
        raise ValueError(f"A scorecard's cutoff (--cutoff) is a total of points, not {cutoff!r}.")
    if positive != card.scale.positive:
        raise ValueError("A scorecard's cutoff is for its own positive class. Leave positive out.")
    if not 0 < (chance := float(card.scale.probability(math.ceil(cutoff) - 0.5))) < 1:
        raise ValueError(
            f"cutoff (--cutoff) is {cutoff}, and the card starts at {card.base} points."
        )
    return chance


def changed_decisions(own: Decisions, rival: Decisions) -> list[tuple[Any, Any, int]]:
    """Count the rows by the two actions, where those differ. The most come first."""
    pairs, counts = np.unique([own.chosen, rival.chosen], axis=1, return_counts=True)
    ranked = ((*pairs[:, k], int(counts[k])) for k in np.argsort(-counts, kind="stable"))
    return [(own.actions[a], own.actions[b], count) for a, b, count in ranked if a != b]


def cost_figures(decisions: Decisions) -> dict[str, float]:
    """Total the costs: of the decisions, as expected, and of the best one action for all rows."""
    if decisions.costs is None:
        return {}
    return {
        "realised_cost": float(decisions.realised.sum()),
        "expected_cost": float(
            np.take_along_axis(decisions.expected, decisions.chosen[:, None], 1).sum()
        ),
        "single_action_cost": float(decisions.paid.sum(axis=0).min()),
    }


def cutoff_table(decisions: Decisions, card: Card | None, rule: DecisionRule) -> pd.DataFrame:
    """Accept the rows under each of some round probabilities, or with at least so many points."""
    risks, hits = decisions.proba[:, decisions.positive], decisions.truth == decisions.positive
    shares = np.arange(1, _STEPS) / _STEPS
    if card:
        with np.errstate(divide="ignore"):
            totals = card.scale.totals(np.diff(np.log(decisions.proba))[:, 0])
        cutoffs = np.quantile(totals, shares, method="higher").tolist()
        cutoffs = np.unique(cutoffs + [rule.points] * (rule.points is not None))[::-1]
        name, risks, limits = "points", -totals, 0.5 - cutoffs
    else:
        cutoffs = list(map(_round, np.quantile(risks, shares)))
        cutoffs = np.unique(cutoffs + [rule.threshold] * (rule.threshold is not None))
        name, limits = "probability", cutoffs.copy()
        # Rows that lie on the decision's own cut-off go as the decision sends them.
        if (accepted_risks := risks[decisions.chosen != decisions.sides[1]]).size:
            limits[cutoffs == rule.threshold] = max(
                rule.threshold or 0, np.nextafter(accepted_risks.max(), 2)
            )
    places, n = limits.searchsorted(risks, "right"), len(hits)

    def accepted(amounts: Any) -> Floats:
        return np.bincount(places, amounts, len(limits) + 1).cumsum()[:-1]

    rows, positives = pd.Series(accepted(None)), accepted(hits)
    table = pd.DataFrame({"accepted": rows, "share": rows / n, "rate_accepted": positives / rows})
    table["rate_rejected"] = (hits.sum() - positives) / (n - rows)
    if decisions.costs is not None:
        accepting, rejecting = decisions.paid[:, decisions.sides].T
        table["cost"] = rejecting.sum() + accepted(accepting - rejecting)
    return table.set_axis(pd.Index(cutoffs, name=name))


def _round(p: float) -> float:
    """Keep two digits of the distance from 0 or from 1, whichever is nearer."""
    return float(f"{p:.2g}") if p < 0.9 else round(1 - float(f"{1 - p:.2g}"), 15)


def challenge_table(own: Decisions, rival: Decisions, design_effect: float) -> pd.DataFrame:
    """Test the AUC by DeLong's method, accuracy by McNemar's, and the rest by a paired t-test."""
    truth, both = own.truth, (own, rival)
    first, second = (multiclass_auc(truth, each.proba) for each in both)
    error = multiclass_auc_error(truth, own.proba, rival.proba)
    lines = {"auc": (first, second, _p_value(first - second, error, np.inf))}
    for name, (a, b) in pd.DataFrame([row_losses(truth, each.proba) for each in both]).items():
        lines[str(name)] = a.mean(), b.mean(), _paired(a - b)
    a, b = (each.proba.argmax(axis=1) == truth for each in both)
    wins, changes = np.count_nonzero(a & ~b), np.count_nonzero(a != b)
    p_value = stats.binomtest(wins, changes).pvalue if changes else 1.0
    lines["accuracy"] = a.mean(), b.mean(), p_value
    if own.cutoff is not None and own.costs is None:
        hits = truth == own.positive
        weights = np.where(hits, 1 - own.cutoff, own.cutoff)
        a, b = (weights * ((each.chosen == own.positive) != hits) for each in both)
        lines["weighted_error"] = a.mean(), b.mean(), _paired(a - b)
    if own.costs is not None:
        a, b = own.realised, rival.realised
        lines["realised_cost"] = a.sum(), b.sum(), _paired(a - b)
    table = pd.DataFrame.from_dict(lines, "index", float, ["model", "against", "p_value"])
    table.insert(2, "difference", table["model"] - table["against"])
    table["p_value"] = allowing_for_units(table["p_value"], design_effect)
    return table.rename_axis("metric")


def _paired(differences: Floats) -> float:
    error = stats.sem(differences) if len(differences) > 1 else np.nan
    return _p_value(differences.mean(), error, len(differences) - 1)


def _p_value(difference: float, error: float, freedom: float) -> float:
    if error < _ROUNDING:
        return float(abs(difference) < _ROUNDING)
    return float(2 * stats.t.sf(abs(difference) / error, freedom))
