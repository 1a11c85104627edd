"""Finding the rows of one entity, such as a customer, where the table does not say which they are.

There are two candidates: rows with the same values in some columns, the *key*, and rows whose
numbers are all nearly the same. Either is accepted only if a row's unit predicts its class far
better than a model that never saw the unit does. A random split would then leak.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from pgm_tan._counting.distinct_rows import mix
from pgm_tan._support.arrays import Floats, Ints
from pgm_tan._tables.columns import Categories, Column, Numbers, in_order
from pgm_tan._tables.groups import UnitSummary

_MOST_ROWS, _FOREST_ROWS, _MOST_CLASSES = 20_000, 6_000, 100
_FEWEST_UNITS, _UNITS_PER_CLASS = 20, 4  # of two rows or more; fewer are the states of a category
# The loss given the unit must be under this share of the model's, less 2 / sqrt(units) since the
# search flatters few of them; and it must be lower by this share of the base rate's loss.
_RATIO, _MARGIN = 0.65, 0.15
# Rows must agree on a key of several columns this many times as often as independent columns would
# make them. Otherwise its values are the cells of an interaction.
_BEYOND_CHANCE = 2.0
_COMMON_SHARE, _COMMON_TIMES = 0.1, 10  # of the rows, and times a mean unit: "none" or 0, no entity
_MANY_VALUES = 1_000  # in a sample; a random one would then break up small units
_FINE_VALUES, _PROBES, _NEIGHBOURS = 100, 64, 64
_WIDE_SPACING = (
    11.0  # times the median gap among a row's neighbours, which chance gives one row in thirty
)
_FEWEST_NUMBERS, _MOST_NUMBERS = 3, 12  # columns in which to seek near copies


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
    fine = ranks.max(axis=1) > min(_FINE_VALUES, len(rows) / 2)  # a lattice has gaps of its own
    measured = [j for j in np.flatnonzero(fine).tolist() if type(columns[j]) is Numbers]
    measured = sorted(sorted(measured, key=lambda j: -ranks[j].max())[:_MOST_NUMBERS])
    if len(measured) >= _FEWEST_NUMBERS:
        chosen, in_turn = [columns[j] for j in measured], rows[np.lexsort(ranks[measured])]
        if (near := _near_copies(chosen, labels, in_turn[:: 1 + len(rows) // _PROBES])) is not None:
            rows = np.flatnonzero(near % (1 + len(near) // _MOST_ROWS) == 0)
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
    if len(labels) <= _MOST_ROWS:
        return np.arange(len(labels))
    rows = np.sort(np.random.default_rng(0).choice(len(labels), _MOST_ROWS, replace=False))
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
    return np.sort(np.argpartition(tickets, _MOST_ROWS)[:_MOST_ROWS])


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
    """Link the rows within a radius, if many probed rows have a wide gap among their neighbours.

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
