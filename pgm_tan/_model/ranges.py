"""A range of numbers or of dates, as a likelihood for each state."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pgm_tan._schema.date_parts import split_days
from pgm_tan._schema.encoding import encode
from pgm_tan._schema.fields import Field
from pgm_tan._schema.variables import Variable
from pgm_tan._support.arrays import Bools, Floats
from pgm_tan._support.messages import listing, warn
from pgm_tan._tables.columns import Numbers, as_number

_HOURS_OF_A_YEAR = np.arange(366 * 24) / 24  # in days
_MILLISECOND = 1 / 86_400_000  # to which dates are read
_SMALL_PART = 0.25  # of a bin
_COARSE_BIN = 0.1  # of the training rows


class Range(NamedTuple):
    """Numbers from ``low`` to ``high``, both included. Dates are days since 1970."""

    low: float
    high: float

    def holds(self, numbers: Floats) -> Bools:
        """Mark the numbers that lie in the range."""
        return (self.low <= numbers) & (numbers <= self.high)


def read_range(given: slice | pd.Interval, name: Any, field: Field | None) -> Range:
    """Read an interval, or a slice, which includes both ends as it does in ``loc``."""
    date_order = field and field.date_order

    def read(end: Any, unbounded: float) -> float:
        if end is None:
            return unbounded
        number = field.read_value(end)[field.name] if field and date_order else as_number(end)
        if not isinstance(number, float) or math.isnan(number):
            what = "number" if date_order is None else "date"
            raise ValueError(f"The range of {name!r} ends at {end!r}, which is no {what}.")
        return number

    if isinstance(given, pd.Interval):
        low, high = read(given.left, -math.inf), read(given.right, math.inf)
        tick = 0.0 if date_order is None else _MILLISECOND
        low = math.nextafter(low + tick, math.inf) if given.open_left else low
        high = math.nextafter(high - tick, -math.inf) if given.open_right else high
    elif given.step is None:
        low, high = read(given.start, -math.inf), read(given.stop, math.inf)
    else:
        raise ValueError(f"The range of {name!r} has a step. Give a list of values instead.")
    if low > high:
        raise ValueError(f"The range of {name!r} is empty. Give its lower end first.")
    return Range(low, high)


def shares_within(wanted: Range, variable: Variable, field: Field | None) -> Floats:
    """Find how much of each state lies in a range. Gaps and special numbers lie in none."""
    if variable.cuts is None:
        shares = wanted.holds(np.array(variable.values)) * 1.0
        if not shares.any():
            raise ValueError(f"No state of {variable.name!r} lies in that range. Widen it.")
    else:
        cuts, bins = np.array(variable.cuts), variable.states[: variable.n_ordered]
        touched = (np.r_[-np.inf, cuts] < wanted.high) & (wanted.low <= np.r_[cuts, np.inf])
        if isinstance(bins[0], str):
            span = field.profile.span if field and field.profile else None
            shares = np.where(touched, _covered(wanted, cuts, span), 0.0)
        else:  # each bin stands for one whole number
            shares = wanted.holds(np.array(bins)) * 1.0
        shares = shares if shares.any() else touched * 1.0  # a point, or beyond all training
    return np.pad(shares, (0, len(variable.states) - len(shares)))


def warn_of_coarse_bins(shares: Floats, variable: Variable, field: Field) -> None:
    """Point out a range whose answer comes mostly from large bins that it is a small part of.

    A column without cuts has no effect, so that no range of it can mislead.
    """
    if not (variable.cuts and field.profile and field.profile.variable == variable):
        return
    rows = np.array(field.profile.counts)
    shares = shares[: len(rows)]
    coarse = (shares > 0) & (shares < _SMALL_PART) & (rows > _COARSE_BIN * rows.sum())
    if rows[coarse] @ shares[coarse] > rows @ shares / 2:
        warn(
            f"The range of {variable.name!r} is a small part of "
            f"{listing(variable.states[k] for k in np.flatnonzero(coarse))}. The model tells no "
            "values apart within a bin, so the answer is the whole bin's. For a closer one, fit "
            "with finer cuts, as Discretizer(cuts=) and BoostedNetwork give."
        )


def cycle_states_within(wanted: Range, variable: Variable, kind: str) -> Floats:
    """Mark the months, weekdays or hours that a range of dates reaches."""
    bounded = wanted.high - wanted.low < len(_HOURS_OF_A_YEAR) / 24
    days = wanted.low + _HOURS_OF_A_YEAR if bounded else _HOURS_OF_A_YEAR
    days = np.minimum(days, wanted.high) if bounded else days
    part = split_days(Numbers(variable.name, pd.Series(days)), {kind: variable.name})
    reached = np.isin(np.arange(len(variable.states)), encode([variable], part)[0])
    return (
        reached.astype(float) if reached.any() else np.ones(len(reached))
    )  # unseen, so summed out


def _covered(wanted: Range, cuts: Floats, span: tuple[float, float] | None) -> Floats:
    """Spread each bin's values evenly, the outer bins' as far as training went."""
    first, last = span or (np.inf, -np.inf)
    edges, (low, high) = np.r_[first, cuts, last], wanted
    if span and first % 1 == last % 1 == 0 and not (2 * cuts % 1).any():
        # Whole numbers, which are cut halfway. Each takes up the unit below it.
        edges, low, high = np.floor(np.r_[first - 1, cuts, last]), np.ceil(low) - 1, np.floor(high)
    widths = np.diff(edges)
    inside = np.diff(edges.clip(low, high))
    return np.divide(inside, widths, out=np.ones(len(widths)), where=widths > 0)
