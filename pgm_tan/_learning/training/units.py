"""Units: the rows that are held out together, and how many independent observations they hold.

Units are the groups that the user gives; or else those that `search_units` finds; or else the
*copies* of each row. Equal rows are copies, one observation repeated or weighted, where the states
are so many that chance cannot have made them equal. All of it depends on the distinct rows and
their weights alone, so whole weights equal repeated rows.

The search has two candidates: rows with the same values in some columns, the *key*, and rows whose
numbers are all nearly the same. Either is accepted only if a row's unit predicts its class far
better than a model that never saw the unit does. A random split would then leak.
"""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from scipy.special import log_softmax
from sklearn.model_selection import GroupKFold, StratifiedKFold

from pgm_tan._data.binning.roles import identifies
from pgm_tan._data.spelling.text import respellings
from pgm_tan._data.tables.columns import Categories, Column, Numbers, in_order, read_column
from pgm_tan._data.tables.weights import UnitSummary
from pgm_tan._learning.training.sample import mix
from pgm_tan._support.messages import warn
from pgm_tan._support.types import Bools, Floats, Ints

Groups: TypeAlias = Ints | Literal[False] | None  # False declares the rows independent

_ALLOWANCE = 5  # times a row's expected count, since dependent columns make equal rows likelier
_FEW_COPIES = 0.05  # of a class: ordinary tables have as many, and they do no harm
_BLOCK_SHARE, _BLOCK_ROWS = 0.02, 20  # more equal rows than both are no copies of one
_FEWEST_MULTIPLES = 50  # rows, whose counts then share a divisor by no chance
_MOST_ROWS = 50_000  # beyond which a part of the table is looked at first
_MOST_COLUMNS = 30  # for the design effect

_SEARCHED_ROWS, _FOREST_ROWS, _MOST_CLASSES = 20_000, 6_000, 100
_FEWEST_UNITS, _UNITS_PER_CLASS = 20, 4  # of two rows or more; fewer are the states of a category
# The loss given the unit must be under this share of the model's, less 2 / sqrt(units) since the
# search overfits few of them; and it must be lower by this share of the base rate's loss.
_RATIO, _MARGIN = 0.65, 0.15
# Rows must agree on a key of several columns this many times as often as independent columns would
# make them. Otherwise its values are the cells of an interaction.
_BEYOND_CHANCE = 2.0
_COMMON_SHARE, _COMMON_TIMES = 0.1, 10  # of the rows, and times a mean unit: "none" or 0, no entity
_MANY_VALUES = 1_000  # in a sample; a random one would then break up small units
_FINE_VALUES, _PROBES, _NEIGHBOURS = 100, 64, 64
# Times the median spacing of a row's neighbours. Chance gives one row in thirty so wide a spacing.
_WIDE_SPACING = 11.0
_FEWEST_NUMBERS, _MOST_NUMBERS = 3, 12  # columns in which to seek near copies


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


def search_units(columns: Sequence[Column], labels: Ints) -> tuple[Ints, UnitSummary] | None:
    """Give each of some distinct rows the number of its unit, if the rows form units."""
    if len(labels) < 2 * _FEWEST_UNITS or labels.max() >= _MOST_CLASSES or not columns:
        return None
    rows = _sample(columns, labels)
    ranks = np.array([_ranks(column.take(rows)) for column in columns])
    if key := _best_key(ranks, labels[rows]):
        found = _numbered(ranks[key])
        if _leaks(ranks, labels[rows], _without_common(found)):
            chosen = [columns[j] for j in sorted(key)]
            return _summarised("key", chosen, _numbered([_ranks(column) for column in chosen]))
    # The points of a coarse lattice have wide spacings without being copies.
    fine = ranks.max(axis=1) > min(_FINE_VALUES, len(rows) / 2)
    measured = [j for j in np.flatnonzero(fine).tolist() if type(columns[j]) is Numbers]
    measured = sorted(sorted(measured, key=lambda j: -ranks[j].max())[:_MOST_NUMBERS])
    if len(measured) >= _FEWEST_NUMBERS:
        chosen, in_turn = [columns[j] for j in measured], rows[np.lexsort(ranks[measured])]
        if (near := _near_copies(chosen, labels, in_turn[:: 1 + len(rows) // _PROBES])) is not None:
            rows = np.flatnonzero(near % (1 + len(near) // _SEARCHED_ROWS) == 0)
            ranks = np.array([_ranks(column.take(rows)) for column in columns])
            if _leaks(ranks, labels[rows], _without_common(_numbered([near[rows]]))):
                return _summarised("near copies", chosen, near)
    return None


def hash_rows(columns: Sequence[Column], labels: Ints) -> np.ndarray:
    """Hash each row with its label to 64 bits."""
    keys = mix(labels.astype(np.uint64), np.uint64(1))
    for column in columns:
        if isinstance(column, Categories):
            mix(keys, column.codes.astype(np.uint64))
        else:
            mix(keys, pd.util.hash_pandas_object(column.series, index=False).to_numpy())
    return keys


def value_codes(column: Column) -> Ints:
    """Number a column's values from 1, with 0 for a missing value."""
    codes = column.codes if isinstance(column, Categories) else pd.factorize(column.series)[0]
    return codes.astype(np.int64) + 1


def _ranks(column: Column) -> Ints:
    """Do the same in the values' order, so that the order of the rows does not matter."""
    if isinstance(column, Numbers):
        return pd.factorize(column.series, sort=True)[0].astype(np.int64) + 1
    places = {value: place for place, value in enumerate(in_order(column.values), 1)}
    return np.array([*map(places.__getitem__, column.values), 0])[column.codes]


def _numbered(ranks: Sequence[Ints] | Ints) -> Ints:
    """Number the combinations of some columns' ranks from 0, in their order."""
    numbers = np.zeros(len(ranks[0]), np.int64)
    for own in ranks:
        numbers = pd.factorize(numbers * (own.max() + 1) + own, sort=True)[0]
    return numbers


def _without_common(units: Ints) -> Ints:
    """Make each row of a very common value a unit of its own."""
    sizes = np.bincount(units)
    common = sizes > max(_COMMON_SHARE * len(units), _COMMON_TIMES * sizes.mean())
    return _numbered([units, np.arange(len(units)) * common[units]]) if common.any() else units


def _summarised(basis: str, columns: Sequence[Column], units: Ints) -> tuple[Ints, UnitSummary]:
    units = _without_common(units)
    return units, UnitSummary(basis, tuple(c.name for c in columns), int(units.max()) + 1)


def _sample(columns: Sequence[Column], labels: Ints) -> Ints:
    """Draw rows at random, or whole values of the many-valued column that predicts best."""
    if len(labels) <= _SEARCHED_ROWS:
        return np.arange(len(labels))
    rows = np.sort(np.random.default_rng(0).choice(len(labels), _SEARCHED_ROWS, replace=False))
    base = _loss_given(np.zeros(len(rows), np.int64), labels[rows])
    drawn = ((column, value_codes(column.take(rows))) for column in columns)
    losses = [
        (_loss_given(codes, labels[rows]), position, column)
        for position, (column, codes) in enumerate(drawn)
        if len(pd.unique(codes)) > _MANY_VALUES
    ]
    if not losses or min(losses)[0] > base - 1e-3:
        return rows
    tickets = hash_rows([min(losses)[2]], np.zeros(len(labels), np.int64))
    return np.sort(np.argpartition(tickets, _SEARCHED_ROWS)[:_SEARCHED_ROWS])


def _loss_given(units: Ints, labels: Ints) -> float:
    """Predict each label by the other rows of its unit, with half a pseudo-count of the prior."""
    prior = np.bincount(labels) / len(labels)
    cells = units * len(prior) + labels
    same, others = np.bincount(cells)[cells] - 1, np.bincount(units)[units] - 1
    return round(float(-np.log((same + prior[labels] / 2) / (others + 0.5)).mean()), 9)


def _best_key(ranks: Ints, labels: Ints) -> list[int]:
    """Add columns greedily while the leave-one-out loss falls. Give the last plausible key."""
    units = np.zeros(len(labels), np.int64)
    least, chosen, key = _loss_given(units, labels), list[int](), list[int]()
    by_chance = 1.0  # the share of the pairs of rows that would agree on the chosen columns
    while True:
        finer = (pd.factorize(units * (own.max() + 1) + own)[0] for own in ranks)
        loss, best = min((_loss_given(each, labels), j) for j, each in enumerate(finer))
        if loss > 0.99 * least:
            return key
        least, units = loss, _numbered([units, ranks[best]])
        chosen.append(best)
        by_chance *= _agreement(ranks[best])
        if len(chosen) == 1 or _agreement(units) > _BEYOND_CHANCE * by_chance:
            key = chosen.copy()


def _agreement(codes: Ints) -> float:
    """The share of the pairs of rows that have the same code."""
    sizes = np.bincount(codes)
    return float((sizes * (sizes - 1)).sum() / (len(codes) * (len(codes) - 1)))


def _near_copies(columns: Sequence[Column], labels: Ints, probes: Ints) -> Ints | None:
    """Link the rows within a radius, if many probed rows have a wide spacing of their neighbours.

    Where rows are scattered at random, k log(d[k + 1] / d[k]) has one exponential distribution for
    every k, with d[k] the distance to the k-th neighbour.
    """
    from scipy.sparse import coo_array, csgraph
    from scipy.spatial import KDTree
    from sklearn.neighbors import NearestNeighbors

    points = np.array([_standardised(column.numbers()) for column in columns]).T.copy()
    nearest = NearestNeighbors(algorithm="brute").fit(points)
    distances, neighbours = nearest.kneighbors(points[probes], min(_NEIGHBOURS, len(points)))
    logs = np.log(distances[:, 1:].round(6) + 1e-6)
    spacings = np.diff(logs) * np.arange(1, logs.shape[1])
    each, widest = np.arange(len(probes)), spacings.argmax(axis=1)
    if (
        wide := spacings[each, widest] > _WIDE_SPACING * np.median(spacings, axis=1)
    ).mean() < 1 / 3:
        return None
    differ = (labels[neighbours[:, 1:]] != labels[probes, None])[wide]
    inside = np.arange(logs.shape[1]) <= widest[wide, None]
    if differ[inside].mean() >= differ[~inside].mean() / 2:  # the search of all rows is slow
        return None
    radius = np.exp(np.median((2 * logs[each, widest] + logs[each, widest + 1])[wide]) / 3)
    near = KDTree(points).query(points, 8, distance_upper_bound=radius)[1]
    rows, places = np.nonzero(near < len(points))
    links = coo_array((np.ones(len(rows)), (rows, near[rows, places])), (len(points),) * 2)
    return csgraph.connected_components(links, directed=False)[1].astype(np.int64)


def _standardised(numbers: Floats) -> Floats:
    """Scale to a variance of 1, with the mean for a missing value."""
    numbers = np.where(known := np.isfinite(numbers), numbers, 0.0)
    numbers /= np.abs(numbers).max() or 1.0  # so that no square overflows
    numbers -= known * (numbers.sum() / max(known.sum(), 1))
    return numbers / (numbers.std() or 1.0)


def _leaks(ranks: Ints, labels: Ints, units: Ints) -> bool:
    """Tell whether a row's own unit predicts it far better than other units do."""
    labels = np.unique(labels, return_inverse=True)[1]
    n_units = np.count_nonzero(np.bincount(units) > 1)
    if n_units < max(_FEWEST_UNITS, _UNITS_PER_CLASS * (labels.max() + 1)):
        return False
    given, base = _loss_given(units, labels), _loss_given(0 * units, labels)
    if given >= (ratio := _RATIO - 2 / n_units**0.5) * base:
        return False
    order = np.lexsort((*ranks[:32], labels, units))
    order = order[units[order] % (1 + len(units) // _FOREST_ROWS) == 0] if n_units > 500 else order
    unseen = min(base, _loss_on_new_units(ranks.T[order], labels[order], units[order]))
    return bool(given < min(ratio * unseen, unseen - _MARGIN * base))


def _loss_on_new_units(points: Ints, labels: Ints, units: Ints) -> float:
    """Cross-validate a small forest on folds of whole units, at its best temperature."""
    from sklearn.ensemble import ExtraTreesClassifier

    labels = np.unique(labels, return_inverse=True)[1]
    prior, n_tried = np.bincount(labels) / len(labels), min(1 + points.shape[1] // 2, 32)
    folds = np.random.default_rng(0).permutation(units.max() + 1)[units] % 3
    proba = np.zeros((len(labels), len(prior)))
    for held in folds == np.arange(3)[:, None]:
        forest = ExtraTreesClassifier(16, min_samples_leaf=2, max_features=n_tried, random_state=0)
        forest.fit(points[~held], labels[~held])
        proba[np.ix_(held, forest.classes_)] = forest.predict_proba(points[held])
    evidence, own = np.log(proba / prior + 0.02), (np.arange(len(labels)), labels)
    logs = (log_softmax(np.log(prior) + k * evidence, axis=1) for k in (0.25, 0.5, 1, 2, 4))
    return min(float(-each[own].mean()) for each in logs)
