import numpy as np
import pandas as pd
import pytest

from pgm_tan import CITAN, Discretizer, NaiveBayes

KINDS = ["tan", "drawn", "boosted"]


def weighed(model, column, weights):
    """The class's posterior from the joint, with each of a column's states weighed."""
    joint = model.query(["late", column], {"noise": "a"}).unstack(sort=False)
    odds = joint.to_numpy() @ np.array([weights.get(state, 0) for state in joint.columns])
    return odds / odds.sum()


def shares(values, given, **options):
    """The likelihood that evidence gives to each state, scaled to a greatest of 1."""
    model = NaiveBayes(discretizer=Discretizer(**options), missing="state")
    model.fit(pd.DataFrame({"x": values}), np.arange(len(values)) % 2)
    ratios = model.query("x", {"x": given}) / model.query("x")
    return (ratios / ratios.max()).round(9).tolist()


@pytest.mark.parametrize("kind", KINDS)
def test_likelihoods_equal_pgmpys_virtual_evidence(fit, kind):
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.inference import VariableElimination

    model, plans = fit(kind), ["basic", "plus", "pro"]
    virtual = TabularCPD("plan", 3, [[0.7], [0.0], [0.2]], state_names={"plan": plans})
    inference, known = VariableElimination(model.to_pgmpy()), model.evidence({"age": 33})
    expected = inference.query(["late"], known, virtual_evidence=[virtual], show_progress=False)
    found = model.query("late", {"age": 33, "plan": {"pro": 2, "basic": 7}, "calls": None})
    np.testing.assert_allclose(found, expected.values)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "given", [[1, 2], {2.0, 1}, range(1, 3), slice(1, 2), pd.Interval(0, 2), np.array(["1", "2"])]
)
def test_one_of_several_values_adds_their_joints(fit, kind, given):
    found = fit(kind).query("late", {"calls": given, "noise": "a"})
    np.testing.assert_allclose(found, weighed(fit(kind), "calls", {1: 1, 2: 1}))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("column", "value"), [("age", 41), ("when", "2022-03-05")])
def test_a_list_or_a_range_of_one_value_is_that_value(fit, kind, column, value):
    expected = fit(kind).query("late", {column: value})
    for given in ([value], slice(value, value)):
        np.testing.assert_allclose(fit(kind).query("late", {column: given}), expected)


@pytest.mark.parametrize(
    ("values", "given", "expected"),
    [
        ([0.25, 40.25], slice(15, 25), [0, 1, 1, 0]),  # half of each
        ([0.25, 40.25], slice(12.5, 30), [0, 0.75, 1, 0]),
        ([0.25, 50.0], slice(20, 35), [0, 0, 1, 0.25]),  # the last bin ends where training did
        ([0.25, 40.25], slice(None, 20), [1, 1, 0, 0]),
        ([0.25, 40.25], slice(90, None), [0, 0, 0, 1]),
        ([0.25, 40.25, np.nan], slice(None), [1, 1, 1, 1, 0]),
        ([1, 40], slice(10, 20), [0.1, 1, 0, 0]),  # one of the ten whole numbers from 1 to 10
        ([1, 40], pd.Interval(10, 22, closed="neither"), [0, 1, 0.1, 0]),
        ([1, 40], pd.Interval(29, np.inf), [0, 0, 0.1, 1]),
    ],
)
@pytest.mark.filterwarnings("ignore:The range of")
def test_a_range_weighs_a_bin_by_the_share_that_it_covers(values, given, expected):
    assert shares(values, given, cuts={"x": [10, 20, 30]}) == expected


def test_a_special_number_is_in_no_range():
    options = {"cuts": {"x": [10]}, "special": {"x": [-7]}}
    assert shares([-7, 0.5, 20.5], slice(-10, None), **options) == [1, 1, 0]


def test_a_range_of_dates_rules_out_other_months_and_weekdays(fit):
    def possible(part, given):
        chances = fit("boosted").query(f"when {part}", {"when": given})
        return list(chances.index[chances > 0])

    march = pd.Interval(pd.Timestamp("2022-03-01"), pd.Timestamp("2022-04-01"), closed="left")
    assert possible("month", march) == ["Mar"]
    assert possible("weekday", slice("2022-03-05", "2022-03-07")) == ["Mon", "Sat", "Sun"]
    assert len(possible("month", slice("2022-03-05", None))) == 12


def test_a_list_of_dates_keeps_each_ones_parts_together(fit):
    days = ["2022-03-05", "2022-07-04"]  # a Saturday and a Monday
    joint = fit("tan").query(["when month", "when weekday"], {"when": days})
    assert set(joint.index[joint > 0]) == {("Mar", "Sat"), ("Jul", "Mon")}


def test_a_state_that_looks_like_a_range_is_a_state():
    table = pd.DataFrame({"x": pd.cut([1, 1, 7], [0, 5, 10])})
    model = NaiveBayes().fit(table, ["a", "a", "b"])
    np.testing.assert_allclose(model.query("class", table.iloc[2]), model.predict_proba(table)[2])


@pytest.mark.parametrize(
    ("evidence", "message"),
    [
        ({"plan": ["pro", "gold"]}, "'gold'.*'basic', 'plus', 'pro'"),
        ({"plan": []}, "no possible value"),
        ({"plan": {"pro": 0.9}}, "just one"),
        ({"plan": {"pro": 1, "plus": -1}}, "likelihood of 'plan' = 'plus'"),
        ({"plan": slice("basic", "plus")}, "no order"),
        ({"age": (30, 50)}, r"\[30, 50\] for the values, or slice\(30, 50\)"),
        ({"age": slice(50, 30)}, "lower end first"),
        ({"age": slice(30, 50, 5)}, "has a step"),
        ({"age": slice("young", None)}, "'young', which is no number"),
        ({"age": {30.1: 1, 30.2: 2}}, "one state of 'age'"),
        ({"calls": slice(7, 9)}, "No state of 'calls'"),
        ({"when": slice("spring", None)}, "no date"),
        ({"when": ["spring"]}, "holds dates"),
    ],
)
def test_doubtful_evidence_is_refused(fit, evidence, message):
    with pytest.raises(ValueError, match=message):
        fit("tan").query("late", evidence)


def test_a_range_that_is_a_small_part_of_a_bin_is_named():
    X = pd.DataFrame({"x": np.linspace(0, 100, 500)})
    model = CITAN(discretizer=Discretizer(cuts={"x": [45, 50]})).fit(X, X["x"] > 60)
    with pytest.warns(UserWarning, match=r"'x' is a small part of '\(50, inf\)'"):
        model.query("x", {"x": slice(95, 100)})
    for given in (slice(70, 100), slice(45, 51), slice(46, 47), slice(95, 95)):
        model.query("x", {"x": given})
