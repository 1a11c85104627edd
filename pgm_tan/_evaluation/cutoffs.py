"""Where to cut, and what the decisions would have cost."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pgm_tan._model.card import Card
from pgm_tan._support.arrays import Floats, Ints

_STEPS = 20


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
