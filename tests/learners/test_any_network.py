"""Networks of any shape as classifiers: from pgmpy, from our own exports, and drawn."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork
from sklearn.base import clone
from support import messy_table, pgmpy_posteriors

from pgm_tan import CITAN, KDB, BoostedNetwork, PgmpyClassifier, evaluate, from_pgmpy, load
from pgm_tan._estimators.base import model_of

STATES = [["yes", "no"], [3, 1, 2], [True, False], ["very low", "é", "007"]]


def random_case(seed, nodes=7):
    """A network with zeros, and rows drawn from its enumerated joint, without missing values."""
    rng, network = np.random.default_rng(seed), DiscreteBayesianNetwork()
    states, operands = {f"v{j}": STATES[rng.integers(4)] for j in range(nodes)}, []
    for j, name in enumerate(states):
        above = rng.permutation(j)[: rng.integers(1, 4)].tolist()
        family = {f"v{k}": states[f"v{k}"] for k in (j, *above)}
        own, *sizes = map(len, family.values())
        table = rng.random((own, *sizes))
        table[1:] *= (rng.random(table[1:].shape) > 0.2) | (not above)
        table /= table.sum(axis=0)
        parents, operands = list(family)[1:], [*operands, table, [j, *above]]
        network.add_node(name)
        network.add_edges_from((parent, name) for parent in parents)
        network.add_cpds(TabularCPD(name, own, table.reshape(own, -1), parents, sizes, family))
    joint = np.einsum(*operands, list(range(nodes)))
    rows = pd.MultiIndex.from_product(states.values(), names=list(states)).to_frame(index=False)
    return network, rows.assign(p=joint.ravel()).astype(object), rng


@pytest.mark.parametrize("seed", range(8))
def test_any_node_of_any_network_is_predicted_explained_and_saved(seed, tmp_path):
    network, joint, rng = random_case(seed)
    target = f"v{seed % 7}"
    X = joint.sample(25, weights=joint["p"].astype(float), replace=True, random_state=seed)
    X = X.drop(columns=["p", target]).mask(rng.random((25, 6)) < 0.3)
    model = from_pgmpy(network, target)
    assert model.classes_.tolist() == sorted(network.states[target])
    for (_, row), found in zip(X.iterrows(), model.predict_proba(X), strict=True):
        known = row.dropna()
        fitting = joint[(joint[known.index] == known).all(axis=1)].groupby(target)["p"].sum()
        np.testing.assert_allclose(found, fitting.astype(float) / fitting.sum(), atol=1e-12)
    ranked = np.sort(model.predict_log_proba(X))
    for method in ("sequential", "shapley"):
        sums = model.explain(X, method=method).sum(axis=1)
        np.testing.assert_allclose(sums, ranked[:, -1] - ranked[:, -2], atol=1e-9)
    assert set(model.to_pgmpy().edges) == set(network.edges)
    assert all(model.to_pgmpy().get_cpds(cpd.variable) == cpd for cpd in network.cpds)
    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert loaded.feature_importances_.sum() == pytest.approx(1)


def test_an_imported_network_is_a_copy_that_can_be_evaluated_and_refitted():
    network, joint, _ = random_case(0)
    rows = joint.sample(200, weights=joint.pop("p").astype(float), replace=True, random_state=0)
    rows = rows.infer_objects()
    model = from_pgmpy(network, "v1")
    before = model.predict_proba(rows)
    network.get_cpds("v1").values[:] = 0
    np.testing.assert_array_equal(model.predict_proba(rows), before)
    assert "AUC" in str(evaluate(model, rows))
    refitted = clone(model).fit(rows.drop(columns="v1"), rows["v1"])
    assert set(refitted.to_pgmpy().edges) == set(network.edges)


def copies():
    network = DiscreteBayesianNetwork([("a", "b"), ("b", "c")])
    network.add_cpds(TabularCPD("a", 2, [[0.5], [0.5]]), TabularCPD("b", 2, np.eye(2), ["a"], [2]))
    network.add_cpds(TabularCPD("c", 2, [[0.9, 0.2], [0.1, 0.8]], ["b"], [2]))
    return network


@pytest.mark.parametrize("folded", [0, 1000])
@pytest.mark.parametrize("method", ["predict", "predict_proba", "predict_table", "explain"])
def test_an_impossible_row_is_named_even_outside_the_blanket(folded, method, monkeypatch):
    monkeypatch.setattr("pgm_tan._network.inference.dag.MAX_CHORDAL_CELLS", folded)
    rows = pd.DataFrame({"a": [0, 1, 1, 0, None], "b": [0, 1, 0, 0, 1]}, list("vwxyz"))
    with pytest.raises(ValueError, match="Row 'x' is impossible"):
        getattr(from_pgmpy(copies(), "c"), method)(rows)


def test_what_cannot_classify_is_named():
    with pytest.raises(TypeError, match="not a str. For a file use load"):
        from_pgmpy("asia.bif", "lung")
    with pytest.raises(ValueError, match=r"No CPD associated with a.*PgmpyClassifier"):
        from_pgmpy(DiscreteBayesianNetwork([("a", "b")]), "b")
    (network := copies()).add_node("d")
    network.add_cpds(TabularCPD("d", 1, [[1.0]]))
    with pytest.raises(ValueError, match="'d' needs two states"):
        from_pgmpy(network, "d")
    network.add_cpds(TabularCPD("d", 2, [[0.5], [0.5]]))
    with pytest.warns(UserWarning, match="'d' has no arcs"):
        from_pgmpy(network, "d")


@pytest.mark.parametrize("learner", [CITAN(missing="state"), KDB(), BoostedNetwork()], ids=repr)
def test_our_exports_come_back_with_the_same_posteriors(learner, tmp_path):
    X, y = messy_table(rows=900, classes=3)
    X = X.assign(flat="k").rename(columns={"income": "net income"})
    model = clone(learner).fit(X, y)
    assert ("net income band" in model.to_pgmpy()) == isinstance(model, BoostedNetwork)
    X = X.assign(flat=None)
    states, safe = model.discretize(X), model.discretize(X, safe_names=True)
    back = from_pgmpy(model.to_pgmpy(), "buys")
    np.testing.assert_allclose(back.predict_proba(states), model.predict_proba(X), atol=1e-14)
    assert sorted(back.arcs_) == sorted(model.arcs_)
    for extension in ("bif", "xmlbif", "net"):
        model.export(tmp_path / f"model.{extension}")
        load(tmp_path / f"model.{extension}", target="buys").save(tmp_path / "model.json")
        back = load(tmp_path / "model.json")
        np.testing.assert_allclose(back.predict_proba(safe), model.predict_proba(X), atol=1e-14)
        assert list(back.feature_names_in_) == list(X)


def test_a_drawn_graph_predicts_and_explains_missing_values_in_bulk(monkeypatch):
    X, y = messy_table(rows=300, classes=3, missing=0.3)
    arcs = [("colour", "buys"), ("rooms", "buys"), ("buys", "income"), ("size", "income")]
    model = PgmpyClassifier([*arcs, ("owner", "size"), ("owner", "colour")]).fit(X, y)
    expected = pgmpy_posteriors(model, X[:30])
    monkeypatch.delattr(
        "pgm_tan._network.inference.dag.Dag.log_marginal"
    )  # which goes one row at a time
    np.testing.assert_allclose(model.predict_proba(X)[:30], expected)
    terms = model.explain(X, label="yes", against="no", method="sequential")
    np.testing.assert_allclose(terms.sum(axis=1)[:30], np.log(expected[:, 2] / expected[:, 1]))
    assert not terms[X.columns].to_numpy()[X.isna()].any()


def test_a_graph_too_large_to_fold_predicts_and_has_shapley_values():
    # Every two of the hubs share a child, so that one folded table would hold them all.
    rng, hubs = np.random.default_rng(0), list("abcdefg")
    arcs = [(hub, a + b) for a, b in combinations(hubs, 2) for hub in (a, b)]
    X = pd.DataFrame({name: rng.integers(0, 9, 400) for name in dict.fromkeys(np.ravel(arcs))})
    X = X.rename(columns=str)
    model = PgmpyClassifier([*arcs, ("class", "ab"), ("c", "class")]).fit(X, X["ab"].to_numpy() % 2)
    assert model_of(model).network.dag.chordal is None
    rows = X[:12].mask(rng.random((12, 28)) < 0.3)
    expected = pgmpy_posteriors(model, rows)
    np.testing.assert_allclose(model.predict_proba(rows), expected)
    terms = model.explain(rows, label=1, method="shapley")
    np.testing.assert_allclose(terms.sum(axis=1), np.log(expected[:, 1] / expected[:, 0]))
    with pytest.raises(ValueError, match="4,000,000 cells"):
        model.explain(rows, method="sequential")
