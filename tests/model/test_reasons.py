import itertools
import math

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE, SelectFromModel

from pgm_tan import AODE, CITAN, NaiveBayes, from_pgmpy, load
from pgm_tan._network.model.description import describe
from pgm_tan._network.model.effects import effect

ADDITIVE = ["tan", "drawn", "boosted", "ensemble"]


def log_odds(model, rows):
    return np.diff(model.predict_log_proba(rows))[:, 0]


@pytest.fixture(scope="module")
def banded(fit, table):
    """A boosted network with a band, and all its possible rows with their probabilities."""
    X, y = table[0][["age", "plan", "calls"]], table[1]
    model = type(fit("boosted"))().fit(X, y)
    assert "age band" in model.to_pgmpy()
    chances = model.query(list(X))
    return model, chances.index.to_frame(index=False), chances.to_numpy()


def test_values_equal_shapleys_formula_over_the_users_columns(banded):
    model, rows, chances = banded
    row = {"age": 29, "plan": "pro", "calls": 3}

    def worth(present):
        return chances @ log_odds(model, rows.assign(**{name: row[name] for name in present}))

    expected = {"baseline": worth([]), **dict.fromkeys(row, 0.0), "gaps": 0.0}
    for order in itertools.permutations(row):
        for turn, name in enumerate(order):
            expected[name] += (worth(order[: turn + 1]) - worth(order[:turn])) / math.factorial(3)
    found = model.explain([row], label="yes", method="shapley").iloc[0]
    assert found.to_dict() == pytest.approx(expected)


def test_effects_equal_partial_dependence_by_enumeration(banded):
    model, rows, chances = banded
    _, found, shares = effect(model._model, ["plan", "age"])
    means = [chances @ log_odds(model, rows.assign(plan=p, age=a)) for p, a in found.index[::9]]
    np.testing.assert_allclose(np.diff(found["yes"][::9]), np.diff(means), atol=1e-9)
    np.testing.assert_allclose(shares, model.query(["plan", "age"]))
    assert shares @ found["yes"] == pytest.approx(0)


@pytest.mark.parametrize("kind", ADDITIVE)
def test_values_sum_to_the_log_odds_with_missing_values(fit, table, kind):
    X = table[0][:80].mask(np.random.default_rng(0).random((80, 5)) < 0.15)
    terms = fit(kind).explain(X, label="yes", method="shapley")
    assert list(terms) == ["baseline", *X, "gaps"] and terms["baseline"].nunique() == 1
    np.testing.assert_allclose(terms.sum(axis=1), log_odds(fit(kind), X), atol=1e-10)
    assert not terms["when"][X["when"].isna()].any()
    assert not terms["gaps"][X.notna().all(axis=1)].any()


def test_an_ensembles_values_are_its_members_mean(fit, table):
    model, options = fit("ensemble"), {"X": table[0][:30], "label": "yes", "method": "shapley"}
    mean = sum(member.explain(**options) for member in model.members_) / 3
    pd.testing.assert_frame_equal(model.explain(**options), mean)


def test_the_order_of_the_columns_decides_nothing(table):
    X, y = table[0].dropna().drop(columns="when"), table[1][table[0]["age"].notna()]
    both = [CITAN(root="plan").fit(X.iloc[:, ::step], y) for step in (1, -1)]
    first, second = (model.explain(X, label="yes", method="shapley") for model in both)
    pd.testing.assert_frame_equal(first, second[list(first)])


def test_what_cannot_be_explained_says_why(fit, table):
    with pytest.raises(ValueError, match="averages its networks' probabilities"):
        fit("aode").explain(table[0], method="shapley")
    with pytest.raises(ValueError, match="Did you mean 'shapley'"):
        fit("tan").explain(table[0], method="shap")


@pytest.mark.parametrize("kind", ADDITIVE)
def test_importances_are_those_of_the_training_rows_and_survive_saving(fit, table, kind, tmp_path):
    model = fit(kind)
    sizes = model.explain(table[0], method="shapley")[list(table[0])].abs().mean()
    np.testing.assert_allclose(model.feature_importances_, sizes / sizes.sum(), atol=0.04)
    model.save(tmp_path / "model.json")
    assert (load(tmp_path / "model.json").feature_importances_ == model.feature_importances_).all()


def test_a_column_that_is_seldom_known_matters_less():
    y = np.arange(2000) % 2
    X = pd.DataFrame({"always": y, "seldom": np.where(np.arange(2000) < 500, y, np.nan)})
    assert NaiveBayes(alpha=1).fit(X, y).feature_importances_[1] == pytest.approx(
        np.log(251) / 4 / (np.log(251) / 4 + np.log(1001)), abs=0.01
    )


@pytest.mark.parametrize("learner", [CITAN(), AODE()])
def test_scikit_learn_selects_columns_by_them(learner):
    X = np.random.default_rng(0).normal(size=(400, 5))
    y = X[:, 1] + X[:, 3] > 0
    with pytest.raises(NotFittedError):
        _ = learner.feature_importances_
    for selector in (RFE(learner, n_features_to_select=2), SelectFromModel(learner)):
        assert selector.fit(X, y).get_support(indices=True).tolist() == [1, 3]


@pytest.mark.parametrize("kind", [*ADDITIVE, "aode"])
def test_the_summary_ranks_the_users_own_columns(fit, table, kind):
    text, names = fit(kind).summary(), table[0].columns
    lines = text.partition("Columns by importance:\n")[2].splitlines()[:5]
    ranked = names[np.argsort(-fit(kind).feature_importances_, kind="stable")]
    assert [line.split()[0] for line in lines] == list(ranked) and "band" not in text


def test_the_summary_tells_arcs_that_change_the_odds_from_the_others(fit):
    changing, describing = fit("boosted").summary().split("Arcs that ")[1:]
    assert changing.startswith("change the odds") and describing.startswith("only describe")
    assert set(changing.splitlines()[1].split()[:3]) == {"age", "->", "plan"}
    assert {"age", "plan"} in map(set, describe(fit("boosted")._model)["odds_arcs"])


def test_a_class_that_a_table_rules_out_has_an_infinite_reason():
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork

    network = DiscreteBayesianNetwork([("ill", "rash"), ("ill", "cough")])
    network.add_cpds(
        TabularCPD("ill", 2, [[0.5], [0.5]]),
        TabularCPD("rash", 2, [[1, 0.5], [0, 0.5]], ["ill"], [2]),
        TabularCPD("cough", 2, [[0.8, 0.4], [0.2, 0.6]], ["ill"], [2]),
    )
    model, rows = from_pgmpy(network, "ill"), pd.DataFrame({"rash": [1, 0], "cough": [1, 1]})
    terms = model.explain(rows, label=1, method="shapley")
    assert terms["rash"][0] == np.inf and terms.sum(axis=1)[1] == pytest.approx(np.log(1.5))
    assert model.next_questions({"rash": 1})["information"].tolist() == [0]
