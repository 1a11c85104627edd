"""The conditions that the search may use, each as the states of an attribute that pass it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pgm_tan._model.card import Condition
from pgm_tan._schema.date_parts import as_timestamp, read_day
from pgm_tan._schema.variables import Variable
from pgm_tan._support.arrays import Bools, Floats
from pgm_tan._tables.columns import plain

_MOST_LISTED = 6
_RIDGE = 5.0  # on a category's hessian, so that rare ones do not lead the order of effects
# The share of its gain that a condition loses for each further digit or listed value to be read.
_DIGIT_COST, _VALUE_COST = 0.015, 0.01


class Split(NamedTuple):
    """Some states of one attribute, in a form that can be a dict's key."""

    node: int
    states: bytes

    @classmethod
    def of(cls, node: int, mask: Floats) -> "Split":
        """Make a split of 1 for each state that passes, and else 0."""
        return cls(node, mask.astype(bool).tobytes())

    @property
    def mask(self) -> Bools:
        """The states that pass."""
        return np.frombuffer(self.states, bool)

    @property
    def opposite(self) -> "Split":
        """The split that passes all other states."""
        return Split(self.node, (~self.mask).tobytes())


@dataclass(frozen=True)
class Splitter:
    """Offers the splits of one attribute."""

    variable: Variable
    n_ordered: int  # which for categories is 0, unless they have a direction
    constraint: int
    counts: Floats  # of each state

    def offer(self, gradients: Floats, hessians: Floats) -> tuple[Floats, Floats]:
        """Give masks of 0 and 1, shape (splits, states), and how far each one's gain counts.

        Categories are listed in the order of their effect, from either end.
        """
        if self.n_ordered or self.variable.cuts is not None:
            return self._thresholds
        effects = gradients - hessians * gradients.sum() / (hessians.sum() + 1e-30)
        present = np.flatnonzero(self.counts)
        order = present[
            np.argsort((effects / (hessians + _RIDGE))[present].round(9), kind="stable")
        ]
        lengths = np.arange(1, 1 + min(_MOST_LISTED, len(order) // 2))
        ranks = np.full((2, len(effects)), len(effects))
        ranks[0, order] = ranks[1, order[::-1]] = np.arange(len(order))
        masks = (ranks[:, None] < lengths[:, None]).reshape(-1, len(effects))
        worths = 1 - _VALUE_COST * (lengths - 1)
        return np.concatenate([masks, ~masks], dtype=float), np.concatenate([worths] * 4)

    def sides(self, masks: Bools | Floats) -> Floats:
        """Tell for each split whether it passes high values, 1, or low ones, -1, or neither."""
        return 1.0 * masks[..., max(self.n_ordered, 1) - 1] - masks[..., 0]

    def condition(self, mask: Bools) -> Condition:
        """Put a split into the user's terms. Gaps unseen in training go with a typical row."""
        variable, values = self.variable, mask[: self.variable.code_of_missing]
        median = self.counts.cumsum().searchsorted(self.counts.sum() / 2)
        typical = median if variable.cuts else self.counts.argmax()
        missing = bool(mask[-1 if variable.missing_state else typical])
        if variable.cuts is not None and (side := self.sides(mask)):
            last = int(np.argmax(mask != mask[0])) - 1
            value, strict = self._threshold(last)
            test = ("under", "at least") if strict else ("at most", "over")
            return Condition(variable.name, test[int(side > 0)], (value,), missing)
        seen = self.counts[: len(values)] > 0
        negated = mask[0] if variable.cuts is not None else 2 * values[seen].sum() > seen.sum()
        listed = tuple(variable.states[k] for k in np.flatnonzero(seen & (values != negated)))
        return Condition(variable.name, "is not" if negated else "is", listed, missing)

    def _threshold(self, last: int) -> tuple[float, bool]:
        """Give the threshold after a bin, and whether it is the first value above that bin."""
        variable, cut = self.variable, (self.variable.cuts or ())[last]
        if variable.dated:
            day = read_day(as_timestamp(cut), variable.name, "ymd")
            return day, day > cut
        return plain(cut) if isinstance(variable.states[0], str) else variable.states[last], False

    @cached_property
    def _thresholds(self) -> tuple[Floats, Floats]:
        """Each threshold with gaps on either side, and each special code or the gaps alone."""
        variable, n_ordered = self.variable, self.n_ordered
        lower = np.tri(max(n_ordered - 1, 0), len(self.counts), dtype=bool)
        worths = np.ones(len(lower))
        for last in range(len(lower)) if variable.cuts else ():
            value, _ = self._threshold(last)
            lower[last, n_ordered : variable.code_of_missing] = np.less_equal(
                variable.special, value
            )
            digits = len(f"{abs(value):.12e}".split("e")[0].rstrip("0").replace(".", ""))
            worths[last] -= _DIGIT_COST * max(digits - 1, 0) * (not variable.dated)
        if variable.missing_state:
            with_missing = lower | (np.arange(len(self.counts)) == variable.code_of_missing)
            lower, worths = np.vstack([lower, with_missing]), np.tile(worths, 2)
        masks = np.vstack([lower, np.eye(len(self.counts), dtype=bool)[n_ordered:]])
        worths = np.r_[worths, np.ones(len(masks) - len(worths))]
        return np.vstack([masks, ~masks], dtype=float), np.tile(worths, 2)
