"""Tables that fool a learner which holds rows out: copies, groups, noise and width."""

import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from support import loss, normals

import pgm_tan
from pgm_tan import CITAN, AUCSuperParent, BoostedNetwork, NetworkEnsemble
from pgm_tan._evaluation.folds import CrossValidation

pytestmark = pytest.mark.slow

BASE_RATE = np.log(2)
HOLDING_OUT = [
    BoostedNetwork(),
    NetworkEnsemble(n_members=4),
    CITAN(parameters="discriminative"),
    CITAN(penalty="bic"),
    AUCSuperParent(),
    AUCSuperParent(cv=3),
]


def fitted(learner, *rows, **options):
    return clone(learner).set_params(weights="frequency").fit(*rows, **options)


@pytest.fixture(scope="module")
def test():
    return normals(5000, 99)


@pytest.mark.parametrize("learner", HOLDING_OUT, ids=repr)
def test_weights_and_copies_do_no_harm(learner, test):
    X, y = normals(1000, 0)
    plain, rows = loss(fitted(learner, X, y), test), np.arange(1000)
    weighted, twice = fitted(learner, X, y, np.full(1000, 2)), np.r_[rows, rows]
    assert loss(weighted, test) < 1.02 * plain
    if not getattr(learner, "cv", None):
        repeated = fitted(learner, X.iloc[twice], y[twice])
        np.testing.assert_allclose(repeated.predict_proba(X), weighted.predict_proba(X), atol=1e-6)
    oversampled = np.r_[rows, np.random.default_rng(0).choice(rows[y == 1], 1500)]
    for model in (
        fitted(learner, X, y, 1 + 3 * y),
        fitted(learner, X.iloc[oversampled], y[oversampled]),
    ):
        assert loss(model.with_prior({0: 0.5, 1: 0.5}), test) < 1.03 * plain


def test_a_small_table_of_counts_shows_its_interaction():
    X = pd.DataFrame(itertools.product("ab", "cd", "efg", [0, 1]), columns=[*"uvw", "y"])
    likely = ((X.u == "a") == (X.v == "c")) == X.y
    for counts in (np.where(likely, 90, 10), np.where(likely, 91, 10)):
        model = BoostedNetwork().fit(X[[*"uvw"]], X.y, counts)
        own = model.predict_proba(X[[*"uvw"]])[np.arange(24), X.y]
        np.testing.assert_allclose(own[likely], 0.9, atol=0.03)


@pytest.mark.parametrize(
    "split",
    [CrossValidation(), CrossValidation(n_repeats=2), CrossValidation(in_order=True)],
    ids=repr,
)
def test_copies_share_a_fold_even_with_identifiers_of_their_own(split):
    X, y = normals(100, 0)
    rows = pd.concat([X.assign(y=y)] * 3).assign(id=range(300))
    for fold in split.folds(rows, rows.y.to_numpy(), "y"):
        assert len(fold.test) > 40
        assert not set(rows.index[fold.train]) & set(rows.index[fold.test])


def test_bootstrap_keeps_or_drops_a_row_with_its_copies():
    X, y = normals(200, 0, width=3)
    widths = []
    for times in (1, 8):
        result = pgm_tan.bootstrap("nb", pd.concat([X] * times), np.tile(y, times), n_resamples=20)
        widths.append(
            np.mean([np.std([m.predict_proba(X[:50])[:, 1] for m in result._refits], axis=0)])
        )
    assert widths[1] > 0.7 * widths[0]


def test_an_identifier_is_found_in_a_table_written_twice():
    X, y = normals(200, 0)
    X = X.assign(customer=[f"c{n}" for n in range(200)])
    with pytest.warns(UserWarning, match="'customer'.*identifier"):
        CITAN().fit(pd.concat([X, X]), np.r_[y, y])


@pytest.mark.parametrize("learner", HOLDING_OUT[:2], ids=repr)
def test_groups_are_as_good_as_one_row_each(learner, test):
    X, y = normals(600, 1)
    customers = np.arange(600).repeat(6)
    visits = X.iloc[customers].assign(x7=np.random.default_rng(0).normal(size=3600))
    grouped = fitted(learner, visits, y[customers], groups=customers)
    assert loss(grouped, test) < 1.03 * loss(fitted(learner, X, y), test)


@pytest.mark.parametrize(("order", "shared"), [(1, 0), (-1, 1)], ids=["noise", "informative"])
def test_a_pair_is_found_among_many_columns_in_any_order(order, shared):
    X, y = normals(4000, 0, 70, lambda X: 1e9 * X.x68 * X.x69)
    X.iloc[:, :68] += shared * 0.1 * y[:, None]
    X = X.iloc[:, ::order]
    assert loss(BoostedNetwork().fit(X[:2000], y[:2000]), (X[2000:], y[2000:])) < 0.2


def test_parity_is_found_though_no_pair_shows_it():
    X = pd.DataFrame(np.random.default_rng(0).integers(2, size=(3000, 6)))
    y = X.iloc[:, :3].sum(axis=1) % 2
    assert loss(BoostedNetwork().fit(X, y), (X, y)) < 0.1


@pytest.mark.parametrize(("n_rows", "width"), [(100, 30), (40, 8)])
def test_little_evidence_falls_back_towards_the_base_rate(n_rows, width):
    new = normals(1000, 99, width)
    losses = [loss(BoostedNetwork().fit(*normals(n_rows, seed, width)), new) for seed in range(3)]
    assert np.mean(losses) < BASE_RATE + 0.01


@pytest.mark.parametrize("seed", [21, 33, 41])
def test_forty_rows_that_favour_trees_by_luck_get_none(seed):
    """The truth is additive. Trees gain two standard errors on these, and have a loss near 1."""
    assert loss(BoostedNetwork().fit(*normals(40, seed)), normals(1000, 99)) < BASE_RATE + 0.06


def test_choosing_among_many_columns_is_no_evidence(monkeypatch):
    """Now and then, columns of noise pass the tests together. Here they are made to."""
    monkeypatch.setattr(
        "pgm_tan._learning.boosting.selection.associated",
        lambda booster, _: np.ones(booster.rows.n_attributes, bool),
    )
    model = BoostedNetwork().fit(*normals(60, 0, 70))
    assert loss(model, normals(1000, 99, 70)) < BASE_RATE + 0.02


def test_a_column_that_tells_nothing_gets_no_say():
    X, y = normals(3000, 0, 4, lambda X: X.x0 + 2 * X.x1 * X.x2)
    X["noise"] = np.random.default_rng(1).integers(50, size=3000).astype(str)
    X["noise"] = "s" + X["noise"]
    model = BoostedNetwork().fit(X, y)
    assert model.feature_importances_[-1] < 1e-9
    assert not any("noise" in arc for arc in model.arcs_)
    reasons = model.predict_table(X, reasons=5).filter(like="reason_")
    assert not reasons.stack().dropna().str.startswith("noise").any()


def test_many_weak_columns_count_together():
    X, y = normals(3000, 0, 60, lambda X: X.sum(axis=1) / 8)
    assert loss(BoostedNetwork().fit(X[:1000], y[:1000]), (X[1000:], y[1000:])) < 0.665


def test_a_required_clique_gets_coarser_bands_or_a_refusal():
    X, y = normals(1000, 0, 30)
    arcs = list(itertools.combinations(X.columns[:6], 2))
    model = BoostedNetwork(required_arcs=arcs).fit(X.iloc[:, :6], y)
    assert set(map(frozenset, arcs)) == set(map(frozenset, model.arcs_))
    with pytest.raises(ValueError, match="required_arcs need tables of"):
        BoostedNetwork(required_arcs=list(itertools.combinations(X, 2))).fit(X, y)


def test_a_direction_that_the_rows_contradict_gets_a_warning():
    X, y = normals(1500, 0, 3)
    BoostedNetwork(monotonic_cst={"x0": 1, "x1": -1, "x2": 1}).fit(X, y)
    with pytest.warns(UserWarning, match="opposite of monotonic_cst for 'x1',"):
        BoostedNetwork(monotonic_cst={"x0": 1, "x1": 1}).fit(X, y)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_direction_follows_a_declared_order(library):
    grades, rng = ["low", "mid", "high", "top"], np.random.default_rng(0)
    codes = rng.integers(4, size=2000)
    y = rng.random(2000) < np.array([0.1, 0.5, 0.4, 0.9])[codes]

    def table(codes):
        if library == "polars":
            return pl.DataFrame({"grade": pl.Series(np.take(grades, codes), dtype=pl.Enum(grades))})
        return pd.DataFrame({"grade": pd.Categorical.from_codes(codes, grades, ordered=True)})

    model = BoostedNetwork(monotonic_cst={"grade": 1}).fit(table(codes), y)
    np.testing.assert_allclose(
        model.predict_proba(table(range(4)))[:, 1], [0.1, 0.45, 0.45, 0.9], atol=0.04
    )
    assert (np.diff(model.predict_proba(table(range(4)))[:, 1]) > -1e-9).all()
