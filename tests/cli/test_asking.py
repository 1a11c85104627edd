import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from pgm_tan import bootstrap, load


def printed(result):
    return pd.DataFrame(json.loads(result.out))


@pytest.mark.parametrize(
    ("flags", "evidence"),
    [
        ("--one-of branch=007 --one-of branch=A1", {"branch": ["007", "A1"]}),
        ("--between age=30..41.5", {"age": slice(30, 41.5)}),
        ("--between AGE=..35 --given branch=7", {"age": slice(None, 35), "branch": "7"}),
        (
            "--likelihood housing=own:.9 --likelihood housing=rent:30%",
            {"housing": {"own": 3, "rent": 1}},
        ),
    ],
)
def test_partial_evidence_is_pythons(run, model, flags, evidence):
    found = printed(run(f"query model.json class {flags} --json"))
    np.testing.assert_allclose(found["probability"], model.query("class", evidence))


def test_next_questions(run, model):
    Path("costs.csv").write_text("action,good,bad\nlend,0,2\nrefuse,1,0\n")
    found = printed(run("next-questions model.json --given branch=007 --costs costs.csv --json"))
    expected = model.next_questions(
        {"branch": "007"}, {0: {"good": 0, "bad": 2}, 1: {"good": 1, "bad": 0}}
    )
    pd.testing.assert_frame_equal(found, expected.reset_index())
    everything = "--given branch=7 --given age=3 --given housing=own"
    assert "nothing is left" in run(f"next-questions model.json {everything}").err


def test_explain_keeps_the_other_columns_and_names_the_classes(run, model, loans):
    found = pd.read_csv(io.StringIO(run("explain model.json loans.csv").out))
    expected = model.explain(loans, method="shapley")
    assert list(found) == ["class", "label", "against", *expected]
    assert (found["label"] == model.predict(loans)).all()
    pd.testing.assert_frame_equal(found[list(expected)], expected, check_dtype=False)


def test_with_prior(run, weather):
    run("with-prior weather.json go=10% stay=0.9 -o rare.json")
    # 0.1 * 3/4 against 0.9 * 1/3
    assert load("rare.json").predict_one({"sky": "sun"})["go"] == pytest.approx(0.2)


def test_bootstrap(run, loans):
    flags = "--learner ci-tan --n-resamples 5 --intervals loans.csv -o sure.csv --json"
    found = printed(run(f"bootstrap loans.csv -t class {flags}"))
    expected = bootstrap("ci-tan", loans.drop(columns="class"), loans["class"], n_resamples=5)
    pd.testing.assert_frame_equal(found, expected.arcs)
    pd.testing.assert_frame_equal(pd.read_csv("sure.csv").iloc[:, 4:], expected.intervals(loans))


@pytest.mark.parametrize(
    "flags", ["--importance", "--effect age --effect housing", "--explanation loans.csv --row 3"]
)
def test_plots(run, model, flags):
    run(f"plot model.json picture.png {flags}")
    assert imread("picture.png").std() > 0


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("query model.json class --between age=30-50", "LOW..HIGH"),
        ("query model.json class --between age=30.. --given age=40", "twice"),
        ("query model.json class --likelihood housing=own", "VALUE:NUMBER"),
        ("with-prior model.json good=0.5 good=0.5 -o new.json", "twice"),
        ("with-prior model.json good=0.5 bad=0.5 -o model.json", "also an input"),
        ("explain model.json loans.csv --label worse", "'bad', 'good'"),
        ("plot model.json p.png --importance --effect age", "only one"),
        ("plot model.json p.png --row 3", "--explanation"),
        ("bootstrap loans.csv -t class --intervals loans.csv", "--output"),
    ],
)
def test_a_mistake_gets_one_message(run, model, command, message):
    result = run(command, 1)
    assert message in result.err and not result.out
