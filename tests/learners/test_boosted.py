"""What `BoostedNetwork` promises its users."""

import numpy as np
import pandas as pd
import pyagrum
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score
from support import messy_table, pgmpy_posteriors

from pgm_tan import CITAN, BoostedNetwork, learn_network, load


def world(seed, rows, together=1.0):
    """Rows with a known probability, in which age and plan act together."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.normal(45, 12, rows).round(1),
            "plan": rng.choice(["basic", "plus"], rows),
            "calls": rng.poisson(2, rows),
            "town": rng.choice(list("ABCDEFGH"), rows),
        }
    )
    X["years"] = (X["age"] / 3 + rng.normal(0, 3, rows)).round(1)
    odds = 0.5 * (X["calls"] - 2) + 0.8 * X["town"].isin(["A", "B"]) + (X["age"] - 45) / 30
    odds += together * np.where(X["plan"] == "plus", 1, -1) * (X["age"] - 45) / 8
    truth = expit(odds.to_numpy())
    return X, pd.Series((rng.random(rows) < truth).astype(int), name="left"), truth


def excess(model, seed=9, **options):
    """The mean divergence from the true probabilities, on new rows."""
    X, _, truth = world(seed, 3000, **options)
    found = model.predict_proba(X)[:, 1]
    return np.mean(truth * np.log(truth / found) + (1 - truth) * np.log((1 - truth) / (1 - found)))


def joined(model):
    return {frozenset(name.removesuffix(" band") for name in arc) for arc in model.arcs_}


def n_cells(model):
    return sum(table.values.size for table in model.to_pgmpy().get_cpds())


@pytest.fixture(scope="module")
def model():
    X, y, _ = world(0, 5000)
    return BoostedNetwork().fit(X.mask(np.random.default_rng(0).random(X.shape) < 0.02), y)


@pytest.mark.filterwarnings("ignore:Values unseen")
def test_it_comes_close_to_the_truth(model):
    X, y, _ = world(0, 5000)
    assert excess(model) < min(0.015, excess(CITAN(parameters="discriminative").fit(X, y)) / 2)


def test_pgmpy_and_pyagrum_agree_given_the_columns_alone(model, tmp_path):
    X = world(1, 4)[0]
    X = pd.concat([X, X.mask(np.random.default_rng(1).random(X.shape) < 0.4)], ignore_index=True)
    assert "age band" in model.to_pgmpy()
    assert set(model.evidence(X.iloc[0])) == set(X)
    np.testing.assert_allclose(model.predict_proba(X), pgmpy_posteriors(model, X), atol=1e-9)

    model.export(tmp_path / "net.bifxml")
    engine = pyagrum.LazyPropagation(pyagrum.loadBN(str(tmp_path / "net.bifxml")))
    for (_, row), ours in zip(
        model.discretize(X, safe_names=True).iterrows(), model.predict_proba(X), strict=True
    ):
        engine.setEvidence({name: str(row[name]) for name in X if pd.notna(row[name])})
        np.testing.assert_allclose(engine.posterior("left").toarray(), ours, atol=1e-9)


def test_it_survives_its_file(model, tmp_path):
    model.save(tmp_path / "model.json")
    again, X = load(tmp_path / "model.json"), world(1, 50)[0]
    assert type(again) is BoostedNetwork
    assert again.summary() == model.summary()
    np.testing.assert_array_equal(again.predict_proba(X), model.predict_proba(X))


def test_learn_network_and_dask():
    import dask.dataframe as dd

    X, y, _ = world(0, 400)
    whole, table = BoostedNetwork().fit(X, y), X.assign(left=y)
    parts = dd.from_pandas(table, npartitions=3)
    split = BoostedNetwork().fit(parts[list(X)], parts["left"])
    np.testing.assert_allclose(split.predict_proba(X), whole.predict_proba(X), atol=1e-12)
    assert set(learn_network(table, "left", learner="boosted").edges) == set(whole.to_pgmpy().edges)


def test_a_count_above_the_training_range_keeps_its_risk(model):
    row = {"age": 45, "plan": "plus", "town": "C"}
    most = world(0, 5000)[0]["calls"].max()
    low, high, beyond = (model.predict_one(row | {"calls": n})[1] for n in (0, most, 400))
    assert low + 0.3 < high == beyond


def test_a_threshold_between_two_quantiles_is_found():
    X = pd.DataFrame({"amount": np.random.default_rng(0).permutation(6400)})  # 100 to a quantile
    model = BoostedNetwork().fit(X, X["amount"] >= 3250)
    below, above = model.predict_proba(pd.DataFrame({"amount": [3249, 3250]}))[:, 1]
    assert below < 0.2 < 0.8 < above


def test_missing_values_seen_in_training_are_evidence_and_others_are_summed_out():
    X, y, _ = world(0, 1500)
    X["age"] = X["age"].mask((y == 1) & (np.arange(len(y)) % 2 == 0))
    model, row = BoostedNetwork().fit(X, y), {"calls": 1, "town": "C", "years": 15}
    assert model.predict_one(row | {"plan": "plus", "age": None})[1] > 0.9
    each = [model.predict_one(row | {"age": 60, "plan": plan})[1] for plan in ("basic", "plus")]
    assert each[0] + 0.05 < model.predict_one(row | {"age": 60})[1] < each[1] - 0.05
    assert BoostedNetwork(missing="marginalize").fit(X, y).predict_one(row)[1] < 0.7


def test_one_column_alone_says_what_its_rows_do():
    """Twelve grades follow one ability, but are all 0 for those who left, and share one effect."""
    rng = np.random.default_rng(0)
    ability, left = rng.normal(size=(4000, 1)), rng.random((4000, 1)) < 0.15
    X = pd.DataFrame((13 + 2 * ability + rng.normal(size=(4000, 12))).round(1) * ~left).add_prefix(
        "g"
    )
    y = rng.random(4000) < expit(np.where(left, -3, 2 * ability))[:, 0]
    model = BoostedNetwork().fit(X, y)
    for column in X:
        for low, high in ((-1, 1), (1, 11), (15, 30)):
            found = model.query("class", {column: slice(low, high)})[True]
            assert found == pytest.approx(y[X[column].between(low, high)].mean(), abs=0.08)
    assert (model.sample(1000, {"g0": 0}, random_state=0)["g11"] < 1).mean() > 0.95


def test_a_hidden_column_is_guessed_from_one_like_it():
    X, y, _ = world(0, 4000)
    model, (new, labels, _) = BoostedNetwork().fit(X, y), world(1, 3000)
    without_age = log_loss(labels, model.predict_proba(new.assign(age=np.nan)))
    refitted = BoostedNetwork().fit(X.drop(columns="age"), y)
    assert without_age < log_loss(labels, refitted.predict_proba(new)) + 0.01


def test_a_combination_never_seen_is_no_evidence():
    X = pd.DataFrame([("x", "u")] * 1010 + [("z", "v")] * 202, columns=["a", "b"])
    y = [1] * 10 + [0] * 1000 + [1] * 2 + [0] * 200
    assert CITAN().fit(X, y).predict_one({"a": "x", "b": "v"})[1] > 0.4
    assert BoostedNetwork().fit(X, y).predict_one({"a": "x", "b": "v"})[1] < 0.03


@pytest.mark.parametrize("seed", range(3))
def test_an_additive_truth_has_no_arcs_that_change_the_odds(seed):
    X, y, _ = world(seed, 3000, together=0)
    model = BoostedNetwork().fit(X, y)
    assert frozenset({"age", "years"}) in joined(model)
    corners = pd.concat([X[:1].assign(age=a, years=b) for a in (30, 60) for b in (10, 20)])
    odds = np.diff(model.predict_log_proba(corners)).ravel()
    assert odds[0] - odds[1] == pytest.approx(odds[2] - odds[3], abs=1e-9)
    assert model._model.networks[0].odds_arcs() == {}


def test_only_the_true_arc_changes_the_odds():
    model = BoostedNetwork().fit(*world(0, 5000)[:2])
    assert list(map(set, model._model.networks[0].odds_arcs())) == [{"age", "plan"}]


@pytest.mark.parametrize("cells", [500, 3000])
def test_max_cells(cells, model):
    small = BoostedNetwork(max_cells=cells).fit(*world(0, 5000)[:2])
    assert n_cells(small) <= cells < n_cells(model)
    assert excess(small) < 0.04


def test_too_few_cells_are_not_passed_in_silence():
    with pytest.warns(UserWarning, match="more than max_cells=20"):
        BoostedNetwork(max_cells=20).fit(*world(0, 100)[:2])


def test_max_attributes_keeps_columns_that_matter_only_together():
    X, y, _ = world(0, 2000)
    model = BoostedNetwork(max_attributes=3).fit(X, y)
    assert X.columns[model.feature_importances_ > 0].tolist() == ["age", "plan", "calls"]
    fewer = model.predict_proba(X[["calls", "plan", "age"]])
    np.testing.assert_array_equal(fewer, model.predict_proba(X))


def test_a_column_earns_no_place_by_what_its_direction_rules_out():
    X, y, _ = world(0, 1500, together=0)
    model = BoostedNetwork(max_attributes=1, monotonic_cst={"calls": -1}).fit(X, y)
    assert model.feature_importances_[X.columns.get_loc("calls")] == 0


@pytest.mark.parametrize("seed", range(3))
def test_directions_hold_even_against_the_data(seed):
    X, y, _ = world(seed, 1500)
    directions = {"age": (-1) ** seed, "calls": 1, "years": -1}
    model = BoostedNetwork(monotonic_cst=directions, random_state=seed).fit(X, y)
    for name, direction in directions.items():
        values = np.linspace(X[name].min() - 1, X[name].max() + 1, 120).round(1)
        grid = X[:40].drop(columns=name).merge(pd.Series(values, name=name), how="cross")
        chances = model.predict_proba(grid)[:, 1].reshape(40, -1)
        assert (direction * np.diff(chances)).min() > -1e-12
        assert name != "calls" or np.ptp(chances, axis=1).mean() > 0.2


@pytest.mark.parametrize("seed", range(4))
def test_rules_about_arcs_hold_either_way_round(seed):
    X, y, _ = world(seed, 600)
    required = [("age", "calls"), ("town", "calls"), ("town", "years"), ("years", "age")]
    forbidden = [("plan", "age"), [("town", "age"), ("calls", "years")][seed % 2]]
    model = BoostedNetwork(required_arcs=required, forbidden_arcs=forbidden).fit(X, y)
    assert joined(model) >= set(map(frozenset, required))
    assert joined(model).isdisjoint(map(frozenset, forbidden))


RING = [("age", "calls"), ("town", "calls"), ("town", "years"), ("years", "age")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_cells": 0}, "max_cells"),
        ({"monotonic_cst": {"agee": 1}}, "agee.*age"),
        ({"monotonic_cst": {"age": 2}}, "2 for 'age'"),
        ({"monotonic_cst": {"town": 1}}, "'town', whose states have no order"),
        ({"monotonic_cst": [1, 0]}, "each of the 5 columns"),
        ({"required_arcs": RING, "max_attributes": 2}, "joins 4 columns"),
        ({"required_arcs": RING, "forbidden_arcs": [("age", "town"), ("calls", "years")]}, "cycle"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        BoostedNetwork(**options).fit(*world(0, 60)[:2])


def test_directions_need_two_classes():
    with pytest.raises(ValueError, match="needs two classes"):
        BoostedNetwork(monotonic_cst={"income": 1}).fit(*messy_table(classes=3))


def test_thousands_of_states():
    rng = np.random.default_rng(0)
    shops, risk = rng.integers(2000, size=24_000), rng.normal(0, 1.5, 2000)
    X = pd.DataFrame({"shop": [f"s{k}" for k in shops], "noise": rng.random(len(shops))})
    y = rng.random(len(shops)) < expit(risk[shops])
    model = BoostedNetwork().fit(X[:-2000], y[:-2000])
    best = roc_auc_score(y[-2000:], risk[shops[-2000:]])
    assert roc_auc_score(y[-2000:], model.predict_proba(X[-2000:])[:, 1]) > best - 0.06


def test_one_positive_in_a_thousand():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40_000, 3))
    truth = expit(1.5 * X[:, 0] - 8)
    found = BoostedNetwork().fit(X, rng.random(len(X)) < truth).predict_proba(X)[:, 1]
    assert found.mean() == pytest.approx(truth.mean(), rel=0.35)
    assert np.corrcoef(found, truth)[0, 1] > 0.6


@pytest.mark.parametrize(("classes", "rows", "share"), [(100, 500, 0.5), (2, 50, 0.6)])
def test_many_classes_or_few_rows(classes, rows, share, boost_briefly):
    boost_briefly(n_bags=8)
    rng = np.random.default_rng(0)
    y = np.arange(2 * rows) % classes
    X = np.c_[y % 10, y // 10] + rng.normal(0, 0.25, (len(y), 2))
    model = BoostedNetwork().fit(X[:rows], y[:rows])
    assert log_loss(y[rows:], model.predict_proba(X[rows:])) < share * np.log(classes)


def test_threads_that_share_the_rows_of_a_long_table_change_nothing(boost_briefly, capsys):
    boost_briefly(rounds=3)
    X, y, _ = world(0, 70_000)
    one, many = (BoostedNetwork(n_jobs=n, verbose=n > 1).fit(X, y) for n in (1, 24))
    np.testing.assert_array_equal(one.predict_proba(X), many.predict_proba(X))
    assert excess(one) < 0.1
    assert "Columns together" in capsys.readouterr().err


def test_with_nothing_known_the_classes_have_their_shares():
    X, y = messy_table(rows=600, classes=3, missing=0)
    kept = (y != "yes") | (np.arange(600) < 200)
    prior = BoostedNetwork().fit(X[kept], y[kept]).query("buys")
    shares = y[kept].value_counts(normalize=True)[prior.index]
    np.testing.assert_allclose(prior, shares, atol=0.007)  # a third of their standard error
