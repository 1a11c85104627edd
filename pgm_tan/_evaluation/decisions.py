"""A model's decisions: where to cut, what they would have cost, and how they compare."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from pgm_tan._evaluation.figures import allowing_for_units, row_losses
from pgm_tan._network.model.card import Card
from pgm_tan._support.types import Floats, Ints
from pgm_tan.metrics._auc import multiclass_auc, multiclass_auc_error

_STEPS = 20

_ROUNDING = 1e-12


@dataclass(frozen=True)
class Decisions:
    """A model's choice for some labelled rows. Without costs, it chooses the likeliest class."""

    truth: Ints
    proba: Floats
    positive: int
    actions: list[Any]
    costs: Floats | None = None  # (rows, actions, classes)

    @cached_property
    def expected(self) -> Floats:
        """What the model expects each action to cost, shape (rows, actions)."""
        return (
            -self.proba if self.costs is None else np.einsum("rc,rac->ra", self.proba, self.costs)
        )

    @cached_property
    def chosen(self) -> Ints:
        """Each row's action; the earliest among equals."""
        return self.expected.argmin(axis=1)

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

    @property
    def roles(self) -> dict[str, Any]:
        """The actions to "accept" and to "reject" with, and with costs the best "single" one."""
        roles = {"accept": self.actions[self.sides[0]], "reject": self.actions[self.sides[1]]}
        if self.costs is not None:
            roles["single"] = self.actions[self.paid.sum(axis=0).argmin()]
        return roles


def cost_figures(decisions: Decisions) -> dict[str, float]:
    """Total the costs: of the decisions, as expected, and of the best one action for all rows."""
    if decisions.costs is None:
        return {}
    return {
        "realised_cost": float(decisions.realised.sum()),
        "expected_cost": float(decisions.expected.min(axis=1).sum()),
        "single_action_cost": float(decisions.paid.sum(axis=0).min()),
    }


def cutoff_table(decisions: Decisions, card: Card | None) -> pd.DataFrame:
    """Accept the rows under each of some round probabilities, or with at least so many points."""
    risks, hits = decisions.proba[:, decisions.positive], decisions.truth == decisions.positive
    shares = np.arange(1, _STEPS) / _STEPS
    if card and card.scale.positive == decisions.positive:
        with np.errstate(divide="ignore"):
            totals = card.scale.totals(np.diff(np.log(decisions.proba))[:, 0])
        cutoffs = np.unique(np.quantile(totals, shares, method="higher"))[::-1]
        name, risks, limits = "points", -totals, 0.5 - cutoffs
    else:
        cutoffs = np.unique(list(map(_round, np.quantile(risks, shares))))
        name, limits = "probability", cutoffs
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
