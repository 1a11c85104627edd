import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from scipy.stats import entropy
from support import full_joint, random_network

from pgm_tan import NaiveBayes
from pgm_tan._network.inference.conditioning import class_conditionals
from pgm_tan._network.inference.dag import Dag
from pgm_tan._network.inference.factors import Factor

COSTS = {"chase": {"no": 1, "yes": 0}, "wait": {"no": 0, "yes": 3}}


def worth(joint):
    """Information and saving, answer by answer, from a joint of shape (classes, answers)."""
    joint = joint.reshape(2, -1) / joint.sum()

    def least_cost(no, yes):
        return min(no, 3 * yes)

    after = sum(each.sum() * entropy(each) for each in joint.T if each.any())
    saving = least_cost(*joint.sum(axis=1)) - sum(least_cost(*each) for each in joint.T)
    return [entropy(joint.sum(axis=1)) - after, saving]


def pgmpy_joint(model, column, known):
    from pgmpy.inference import VariableElimination

    nodes = [*model.evidence({column: {"when": "2022-01-01", "age": 30}.get(column)})] or [column]
    asked = ["late", *(node for node in nodes if node not in known)]
    network, evidence = model.to_pgmpy(), model.evidence(known)
    answer = VariableElimination(network).query(asked, evidence, show_progress=False)
    return answer.values.transpose([answer.variables.index(node) for node in asked])


@pytest.mark.parametrize("seed", range(10))
def test_conditionals_equal_enumeration(seed):
    network, rng = random_network(seed), np.random.default_rng(seed)
    dag, joint = Dag.of(network), full_joint(network)
    soft, on_class = rng.random(joint.shape[2]), rng.random(len(joint))
    likelihoods = [Factor((1,), np.log(soft)), Factor((5,), np.log(on_class))]
    scores, found = class_conditionals(dag, [[0], [1], [4, 2]], {3: 0}, likelihoods)
    weighted = np.einsum("cabde,b,c->cabde", joint[:, :, :, :, 0], soft, on_class)
    np.testing.assert_allclose(np.exp(scores), np.einsum("cabde->c", weighted))
    for table, kept in zip(found, ["ca", "cb", "ced"], strict=True):
        expected = np.einsum(f"cabde->{kept}", weighted)
        np.testing.assert_allclose(table, (expected.T / np.exp(scores)).T)


@pytest.mark.parametrize("kind", ["tan", "drawn", "boosted"])
@pytest.mark.parametrize("known", [{}, {"plan": "pro", "when weekday": "Sat"}, {"age": 61}])
def test_worth_equals_pgmpys_joints(fit, table, kind, known):
    ranking = fit(kind).next_questions(known, COSTS)
    assert set(ranking.index) == set(table[0]) - set(known)
    assert ranking["saving"].is_monotonic_decreasing
    for column, row in ranking.iterrows():
        expected = worth(pgmpy_joint(fit(kind), column, known))
        np.testing.assert_allclose(row[["information", "saving"]], expected, atol=1e-10)


def test_aode_is_a_mixture_of_its_members(fit):
    model, known = fit("aode"), {"plan": "pro"}
    joint = sum(m.query(["plan", "late", "calls"])["pro"].to_numpy() for m in model.members_)
    np.testing.assert_allclose(model.next_questions(known, COSTS).loc["calls"], worth(joint))


def test_an_ensembles_answers_lead_to_its_own_posteriors(fit):
    model = fit("ensemble")
    cuts = np.unique(np.concatenate([member.cut_points_["age"] for member in model.members_]))
    ages, logs = [*cuts, 99, "missing"], []
    for member in model.members_:
        bins = np.searchsorted(member.cut_points_["age"], ages[:-1])
        bins = np.r_[bins, bins[-1] + 1]
        joint = member.query(["late", "age"], {"plan": "pro"}).to_numpy().reshape(2, -1)
        logs.append(np.log(joint[:, bins] / np.bincount(bins)[bins]))
    pooled = np.mean(logs, axis=0)
    posteriors = [list(model.predict_one({"plan": "pro", "age": age}).values()) for age in ages]
    np.testing.assert_allclose(softmax(pooled, axis=0).T, posteriors)
    found = model.next_questions({"plan": "pro"}, COSTS).loc["age"]
    np.testing.assert_allclose(found, worth(np.exp(pooled)))


def test_a_missing_value_is_an_open_question_even_where_missing_values_are_a_state(fit, table):
    model, row = fit("boosted"), table[0].iloc[0].copy()
    assert model.next_questions(row).empty
    row["age"] = np.nan
    assert model.next_questions(row).equals(model.next_questions(row.drop("age")))
    assert list(model.next_questions(row).index) == ["age"]
    assert "age" not in model.next_questions({"age": "missing"}).index


@pytest.mark.parametrize("partial", [{"age": slice(30, 50)}, {"when": ["2021-02-06", "2023-3-1"]}])
def test_what_is_known_in_part_can_still_be_asked(fit, partial):
    model = fit("boosted")
    joint = model.query(["late", "age"], partial).to_numpy()
    found = model.next_questions(partial, COSTS).loc["age"]
    np.testing.assert_allclose(found, worth(joint), atol=1e-12)


def test_hundreds_of_answers_do_not_underflow():
    wide = pd.DataFrame(np.arange(16).repeat(500).reshape(16, 500) // 2)
    wide[0] = labels = np.arange(16) % 2
    model, known = NaiveBayes().fit(wide, labels), wide.iloc[0, 1:]
    expected = np.log(2) - entropy([0.1, 0.9])  # the other columns say nothing of the class
    assert model.next_questions(known).loc[0, "information"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (({"late": "yes"},), "gives the class 'late'"),
        (({"agee": None},), "Did you mean 'age'"),
        (({"plan": "gold"},), "'basic', 'plus', 'pro'"),
        (({"when": slice("2021-03-01", "2021-03-31"), "when month": "Jul"},), "impossible"),
        (({}, {"chase": {"no": 1}}), "classes"),
        (({}, {"chase": {"no": [1, 2], "yes": 0}}), "cost of 'chase'"),
    ],
)
def test_mistakes_are_named(fit, arguments, message):
    with pytest.raises(ValueError, match=message):
        fit("tan").next_questions(*arguments)
