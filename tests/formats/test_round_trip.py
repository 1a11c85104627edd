"""A network of ours comes back from pgmpy and from files, and reads raw rows as it did."""

import pickle
import re
from copy import deepcopy
from functools import cache

import numpy as np
import pandas as pd
import pytest
from pgmpy.factors.discrete import TabularCPD
from pgmpy.readwrite import XMLBIFReader
from pgmpy.structure_score import BIC
from support import loan_table

from pgm_tan import CITAN, BoostedNetwork, Discretizer, NaiveBayes, evaluate, from_pgmpy, load

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@cache
def case():
    rows, rng = loan_table(rows=1500), np.random.default_rng(1)
    bad = rows.pop("bad") == "yes"
    weeks = pd.to_timedelta(7 * rng.integers(0, 90, 1500) + bad * rng.integers(0, 3, 1500), "D")
    X = pd.DataFrame(
        {
            "net income": (rows["income"] + 40 * rows["age"]).mask(rng.random(1500) < 0.1),
            "age": rows["age"].mask(rng.random(1500) < 0.1 * bad, -9),
            "housing": rows["housing"].replace({"own": "à soi"}),
            "signed on": pd.Timestamp("2020-01-06") + weeks,
            "flat": "k",
        }
    )
    y = bad.map({True: ">50K", False: "<=50K"}).rename("is bad")
    return BoostedNetwork(discretizer=Discretizer(special={"age": [-9]})).fit(X, y), X, y


def through(route, model, folder):
    if route.startswith("."):
        model.export(folder / f"m{route}")
        return load(folder / f"m{route}", target="is_bad")
    if route == "pgmpy's reader":
        model.export(folder / "m.xml")
        return from_pgmpy(XMLBIFReader(str(folder / "m.xml")).get_model(), "is bad")
    network = model.to_pgmpy(safe_names=route == "safe")
    if route == "pickle":
        assert b"as_pgmpy" not in pickle.dumps(network)
        network = pickle.loads(pickle.dumps(network))
    return from_pgmpy(deepcopy(network.copy()) if route == "copy" else network, "is bad")


@pytest.mark.parametrize(
    "route", ["plain", "safe", "copy", "pickle", "pgmpy's reader", ".xml", ".bif", ".net"]
)
def test_raw_rows_and_states_get_the_models_answers(route, tmp_path):
    model, X, _ = case()
    assert {"net income band", "signed on weekday"} <= set(model.to_pgmpy())
    back = through(route, model, tmp_path)
    back.save(tmp_path / "back.json")
    assert back.classes_.tolist() == ["<=50K", ">50K"] and back.cut_points_ == model.cut_points_
    expected = model.predict_proba(X)
    for rows in (X, model.discretize(X), model.discretize(X, safe_names=True)):
        for each in (back, load(tmp_path / "back.json")):
            np.testing.assert_allclose(each.predict_proba(rows), expected, atol=1e-12)
        np.testing.assert_allclose(back.predict_proba(rows[:2]), expected[:2])
        assert back.predict_one(rows.iloc[0])[">50K"] == pytest.approx(expected[0, 1])


def test_safe_names_serve_in_queries_files_and_evaluation(tmp_path):
    model, X, y = case()
    back, safe = through(".xml", model, tmp_path), model.discretize(X, safe_names=True)
    expected = model.predict_proba(X)
    np.testing.assert_allclose(back.query("is_bad", safe.iloc[0]), expected[0])
    safe = safe.assign(is_bad=y.map({"<=50K": "le_50K", ">50K": "gt_50K"}))
    assert back.impute(safe.assign(net_income=None))["net_income"].notna().all()
    safe.to_csv(tmp_path / "safe.csv", index=False)
    for rows in (safe, tmp_path / "safe.csv"):
        np.testing.assert_allclose(back.predict_table(rows)["p_>50K"], expected[:, 1])
        assert evaluate(back, rows).metrics["accuracy"] == model.score(X, y)
    np.testing.assert_allclose(back.explain(safe), model.explain(X), atol=1e-9)


@pytest.mark.parametrize("labels", [[0, 1], [False, True], [1.5, 2.5], ["1", "2"]])
def test_classes_keep_their_types_and_arrays_their_positions(labels, tmp_path):
    X = np.array([[0.5, 1], [0.7, 2], [2.5, 1], [2.7, 1]])
    model = NaiveBayes().fit(X, pd.Categorical(np.repeat(labels, 2)))
    model.export(tmp_path / "m.xml")
    found = load(tmp_path / "m.xml", target="class").predict(X).tolist()
    assert list(map(repr, found[::2])) == list(map(repr, labels))


def test_a_network_that_came_back_fills_draws_and_goes_out_again(tmp_path):
    model, X, _ = case()
    back = through(".xml", through("copy", model, tmp_path), tmp_path)
    filled, drawn = back.impute(X), back.sample(500, random_state=0)
    pd.testing.assert_frame_equal(model.discretize(filled), model.discretize(model.impute(X)))
    for rows in (filled, drawn):
        assert rows["net income"].dropna().between(0, 2 * X["net income"].max()).all()
    assert drawn["age"].dropna().between(-9, 2 * X["age"].max()).all()
    np.testing.assert_allclose(back.score_samples(X), model.score_samples(X))


def test_pgmpy_scores_a_table_with_bands():
    model, X, y = case()
    network = model.to_pgmpy(safe_names=True)
    states = model.discretize(X, bands=True, safe_names=True).assign(is_bad=y)
    assert set(states) == set(network) and np.isfinite(BIC(states).score(network))


def small():
    X = pd.DataFrame({"x": [0.5, 0.5, 2.5, 2.5], "sky": list("abab")})
    return NaiveBayes().fit(X, pd.Series(list("nnyy"), name="c")).to_pgmpy().copy()


def replace_x(network, states):
    names = {"x": states, "c": ["n", "y"]}
    network.add_cpds(TabularCPD("x", 2, [[0.1, 0.7], [0.9, 0.3]], ["c"], [2], names))
    return network


def test_an_edited_table_scores_whatever_the_order_of_its_states():
    network = replace_x(small(), ["(1.5, inf)", "(-inf, 1.5]"])
    network.remove_node("sky")
    assert from_pgmpy(network, "c").predict_one({"x": 2})["y"] == pytest.approx(0.7 / 0.8)


def test_changed_states_are_named_and_read_as_states():
    with pytest.warns(UserWarning, match="'x' can no longer be read from raw values"):
        back = from_pgmpy(replace_x(small(), ["big", "small"]), "c")
    assert back.predict_one({"x": "big"})["y"] == pytest.approx(0.7 / 0.8)


def test_another_target_reads_the_old_class_and_raw_numbers(tmp_path):
    _, X, y = case()
    model, row = CITAN().fit(X, y), {"net income": 4000, "is bad": ">50K"}
    from_pgmpy(model.to_pgmpy(), "housing").save(tmp_path / "m.json")
    found = load(tmp_path / "m.json").predict_one(row)
    assert found == pytest.approx(model.query("housing", row).to_dict())
    with pytest.warns(UserWarning, match="'net income band' can no longer"):
        from_pgmpy(case()[0].to_pgmpy(), "net income")


def test_a_table_that_leaves_its_band_is_named():
    network = case()[0].to_pgmpy()
    values = network.get_cpds("net income").values
    values[:] = 1 / len(values)
    with pytest.warns(UserWarning, match="'net income' allow states outside their bands"):
        from_pgmpy(network, "is bad")


def test_a_damaged_or_lost_note_is_named(tmp_path):
    NaiveBayes().fit([[0.5], [2.5]], ["n", "y"]).export(path := tmp_path / "m.xml")
    path.write_text(re.sub(r"(pgm_tan_schema = \w{20})\w+", r"\1", path.read_text()))
    with pytest.raises(ValueError, match="note of its cuts and names is damaged"):
        load(path, target="class")
    path.write_text(re.sub(r".*pgm_tan_schema.*", "", path.read_text()))
    back = load(path, target="class")
    with pytest.warns(UserWarning, match="'x0' name bins, but their cuts are not known"):
        back.predict([[2.0]])
