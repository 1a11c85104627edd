import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom
from sklearn.linear_model import LogisticRegression
from support import loan_table, messy_table

from pgm_tan import CITAN, BoostedNetwork, NaiveBayes, bootstrap

# One state, so each answer is the share of a class, which in new tables is binomial.
SAME, LABELS = [["a"]] * 100, [1] * 30 + [0] * 70


def interval(*data, learner=None, **options):
    result = bootstrap(
        learner or NaiveBayes(alpha=1e-9), *data, n_resamples=80, n_jobs=1, **options
    )
    return result.intervals([["a"]], confidence=0.8).loc[0, ["low_1", "p_1", "high_1"]].tolist()


def binomial(rows):
    return pytest.approx(binom.ppf([0.1, 0.5, 0.9], rows, 0.3) / rows, abs=0.25 / rows**0.5)


def test_the_interval_of_a_share_is_the_binomials():
    assert interval(SAME, LABELS) == binomial(100)


def test_whole_weights_count_as_rows_and_relative_ones_do_not():
    assert interval(SAME[:2], [1, 0], sample_weight=[3000, 7000]) == binomial(10_000)
    relative = NaiveBayes(alpha=1e-9, weights="relative")
    assert interval(SAME, LABELS, learner=relative, sample_weight=[100] * 100) == binomial(100)


def test_copies_within_a_group_add_no_certainty():
    assert interval(SAME * 20, LABELS * 20, groups=[*range(100)] * 20) == binomial(100)


def test_refits_that_hold_rows_out_do_not_learn_noise():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 3)), rng.integers(0, 2, 400)
    found = bootstrap("boosted", X, y, n_resamples=5).intervals(X)
    assert (found["high_1"] - found["low_1"]).mean() < 0.2  # drawn with replacement, over 0.3


def test_a_true_arc_is_sure_and_one_of_chance_is_not():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 2, (300, 5)), columns=list("abcde"))
    X["b"] = X["a"] ^ (rng.random(300) < 0.1)
    y = rng.integers(0, 2, 300)
    arcs = bootstrap("ci-tan", X, y, n_resamples=30).arcs
    assert arcs.iloc[0].tolist() == ["a", "b", 1.0, 1.0, True]
    assert arcs["confidence"].sum() == pytest.approx(4) and arcs["confidence"][1:].mean() < 0.5
    listed = arcs.loc[arcs["in_model"], ["parent", "child"]].itertuples(index=False, name=None)
    assert set(listed) == set(CITAN().fit(X, y).arcs_)


@pytest.mark.parametrize("learner", ["auc-sp", "aode", BoostedNetwork(max_attributes=2)])
def test_no_result_depends_on_n_jobs_and_a_class_of_one_row_stays(learner):
    X, y = messy_table(rows=60)
    y.iloc[0] = "rare"
    one, two = (bootstrap(learner, X, y, n_resamples=2, n_jobs=n) for n in (1, 2))
    pd.testing.assert_frame_equal(one.arcs, two.arcs)
    pd.testing.assert_frame_equal(one.intervals(X), two.intervals(X), check_exact=True)
    assert (one.intervals(X)["low_rare"] > 0).all() and one.intervals(X).index.equals(X.index)
    assert ("changes_odds" in one.arcs) == isinstance(learner, BoostedNetwork)


def test_a_row_number_stays_out_of_every_refit():
    loans = loan_table(rows=60).sort_values("bad", ignore_index=True).reset_index(names="n")
    y = loans.pop("bad")
    with pytest.warns(UserWarning, match="identifier") as heard:
        result = bootstrap("ci-tan", loans, y, n_resamples=10)
    assert len(heard) == 1 and "n" not in result.arcs[["parent", "child"]].to_numpy()
    assert result.intervals(loans).equals(result.intervals(loans.drop(columns="n")))


def test_a_prior_that_refits_would_lose_is_pointed_out():
    rare = NaiveBayes().fit(SAME, LABELS).with_prior({0: 0.99, 1: 0.01})
    with pytest.warns(UserWarning, match="with_prior"):
        bootstrap(rare, SAME, LABELS, n_resamples=2)


def test_mistakes_are_named():
    with pytest.raises(TypeError, match="not a LogisticRegression"):
        bootstrap(LogisticRegression(), SAME, LABELS)
    with pytest.raises(ValueError, match="n_resamples"):
        bootstrap("nb", SAME, LABELS, n_resamples=1)
    with pytest.raises(ValueError, match="one group"):
        bootstrap("nb", SAME, LABELS, groups=[0] * 100)
    with pytest.raises(ValueError, match="confidence"):
        bootstrap("nb", SAME, LABELS, n_resamples=2).intervals(SAME, confidence=95)
