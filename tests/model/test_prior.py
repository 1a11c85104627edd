import numpy as np
import pytest

from pgm_tan import CITAN, evaluate, load

RARE = {"yes": 0.02, "no": 0.98}


@pytest.mark.parametrize("kind", ["tan", "drawn", "boosted", "aode", "ensemble"])
def test_every_rows_odds_change_by_bayes_rule(fit, table, kind, tmp_path):
    model, X = fit(kind), table[0][:50].mask(np.random.default_rng(0).random((50, 5)) < 0.3)
    before = model.predict_proba(X)
    single = hasattr(
        model, "query"
    )  # for which an absent value is never the state of missing values
    prior = model.query("late") if single else list(model.predict_one({}).values())
    expected = before * [0.98, 0.02] / np.array(prior)
    model.with_prior(RARE).save(tmp_path / "rare.json")
    found = load(tmp_path / "rare.json").predict_proba(X)
    np.testing.assert_allclose(found, expected / expected.sum(axis=1, keepdims=True))
    np.testing.assert_array_equal(model.predict_proba(X), before)


def test_a_balanced_sample_with_the_true_prior_is_the_populations_model():
    X, y = [["a"], ["a"], ["b"], ["a"], ["b"], ["b"]], ["no"] * 3 + ["yes"] * 3
    population = CITAN(alpha=1e-9).fit(X, y, sample_weight=[4] * 3 + [1] * 3)
    balanced = CITAN(alpha=1e-9).fit(X, y).with_prior({"no": 0.8, "yes": 0.2})
    np.testing.assert_allclose(balanced.predict_proba(X), population.predict_proba(X))


def test_the_training_scores_move_along_so_that_no_drift_shows(fit, table):
    assert evaluate(fit("tan").with_prior(RARE), table[0]).score_psi < 1e-3


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        ({"yes": 0.02}, "no share for 'no'"),
        ({"yes": 0.2, "no": 0.98}, "sum to 1.18"),
        ({"yes": 0, "no": 1}, "prior of 'yes'"),
        ({"yess": 0.5, "no": 0.5}, "Did you mean 'yes'"),
        ({"yes": 0.25, "YES": 0.25, "no": 0.5}, "twice"),
    ],
)
def test_a_bad_prior_is_named(fit, prior, message):
    with pytest.raises(ValueError, match=message):
        fit("tan").with_prior(prior)
