"""What the defaults do where the user has said nothing."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from support import loan_table, loss, normals

import pgm_tan
from pgm_tan import BoostedNetwork, NaiveBayes, Scorecard


def test_learn_network_boosts_and_explain_gives_shapley_values():
    rows = loan_table()
    X, model = rows.drop(columns="bad"), BoostedNetwork().fit(rows.drop(columns="bad"), rows["bad"])
    assert pgm_tan.learn_network(rows, "bad").states == model.to_pgmpy().states
    pd.testing.assert_frame_equal(model.explain(X), model.explain(X, method="shapley"))


@pytest.mark.parametrize("seed", range(3))
def test_a_few_missing_values_are_summed_out(seed):
    (X, y), (new, truth) = normals(3000, seed), normals(5000, 99)
    summed_out = loss(BoostedNetwork().fit(X, y), (new.assign(x0=np.nan), truth))
    X.loc[:2, "x0"] = np.nan
    model = BoostedNetwork().fit(X, y)
    assert loss(model, (new.assign(x0=np.nan), truth)) == pytest.approx(summed_out, abs=0.005)


def test_a_few_missing_values_that_go_with_the_class_are_evidence():
    X, y = normals(1000, 0, 3, lambda X: X.x0 - 2.5)
    X.loc[np.flatnonzero(y)[:15], "x0"] = np.nan
    assert BoostedNetwork().fit(X, y).predict_one({"x0": None})[1] > 0.5


def dated(first_day, n_days, rate):
    rng = np.random.default_rng(0)
    days = first_day + rng.integers(n_days, size=6000)
    X = pd.DataFrame({"day": pd.Timestamp("2021-01-01") + pd.to_timedelta(days, "D")})
    return X.assign(x=rng.normal(size=6000)), rng.random(6000) < rate(days)


@pytest.mark.parametrize("years", [1, 2, 3])
@pytest.mark.parametrize("learner", [BoostedNetwork(), Scorecard()], ids=repr)
def test_later_dates_get_the_last_level_of_a_trend(learner, years):
    learner.fit(*dated(0, 365 * years, lambda days: 0.2 + 0.58 * days / (365 * years)))
    later = learner.predict_proba(dated(365 * years, 365, np.sin)[0])[:, 1]
    assert later.mean() == pytest.approx(0.76, abs=0.06)


def test_a_season_that_repeats_is_learned():
    def rate(days):
        return expit(1.5 * np.cos(2 * np.pi * days / 365))

    model, later = BoostedNetwork().fit(*dated(0, 1095, rate)), dated(1095, 365, rate)
    days = (later[0]["day"] - pd.Timestamp("2021-01-01")).dt.days
    assert np.corrcoef(model.predict_proba(later[0])[:, 1], rate(days))[0, 1] > 0.95


@pytest.mark.parametrize("scale", [1 / 300, 1234.5])
def test_fractional_weights_far_from_one_are_relative(scale):
    X, y = normals(300, 0, 3)
    weights = np.random.default_rng(0).uniform(0.5, 1.5, 300)
    expected = NaiveBayes().fit(X, y, weights / weights.mean()).predict_proba(X)
    np.testing.assert_allclose(NaiveBayes().fit(X, y, scale * weights).predict_proba(X), expected)
