import math

import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy
from sklearn.datasets import load_iris
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import messy_table

from pgm_tan import CITAN, Discretizer


def mdl_by_the_book(x, y):
    def bits(labels):
        return entropy(np.bincount(labels), base=2)

    def cost(cut):
        return sum(side.mean() * bits(y[side]) for side in (x <= cut, x > cut))

    distinct = np.unique(x)
    if len(distinct) < 2:
        return []
    cut = min((distinct[1:] + distinct[:-1]) / 2, key=lambda cut: round(cost(cut), 10))
    left, k = x <= cut, len(set(y))
    sides = sum(len(set(y[side])) * bits(y[side]) for side in (left, ~left))
    if bits(y) - cost(cut) <= (math.log2((len(x) - 1) * (3**k - 2)) - k * bits(y) + sides) / len(x):
        return []
    return [*mdl_by_the_book(x[left], y[left]), cut, *mdl_by_the_book(x[~left], y[~left])]


def cuts_of(x, y=None, weights=None, **options):
    return Discretizer(**options).fit(pd.DataFrame({"x": x}), y, weights).cut_points_.get("x")


@pytest.mark.parametrize("seed", range(8))
def test_mdl_equals_the_textbook_recursion(seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 2 + seed % 3, 150)
    x = (2 * y + rng.normal(size=150)).round(1)
    assert cuts_of(x, y) == pytest.approx(mdl_by_the_book(x, y))
    assert cuts_of(x, y)


def test_iris_has_wekas_cuts():
    cuts = Discretizer().fit(*load_iris(return_X_y=True)).cut_points_
    weka = [[5.55, 6.15], [2.95, 3.35], [2.45, 4.75], [0.8, 1.75]]
    np.testing.assert_allclose([cuts[f"x{j}"] for j in range(4)], weka)


@pytest.mark.parametrize("method", ["mdl", "frequency", "width"])
def test_weights_equal_repeated_rows(method):
    X, y = messy_table()
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    repeated = cuts_of(X["income"].repeat(weights), y.repeat(weights), method=method)
    assert cuts_of(X["income"], y, weights, method=method) == repeated


def test_equal_frequency_and_width():
    x = [0.5, 1.5, 2.5, 3.5, 4.5, 12.5, np.nan]
    assert cuts_of(x, method="frequency", n_bins=3) == [2, 4]
    assert cuts_of(x, method="width", n_bins=3) == [4.5, 8.5]
    assert cuts_of([0.5] * 9 + [1.5], method="frequency") == [1]
    assert cuts_of([0.5] * 9, method="width") == []


def test_extreme_values_get_finite_cuts_that_separate_them():
    assert cuts_of([-np.inf, 0.5, 2.5, np.inf], [0, 0, 1, 1]) == [1.5]
    assert cuts_of([np.inf, -np.inf], [0, 1]) == []
    assert cuts_of([-1.7e308, 1.7e308], method="width", n_bins=2, kinds={"x": "numeric"}) == [0]
    low = np.nextafter(0.1, 1)
    assert cuts_of([low, np.nextafter(low, 1)], [0, 1]) == [low]


def test_own_cuts_need_no_labels_and_close_on_the_right():
    X = pd.DataFrame({"x": [1, 2, 3], "text": list("abc")}, index=[7, 7, 5])
    discretizer = Discretizer(cuts={"x": [3, 2]}).fit(X)
    binned = discretizer.transform(X.assign(x=[-99, 2, None]))
    assert list(binned["x"].cat.categories) == ["(-inf, 2]", "(2, 3]", "(3, inf)"]
    assert binned["x"].cat.ordered and binned["x"].cat.codes.tolist() == [0, 0, -1]
    pd.testing.assert_series_equal(binned["text"], X["text"])


def test_labels_are_short_but_distinct():
    cuts = {"x": [1 / 3, 1.00000001, 1.00000002], "y": [0.1 + 0.2, 1234567.5]}
    X = pd.DataFrame({"x": [1.0], "y": [1.0]})
    binned = Discretizer(cuts=cuts).fit_transform(X)
    assert binned["x"].cat.categories[2] == "(1.00000001, 1.00000002]"
    assert binned["y"].cat.categories[1] == "(0.3, 1234567.5]"


def test_in_a_pipeline_it_gives_the_same_model():
    X, y = messy_table()
    piped = make_pipeline(Discretizer(), CITAN()).fit(X, y)
    np.testing.assert_array_equal(piped.predict_proba(X), CITAN().fit(X, y).predict_proba(X))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "best"}, "method 'best'.*'mdl'"),
        ({"n_bins": 1}, "n_bins"),
        ({"cuts": {"incom": [1]}}, "Did you mean 'income'"),
        ({"cuts": {"income": 3}}, "cuts of column 'income'"),
        ({"kinds": {"income": "text"}}, "'income'.*'categorical'"),
        ({"kinds": {"colour": "numeric"}}, "'colour' is numeric, but holds"),
        ({"kinds": {"rooms": "categorical"}, "cuts": {"rooms": [1]}}, "'rooms' is categorical and"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        Discretizer(**options).fit(*messy_table())


@parametrize_with_checks([Discretizer(), Discretizer(method="frequency")])
def test_estimator_checks(estimator, check):
    check(estimator)
