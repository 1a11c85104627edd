import numpy as np
import pandas as pd
import pytest
from support import messy_table

import pgm_tan
from pgm_tan import AODE, CITAN, Discretizer, NaiveBayes


@pytest.mark.parametrize("learner", [NaiveBayes, CITAN, AODE])
def test_batches_equal_one_fit(learner):
    X, y = messy_table(rows=300, classes=3)
    X, weights = X.astype({"colour": "category", "rooms": "category"}), np.arange(300) % 3
    late = ((X["size"] == "L") | (y == "no")).to_numpy()  # a state and a class that come later
    options = {"discretizer": Discretizer(cuts={"income": [1, 3]})}
    model = learner(**options)
    for rows in (np.flatnonzero(~late), [], *np.array_split(np.flatnonzero(late), 2)):
        model.partial_fit(X.iloc[rows], y.iloc[rows], y.unique(), weights[rows])
    expected = learner(**options).fit(X, y, weights).predict_proba(X)
    np.testing.assert_array_equal(model.predict_proba(X), expected)


def test_the_first_batch_fixes_states_and_classes():
    model = NaiveBayes().fit(pd.DataFrame({"a": ["u", "v"]}), [0, 1])
    with pytest.warns(UserWarning, match="'w'"):
        model.partial_fit(pd.DataFrame({"a": ["w"]}), [1])
    with pytest.raises(ValueError, match="y holds 2.*classes="):
        model.partial_fit(pd.DataFrame({"a": ["u"]}), [2])
    np.testing.assert_allclose(model.table("class"), [[2 / 5, 3 / 5]])
    np.testing.assert_allclose(model.table("a"), [[2 / 3, 1 / 3], [1 / 3, 2 / 3]])


def test_loaded_and_discriminative_models_refuse(tmp_path):
    X, y = messy_table()
    CITAN().fit(X, y).save(tmp_path / "model.json")
    with pytest.raises(ValueError, match="loaded from a file"):
        pgm_tan.load(tmp_path / "model.json").partial_fit(X, y)
    with pytest.raises(ValueError, match="discriminative"):
        CITAN(parameters="discriminative").partial_fit(X, y)
