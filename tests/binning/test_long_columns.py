"""The shortcuts for long columns of numbers give what the plain ways do."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy

from pgm_tan import Discretizer
from pgm_tan._data.binning.cuts import SortedColumn, mdl_cuts

COLUMNS = {
    "spread": lambda rng, n: rng.normal(size=n),
    "tied": lambda rng, n: rng.integers(-20, 20, n) * 1.0,
    "mostly zero": lambda rng, n: rng.normal(size=n) * (rng.random(n) < 0.2),
    "apart in the last bits": lambda rng, n: (
        rng.choice([-1, 1], n) + rng.integers(n, size=n) * 4e-16
    ),
    "tiny": lambda rng, n: rng.integers(-n, n, n) * 5e-324,
}


def trying_every_split(x, by_class):
    """Give the last value below each of Fayyad and Irani's cuts, from sorted rows."""
    places, whole = np.flatnonzero(x[1:] > x[:-1]), by_class.sum(axis=0)
    if not len(places):
        return []
    sides = by_class.cumsum(axis=0)[places], by_class[::-1].cumsum(axis=0)[::-1][places + 1]
    costs = sum(side.sum(axis=1) * entropy(side, axis=1) for side in sides) / whole.sum()
    best, k = np.argmax(costs <= costs.min() + 1e-10), np.count_nonzero(whole)
    delta = sum(np.count_nonzero(s[best]) * entropy(s[best]) for s in sides) - k * entropy(whole)
    price = np.log(max(whole.sum() - 1, 1) * (3.0**k - 2)) + delta
    if entropy(whole) - costs[best] <= price / whole.sum():
        return []
    low, high = slice(places[best] + 1), slice(places[best] + 1, None)
    below, above = (trying_every_split(x[side], by_class[side]) for side in (low, high))
    return [*below, x[places[best]], *above]


@pytest.mark.parametrize("kind", COLUMNS)
@pytest.mark.parametrize(("classes", "weighted"), [(2, False), (2, True), (7, False), (7, True)])
def test_mdl_passes_over_no_better_split(kind, classes, weighted):
    rng, n = np.random.default_rng(classes), 5000
    x = COLUMNS[kind](rng, n)
    waves = np.sin(9 * pd.Series(x).rank(pct=True).to_numpy()) + rng.normal(size=n) / 2
    y, weights = pd.qcut(waves, classes, False), rng.lognormal(size=n) if weighted else np.ones(n)
    order = np.argsort(x)
    expected = trying_every_split(x[order], (np.eye(classes)[y] * weights[:, None])[order])
    assert [x[x <= cut].max() for cut in mdl_cuts(SortedColumn.of(x, y, weights))] == expected
    assert len(expected) >= 2


@pytest.mark.parametrize("kind", COLUMNS)
def test_rows_are_sorted_with_their_labels(kind):
    x = COLUMNS[kind](np.random.default_rng(0), 1024)
    column = SortedColumn.of(x, np.arange(1024), None)
    np.testing.assert_array_equal(column.values, np.sort(x))
    np.testing.assert_array_equal(x[column.labels], column.values)
    assert len(set(column.labels)) == 1024


@pytest.mark.parametrize("n_cuts", [0, 1, 7, 8, 100])
def test_numbers_get_the_bins_that_pandas_gives(n_cuts):
    cuts = np.arange(n_cuts) / 2
    x = np.random.default_rng(0).choice([*np.arange(-4, 210) / 4, np.nan, np.inf, -np.inf], 50_001)
    table = pd.DataFrame({"x": x})
    found = Discretizer(method="width", cuts={"x": cuts}).fit(table).transform(table)["x"]
    expected = pd.cut(x, [-np.inf, *cuts, np.inf], include_lowest=True)
    np.testing.assert_array_equal(found.cat.codes, expected.codes)
