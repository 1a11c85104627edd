import numpy as np
import pandas as pd
import pytest

from pgm_tan import decisions

LABELS = ["bad", "good"]
PROBA = np.array([[0.1, 0.9], [0.4, 0.6]])
SQUARE = pd.DataFrame([[0, 1], [5, 0]], index=LABELS, columns=LABELS)
NAMED = SQUARE.rename_axis(index="Predicted class")
REFER = pd.DataFrame([[0, 1], [5, 0], [0.55, 0.55]], index=[*LABELS, "refer"], columns=LABELS)


def test_equation_1_with_a_matrix_per_row():
    random = np.random.default_rng(0)
    proba, costs = random.dirichlet([1, 1, 1], 20), random.normal(size=(20, 4, 3))
    risk = [
        [sum(proba[e, j] * costs[e, i, j] for j in range(3)) for i in range(4)] for e in range(20)
    ]
    np.testing.assert_allclose(decisions.expected_costs(proba, costs), risk)
    actions = decisions.decide(proba, costs)
    assert actions.tolist() == np.argmin(risk, axis=1).tolist()
    y = np.arange(20) % 3
    paid = [costs[e, actions[e], y[e]] for e in range(20)]
    assert decisions.realised_cost(y, actions, costs) == pytest.approx(np.mean(paid))


def test_zero_one_costs_choose_the_most_probable_class_and_keep_its_type():
    proba = np.random.default_rng(1).dirichlet([1, 1, 1], 30)
    chosen = decisions.decide(proba, 1 - np.eye(3), labels=[30, 10, 20])
    assert chosen.dtype.kind == "i"
    assert chosen.tolist() == np.array([30, 10, 20])[proba.argmax(axis=1)].tolist()


@pytest.mark.parametrize(
    "costs",
    [
        SQUARE.to_numpy(),
        NAMED,
        NAMED.T,
        NAMED.iloc[::-1, ::-1],
        SQUARE.T.rename_axis(index="true"),
        {"good": {"good": 0, "bad": 5}, "bad": {"bad": 0, "good": 1}},
    ],
)
def test_every_form_of_the_same_costs_gives_the_same_result(costs):
    expected = decisions.expected_costs(PROBA, costs, labels=LABELS)
    np.testing.assert_allclose(expected[LABELS], [[0.9, 0.5], [0.6, 2.0]])
    assert decisions.decide(PROBA, costs, labels=LABELS).tolist() == ["good", "bad"]
    y, actions = ["bad", "good", "good"], ["good", "bad", "good"]
    assert decisions.realised_cost(y, actions, costs, sample_weight=[1, 2, 1]) == 7 / 4


@pytest.mark.parametrize("costs", [REFER, REFER.T, REFER[LABELS[::-1]]])
@pytest.mark.parametrize("labels", [LABELS, None])
def test_an_extra_action_shows_which_way_round_a_table_is(costs, labels):
    assert decisions.decide(PROBA, costs, labels=labels).tolist() == ["good", "refer"]
    assert decisions.realised_cost(LABELS, ["good", "refer"], costs) == 5.55 / 2


def test_a_square_table_is_never_silently_transposed():
    with pytest.raises(ValueError, match="rename_axis"):
        decisions.decide(PROBA, SQUARE, labels=LABELS)
    assert decisions.decide(PROBA, SQUARE.clip(0, 1), labels=LABELS).tolist() == ["good", "good"]


def test_a_frame_of_probabilities_gives_its_classes_and_its_index():
    proba = pd.DataFrame(PROBA, index=["x", "y"], columns=LABELS)[LABELS[::-1]]
    assert decisions.expected_costs(proba, NAMED).loc["y", "good"] == pytest.approx(2)


def test_named_costs_may_differ_by_row():
    costs = {"lend": {"bad": [100, 1], "good": 0}, "refuse": {"bad": 0, "good": 1}}
    assert decisions.decide(PROBA, costs).tolist() == ["refuse", "lend"]
    assert decisions.realised_cost(["bad", "bad"], ["lend", "lend"], costs) == 50.5


@pytest.mark.parametrize(
    ("proba", "costs", "message"),
    [
        (PROBA[:, 1], NAMED, "one column per class"),
        (PROBA * 100, NAMED, "from 0 to 1"),
        (PROBA, np.ones((2, 3)), r"shape \(actions, 2\)"),
        (PROBA, np.ones((3, 2, 2)), r"\(2, actions, 2\)"),
        (PROBA, [[0, np.inf], [1, 0]], "finite"),
        (PROBA, NAMED.rename(columns={"bad": "Bad"}), "true classes 'Bad', 'good'"),
        (PROBA, NAMED.replace(5, np.nan), "'good' for the class 'bad'"),
        (PROBA, pd.concat([NAMED, NAMED]), "twice"),
        (PROBA, {"a": {"bad": 1, "good": 0}, "b": {"bad": 1}}, "not given"),
        (PROBA, {"a": {"bad": [1, 2, 3], "good": 0}}, "each of 2 rows"),
        (PROBA, {"bad": 5, "good": 1}, "action: {true class"),
    ],
)
def test_bad_costs_are_named(proba, costs, message):
    with pytest.raises(ValueError, match=message):
        decisions.decide(proba, costs, labels=LABELS)


def test_realised_cost_names_what_has_no_cost():
    with pytest.raises(ValueError, match="Unknown action 'refer'"):
        decisions.realised_cost(LABELS, ["bad", "refer"], NAMED)
    with pytest.raises(ValueError, match="y has 'ugly'"):
        decisions.realised_cost(["bad", "ugly"], LABELS, NAMED)
    with pytest.raises(ValueError, match="2 rows but actions has 1"):
        decisions.realised_cost(LABELS, ["bad"], NAMED)
