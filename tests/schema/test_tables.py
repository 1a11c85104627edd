"""Tables as they come, through the public classifiers."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score
from support import messy_table, pgmpy_posteriors

from pgm_tan import CITAN, AUCSuperParent, Discretizer, NaiveBayes


def states_of(values, **options):
    model = NaiveBayes(**options).fit(pd.DataFrame({"x": values}), np.arange(len(values)) % 2)
    return list(model.table("x").columns)


SPELLINGS = {
    "object": lambda X: X.astype(object),
    "None for missing values": lambda X: X.astype(object).where(X.notna(), None),
    "nullable": lambda X: X.convert_dtypes(),
    "arrow": lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
    "arrow dictionaries": lambda X: pa.table(X).to_pandas(types_mapper=pd.ArrowDtype),
    "arrow table": lambda X: pa.table(X.reset_index(drop=True)),
    "sparse": lambda X: X.astype({"income": "Sparse[float]"}),
    "decimals": lambda X: X.assign(income=X["income"].map(Decimal, na_action="ignore")),
    "array": lambda X: X.to_numpy(),
    "lists": lambda X: X.to_numpy().tolist(),
    "records": lambda X: X.to_dict("records"),
    "repeated index": lambda X: X.set_axis([0] * len(X)),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_any_spelling_of_a_table_gives_the_same_model(spelling):
    X, y = messy_table()
    model, respelt = CITAN().fit(X, y), SPELLINGS[spelling](X)
    expected = model.predict_proba(X)
    np.testing.assert_array_equal(model.predict_proba(respelt), expected)
    np.testing.assert_allclose(CITAN().fit(respelt, y).predict_proba(respelt), expected)


def test_kinds_go_by_value():
    assert states_of([3.0, 1.0, np.nan, 2.0]) == [1, 2, 3]
    assert states_of(pd.Series([1, 1.0, np.int8(2), 2], dtype=object)) == [1, 2]
    assert states_of(range(10)) == list(range(10))
    assert states_of(range(11)) == ["(-inf, inf)"]
    assert states_of([0] * 2000 + list(range(11))) == ["(-inf, inf)"]
    assert states_of(["10", 2, "b", 1.5]) == [1.5, 2, "10", "b"]
    assert states_of([True, False]) == [False, True]
    assert states_of([2**62 + 1, 2**62]) == [2**62, 2**62 + 1]
    assert states_of(pd.arrays.ArrowExtensionArray(pa.array([1.0, float("nan"), None, 2]))) == [
        1,
        2,
    ]


def test_kinds_can_be_overridden():
    assert len(states_of(range(12), discretizer=Discretizer(kinds={"x": "categorical"}))) == 12
    numeric = Discretizer(kinds={0: "numeric"})
    assert states_of(["1", "3"], discretizer=numeric) == ["(-inf, 2]", "(2, inf)"]


def test_declared_categories_are_the_states_in_their_order():
    assert states_of(pd.Categorical(["b", "a"], ["c", "b", "a"])) == ["c", "b", "a"]


def test_constant_and_empty_columns_are_nodes():
    assert states_of(["k", "k"]) == ["k"]
    assert states_of([None, None]) == states_of([np.nan] * 2, missing="state") == ["missing"]


def test_a_missing_value_state_exists_only_where_training_had_missing_values():
    X = pd.DataFrame({"a": ["missing", None, "v", None], "b": list("uuvv"), "c": [0.5, 1, 2, None]})
    model = NaiveBayes(missing="state").fit(X, [0, 1, 0, 1])
    assert model.evidence({"a": None, "b": None, "c": np.nan}) == {"a": "missing_", "c": "missing"}
    missing = pd.DataFrame({"a": [None], "b": [None], "c": [None]})
    np.testing.assert_allclose(model.predict_proba(missing), pgmpy_posteriors(model, missing))
    assert model.discretize(missing).isna().iloc[0].tolist() == [False, True, False]


@pytest.mark.parametrize("missing", ["marginalize", "state"])
def test_unseen_values_are_summed_out_with_one_warning(missing):
    X = pd.DataFrame({"a": pd.Categorical([*"uuv", None], [*"uvw"]), "b": list("stts")})
    model = CITAN(missing=missing).fit(X, [0, 0, 1, 1])
    with pytest.warns(UserWarning, match=r"'a' \('w', 'z'\), 'b' \('q'\)") as caught:
        proba = model.predict_proba(pd.DataFrame({"a": list("wzw"), "b": list("ssq")}))
    assert [warning.filename for warning in caught] == [__file__]
    only_b = model.query("class", {"b": "s"})
    np.testing.assert_allclose(proba, [only_b, only_b, [0.5, 0.5]])
    model.predict_proba(X)  # an unused category is no value, so there is nothing to warn of


def test_a_number_and_its_text_find_each_others_state():
    X = pd.DataFrame({"n": [1, 2], "t": ["2", "5more"], "b": [True, False], "f": [0.5, 2.5]})
    model = NaiveBayes().fit(X, [0, 1])
    found = model.evidence({"n": "2.0", "t": 2, "b": "TRUE", "f": "2"})
    assert found == {"n": 2, "t": "2", "b": True, "f": "(1.5, inf)"}
    np.testing.assert_array_equal(model.predict_proba(model.discretize(X)), model.predict_proba(X))


def test_columns_are_found_by_name():
    X, y = messy_table()
    model = CITAN().fit(X, y)
    shuffled = X.iloc[::-1, ::-1].assign(when=pd.Timestamp("2020"))
    np.testing.assert_array_equal(model.predict_proba(shuffled), model.predict_proba(X)[::-1])
    with pytest.raises(ValueError, match="lacks.*'income'. Did you mean 'Income'"):
        model.predict(X.rename(columns={"income": "Income"}))
    assert model.predict_proba(X[:0]).shape == model.predict_log_proba(X[:0]).shape == (0, 2)


@pytest.mark.parametrize(
    "labels",
    [
        [False, True],
        [-1.0, 2.0],
        [1, "a"],
        [(0, 1), (1, 0)],
        [datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)],
        pd.Categorical(["a", "b"], ["unused", "b", "a"]),
        pd.array([3, 4], "Int64"),
        pd.cut([1, 9], 2),
    ],
    ids=lambda labels: type(labels[0]).__name__,
)
def test_labels_of_any_type_come_back(labels):
    model = NaiveBayes().fit([["v"], ["u"]], labels[::-1])
    assert model.predict([["u"], ["v"]]).tolist() == model.classes_.tolist() == list(labels)
    assert model.to_pgmpy().states["class"] == list(labels)


def test_an_identifier_is_pointed_out_and_wipes_out_nothing():
    X, y = messy_table(rows=400, missing=0)
    X.insert(0, "who", [f"person {i}" for i in range(400)])
    with pytest.warns(UserWarning, match="'who'.*identifier"):
        model = CITAN().fit(X[:300], y[:300])
    assert roc_auc_score(y[300:], model.predict_proba(X[300:])[:, 1]) > 0.85
    with pytest.warns(UserWarning, match="'customer_id'.*identifier"):
        NaiveBayes().fit(pd.DataFrame({"customer_id": range(400), "paid": range(400)}), y)


def test_an_identifier_as_the_class_is_refused_or_if_declared_pointed_out():
    X, who = messy_table()[0], pd.Series(range(200), name="who")
    with pytest.raises(ValueError, match="'who' has 200 different values in 200 rows"):
        NaiveBayes().fit(X, who)
    with pytest.warns(UserWarning, match="a class of its own in 'who'"):
        NaiveBayes().fit(X, who.astype("category"))


def test_a_mostly_empty_parent_keeps_its_childs_evidence():
    y = np.arange(200) % 2
    X = pd.DataFrame({"rare": ["u", "v"] + [None] * 198, "sure": y})
    assert CITAN(root="rare").fit(X, y).predict_proba(X)[3, 1] > 0.95
    assert CITAN().fit(X, y).arcs_ == [("sure", "rare")]


X, y = messy_table(rows=12, missing=0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X[:0], y[:0]), "no rows"),
        ((X[[]], y), "no columns"),
        ((X["colour"], y), "Reshape"),
        ((X, y[:5]), "12 rows"),
        ((X, y.where(y == "no")), "'buys' has missing labels"),
        ((X, X["income"]), "'income' is continuous"),
        ((X, ["no"] * 12), "only one class"),
        ((X[["rooms", "rooms"]], y), "duplicate columns: 'rooms'"),
        ((X.assign(wait=pd.Timedelta(1)), y), "'wait' holds dates or times"),
        ((X.assign(tags=[["a"]] * 12), y), "'tags' holds lists"),
        ((X, y, [-1] + [1] * 11), "sample_weight is -1.0 in row 0"),
        ((X, y, [0] * 12), "sample_weight is zero"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        AUCSuperParent().fit(*arguments)


@pytest.mark.filterwarnings("ignore:Nearly every row")
def test_limits_are_refused_before_allocating():
    ids = pd.Series(range(70_000)).astype(str)
    with pytest.raises(ValueError, match="'id' has 70,000 states"):
        NaiveBayes().fit(pd.DataFrame({"id": ids}), ids.index % 2)
    wide = pd.DataFrame({f"c{j}": [*ids[:700]] * 3 for j in range(30)})
    with pytest.raises(ValueError, match=r"limit is 250,000,000.*'c\d+' \(\d+\)"):
        CITAN().fit(wide, wide.index % 2)


def test_spaces_around_a_value_do_not_make_it_unseen():
    padded = NaiveBayes().fit([[" own"], [" rent"]], ["good", "bad"])
    assert padded.predict([["own"], ["rent "]]).tolist() == ["good", "bad"]
    declared = pd.DataFrame({"x": [" own", "own "]}, dtype="category")
    with pytest.warns(UserWarning, match="unseen"):
        NaiveBayes().fit(declared, ["good", "bad"]).predict([["own"]])


@pytest.mark.parametrize("name", [None, np.nan, pd.NA])
def test_a_column_needs_a_name(name):
    X = pd.DataFrame([[1, 2], [3, 4]], columns=pd.Index(["a", name], object))
    with pytest.raises(ValueError, match="Rename it"):
        NaiveBayes().fit(X, [0, 1])


def test_the_class_left_in_the_table_is_left_out():
    table = pd.DataFrame({"sky": ["sun", "rain"], "plan": ["go", "stay"]})
    model = NaiveBayes().fit(table, table["plan"])
    assert (model.feature_names_in_.tolist(), model.target_) == (["sky"], "plan")
    with pytest.raises(TypeError, match=r"data\['plan'\]"):
        NaiveBayes().fit(table, "plan")
