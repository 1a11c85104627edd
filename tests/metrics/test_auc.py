from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from pgm_tan import metrics


def by_counting(first, second):
    return np.mean([(a > b) + 0.5 * (a == b) for a in first for b in second])


@pytest.mark.parametrize(
    ("ranking", "area", "error_rate"),
    [
        ("----+-++++", 24 / 25, 0.2),
        ("+----++++-", 16 / 25, 0.2),
        ("----++--++++", 32 / 36, 1 / 3),
        ("+-----+++++-", 25 / 36, 1 / 6),
    ],
)
def test_the_papers_tables_1_and_2(ranking, area, error_rate):
    y, half = np.array(list(ranking)), len(ranking) // 2
    assert metrics.auc(y, range(len(y)), positive="+") == pytest.approx(area)
    assert np.mean(y != np.repeat(["-", "+"], half)) == pytest.approx(error_rate)


@given(st.integers(0, 10**6), st.integers(2, 5))
def test_hand_and_tills_measure_is_the_mean_over_pairs_of_classes_present(seed, n_classes):
    random = np.random.default_rng(seed)
    y = np.r_[0, 1, random.integers(n_classes, size=6)]
    scores = random.integers(4, size=(len(y), n_classes))
    pairs = [by_counting(scores[y == a, a], scores[y == b, a]) for a, b in permutations(set(y), 2)]
    assert metrics.auc(y, scores, labels=range(n_classes)) == pytest.approx(np.mean(pairs))


def test_it_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    y, proba = random.choice(list("abc"), 200), random.dirichlet([1, 1, 1], 200)
    weights = random.random(200)
    assert metrics.auc(y, proba) == pytest.approx(roc_auc_score(y, proba, multi_class="ovo"))
    assert metrics.auc(y, proba, positive="b", sample_weight=weights) == pytest.approx(
        roc_auc_score(y == "b", proba[:, 1], sample_weight=weights)
    )


@pytest.mark.parametrize("measure", [metrics.auc, metrics.auc_interval, metrics.calibration_error])
@given(seed=st.integers(0, 10**6))
def test_weights_equal_repeated_rows(measure, seed):
    random = np.random.default_rng(seed)
    y, weights = np.r_[0, 1, random.integers(2, size=10)], np.r_[2, 2, random.integers(3, size=10)]
    scores = random.integers(5, size=12) / 4
    assert measure(y, scores, sample_weight=weights) == pytest.approx(
        measure(y.repeat(weights), scores.repeat(weights))
    )


def test_columns_go_by_labels_or_by_a_frames_names():
    y, proba = ["b", "a", "b"], np.array([[0.9, 0.1], [0.2, 0.8], [0.7, 0.3]])
    assert metrics.auc(y, proba) == 0
    assert metrics.auc(y, proba, labels=["b", "a"]) == 1
    assert metrics.auc(y, pd.DataFrame(proba, columns=["b", "a"])) == 1
    assert metrics.auc(pd.Series(y, dtype=pd.CategoricalDtype(["b", "z", "a"])), proba) == 0


@pytest.mark.parametrize("y", [[0, 1], [False, True], [-1, 1], [0.0, 1.0], [[0], [1]]])
def test_yes_or_no_labels_need_no_positive(y):
    assert metrics.auc(y, [-np.inf, np.inf]) == 1


@pytest.mark.parametrize(
    ("y", "scores", "options", "message"),
    [
        ([1, 1], [0.2, 0.3], {}, "only one class"),
        ([0, 1], [0.2, 0.3], {"sample_weight": [0, 1]}, "only one class"),
        ([0, 1], [0.2, 0.3], {"sample_weight": [0, 0]}, "zero in every row"),
        (["no", "yes"], [0.2, 0.3], {}, "positive="),
        ([1, 2], [0.2, 0.3], {}, "positive="),
        (["no", "yes"], [0.2, 0.3], {"positive": "yess"}, "Did you mean 'yes'"),
        ([0, 1], np.eye(3)[:2], {}, "labels=model.classes_"),
        ([0, 1], np.eye(3)[:2], {"labels": [0, 1, 2], "positive": 2}, "no row of the positive"),
        ([0, 1], np.eye(2), {"labels": [0, 2]}, "y has 1, which is not among"),
        ([0, 1], np.eye(2), {"labels": [0, 0]}, "twice"),
        ([0, 1], pd.DataFrame({1: [0, 1], 0: [1, 0]}), {"labels": [0, 1]}, "columns' names"),
        ([0, "a"], np.eye(2), {}, "cannot be sorted"),
        ([0, None], [0.2, 0.3], {}, "missing in row 1"),
        ([0, 1], pd.Series([0.2, None], dtype="Float64"), {}, "row 1 has a missing"),
        ([0, 1], ["low", "high"], {}, "must be numbers"),
        ([0, 1], [0.2], {}, "2 rows but the scores have 1"),
        ([], [], {}, "one value for each row"),
    ],
)
def test_bad_input_is_named(y, scores, options, message):
    with pytest.raises(ValueError, match=message):
        metrics.auc(y, scores, **options)


def test_the_game_gives_the_half_to_ties_and_nothing_to_wrong_pairs():
    assert metrics.auc_by_pairs([0, 1], [5, 5], n_pairs=10) == (0.5, 0, 0, 10, 0)
    assert metrics.auc_by_pairs([0, 1], [9, 1], n_pairs=10) == (0, 0, 0, 0, 10)
    assert metrics.auc_by_pairs([0, 1], [1, 9], n_pairs=10) == (1, 0, 10, 0, 0)


def test_the_games_standard_error_is_its_spread_about_the_exact_auc():
    y, scores, weights = [0, 0, 0, 1, 1], [1, 2, 3, 2, 4], [1, 1, 2, 3, 1]
    games = pd.DataFrame(
        metrics.auc_by_pairs(y, scores, n_pairs=400, sample_weight=weights, random_state=seed)
        for seed in range(200)
    )
    assert games["auc"].mean() == pytest.approx((3 * 1.5 + 4) / 16, abs=0.005)
    assert games["auc"].std() == pytest.approx(games["standard_error"].mean(), rel=0.15)
    assert games["auc"].equals((games["correct"] + 0.5 * games["tied"]) / 400)


@pytest.mark.parametrize("n_pairs", [0, 2.5, 10**12])
def test_the_game_refuses_an_impossible_number_of_pairs(n_pairs):
    with pytest.raises(ValueError, match="n_pairs"):
        metrics.auc_by_pairs([0, 1], [0, 1], n_pairs=n_pairs)
