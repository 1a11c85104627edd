"""From states back to raw values, as far as a model's cuts and training counts tell them."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pgm_tan._data.schema.fields import Profile
from pgm_tan._data.schema.variables import MISSING_LABEL, Variable
from pgm_tan._data.spelling.numbers import FEW_VALUES
from pgm_tan._network.model.evidence import Range
from pgm_tan._support.types import Codes, Floats

_DECIMALS = tuple(10**places for places in range(7))
_SECONDS_OF_A_DAY, _DAYS_OF_A_YEAR = 86_400, 366.0
_TICKS_OF_A_DAY = (1, 24, 24 * 60, _SECONDS_OF_A_DAY, 1000 * _SECONDS_OF_A_DAY)
_FEWEST_QUANTILES = 8  # among fewer bins, a heavy one is no sign of a spike


class Bins(NamedTuple):
    """The least and the greatest number of each state of a numeric node; NaN for "missing"."""

    lows: Floats
    highs: Floats
    scale: int  # every number times this is whole; 0 if no such scale is known
    # Points of the whole column's distribution function: rising numbers, and the shares below them.
    knots: tuple[Floats, Floats] = (np.empty(0), np.empty(0))

    def at(self, states: Codes, shares: Floats) -> Floats:
        """Give the number that has a share, from 0 to 1, of each state's numbers below it."""
        numbers, (values, levels) = self._evenly(states, shares), self.knots
        half_step = 0.5 / self.scale if self.scale else 0.0
        for state, (low, high) in enumerate(zip(self.lows, self.highs, strict=True)):
            if ((low < values) & (values < high)).any():
                ends = np.nextafter([low - half_step, high + half_step], [-np.inf, np.inf])
                rows, (below, within) = states == state, np.interp(ends, values, levels)
                found = np.interp(below + shares[rows] * (within - below), levels, values)
                found = np.rint(found * self.scale) / self.scale if self.scale else found
                numbers[rows] = found.clip(low, high)
        return numbers

    def _evenly(self, states: Codes, shares: Floats) -> Floats:
        lows, highs = self.lows[states], self.highs[states]
        if not self.scale:
            return np.clip(lows * (1 - shares) + highs * shares, lows, highs)
        steps = np.floor(shares * (np.rint((highs - lows) * self.scale) + 1))
        return np.clip((np.rint(lows * self.scale) + steps) / self.scale, lows, highs)

    def within(self, wanted: Range) -> "Bins":
        """Keep to a range, with as many decimals as before if it holds such a number."""
        low, high = -_round_down(-wanted.low, self.scale), _round_down(wanted.high, self.scale)
        ends, scale = ((low, high), self.scale) if low <= high else (wanted, 0)
        return Bins(self.lows.clip(*ends), self.highs.clip(*ends), scale, self.knots)


def state_values(variable: Variable) -> list[Any]:
    """List the states that stand for values. A column that was always empty has none."""
    empty = variable.states == (MISSING_LABEL,) and variable.unseen
    return [] if empty else list(variable.values)


def lacks_scale(variable: Variable, profile: Profile | None) -> bool:
    """Tell a column of one bin whose numbers could be of any size, as after an export."""
    return profile is None and variable.cuts == () and isinstance(variable.states[0], str)


def bins_of(
    variable: Variable,
    profile: Profile | None,
    whole: bool = False,
    span: tuple[float, float] | None = None,
) -> Bins:
    """Find what each state holds. ``whole`` asks for whole numbers, whatever the cuts suggest.

    ``span`` stands in for the training range of a node that has no profile.
    """
    if not isinstance(variable.states[0], str):  # a few whole numbers, each its own state
        values = np.array([*state_values(variable), *[np.nan] * variable.missing_state], float)
        return Bins(values, values, 1)
    cuts, span = np.array(variable.cuts), profile.span if profile else span
    if span is None:
        low, high = _guessed_span(cuts, variable.dated)
        scale = 1 if whole else _guessed_scale(cuts, variable.dated)
    else:
        (low, high), scale = span, 1 if whole else _scale(cuts, span, variable.dated)
    tops = _round_down(cuts, scale)
    bottoms = (np.rint(tops * scale) + 1) / scale if scale else np.nextafter(tops, np.inf)
    ends = np.r_[-np.inf, bottoms], np.r_[tops, np.inf]
    lows = np.clip(-_round_down(-low, scale), *ends)
    highs = np.clip(_round_down(high, scale), *ends)
    if profile and span and profile.variable.cuts == variable.cuts:
        lone = _lone_values(cuts, span, np.array(profile.counts[: len(lows)]))
        lone = np.clip(np.rint(lone * scale) / scale if scale else lone, lows, highs)
        lows, highs = np.fmax(lows, lone), np.fmin(highs, lone)
    others = [*variable.special, *[np.nan] * variable.missing_state]
    bins = Bins(np.r_[lows, others], np.r_[highs, others], scale)
    return bins._replace(knots=_knots(profile)) if profile and profile.span else bins


def as_dates(days: Floats) -> pd.DatetimeIndex:
    """Turn days since 1970 into dates, and NaN into NaT."""
    return pd.DatetimeIndex(np.rint(days * 86_400_000).astype("M8[ms]")).as_unit("us")


@np.errstate(all="ignore")
def _knots(profile: Profile) -> tuple[Floats, Floats]:
    """Trace a column's distribution by its quantiles or its cuts, with a power law in each tail.

    Spread evenly up to the greatest value, a long tail would have many times its true mean.
    """
    counts, values = np.array(profile.counts[: profile.variable.n_ordered]), profile.quantiles
    levels = (np.arange(len(values)) + 0.5) / len(values)
    if not values:
        values, levels = profile.variable.cuts or (), counts.cumsum()[:-1] / counts.sum()
    if len(values) < _FEWEST_QUANTILES:
        return np.empty(0), np.empty(0)
    assert profile.span is not None
    median, tails = np.interp(0.5, levels, values), []
    for last, end, share in zip(
        np.take(values, [0, -1]), profile.span, (levels[0], 1 - levels[-1]), strict=True
    ):
        n_halvings = np.log2(max(share * counts.sum(), 1))  # down to the one most extreme row
        halvings, growth = np.arange(1, min(n_halvings, 40)), (end - median) / (last - median)
        halvings = halvings if 1 < growth < np.inf else halvings[:0]
        reached = median + (last - median) * growth ** (halvings / n_halvings)
        tails.append((np.r_[reached, end], np.r_[share / 2**halvings, 0]))
    (lowest, below), (highest, above) = tails
    return np.r_[lowest[::-1], values, highest], np.r_[below[::-1], levels, 1 - above]


def _guessed_span(cuts: Floats, dated: bool) -> tuple[float, float]:
    """Make each outer bin as wide as its neighbour, but keep to the cuts' side of zero."""
    if len(cuts) > 1:
        below, above = cuts[1] - cuts[0], cuts[-1] - cuts[-2]
    else:  # A year holds every month and weekday that a date may have to fit.
        cuts = cuts if len(cuts) else np.zeros(1)
        below = above = _DAYS_OF_A_YEAR if dated else abs(cuts[0]) / 2 or 1.0
    low, high = cuts[0] - below, cuts[-1] + above
    return max(low, 0.0) if cuts[0] > 0 else low, min(high, 0.0) if cuts[-1] < 0 else high


def _guessed_scale(cuts: Floats, dated: bool) -> int:
    """Take cuts that all lie on or halfway between whole numbers for those of whole numbers."""
    if len(cuts) and not (2 * cuts % 1).any() and abs(cuts).max() > FEW_VALUES:
        return 1
    return _SECONDS_OF_A_DAY if dated else 0


def _scale(cuts: Floats, span: tuple[float, float], dated: bool) -> int:
    """Find the coarsest steps that fit the ends of the range, and whose halves fit the cuts."""
    fewest_steps = 0 if dated else len(cuts) or FEW_VALUES  # 0 to 1 says nothing by itself
    for scale in _TICKS_OF_A_DAY if dated else _DECIMALS:
        marks = np.r_[span, 2 * cuts] * scale
        exact = np.allclose(marks, np.rint(marks), 1e-14, 0) and abs(marks).max() < 2**50
        if exact and (span[1] - span[0]) * scale >= fewest_steps:
            return scale
    return 0


def _round_down(numbers: Any, scale: int) -> Any:
    if not scale:
        return numbers
    steps = np.rint(numbers * scale)
    return (steps - (steps / scale > numbers)) / scale


def _lone_values(cuts: Floats, span: tuple[float, float], counts: Floats) -> Floats:
    """Give the value of each bin that seems to hold only one, and NaN for the others.

    A cut lies halfway between two values, so the mirror image of a bin's only value is the least
    of the next bin. If that leads from one end of the range to the other, all bins have one value.
    Otherwise an outer bin has, if it is far heavier than most and its image fits: a spike, as at 0.
    """
    values, edges = np.full(len(counts), span[0], float), np.r_[span[0], cuts, span[1]]
    for k, cut in enumerate(cuts):
        values[k + 1] = 2 * cut - values[k]
    inside = (edges[:-2] <= values[:-1]) & (values[:-1] < cuts)
    if len(cuts) > 1 and inside.all() and abs(values[-1] - span[1]) < 1e-9 * (span[1] - span[0]):
        return values
    values[:] = np.nan
    if len(counts) >= _FEWEST_QUANTILES:
        heavy = counts > 2 * np.median(counts)
        values[0] = span[0] if heavy[0] and 2 * cuts[0] - span[0] <= cuts[1] else np.nan
        values[-1] = span[1] if heavy[-1] and 2 * cuts[-1] - span[1] > cuts[-2] else np.nan
    return values
