import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.model_selection import LeaveOneGroupOut, ShuffleSplit, TimeSeriesSplit, cross_val_score
from support import loan_table

from pgm_tan import NaiveBayes, compare
from pgm_tan._evaluation.folds import CrossValidation

LOANS = loan_table()
DAYS = pd.date_range("2023-12-20", periods=300)


def aucs(rows, **options):
    return compare(rows, "bad", learners=["nb"], **options).folds["auc"]


def twin(cv, **options):
    X, y = LOANS.drop(columns="bad"), LOANS["bad"]
    return cross_val_score(NaiveBayes(), X, y, cv=cv, scoring="roc_auc", **options)


@pytest.mark.parametrize("times", [DAYS, DAYS.strftime("%d/%m/%Y"), np.arange(300) / 7])
def test_time_is_split_as_by_scikit_learn_and_is_not_learned(times):
    shuffled = LOANS.assign(when=times).sample(frac=1, random_state=0)
    assert_allclose(aucs(shuffled, time="when"), twin(TimeSeriesSplit(5)))


def test_rows_in_order():
    assert_allclose(aucs(LOANS, in_order=True, n_folds=4), twin(TimeSeriesSplit(4)))


@given(st.lists(st.integers(0, 9), min_size=8).filter(lambda times: len(set(times)) > 3))
def test_training_is_all_that_came_before(times):
    times = np.array(times)
    folds = list(CrossValidation(3, time="t").folds(pd.DataFrame({"t": times}), times * 0, "y"))
    assert len(folds) == 3 and len(folds[-1].train) + len(folds[-1].test) == len(times)
    for fold in folds:
        assert fold.train.tolist() == np.flatnonzero(times < times[fold.test].min()).tolist()


def test_groups_keep_a_customers_rows_from_flattering_the_model():
    customers = np.arange(600) % 60
    bad = np.random.default_rng(0).integers(0, 2, 60)[customers]
    rows = pd.DataFrame({"id": customers, "street": [f"s{c}" for c in customers], "bad": bad})
    assert aucs(rows.drop(columns="id"), n_repeats=1).min() > 0.95
    assert_allclose(aucs(rows, group="id", n_repeats=2), [0.5] * 10)


def test_any_splitter():
    splitter, branches = ShuffleSplit(3, random_state=1), np.arange(300) % 3
    assert_allclose(aucs(LOANS, cv=splitter), twin(splitter))
    assert_allclose(aucs(LOANS, cv=splitter.split(LOANS)), twin(splitter))
    found = aucs(LOANS.assign(branch=branches), cv=LeaveOneGroupOut(), group="branch")
    assert_allclose(found, twin(LeaveOneGroupOut(), groups=branches))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "agee"}, "Did you mean 'age'"),
        ({"time": "housing"}, "no date and no number"),
        ({"time": "bad"}, "cannot also make the folds"),
        ({"time": "holed"}, "empty in 1 of the rows"),
        ({"time": "age", "in_order": True}, "not both"),
        ({"time": "age", "group": "income"}, "not both"),
        ({"group": "housing"}, "2 groups, too few for 5 folds"),
        ({"group": LOANS["age"]}, "not its values"),
        ({"cv": 3}, "use n_folds"),
        ({"cv": [([0, 1, 2], [2, 3])]}, "other rows to test on"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        aucs(LOANS.assign(holed=[None, *range(299)]), **options)
