"""Rows and weights that are not what the model takes them for get a warning, or a remedy."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.ensemble import AdaBoostClassifier
from support import fitted, loan_table

from pgm_tan import CITAN, NaiveBayes, PgmpyClassifier, load


def test_other_units_are_reported():
    loans = loan_table()
    model = fitted(CITAN(), loans)
    with pytest.warns(UserWarning, match="outside the range of training in 'income'"):
        model.predict_proba(loans.assign(income=loans["income"] / 100))
    model.predict_proba(loan_table(seed=1))


def test_unknown_labels_are_named():
    loans = loan_table()
    with pytest.warns(UserWarning, match=r"'no\.'"):
        assert fitted(CITAN(), loans).score(loans, loans["bad"] + ".") == 0


def test_a_count_above_those_of_training_names_the_remedy():
    model = fitted(NaiveBayes(), loan_table().assign(late=np.arange(300) % 4))
    with pytest.warns(UserWarning, match="kinds={'late': 'numeric'}"):
        assert model.predict_one({"late": 4}) == model.predict_one({})


def test_a_class_without_arcs_is_reported():
    loans = loan_table()
    with pytest.warns(UserWarning, match="'bad' has no arcs"):
        fitted(PgmpyClassifier(fitted(CITAN(), loans).arcs_), loans)


def test_missing_values_that_come_after_the_first_batch_are_reported():
    loans = loan_table()
    X, y = loans[["housing"]], loans["bad"]
    model = NaiveBayes(missing="state").partial_fit(X, y)
    with pytest.warns(UserWarning, match="first batch had no missing value in 'housing'"):
        model.partial_fit(X.mask(y == "yes", axis=0), y)


def test_survey_weights_are_reported_and_can_be_relative():
    loans, weights = loan_table(), np.random.default_rng(0).integers(50, 151, 300)
    with pytest.warns(UserWarning, match='weights="relative"'):
        as_counts = fitted(CITAN(), loans, sample_weight=weights)
    stated = fitted(CITAN(weights="frequency"), loans, sample_weight=weights)
    assert stated.cut_points_ == as_counts.cut_points_
    relative = fitted(CITAN(weights="relative"), loans, sample_weight=weights)
    scaled = fitted(CITAN(), loans, sample_weight=weights / weights.mean())
    assert_allclose(relative.predict_proba(loans), scaled.predict_proba(loans))


def test_balancing_weights_balance_the_classes():
    loans = loan_table(rows=3000).assign(bad=np.arange(3000) < 3)
    model = fitted(NaiveBayes(), loans, sample_weight=np.where(loans["bad"], 500, 1500 / 2997))
    assert model.predict_one({})[True] == pytest.approx(0.5)


def test_a_table_of_counts_gets_no_warning():
    table = pd.DataFrame({"sky": ["sun", "sun", "rain"], "bad": [0, 1, 1]})
    model = fitted(NaiveBayes(), table, sample_weight=[899, 49, 50])
    assert model.predict_one({})[0] == pytest.approx(0.9)


def test_adaboosts_weights_are_relative():
    X, y = load_iris(return_X_y=True)
    assert AdaBoostClassifier(CITAN(), n_estimators=5).fit(X, y).score(X, y) > 0.9


def test_a_wide_model_pickles_small_and_can_go_on_learning():
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 4, (400, 60)), rng.integers(0, 2, 400)
    kept = pickle.dumps(CITAN().fit(X[:200], y[:200]))
    assert len(kept) < 60 * 59 / 2 * 2 * 5 * 5 * 8 / 3  # a third of the pairs' counts as floats
    continued = pickle.loads(kept).partial_fit(X[200:], y[200:])
    assert_array_equal(continued.predict_proba(X), CITAN().fit(X, y).predict_proba(X))


def test_a_subclass_loads_as_its_parent(tmp_path):
    class Mine(CITAN):
        def __init__(self, note="", alpha=2.0):
            super().__init__(alpha=alpha)
            self.note = note

    loans = loan_table()
    model = fitted(Mine(), loans)
    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert type(loaded) is CITAN and loaded.alpha == 2
    assert_array_equal(loaded.predict_proba(loans), model.predict_proba(loans))


def test_a_joint_query_past_the_limit_is_refused_at_once():
    X = np.random.default_rng(0).integers(0, 5, (100, 12))
    model = NaiveBayes().fit(X, np.arange(100) % 2)
    with pytest.raises(ValueError, match="244,140,625"):
        model.query([f"x{j}" for j in range(12)])
