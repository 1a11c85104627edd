import numpy as np
import pandas as pd
import pytest
from support import full_joint, messy_table

from pgm_tan import CITAN, NaiveBayes

X, y = messy_table(classes=3, missing=0.2)


@pytest.fixture(scope="module")
def model():
    return CITAN().fit(X, y)


def test_a_query_of_the_class_is_predict_proba(model):
    for row in range(5):
        answer = model.query("buys", X.iloc[row])
        assert list(answer.index) == list(model.classes_)
        np.testing.assert_allclose(answer, model.predict_proba(X.iloc[[row]])[0])


def test_a_joint_query_of_attributes_equals_enumeration(model):
    answer = model.query(["size", "colour"], {"buys": "yes", "rooms": 2.0})
    expected = full_joint(model._model.network.dag.chordal)[2, :, 1].sum(axis=(1, 2)).T
    assert answer.index.names == ["size", "colour"] and answer.index[1] == ("S", "green")
    np.testing.assert_allclose(answer, expected.ravel() / expected.sum())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("color",), "Did you mean 'colour'.*'rooms'"),
        (("buys", {"room": 1}), "variable 'room'"),
        (("buys", {"colour": "pink"}), "'pink'.*'blue', 'green', 'red'"),
        (("colour", {"buys": "perhaps"}), "'maybe', 'no', 'yes'"),
        (("buys", {"income": "lots"}), "'income' is numeric"),
        (("buys", {"buys": "no"}), "both asked about and given"),
        (([],), "one variable or more"),
    ],
)
def test_a_bad_query_lists_what_is_valid(model, arguments, message):
    with pytest.raises(ValueError, match=message):
        model.query(*arguments)


def test_hundreds_of_observed_columns_do_not_underflow():
    wide = pd.DataFrame(np.random.default_rng(0).integers(0, 8, (40, 400)))
    model = CITAN().fit(wide, np.arange(40) % 2)
    np.testing.assert_allclose(model.query("class", wide.iloc[0]), model.predict_proba(wide)[0])
    assert model.query(0, wide.iloc[0, 1:]).sum() == pytest.approx(1)
    some = wide.iloc[:1].where(lambda row: row.notna() & (row.columns < 100))
    np.testing.assert_allclose(model.query("class", some.iloc[0]), model.predict_proba(some)[0])


def test_tables_and_networks_are_copies(model):
    before = model.predict_proba(X)
    model.to_pgmpy().get_cpds("buys").values[:] = 0
    table = model.table("buys")
    table.iloc[:] = 0
    np.testing.assert_array_equal(model.predict_proba(X), before)


def test_a_table_is_labelled_as_pgmpy_has_it(model):
    parent, child = model.arcs_[0]
    cpd = model.to_pgmpy().get_cpds(child)
    for (label, above), row in model.table(child).iterrows():
        for state, probability in row.items():
            assert probability == cpd.get_value(**{"buys": label, parent: above, child: state})


def test_an_explanation_sums_to_the_log_odds(model):
    logs, terms = model.predict_log_proba(X), model.explain(X, method="sequential")
    assert list(terms.columns) == ["prior", *X.columns] and terms.index.equals(X.index)
    ranked = np.sort(logs, axis=1)
    np.testing.assert_allclose(terms.sum(axis=1), ranked[:, -1] - ranked[:, -2], atol=1e-12)
    assert (terms[X.columns].to_numpy()[X.isna().to_numpy()] == 0).all()


@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        ({"label": "no", "against": "yes"}, lambda logs: logs[:, 1] - logs[:, 2]),
        ({"label": "yes"}, lambda logs: logs[:, 2] - logs[:, :2].max(axis=1)),
        ({"against": "yes"}, lambda logs: logs[:, :2].max(axis=1) - logs[:, 2]),
    ],
)
def test_an_explanation_of_chosen_classes(model, classes, expected):
    sums = model.explain(X, **classes).sum(axis=1)
    np.testing.assert_allclose(sums, expected(model.predict_log_proba(X)), atol=1e-12)


def test_an_explanation_needs_two_known_classes(model):
    with pytest.raises(ValueError, match="'maybe', 'no', 'yes'"):
        model.explain(X, label="perhaps")
    with pytest.raises(ValueError, match="two different"):
        model.explain(X, label="no", against="no")


def test_a_column_named_prior_keeps_its_name():
    table = pd.DataFrame({"prior": ["u", "v"]})
    assert list(NaiveBayes().fit(table, [0, 1]).explain(table, method="sequential")) == [
        "prior_",
        "prior",
    ]


def test_the_summary_counts_parameters_and_defuses_text():
    table = pd.DataFrame({"a\x1b[2J": list("uvw"), "b": list("sts")})
    text = CITAN().fit(table, [0, 1, 1]).summary()
    assert "11 free parameters" in text  # 1 + 2 * 2 + 2 * 3 * 1
    assert r"a\x1b[2J -> b" in text and "u | v | w" in text


def test_the_summary_marks_a_column_without_effect():
    lines = NaiveBayes().fit([[0.5, "a"], [0.5, "b"]], [0, 1]).summary().splitlines()
    assert ["no effect" in line for line in lines[3:5]] == [True, False]
