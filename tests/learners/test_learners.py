"""What is particular to each learner."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss, log_loss, roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from support import messy_table

from pgm_tan import AODE, CITAN, AUCSuperParent, NaiveBayes, SuperParent, learn_network


def columns(**values):
    return pd.DataFrame({name: list(text) for name, text in values.items()})


def test_the_automatic_root_is_never_the_class():
    assert CITAN().fit(columns(a="0001", b="0111"), list("0011")).arcs_ == [("a", "b")]


def test_a_constant_root_keeps_the_arcs_beyond_it():
    X = columns(k="00000000", a="00110011", b="00110011")
    assert CITAN(root="k").fit(X, list("00001111")).arcs_ == [("k", "a"), ("a", "b")]


def test_contradictory_evidence_is_even():
    model = NaiveBayes().fit(columns(a="uv", b="uv"), [0, 1])
    assert model.predict_proba(columns(a="u", b="v")).tolist() == [[0.5, 0.5]]


def test_two_floats_are_told_apart():
    model = NaiveBayes().fit([[0.1], [0.9]], [0, 1])
    assert model.predict([[0.1], [0.9]]).tolist() == [0, 1]


@pytest.mark.parametrize("learner", [NaiveBayes(), CITAN()], ids=repr)
def test_thousands_of_attributes_give_finite_posteriors(learner):
    X, y = np.random.default_rng(0).integers(0, 2, (16, 1200)), np.arange(16) % 2
    model = learner.fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert np.isfinite(model.predict_log_proba(X)).all()


def test_aode_averages_its_members_joints():
    X, y = columns(a="uuvvu", b="sttst"), [0, 0, 1, 1, 1]
    prior = np.array([3 / 7, 4 / 7])
    through_a = prior * [3 / 4, 2 / 5] * [2 / 4, 1 / 3]
    through_b = prior * [2 / 4, 2 / 5] * [2 / 3, 1 / 3]
    expected = (through_a + through_b) / (through_a + through_b).sum()
    np.testing.assert_allclose(AODE().fit(X, y).predict_proba(columns(a="u", b="s")), [expected])


def test_an_ensemble_points_to_its_members():
    X, y = messy_table()
    model = AODE().fit(X, y)
    for name in ("explain", "export", "query", "to_pgmpy", "arcs_"):
        with pytest.raises(AttributeError, match=rf"members_\[0\].{name}"):
            getattr(model, name)
    assert model.members_[2].arcs_ == [("income", column) for column in X if column != "income"]


@pytest.mark.parametrize(
    ("scoring", "metric"),
    [
        ("auc", lambda y, p: roc_auc_score(y, p[:, 1].round(12))),
        ("log_loss", log_loss),
        ("brier", lambda y, p: 2 * brier_score_loss(y == "yes", p[:, 1])),
    ],
)
def test_history_starts_at_the_pooled_score_of_naive_bayes(scoring, metric):
    X, y = messy_table()
    X = X.drop(columns="income")
    history = SuperParent(scoring=scoring, cv=4).fit(X, y).history_
    pooled = cross_val_predict(NaiveBayes(), X, y, cv=StratifiedKFold(4), method="predict_proba")
    assert history["score"][0] == pytest.approx(metric(y, pooled))
    assert len(history) > 1
    assert (np.diff(history["score"]) > 0).all() == (scoring == "auc")


def test_a_scoring_function_gets_labels_posteriors_and_weights():
    def likelihood(y, proba, sample_weight):
        return -log_loss(y, proba, sample_weight=sample_weight)

    X, y = messy_table(classes=3)
    weights = np.arange(len(X)) % 3
    own, named = (
        SuperParent(scoring=s, min_gain=-1).fit(X, y, weights) for s in (likelihood, "log_loss")
    )
    assert own.arcs_ == named.arcs_ != []
    np.testing.assert_allclose(own.history_["score"], -named.history_["score"])


def test_max_arcs_cuts_the_same_search_short():
    X, y = messy_table()
    arcs = AUCSuperParent().fit(X, y).arcs_
    assert len(arcs) > 1
    assert [AUCSuperParent(max_arcs=n).fit(X, y).arcs_ for n in (0, 1)] == [[], arcs[:1]]


def test_given_splits_number_the_rows_of_zero_weight_too():
    X, y = messy_table()
    train, test, weights = np.arange(120), np.arange(120, 200), np.arange(200) >= 20
    weighted = AUCSuperParent(cv=[(train, test)]).fit(X, y, weights)
    dropped = AUCSuperParent(cv=[(train[:100], test - 20)]).fit(X[20:], y[20:])
    pd.testing.assert_frame_equal(weighted.history_, dropped.history_)


def test_the_class_node_gives_way_to_a_column_of_its_name():
    model = NaiveBayes().fit(columns(**{"class": "uv", "class_": "uv"}), [0, 1])
    assert model.target_ == "class__"
    assert model.to_pgmpy().check_model()


def test_learn_network_is_the_whole_path():
    X, y = messy_table()
    network = learn_network(X.assign(buys=y), "buys", learner="ci-tan", root="size")
    expected = CITAN(root="size").fit(X, y).to_pgmpy()
    assert all(cpd == expected.get_cpds(cpd.variable) for cpd in network.get_cpds())
    with pytest.raises(ValueError, match="Did you mean 'buys'"):
        learn_network(X.assign(buys=y), "Buys")
    with pytest.raises(ValueError, match="members_"):
        learn_network(X.assign(buys=y), "buys", learner="aode")
