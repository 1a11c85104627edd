"""The ensemble and the discriminative networks, as their users meet them."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss
from support import loss, messy_table, normals, pgmpy_posteriors

from pgm_tan import (
    CITAN,
    AUCSuperParent,
    Discretizer,
    NaiveBayes,
    NetworkEnsemble,
)

LEARNERS = [CITAN(parameters="discriminative"), NetworkEnsemble(n_members=2)]
each_learner = pytest.mark.parametrize("learner", LEARNERS, ids=repr)
X, y = messy_table(classes=3)
NEW = messy_table(1, 20, 3, missing=0.4)[0]


def product(X):
    return 2 * X.x0 * X.x1 + X.x2


def assert_valid(model, table):
    proba = model.predict_proba(table)
    assert np.isfinite(proba).all() and proba.min() > 0
    np.testing.assert_allclose(proba.sum(axis=1), 1)
    for network in model._model.networks:
        for cpd in network.dag.tables:
            assert cpd.min() >= 0 and abs(cpd.sum(axis=-1) - 1).max() < 1e-9


@pytest.mark.parametrize("missing", ["marginalize", "state"])
def test_the_ensemble_is_the_geometric_mean_of_pgmpys_answers(missing):
    model = NetworkEnsemble(n_members=3, missing=missing).fit(X, y)
    assert all(member.to_pgmpy().check_model() for member in model.members_)
    logs = np.log([pgmpy_posteriors(member, NEW) for member in model.members_])
    np.testing.assert_allclose(model.predict_proba(NEW), softmax(logs.mean(axis=0), 1), atol=1e-12)


def test_the_seed_decides_and_threads_do_not(eager_threads):
    weights = np.random.default_rng(0).random(len(X)) * 2
    one, three, other = (
        NetworkEnsemble(n_members=2, **options).fit(X, y, weights).predict_proba(NEW)
        for options in ({"n_jobs": 1}, {"n_jobs": 3}, {"random_state": 1})
    )
    np.testing.assert_array_equal(one, three)
    assert abs(one - other).max() > 1e-3


@each_learner
@pytest.mark.slow
def test_a_dask_table_gives_the_same_model(learner):
    table = X.assign(buys=y).reset_index(drop=True)
    parts = dd.from_pandas(table, npartitions=3)
    model = clone(learner).fit(parts[list(X)], parts["buys"])
    np.testing.assert_allclose(model.predict_proba(X), clone(learner).fit(X, y).predict_proba(X))


def test_the_ensemble_is_nearer_the_truth_of_smooth_data_than_boosted_trees():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(4000, 4))
    truth = expit(values[:, 0] + 1.5 * values[:, 1] * values[:, 2])
    labels = rng.random(4000) < truth

    def error(learner):
        proba = learner.fit(values[:3000], labels[:3000]).predict_proba(values[3000:])
        return abs(proba[:, 1] - truth[3000:]).mean()

    assert error(NetworkEnsemble(n_members=2)) < error(
        HistGradientBoostingClassifier(random_state=0)
    )


def test_the_ensemble_beats_its_members_mean_loss():
    (rows, labels), new = normals(1500, 0, 6, product), normals(4000, 1, 6, product)
    model = NetworkEnsemble(n_members=3).fit(rows, labels)
    assert loss(model, new) < np.mean([loss(member, new) for member in model.members_]) < 0.6


@pytest.mark.parametrize("kind", [NaiveBayes, CITAN, AUCSuperParent])
def test_discriminative_tables_keep_the_learners_own_graph_and_bins(kind):
    counted, boosted = (kind(parameters=how).fit(X, y) for how in ("counts", "discriminative"))
    assert (boosted.arcs_, boosted.cut_points_) == (counted.arcs_, counted.cut_points_)
    assert boosted.to_pgmpy().states == counted.to_pgmpy().states


def test_a_discriminative_arc_between_many_states_changes_the_odds():
    rng = np.random.default_rng(0)
    shop, plan = rng.integers(40, size=8000), rng.integers(2, size=8000)
    rows, labels = pd.DataFrame({"shop": shop.astype(str), "plan": plan}), (shop % 2 == plan) * 1
    model = CITAN(parameters="discriminative").fit(rows.assign(shop="s" + rows["shop"]), labels)
    assert loss(model, (rows.assign(shop="s" + rows["shop"]), labels)) < 0.25


@each_learner
def test_with_nothing_observed_the_answer_is_near_the_class_frequencies(learner):
    rows = (y != "no").to_numpy() | (np.arange(len(y)) % 4 == 0)
    proba = clone(learner).fit(X[rows], y[rows]).predict_proba(X[:1].map(lambda _: None))
    np.testing.assert_allclose(proba[0], y[rows].value_counts(True).sort_index(), atol=0.06)


def test_members_get_the_discretizer():
    discretizer = Discretizer(cuts={"income": [2]}, kinds={"rooms": "categorical"})
    model = NetworkEnsemble(n_members=2, discretizer=discretizer).fit(X, y)
    assert [member.cut_points_ for member in model.members_] == [{"income": [2]}] * 2


@each_learner
@pytest.mark.parametrize("weight", [1e-300, 1e-3, 1e12, 1e100])
def test_extreme_weights_give_a_valid_model(learner, weight, boost_briefly):
    boost_briefly()
    weights = np.where(np.arange(len(X)) % 3, weight, 1.0)
    assert_valid(clone(learner).set_params(weights="frequency").fit(X, y, weights), NEW)


@each_learner
@pytest.mark.parametrize("table", [[[0.5], [1.5]], [[1, 1], [1, 1]], [[None, "a"], [None, None]]])
def test_tiny_constant_and_empty_columns_give_a_valid_model(learner, table):
    assert_valid(clone(learner).fit(table, ["no", "yes"]), table)


@pytest.mark.slow
def test_an_identifier_does_little_harm():
    (new, truth), names = messy_table(2, 400, 3), [f"row {i}" for i in range(len(X))]
    with pytest.warns(UserWarning, match="identifier"):
        model = NetworkEnsemble().fit(X.assign(name=names), y)
    without = log_loss(truth, NetworkEnsemble().fit(X, y).predict_proba(new))
    assert log_loss(truth, model.predict_proba(new.assign(name=None))) < without * 1.15


@pytest.mark.slow
def test_a_thousand_columns(boost_briefly):
    boost_briefly()
    rng = np.random.default_rng(0)
    labels = np.arange(100) % 2
    values = rng.normal(size=(100, 1000)) + 0.4 * labels[:, None]
    model = NetworkEnsemble(n_members=1).fit(values[:70], labels[:70])
    assert_valid(model, values)
    assert model.score(values[70:], labels[70:]) > 0.9


def test_an_ensemble_shows_the_progress_of_its_members(capsys):
    NetworkEnsemble(n_members=2, verbose=1).fit(X, y)
    assert "Members" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("option", "value"),
    [("n_members", 0), ("n_members", 2.5), ("n_members", 10**9), ("random_state", "seven")],
)
def test_a_bad_option_is_named(option, value):
    with pytest.raises((ValueError, TypeError), match=option):
        NetworkEnsemble(**{option: value}).fit(X, y)
