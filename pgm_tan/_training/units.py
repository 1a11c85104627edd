"""Units: the rows that are held out together, and how many independent observations they hold.

Units are the groups that the user gives; or else those that `unit_search` finds; or else the
*copies* of each row. Equal rows are copies, one observation repeated or weighted, where the states
are so many that chance cannot have made them equal. All of it depends on the distinct rows and
their weights alone, so whole weights equal repeated rows.
"""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, StratifiedKFold

from pgm_tan._binning.roles import identifies
from pgm_tan._spelling.text import respellings
from pgm_tan._support.arrays import Bools, Floats, Ints
from pgm_tan._support.messages import warn
from pgm_tan._tables.columns import Column, Numbers, read_column
from pgm_tan._tables.groups import UnitSummary
from pgm_tan._training.unit_search import hash_rows, search_units, value_codes

Groups: TypeAlias = Ints | Literal[False] | None  # False declares the rows independent

_ALLOWANCE = 5  # times a row's expected count, since dependent columns make equal rows likelier
_FEW_COPIES = 0.05  # of a class: ordinary tables have as many, and they do no harm
_BLOCK_SHARE, _BLOCK_ROWS = 0.02, 20  # more equal rows than both are no copies of one
_FEWEST_MULTIPLES = 50  # rows, whose counts then share a divisor by no chance
_MOST_ROWS = 50_000  # beyond which a part of the table is looked at first
_MOST_COLUMNS = 30  # for the design effect


@dataclass(frozen=True)
class Units:
    """The units of a table. All arrays have shape (rows,)."""

    numbers: Ints  # of each row's unit
    observations: Floats  # independent ones that a row adds
    removed: Floats  # the weight that leaves with a row when one observation is left out
    summary: UnitSummary | None = None  # None if the rows are independent

    @property
    def groups(self) -> Ints | None:
        """The numbers, if a unit's rows can differ. Equal rows stay together once merged."""
        return None if self.summary is None or self.summary.basis == "copies" else self.numbers

    @property
    def firsts(self) -> Ints:
        """The first row of each unit."""
        return np.unique(self.numbers, return_index=True)[1]

    def take(self, rows: Ints) -> "Units":
        """Select rows by position."""
        return Units(self.numbers[rows], self.observations[rows], self.removed[rows], self.summary)

    def folds(
        self, labels: Ints, n_folds: int, random: np.random.RandomState | None = None
    ) -> Iterator[tuple[Ints, Ints]]:
        """Yield training and test rows that keep each unit whole; shuffled, given a generator.

        Units of equal rows have one class each, so their folds are stratified.
        """
        options = {"shuffle": random is not None, "random_state": random}
        if self.groups is not None:
            yield from GroupKFold(n_folds, **options).split(labels, None, self.groups)
            return
        firsts = self.firsts
        with warnings.catch_warnings():  # every score allows for a class that a fold lacks
            warnings.filterwarnings("ignore", "The least populated class")
            splits = list(StratifiedKFold(n_folds, **options).split(firsts, labels[firsts]))
        for _, test in splits:
            tested = np.isin(self.numbers, self.numbers[firsts[test]])
            yield np.flatnonzero(~tested), np.flatnonzero(tested)


def find_units(
    columns: Sequence[Column],
    labels: Ints,
    weights: Floats | None = None,
    groups: Groups = None,
    search: bool = False,
) -> Units:
    """Find the units of a table that has no identifiers. A ``search`` that finds some says so."""
    n_rows, summary = len(labels), None
    distinct = firsts = np.arange(n_rows)
    if weights is not None or n_rows <= _MOST_ROWS or not _seem_distinct(columns, labels):
        marks = labels if groups is None or groups is False else labels + groups * n_rows
        distinct = pd.factorize(hash_rows(columns, marks))[0]
        firsts = np.unique(distinct, return_index=True)[1]
    originals = columns if len(firsts) == n_rows else [column.take(firsts) for column in columns]
    if groups is None and search and (found := search_units(originals, labels[firsts])):
        groups, summary = found[0][distinct], found[1]
        warn(summary.sentence)

    weights = np.ones(n_rows) if weights is None else weights
    counted = len(firsts) == n_rows or not (weights % 1).any()  # fractions, if no row repeats
    claimed = weights.round().clip(1, 2**31) if counted else np.ones(n_rows)
    units = Units(np.arange(n_rows), claimed, weights / claimed)
    if groups is False:
        return units
    units = _with_copies(units, distinct, originals, labels[firsts])
    if groups is None:
        return units
    effect = _design_effect(columns, labels, weights, units.removed, groups)
    summary = summary or UnitSummary("groups", (), len(np.unique(groups)))
    return Units(groups, units.observations / effect, units.removed, summary)


def units_in(
    frame: pd.DataFrame, labels: Ints, weights: Floats | None, groups: Groups, search: bool
) -> Units:
    """Find the units of a raw table, even if its rows have identifiers of their own."""
    columns = []
    for position, (name, series) in enumerate(frame.items()):
        with suppress(TypeError, ValueError):  # another package's learner may take such a column
            if not identifies(column := read_column(name, series), leading=not position):
                columns.append(as_one_spelling(column))
    return find_units(columns, labels, weights, groups, search)


def as_one_spelling(column: Column) -> Column:
    """Merge the spellings of each text, as the learners do."""
    if isinstance(column, Numbers) or column.declared:
        return column
    return column.renamed(respellings(column.rows_by_value(None)))


def _with_copies(units: Units, distinct: Ints, columns: Sequence[Column], labels: Ints) -> Units:
    """Join the copies among rows, given which of some distinct rows and labels each one is."""
    counts = np.bincount(distinct, units.observations).astype(np.float64)
    allowed = _observations(columns, labels, counts) if counts.max(initial=0) > 1 else counts
    excess = np.bincount(labels, counts - allowed)
    if (excess <= 1 + _FEW_COPIES * np.bincount(labels, counts)).all():
        return units
    turns = pd.Series(distinct).groupby(distinct).cumcount().to_numpy() % allowed[distinct]
    return Units(
        pd.factorize(distinct * len(distinct) + turns.astype(np.int64))[0],
        units.observations * (allowed / counts)[distinct],
        (np.bincount(distinct, units.observations * units.removed) / allowed)[distinct],
        UnitSummary("copies", (), int(allowed.sum())),
    )


def _observations(columns: Sequence[Column], labels: Ints, counts: Floats) -> Floats:
    """Count the separate observations among the repeats of each distinct row with its class.

    A row counts as no more than chance could give it, from the frequency of each of its values in
    its class. But equal rows are no copies of one if their labels differ, or if they are a large
    block. Those are only divided by the number of copies that is usual in their class.
    """
    reduced = counts / _common_divisors(counts, labels)[labels]
    logs = sum(_log_shares(column, labels, reduced) for column in columns)
    expected = np.exp(logs) * np.bincount(labels, reduced)[labels]
    allowed = np.minimum(reduced, 1 + np.floor(_ALLOWANCE * expected + 1e-9))
    equal = pd.factorize(hash_rows(columns, np.zeros(len(labels), np.int64)))[0]
    block = counts > max(_BLOCK_SHARE * counts.sum(), _BLOCK_ROWS)
    separate: Bools = (np.bincount(equal)[equal] > 1) | block
    usual = pd.Series(np.where(separate, 1.0, counts / allowed)).groupby(labels).transform("median")
    return np.where(separate, np.ceil(counts / usual.to_numpy()), allowed)


def _design_effect(
    columns: Sequence[Column], labels: Ints, weights: Floats, removed: Floats, groups: Ints
) -> float:
    """Estimate how many observations in groups are worth one independent one (Kish, 1965).

    It is the variance of a column's covariance with the class, summed by group over that summed by
    observation, for the median column. So it is high only if the rows of a group are alike in both.
    """

    def centred(values: np.ndarray) -> Floats:
        return values - np.average(values, weights=weights)

    errors, ratios = centred(labels == np.bincount(labels, weights).argmax()), [1.0]
    for column in columns[:: 1 + len(columns) // _MOST_COLUMNS]:
        products = centred(errors * centred(_halves(column, weights)))
        if (apart := (weights * removed * products**2).sum()) > 0:
            ratios.append((np.bincount(groups, weights * products) ** 2).sum() / apart)
    return max(1.0, round(float(np.median(ratios)), 1))


def _seem_distinct(columns: Sequence[Column], labels: Ints) -> bool:
    """Draw so many rows that, were a twentieth of all rows copies, twenty pairs would be drawn."""
    drawn = np.random.default_rng(0).choice(len(labels), int(20 * len(labels) ** 0.5), False)
    keys = hash_rows([column.take(drawn) for column in columns], labels[drawn])
    return len(keys) - len(np.unique(keys)) < 4


def _log_shares(column: Column, labels: Ints, counts: Floats) -> Floats:
    """Give the logarithm of the share of each row's value in its class."""
    cells = pd.factorize(value_codes(column) * (labels.max() + 1) + labels)[0]
    return np.log(np.bincount(cells, counts)[cells] / np.bincount(labels, counts)[labels])


def _common_divisors(counts: Floats, labels: Ints) -> Floats:
    """Find how often each class as a whole was repeated."""
    divisors = np.zeros(labels.max() + 1, np.int64)
    np.gcd.at(divisors, labels, counts.astype(np.int64))
    whole = np.gcd.reduce(divisors) if len(counts) >= 2 * _FEWEST_MULTIPLES else 1
    return np.where(np.bincount(labels) >= _FEWEST_MULTIPLES, divisors, whole) * 1.0


def _halves(column: Column, weights: Floats) -> np.ndarray:
    """Split a column in two: numbers at their median, states into the commonest and the rest."""
    if isinstance(column, Numbers):
        some = column.series.iloc[:: 1 + len(column) // _MOST_ROWS].dropna().sort_values()
        above = (
            column.series > some.iloc[(len(some) - 1) // 2] if len(some) else column.series.isna()
        )
        return above.to_numpy(bool, na_value=False)
    codes = value_codes(column)
    return codes == np.bincount(codes, weights).argmax()
