"""Choosing the few rules that best imitate some probabilities.

The rules are the columns Z of a logistic regression, whose hessian is H. With the rows' gradients g
and hessians h, one more rule z gains

    (zᵀg)² / (zᵀh + ridge - bᵀH⁻¹b) / 2,   where b = Zᵀ(h z),

once all points are refitted. One histogram of the rows that pass some conditions, the *stem*, gives
that for every further condition. Rules are added one by one, each condition is then chosen again
given all else, and the weakest rules make way for new ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.sparse import csr_array
from scipy.special import entr, expit

from pgm_tan._data.schema.date_parts import as_timestamp, read_day
from pgm_tan._data.schema.variables import Variable
from pgm_tan._data.tables.columns import plain
from pgm_tan._learning.scorecard.logistic import RIDGE, Normal, fit_logistic
from pgm_tan._network.inference.factors import count_cells, triangulate
from pgm_tan._network.model.card import Condition
from pgm_tan._support.types import Bools, Codes, Floats

_MOST_LISTED = 6
_RIDGE = 5.0  # on a category's hessian, so that rare ones do not lead the order of effects
# The share of its gain that a condition loses for each further digit or listed value to be read.
# Round thresholds and short lists are also those that a second sample is likelier to repeat.
_DIGIT_COST, _VALUE_COST = 0.05, 0.02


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
    n_ordered: int  # which for categories is 0, unless they have a monotone constraint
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

    @property
    def typical(self) -> int:
        """The median state of a number, or the commonest category."""
        median = self.counts.cumsum().searchsorted(self.counts.sum() / 2)
        return int(median if self.variable.cuts else self.counts.argmax())

    def sides(self, masks: Bools | Floats) -> Floats:
        """Tell for each split whether it passes high values, 1, or low ones, -1, or neither."""
        return 1.0 * masks[..., max(self.n_ordered, 1) - 1] - masks[..., 0]

    def condition(self, mask: Bools) -> Condition:
        """Put a split in words. A missing value is neutral, unless training had enough to judge."""
        variable, values = self.variable, mask[: self.variable.code_of_missing]
        missing = bool(mask[-1]) if variable.missing_state else None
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
        """Each threshold with "missing" on either side; each special code or "missing" alone."""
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


Splits: TypeAlias = tuple[Split, ...]  # a rule's conditions, sorted

_SPARE_SHARE, _EXCHANGES = 0.3, 2  # so many rules too many are added and dropped, so many times
_STEMS_PER_RULE = 7
_COMBINED_WORTH = 0.6  # each further condition multiplies a rule's gain by this
# A rule must gain so many nats, and this share of the base rate's loss.
_LEAST_GAIN, _LEAST_SHARE = 2.0, 3e-4
# The other rules must leave this share of a rule's variance unexplained. Otherwise it would repeat
# or cancel some of them. A single condition may be the next step of a block, and needs less.
_LEAST_NOVELTY, _LEAST_NOVELTY_ALONE = 0.12, 0.03
_MOST_CELLS = 100_000  # that the rules' own tables may take in the network


class Fit(NamedTuple):
    """Some rules with their log odds."""

    rules: tuple[Splits, ...]
    design: Floats  # (1 + rules, rows)
    posterior: Normal

    @property
    def worths(self) -> Floats:
        """What the fit would lose without each rule, less the price of its conditions."""
        mean, precision = self.posterior
        gains = (mean**2 / np.linalg.inv(precision).diagonal() / 2)[1:]
        return (gains * [_COMBINED_WORTH ** (len(rule) - 1) for rule in self.rules]).round(6)


class Offer(NamedTuple):
    """A rule, and what it would gain."""

    gain: float
    rule: Splits


@dataclass
class RuleSearch:
    """The rows to imitate, and what the search has learned of its stems so far."""

    codes: Codes  # (attributes, rows), without missing values
    targets: Floats  # each row's probability of the second class
    weights: Floats
    splitters: Sequence[Splitter]  # the most important attribute first
    max_conditions: int
    # For each stem, its last gain over that of the rule which was then added. It grows while the
    # stem waits, so that each is tried again.
    promise: dict[Splits, float] = field(default_factory=dict)
    tried: set[Splits] = field(default_factory=set)  # stems
    refused: set[Splits] = field(default_factory=set)  # rules

    def __post_init__(self) -> None:
        self.starts = np.cumsum([0, *(len(each.counts) for each in self.splitters)])
        slots, width = (self.codes + self.starts[:-1, None]).T.ravel(), len(self.codes)
        ends, shape = np.arange(len(self.weights) + 1) * width, (len(self.weights), self.starts[-1])
        self.indicators = csr_array((np.ones(len(slots), np.float32), slots, ends), shape)
        rate = np.average(self.targets, weights=self.weights)
        loss = (entr(rate) + entr(1 - rate)) * self.weights.sum()
        self.least_gain = max(_LEAST_GAIN, _LEAST_SHARE * loss)

    def best(self, n_rules: int) -> Fit:
        """Find up to so many rules."""
        fit = self.fitted(())
        self._first_stems(fit)
        most = n_rules + max(2, round(_SPARE_SHARE * n_rules))
        for _ in range(_EXCHANGES):
            grown = self._grown(fit, most)
            fit = self._pruned(self._revised(grown), n_rules)
            if len(grown.rules) <= n_rules:
                break
        return self._pruned(self._revised(fit), n_rules)

    def fitted(self, rules: Sequence[Splits], earlier: Fit | None = None) -> Fit:
        """Fit the log odds, from those of an earlier fit. Drop a rule that breaks a constraint."""
        known = (
            dict(zip(((), *earlier.rules), earlier.posterior.mean, strict=True)) if earlier else {}
        )
        design = np.array([self.passing(rule) for rule in ((), *rules)], float)
        start = np.array([known.get(rule, 0.0) for rule in ((), *rules)])
        posterior = fit_logistic(
            design, self.targets, self.weights, Normal.ridge(len(start)), start
        )
        fit = Fit(tuple(rules), design, posterior)
        along = posterior.mean[1:] * [self.sign(rule) for rule in rules]
        if along.min(initial=0) >= 0:
            return fit
        self.refused.add(wrong := rules[int(along.argmin())])
        return self.fitted([rule for rule in rules if rule != wrong], fit)

    def passing(self, splits: Splits) -> Bools:
        """Mark the rows that pass all of some splits."""
        passed = np.ones(len(self.weights), bool)
        for split in splits:
            passed &= split.mask.take(self.codes[split.node])
        return passed

    def sign(self, splits: Splits) -> int:
        """Give the sign that the monotone constraints ask of a rule's log odds, or 0."""
        signs = (self.splitters[s.node].constraint * self._side(s) for s in splits)
        return int(np.sign(sum(signs)))

    def _side(self, split: Split) -> int:
        return int(self.splitters[split.node].sides(split.mask))

    def _first_stems(self, fit: Fit) -> None:
        """Start from each attribute's best split, and from its most even one for a hidden pair."""
        moments = self._moments(fit)[0]
        sums = (self.indicators.T @ moments).astype(float)
        for node, splitter in enumerate(self.splitters if self.max_conditions > 1 else ()):
            own = sums[self.starts[node] : self.starts[node + 1]]
            masks = splitter.offer(own[:, 0], own[:, 1])[0]
            gradients, hessians = (masks @ own).T
            spreads = hessians * (1 - hessians / own[:, 1].sum())
            for merits in (gradients**2 / (spreads + 1), spreads) if len(masks) else ():
                split = Split.of(node, masks[merits.round(6).argmax()])
                self.promise |= dict.fromkeys([(split,), (split.opposite,)], 0.8 - node / 500)

    def _grown(self, fit: Fit, most: int) -> Fit:
        for _ in range(2 * most):  # since a rule may be refused
            if len(fit.rules) >= most:
                break
            stems = sorted(self.promise, key=lambda stem: -self.promise[stem])
            offers = self._offers(fit, [(), *stems[:_STEMS_PER_RULE]])
            if max(offers.values()).gain < self.least_gain:
                offers |= self._offers(fit, [stem for stem in stems if stem not in self.tried])
            best = max(offers.values())
            best = max([best, *self._offers(fit, _stems_of(best.rule)).values()])
            if best.gain < self.least_gain:
                break
            self._note(offers, best)
            fit = self._with(fit, best.rule)
        return fit

    def _note(self, offers: dict[Splits, Offer], chosen: Offer) -> None:
        for stem in self.promise:
            found = offers.get(stem)
            self.promise[stem] = found.gain / chosen.gain if found else self.promise[stem] + 0.02
        alone = [(own,) for split in chosen.rule for own in (split, split.opposite)]
        for stem in (*alone, chosen.rule):
            if len(stem) < self.max_conditions:
                self.promise.setdefault(stem, 1.0)

    def _revised(self, fit: Fit) -> Fit:
        """Choose each condition anew, given the rest of its rule and all other rules."""
        for rule in fit.rules:
            if rule in fit.rules:
                without = self.fitted([other for other in fit.rules if other != rule], fit)
                stems = [(), *_stems_of(rule), *[rule] * (len(rule) < self.max_conditions)]
                best = max(self._offers(without, list(dict.fromkeys(stems))).values())
                if best.rule != rule:
                    fit = self._with(without, best.rule) if best.gain > 0 else without
        return fit

    def _pruned(self, fit: Fit, most: int) -> Fit:
        while len(fit.rules) > most or fit.worths.min(initial=np.inf) < self.least_gain:
            weakest = fit.rules[fit.worths.argmin()]
            fit = self.fitted([rule for rule in fit.rules if rule != weakest], fit)
        return fit

    def _with(self, fit: Fit, rule: Splits) -> Fit:
        """Add a rule, unless the network's tables would then be too large."""
        joint = [own for own in (*fit.rules, rule) if len(own) > 1]
        masks = [
            [s.mask for own in joint for s in own if s.node == n] for n in range(len(self.codes))
        ]
        n_bands = [*(len(set(zip(*own, strict=True))) + 1 for own in masks), 1]
        parents = triangulate([sorted({split.node for split in own}) for own in joint], n_bands)
        if count_cells(parents, n_bands) > _MOST_CELLS:
            self.refused.add(rule)
            return fit
        return self.fitted([*fit.rules, rule], fit)

    def _moments(self, fit: Fit) -> tuple[np.ndarray, np.ndarray]:
        """Give each row's g and h Z, shape (rows, 2 + rules), and the inverse of H."""
        p = expit(fit.posterior.mean @ fit.design)
        moments = np.vstack([self.targets - p, fit.design * (p * (1 - p))]) * self.weights
        return np.ascontiguousarray(moments.T, np.float32), np.linalg.inv(fit.posterior.precision)

    def _offers(self, fit: Fit, stems: Sequence[Splits]) -> dict[Splits, Offer]:
        moments, inverse = self._moments(fit)
        self.tried.update(stems)
        return {stem: self._best_after(stem, moments, inverse) for stem in stems}

    def _best_after(self, stem: Splits, moments: Floats, inverse: Floats) -> Offer:
        """Find the best rule that is a stem and one more split, or the stem alone."""
        rows = np.flatnonzero(self.passing(stem))
        histogram = (self.indicators[rows].T @ moments.take(rows, axis=0)).astype(float)
        by_state = [histogram[start:stop] for start, stop in pairwise(self.starts.tolist())]
        sign = self.sign(stem)
        offered = [self._splits_after(stem, sign, node, own) for node, own in enumerate(by_state)]
        sums = [masks @ own for (masks, _, _), own in zip(offered, by_state, strict=True)]
        every = np.vstack([by_state[0].sum(axis=0), *sums])
        worths = np.concatenate([[1 / _COMBINED_WORTH], *(own for _, own, _ in offered)])
        signs = np.concatenate([[sign], *(own for _, _, own in offered)])
        gradients, hessians = every[:, 0], every[:, 1]
        novel = hessians - ((every[:, 1:] @ inverse) * every[:, 1:]).sum(axis=1)
        spreads = hessians * (1 - hessians / moments[:, 1].sum())
        least = _LEAST_NOVELTY if stem else _LEAST_NOVELTY_ALONE
        allowed = (novel > least * spreads + 1e-4 * hessians) & (gradients * signs >= 0)
        gains = allowed * worths * gradients**2 / (np.abs(novel) + RIDGE) / 2
        gains = (gains * _COMBINED_WORTH ** len(stem)).round(6)
        firsts = np.cumsum([1, *map(len, sums)])
        for place in np.argsort(-gains, kind="stable")[: np.count_nonzero(gains)]:
            node = int(firsts.searchsorted(place, "right")) - 1
            more = [Split.of(node, offered[node][0][place - firsts[node]])] if place else []
            if (rule := tuple(sorted([*stem, *more]))) not in self.refused:
                return Offer(gains[place], rule)
        return Offer(0.0, ())

    def _splits_after(self, stem: Splits, sign: int, node: int, sums: Floats) -> tuple[Floats, ...]:
        """Offer an attribute's splits, with their worths and the sign that each rule must have."""
        splitter = self.splitters[node]
        masks, worths = splitter.offer(sums[:, 0], sums[:, 1])
        signs = np.full(len(masks), sign)
        if splitter.constraint:
            own = splitter.sides(masks) * splitter.constraint
            worths, signs = worths * (own * sign >= 0), signs + own
        return masks, worths * all(split.node != node for split in stem), signs


def _stems_of(rule: Splits) -> list[Splits]:
    return [rule[:k] + rule[k + 1 :] for k in range(len(rule))]
