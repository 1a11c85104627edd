import json
from pathlib import Path

import pandas as pd
import pytest
from matplotlib.image import imread
from pgmpy.readwrite import BIFReader

from pgm_tan import NaiveBayes, load


@pytest.fixture
def incomes(run):
    X = pd.DataFrame({"a=b": ["x", "y", "y"]})
    NaiveBayes().fit(X, pd.Series(["<=50K", ">50K", ">50K"], name="pay")).save("incomes.json")


def test_query(run, weather):
    assert run("query weather.json sky --given plan=go").out.split() == [
        *("sky", "probability"),
        *("rain", "0.2500"),
        *("sun", "0.7500"),
    ]


def test_query_takes_raw_values(run, model):
    rows = json.loads(run("query model.json class --given age=37 --given branch=007 --json").out)
    row = pd.DataFrame({"age": [37], "housing": [None], "branch": ["007"]})
    assert [each["probability"] for each in rows] == pytest.approx(model.predict_proba(row)[0])


def test_names_and_values_may_hold_an_equals_sign(run, incomes):
    assert "0.6667" in run("query incomes.json a=b --given pay=<=50K").out
    assert "0.6400" in run("query incomes.json pay --given a=b=x").out


def test_show(run, weather):
    assert run("show weather.json").out == load("weather.json").summary() + "\n"
    assert json.loads(run("show weather.json --json").out)["classes"] == ["go", "stay"]
    go, _ = json.loads(run("show weather.json --table sky --json").out)
    assert go == {"plan": "go", "P(sky=rain)": 0.25, "P(sky=sun)": 0.75}
    assert run("show weather.json --table plan").out.split()[2:] == ["0.6000", "0.4000"]


def test_the_searchs_score_comes_with_a_caution(run):
    run("fit loans.csv -t class --learner auc-sp -o model.json")
    result = run("show model.json --history")
    assert f"{load('model.json').history_['score'][0]:.4f}" in result.out
    assert "optimistic" in result.err


def test_export_lists_what_it_renamed(run, incomes):
    assert "le_50K = <=50K" in run("export incomes.json incomes.bif").out
    names = json.loads(run("export incomes.json incomes.bif --json").out)
    states = BIFReader("incomes.bif").get_model().states["pay"]
    assert [names["states"]["pay"][state] for state in states] == ["<=50K", ">50K"]


def test_plot(run, model):
    run("plot model.json network.png")
    assert imread("network.png").std() > 0


def test_an_ensemble_is_opened_by_member(run):
    run("fit loans.csv -t class --learner aode -o model.json")
    for command in ["query model.json class", "export model.json m.net", "plot model.json m.png"]:
        assert "--member N, from 0 to 2" in run(command, 1).err
    assert "--member N" in run("show model.json").err
    assert run("show model.json --member 1").out == load("model.json").members_[1].summary() + "\n"
    assert "no member 3" in run("show model.json --member 3", 1).err
    run("export model.json m.net --member 2")
    assert "housing" in Path("m.net").read_text()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("query model.json clas", "Did you mean 'class'"),
        ("query model.json class --given housing=onw", "Did you mean 'own'"),
        ("query model.json class --given age=old", "'old'"),
        ("query model.json class --given age", "NAME=VALUE"),
        ("query model.json class --given age=1 --given age=2", "twice"),
        ("show model.json --member 0", "single network"),
        ("show model.json --history", "no history"),
        ("show loans.csv", "loans.csv"),
        ("show modle.json", "Did you mean 'model.json'"),
        ("export model.json model.txt", ".bif"),
        ("export model.json model.json", "also an input"),
        ("plot model.json network", ".png"),
    ],
)
def test_a_mistake_gets_one_message(run, model, command, message):
    result = run(command, 1)
    assert message in result.err
    assert (result.out, result.err.count("\n")) == ("", 1)


def test_a_value_without_its_flag_gets_the_flag(run, model):
    assert "--given age=30" in run("query model.json class age=30", 1).err
