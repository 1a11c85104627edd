import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, StratifiedKFold, TimeSeriesSplit, cross_val_score

from pgm_tan import NaiveBayes, load

FIT = "fit loans.csv -t class --learner nb"


def strict_json(text):
    return json.loads(text, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))


def test_evaluate(run, model, loans):
    auc = roc_auc_score(loans["class"] == "good", model.predict_proba(loans)[:, 1])
    assert f"AUC                {auc:.3f}" in run("evaluate model.json loans.csv").out
    loans.rename(columns={"class": "Outcome"}).to_csv("new.csv", index=False, sep="|")
    found = strict_json(run("evaluate model.json new.csv -t outcome --positive good --json").out)
    assert found["metrics"]["auc"] == approx(auc) and found["positive"] == "good"
    assert [line["column"] for line in found["drift"]] == ["age", "housing", "branch"]


def test_thresholds_decide_the_exit_status(run, model, loans):
    run("evaluate model.json loans.csv --min-auc 0.7 --max-psi 0.01")
    assert "under --min-auc 0.99" in run("evaluate model.json loans.csv --min-auc 0.99", 3).err
    loans.drop(columns="class").assign(branch="B2").to_csv("new.csv", index=False)
    run("evaluate model.json new.csv")
    result = run("evaluate model.json new.csv --max-psi 0.25 --json", 3)
    assert "column 'branch'" in result.err and "'branch'" in strict_json(result.out)["breaches"][-1]
    assert "--min-auc needs rows" in run("evaluate model.json new.csv --min-auc 0.7", 1).err


@pytest.mark.parametrize(
    ("flags", "splitter"),
    [
        ("--ignore day", StratifiedKFold(3, shuffle=True, random_state=0)),
        ("--ignore day --in-order", TimeSeriesSplit(3)),
        ("--time DAY", TimeSeriesSplit(3)),
        ("--group day --ignore day", GroupKFold(3, shuffle=True, random_state=0)),
    ],
)
def test_fit_and_compare_split_as_scikit_learn_does(run, loans, flags, splitter):
    loans.assign(day=pd.date_range("2024-01-01", periods=200)).to_csv("loans.csv", index=False)
    X, y = loans.drop(columns="class"), loans["class"]
    folds = list(splitter.split(X, y, np.arange(200) if "group" in flags else None))
    expected = cross_val_score(NaiveBayes(), X, y, cv=folds, scoring="roc_auc").mean()
    found = strict_json(run(f"{FIT} --evaluate --n-folds 3 {flags} -o m.json --json").out)
    assert found["cross_validated"]["auc"] == approx(expected)
    assert list(load("m.json").feature_names_in_) == list(X)
    command = f"compare loans.csv -t class --learner nb --n-folds 3 --n-repeats 1 {flags} --json"
    (summary,) = json.loads(run(command).out)["summary"]
    assert found["cross_validated"] == approx(
        {name: summary[name] for name in found["cross_validated"]}
    )


def test_a_split_by_time_shows_what_shuffling_hides(run):
    month = np.arange(1200) // 100
    bought = np.random.default_rng(0).random(1200) < 0.05 + 0.05 * month
    pd.DataFrame({"month": [f"m{m}" for m in month], "class": bought}).to_csv(
        "loans.csv", index=False
    )
    shuffled, ordered = (run(f"{FIT} --evaluate {flag}").out for flag in ("", "--in-order"))
    assert float(shuffled.split("AUC: ")[1][:5]) > 0.65 and "--in-order" in shuffled
    assert "AUC: 0.500" in ordered and "no better than chance" in ordered
    assert "Column 'month' has drifted" in ordered
    run(f"{FIT} --in-order --report page.html")
    assert "judged by 1,000 rows" in Path("page.html").read_text("utf-8")  # five periods of six


def test_a_page_says_where_its_figures_come_from(run, model, loans):
    shown = run(f"{FIT} --report fit.html").out.split("AUC: ")[1][:5]
    page = Path("fit.html").read_text("utf-8")
    assert "These figures are out-of-fold" in page and f">{shown}<" in page
    run("report model.json loans.csv")
    assert "These look like the training rows" in Path("report.html").read_text("utf-8")
    loans[:150].to_csv("new.csv", index=False)
    run("report model.json new.csv -o new.html")
    assert "cannot know that the rows are new" in Path("new.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"{FIT} --in-order", "need --evaluate or --report"),
        (f"{FIT} --report page.pdf", ".html"),
        (f"{FIT} --report page.html -o page.html", "its own file"),
        (f"{FIT} --report page.html --positive bda", "Did you mean 'bad'"),
        (f"{FIT} --evaluate --time aeg", "'aeg'"),
        (f"{FIT} --evaluate --group class", "cannot also make the folds"),
        ("report model.json loans.csv -o loans.csv", "also an input"),
        ("evaluate model.json loans.csv --min-auc 70", "at most 1"),
        ("evaluate model.json loans.csv --max-psi nan", "--max-psi must be"),
    ],
)
def test_mistakes(run, model, command, message):
    assert message in run(command, 1).err and not list(Path().glob("page.*"))
