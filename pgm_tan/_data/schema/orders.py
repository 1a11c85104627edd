"""Orders between columns that every training row keeps, as an end comes after its start.

A network knows numbers only by their bins, so it cannot keep an order within one. Drawn and filled
values are moved into it afterwards.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from pgm_tan._data.schema.date_parts import day_numbers
from pgm_tan._data.schema.variables import Variable
from pgm_tan._data.tables.columns import Column
from pgm_tan._support.types import Bools, Floats

_SCREENED_ROWS, _MOST_COLUMNS, _MOST_ORDERS = 256, 200, 100
_FEWEST_BREAKS = 10  # of the screened rows that would break an order by chance


class Order(NamedTuple):
    """An earlier column, and the least and the most by which this one exceeds it."""

    earlier: Hashable
    least: float
    most: float


Orders: TypeAlias = Mapping[Hashable, tuple[Order, ...]]  # by the later column


def amounts(variable: Variable, column: Column) -> Floats:
    """Read numbers or days, with NaN for missing values, special codes and infinities."""
    numbers = day_numbers(column) if variable.dated else column.numbers()
    return np.where(np.isfinite(numbers) & ~np.isin(numbers, variable.special), numbers, np.nan)


@np.errstate(over="ignore")
def find_orders(
    variables: Sequence[Variable], columns: Sequence[Column], so_far: Orders | None
) -> Orders:
    """Find the orders that some rows keep, among those of earlier rows if there were any."""
    binned = [(v, c) for v, c in zip(variables, columns, strict=True) if v.has_intervals]
    by_name, found = {v.name: (v, c) for v, c in binned}, dict[Hashable, tuple[Order, ...]]()
    for later, orders in (_screened(binned[:_MOST_COLUMNS]) if so_far is None else so_far).items():
        for earlier, least, most in orders:
            excess = amounts(*by_name[later]) - amounts(*by_name[earlier])
            least = np.fmin.reduce(excess, initial=least)
            most = np.fmax.reduce(excess, initial=most)
            if 0 <= least <= most < np.inf:
                found[later] = (*found.get(later, ()), Order(earlier, float(least), float(most)))
    return found


def keep_orders(
    orders: Orders,
    numbers: Mapping[Hashable, Floats],
    free: Mapping[Hashable, Bools],
    move: Callable[[Floats, Floats, Floats], Floats],
) -> None:
    """Change the ``free`` numbers in place, by a function of them and of their two bounds."""
    pairs = [(own.earlier, later, own.least, own.most) for later in orders for own in orders[later]]
    pairs = [pair for pair in pairs if pair[0] in numbers and pair[1] in numbers]
    settled = {name: np.where(free[name], np.nan, own) for name, own in numbers.items()}
    for name in sorted(numbers, key=lambda name: len(orders.get(name, ()))):
        low, high = np.full(len(own := numbers[name]), -np.inf), np.full(len(own), np.inf)
        for earlier, later, least, most in pairs:
            if name == later:
                low = np.fmax(low, settled[earlier] + least)
                high = np.fmin(high, settled[earlier] + most)
            elif name == earlier:
                low = np.fmax(low, settled[later] - most)
                high = np.fmin(high, settled[later] - least)
        if not (own[~np.isnan(own)] % 1).any():  # whole numbers stay whole
            low, high = np.ceil(low), np.floor(high)
        wrong = free[name] & ((own < low) | (own > high))
        own[wrong] = move(own[wrong], low[wrong], np.maximum(low, high)[wrong])
        settled[name] = own


def reflected(numbers: Floats, low: Floats, high: Floats) -> Floats:
    """Put each number as far inside the nearer bound as it was outside, wrapping round."""
    width = np.where(high > low, high - low, np.inf)
    inside = np.where(numbers < low, low + (low - numbers) % width, high - (numbers - high) % width)
    return inside.clip(low, high)


def _screened(binned: Sequence[tuple[Variable, Column]]) -> Orders:
    """Propose the orders that a few rows keep, and that the same values shuffled would not."""
    if len(binned) < 2:
        return {}
    some = slice(None, None, 1 + len(binned[0][1]) // _SCREENED_ROWS)
    numbers = np.array([amounts(variable, column.take(some)) for variable, column in binned])
    shuffled = np.roll(numbers, numbers.shape[1] // 3, axis=1)
    kept = ~(numbers[:, None] > numbers).any(axis=2)
    kept &= ~np.tril(kept & kept.T)  # of two equal columns, the first is the earlier
    kept &= (shuffled[:, None] > numbers).sum(axis=2) >= _FEWEST_BREAKS
    dated = np.array([variable.dated for variable, _ in binned])
    found: dict[Hashable, tuple[Order, ...]] = {}
    for a, b in np.argwhere(kept & (dated[:, None] == dated))[:_MOST_ORDERS].tolist():
        later, order = binned[b][0].name, Order(binned[a][0].name, np.inf, -np.inf)
        found[later] = (*found.get(later, ()), order)
    return found
