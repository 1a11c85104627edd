import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.calibration import calibration_curve

from pgm_tan import metrics


def scores_of(ranking):
    """Scores for the rows ---...+++ that put them in the given rising order."""
    return np.argsort([sign == "+" for sign in ranking], kind="stable")


def staircase(ranking):
    """How many positives outscore each negative."""
    return np.array([ranking[i:].count("+") for i, sign in enumerate(ranking) if sign == "-"])


def test_dominance_of_untied_rankings_is_that_of_their_staircases():
    random, y, verdicts = np.random.default_rng(0), [0] * 3 + [1] * 4, set()
    for _ in range(100):
        one, other = ("".join(random.permutation(list("---++++"))) for _ in range(2))
        lead = staircase(one) - staircase(other)
        expected = ["equal", "first", "second", "cross"][(lead > 0).any() + 2 * (lead < 0).any()]
        assert metrics.roc_dominance(y, scores_of(one), scores_of(other)) == expected
        verdicts.add(expected)
    assert len(verdicts) == 4


def test_tied_scores_make_a_slope():
    y, flat = [0, 0, 1, 1], [5, 5, 5, 5]
    assert metrics.roc_dominance(y, flat, [1, 2, 1, 2]) == "equal"
    assert metrics.roc_dominance(y, flat, [2, 3, 1, 4]) == "cross"
    assert metrics.roc_dominance(y, flat, [-np.inf, 3, 2, np.inf]) == "second"


def test_rivals_must_rank_the_same_class():
    scores = pd.DataFrame({"a": [0.9, 0.2], "b": [0.1, 0.8]})
    with pytest.raises(ValueError, match="positive="):
        metrics.roc_dominance(["a", "b"], scores, scores[["b", "a"]])
    assert metrics.roc_dominance(["a", "b"], scores, scores[["b", "a"]], positive="a") == "equal"


def test_delong_matches_the_covariance_of_all_pairs():
    random = np.random.default_rng(1)
    y = random.random(60) < 0.4
    scores = np.round(random.normal(size=60) + random.normal(size=(2, 60)) + y * [[1], [0.3]])
    wins = (np.sign(scores[:, y, None] - scores[:, None, ~y]) + 1) / 2
    areas = wins.mean(axis=(1, 2))
    cov = np.cov(wins.mean(axis=2)) / y.sum() + np.cov(wins.mean(axis=1)) / (~y).sum()

    error = np.sqrt(cov[0, 0])
    assert metrics.auc_interval(y, scores[0], confidence=0.9) == pytest.approx(
        (areas[0], error, *norm.interval(0.9, areas[0], error))
    )
    gap, error = areas[0] - areas[1], np.sqrt(cov[0, 0] + cov[1, 1] - 2 * cov[0, 1])
    assert metrics.auc_test(y, *scores) == pytest.approx(
        (gap, error, 2 * norm.sf(abs(gap) / error))
    )


def test_the_interval_covers_the_true_auc_as_often_as_it_says():
    random, y, truth = np.random.default_rng(2), np.arange(200) % 2, norm.cdf(1 / np.sqrt(2))
    intervals = [metrics.auc_interval(y, y + random.normal(size=200)) for _ in range(400)]
    assert 0.92 < np.mean([i.low < truth < i.high for i in intervals]) < 0.98


def test_delong_without_any_variance():
    y, scores = [0, 0, 1, 1], np.arange(4)
    assert metrics.auc_test(y, scores, scores * 2) == (0, 0, 1)
    assert metrics.auc_test(y, scores, -scores) == (1, 0, 0)
    with pytest.raises(ValueError, match="two positive and two negative"):
        metrics.auc_interval([0, 0, 1], [1, 2, 3])
    with pytest.raises(ValueError, match="such as 0.95"):
        metrics.auc_interval(y, scores, confidence=95)


def test_calibration_error_weighs_scikit_learns_curve_by_rows():
    random = np.random.default_rng(3)
    proba = random.random(500)
    y = random.random(500) < proba**2
    observed, predicted = calibration_curve(y, proba, n_bins=7, strategy="uniform")
    expected = np.average(abs(observed - predicted), weights=np.histogram(proba, 7, (0, 1))[0])
    assert metrics.calibration_error(y, proba, n_bins=7) == pytest.approx(expected)
    assert metrics.calibration_error(y, np.c_[1 - proba, proba], n_bins=7) == pytest.approx(
        expected
    )


def test_calibration_of_several_classes_judges_the_most_probable_one():
    y, proba = list("abcc"), [[0.8, 0.1, 0.1], [0.8, 0.1, 0.1], [0, 0, 1], [0, 0, 1]]
    assert metrics.calibration_error(y, proba) == pytest.approx(0.3 / 2)
    assert metrics.calibration_error(y, proba, positive="b") == pytest.approx(0.2)


def test_calibration_needs_probabilities_but_not_two_classes():
    assert metrics.calibration_error([0, 0], [0.25, 0.25]) == 0.25
    for wrong in ([0.5, 1.5], [[0.5, 0.5], [0.2, 0.2]]):
        with pytest.raises(ValueError, match="Row 1 of proba"):
            metrics.calibration_error([0, 1], wrong)
