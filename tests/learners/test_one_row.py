import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import messy_table, pgmpy_posteriors

from pgm_tan import AODE, CITAN, NaiveBayes, NetworkEnsemble, PgmpyClassifier

LEARNERS = [
    NaiveBayes(missing="state"),
    CITAN(),
    AODE(),
    NetworkEnsemble(n_members=2),
    PgmpyClassifier([("colour", "buys"), ("rooms", "buys"), ("buys", "size"), ("size", "income")]),
]

AFTER_ONE_CALL = """
import pandas as pd
from numba.core import event
from pgm_tan import load

model = load("model.json")
row = {"colour": "red", "rooms": 1, "income": 2.5, "owner": True, "size": "S"}
model.predict_one(row)
with event.install_recorder("numba:compiler_lock") as recorder:  # loading takes the lock too
    for gap in row:
        model.predict_one(row | {gap: None})
        model.predict_proba(pd.DataFrame([row | {gap: None}]))
    model.predict_one({})
print(len(recorder.buffer))
"""


@pytest.mark.parametrize("model", LEARNERS, ids=lambda model: type(model).__name__)
def test_one_row_is_as_in_a_table(model):
    X, y = messy_table(classes=3, missing=0.2)
    expected = model.fit(X, y).predict_proba(X)
    rows = [row.to_dict() for _, row in X.iterrows()]
    without_missing = [
        {key: value for key, value in row.items() if pd.notna(value)} for row in rows
    ]
    without_missing = rows if model.missing == "state" else without_missing
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(model.predict_one, rows + without_missing))
    assert list(answers[0]) == model.classes_.tolist()
    assert_allclose([list(answer.values()) for answer in answers], [*expected] * 2, atol=1e-14)
    assert_allclose(model.predict_proba(X[:1]), expected[:1], atol=1e-14)
    with pytest.warns(UserWarning, match="'colour' .'pink'"):
        unseen = model.predict_one(rows[0] | {"colour": "pink"})
    with pytest.warns(UserWarning, match="'colour' .'pink'"):
        assert_allclose(list(unseen.values()), model.predict_proba(X.assign(colour="pink"))[0])


def test_one_row_is_as_in_pgmpy():
    X, y = messy_table()
    model = CITAN().fit(X, y)
    answers = [list(model.predict_one(row).values()) for _, row in X[:10].iterrows()]
    assert_allclose(answers, pgmpy_posteriors(model, X[:10]))


def test_a_misspelt_key_is_reported_and_a_list_refused():
    model = CITAN().fit(*messy_table())
    with pytest.warns(UserWarning, match="'color'.*Did you mean 'colour'"):
        assert model.predict_one({"color": "red", "note": "x"}) == model.predict_one({})
    with pytest.raises(TypeError, match="use predict_proba"):
        model.predict_one([1, 2])


@pytest.mark.slow
def test_no_row_stalls_after_the_first(tmp_path):
    CITAN().fit(*messy_table()).save(tmp_path / "model.json")
    command = [sys.executable, "-c", AFTER_ONE_CALL]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "0\n"


def test_a_row_of_wrong_keys_is_pointed_out():
    model = NaiveBayes().fit([{"Sky": "sun", "Wind": "low"}, {"Sky": "rain"}], ["go", "stay"])
    assert model.predict_one({"sky": "sun", "wind ": "low"})["go"] == pytest.approx(2 / 3)
    with pytest.warns(UserWarning, match="'Skye' is no column.*So are 'Winds'"):
        model.predict_one({"Skye": "sun", "Winds": "low"})
    with pytest.warns(UserWarning, match="None of the row's keys.*'Sky', 'Wind'"):
        model.predict_one({"day": {"Sky": "sun"}})
