"""A value means one thing, however it is spelt and whichever table brings it."""

import unicodedata

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from support import fitted, loan_table

from pgm_tan import AODE, CITAN, Discretizer, NaiveBayes, NetworkEnsemble, compare


def test_numbers_with_a_few_blank_texts_are_numbers():
    loans = loan_table()
    blank = loans.index % 40 == 0
    typed = loans.assign(income=loans["income"].astype(str).mask(blank, " "))
    model = fitted(CITAN(), typed)
    with pytest.warns(match="unseen"), pytest.warns(match="'income' was read as numbers, and the"):
        fitted(CITAN(), typed.replace(" ", "ask"))
    clean = loans.assign(income=loans["income"].mask(blank))
    assert_array_equal(model.predict_proba(typed), fitted(CITAN(), clean).predict_proba(clean))


@pytest.mark.parametrize(
    ("states", "typed"),
    [
        (["007", "012"], [7, "12"]),
        ([False, True], ["0", 1]),
        ([False, True], ["FALSE", "true"]),
        (["own", "rent"], ["OWN", " Rent"]),
        (["café", "thé"], [unicodedata.normalize("NFD", text) for text in ("café", "thé")]),
        ([1, 2], ["1.0", "2"]),
    ],
)
def test_another_spelling_finds_the_one_state_it_can_mean(states, typed):
    model = NaiveBayes().fit(pd.DataFrame({"x": states}), ["a", "b"])
    for times in (1, 5):  # few rows and many go different ways
        found = model.predict_proba(pd.DataFrame({"x": pd.Series(typed * times, dtype=object)}))
        assert_allclose(found[:, 0], [2 / 3, 1 / 3] * times)


@pytest.mark.parametrize(("states", "typed"), [(["007", "07"], 7), (["AA", "Aa"], "aa")])
def test_a_spelling_that_two_states_fit_is_unseen(states, typed):
    model = NaiveBayes().fit(pd.DataFrame({"x": states}), ["a", "b"])
    with pytest.warns(UserWarning, match="unseen.*'x'"):
        assert model.predict_one({"x": typed}) == {"a": 0.5, "b": 0.5}


@pytest.mark.parametrize("model", [NaiveBayes(), AODE(), NetworkEnsemble(n_members=2)], ids=str)
def test_a_word_among_counts_is_summed_out(model):
    loans = loan_table().assign(rooms=np.arange(300) % 4 + 1)
    fitted(model, loans)
    with pytest.warns(UserWarning, match="'rooms' .'many'"):
        found = model.predict_proba(loans.assign(rooms="many"))
    assert_allclose(found, model.predict_proba(loans.assign(rooms=np.nan)))


@pytest.mark.parametrize(
    "convert",
    [pl.from_pandas, pa.Table.from_pandas, duckdb.from_df, lambda t: pl.from_pandas(t).lazy()],
    ids=["polars", "arrow", "duckdb", "lazy polars"],
)
def test_other_libraries_tables_are_as_pandas(convert):
    loans = loan_table(rows=80).assign(day=pd.date_range("2024-01-01", periods=80))
    X, y = loans.drop(columns="bad"), loans["bad"]
    expected, model = CITAN().fit(X, y), CITAN().fit(convert(X), pl.from_pandas(y))
    assert model.target_ == "bad" and model.arcs_ == expected.arcs_
    assert_array_equal(model.predict_proba(convert(X)), expected.predict_proba(X))
    assert_array_equal(model.explain(convert(X)), expected.explain(X))
    assert_array_equal(model.predict_table(convert(X))["p_yes"], expected.predict_proba(X)[:, 1])
    assert Discretizer().fit_transform(convert(X), y).equals(Discretizer().fit_transform(X, y))
    options = {"learners": ["nb"], "n_folds": 2, "n_repeats": 1}
    aucs = [compare(table, "bad", **options).folds["auc"] for table in (loans, convert(loans))]
    assert_array_equal(*aucs)


def test_sparse_counts_are_as_dense_ones():
    texts, labels = ["cheap pills", "cheap cheap loans", "see you", "see the loans"], [1, 1, 0, 0]
    dense = CountVectorizer().fit_transform(texts).toarray()
    found = make_pipeline(CountVectorizer(), NaiveBayes()).fit(texts, labels).predict_proba(texts)
    assert_array_equal(found, NaiveBayes().fit(dense, labels).predict_proba(dense))


def test_special_codes_are_states_and_leave_the_cuts_alone():
    loans = loan_table()
    coded = loans.assign(age=loans["age"].mask(loans.index < 20, -7).mask(loans.index > 289, -8))
    model = fitted(NaiveBayes(discretizer=Discretizer(special={"age": [-7, -8]})), coded)
    assert model.cut_points_["age"] == fitted(NaiveBayes(), coded[20:290]).cut_points_["age"] != []
    states, bad = model.table("age").columns, coded[coded["bad"] == "yes"]
    assert states[-2:].tolist() == [-7, -8]
    expected = ((bad["age"] == -7).sum() + 1) / (len(bad) + len(states))
    assert model.table("age").loc["yes", -7] == pytest.approx(expected)
    assert model.evidence({"age": "-8"}) == {"age": -8}
    assert model.evidence({"age": -7.5}) == {"age": states[0]}


def test_equal_frequency_bins_share_out_what_a_spike_leaves():
    X = pd.DataFrame({"x": np.r_[np.zeros(900), np.arange(1, 101)]})
    bins = Discretizer(method="frequency").fit_transform(X)["x"]
    assert bins.value_counts(sort=False).tolist() == [900, 25, 25, 25, 25]
