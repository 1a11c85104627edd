from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgm_tan import decisions


def test_top_rows_come_best_first_and_round_up():
    assert decisions.top_rows(np.arange(100), 0.07).tolist() == list(range(99, 92, -1))
    assert decisions.top_rows([1, 3, 2], 0.34).tolist() == [1, 2]
    assert decisions.top_rows([1, 3, 2], 1e-9).tolist() == [1]


def test_rows_that_tie_at_the_edge_are_all_kept_unless_the_number_is_fixed():
    assert decisions.top_rows([2, 3, 2, 1], 0.5).tolist() == [1, 0, 2]
    assert decisions.top_rows([2, 3, 2, 1], 0.5, ties="first").tolist() == [1, 0]


def test_top_rows_takes_a_named_column():
    proba = [[0.2, 0.8], [0.7, 0.3]]
    assert decisions.top_rows(proba, 0.5, labels=["buy", "no"], positive="buy").tolist() == [1]
    with pytest.raises(ValueError, match="positive="):
        decisions.top_rows(proba, 0.5, labels=["buy", "no"])
    with pytest.raises(ValueError, match="labels="):
        decisions.top_rows(proba, 0.5)
    with pytest.raises(ValueError, match="Write 0.1 for the top 10%"):
        decisions.top_rows([1, 2], 10)


def test_gains_among_ties_are_the_mean_over_all_orders():
    y, scores = np.array([1, 0, 1, 0, 0, 1]), np.array([3, 2, 2, 2, 1, 1])
    orders = [list(order) for order in permutations(range(6))]
    found = np.mean([y[o].cumsum() for o in orders if (np.diff(scores[o]) <= 0).all()], axis=0)
    rows = np.arange(1, 7)
    table = decisions.gains(y, scores, depths=rows / 6)
    expected = np.c_[rows / 6, rows, found, found / rows, found / 3, found / rows / y.mean()]
    np.testing.assert_allclose(table, expected)


@given(st.integers(0, 10**6))
def test_profit_is_that_of_each_threshold_in_any_order_and_weights_repeat_rows(seed):
    random = np.random.default_rng(seed)
    y, scores, revenue, cost, weights = random.integers([2, 5, 20, 6, 3], size=(15, 5)).T
    y[0] = weights[0] = 1
    curve = decisions.profit_curve(y, scores, revenue=revenue, cost=cost, sample_weight=weights)
    chosen = scores >= curve.table[["threshold"]].to_numpy()
    profits = chosen @ (weights * (y * revenue - cost))
    np.testing.assert_allclose(curve.table["profit"], profits)
    assert curve.best_profit == profits.max()
    assert curve.best_depth == chosen[profits.argmax()] @ weights / weights.sum()

    rows = random.permutation(np.arange(15).repeat(weights))
    again = decisions.profit_curve(y[rows], scores[rows], revenue=revenue[rows], cost=cost[rows])
    pd.testing.assert_frame_equal(again.table, curve.table)
    pd.testing.assert_frame_equal(
        decisions.gains(y[rows], scores[rows]), decisions.gains(y, scores, sample_weight=weights)
    )


def test_a_campaign_that_only_loses_contacts_no_one():
    curve = decisions.profit_curve([1, 0], [0.9, 0.1], revenue=1, cost=2)
    assert (curve.best_depth, curve.best_threshold, curve.best_profit) == (0, np.inf, 0)


def test_gains_need_to_know_the_class_sought_and_to_have_some_of_it():
    with pytest.raises(ValueError, match="positive="):
        decisions.gains(["buy", "no"], np.eye(2))
    with pytest.raises(ValueError, match="nothing to gain"):
        decisions.gains([0, 0], [0.1, 0.2])


def test_a_campaign_that_cannot_pay_contacts_nobody():
    depth = decisions.profit_curve([1, 0], [0.9, 0.1], revenue=1, cost=3).best_depth
    assert decisions.top_rows([0.9, 0.1], depth).tolist() == []
