import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import customers, loss, normals, products

from pgm_tan import CITAN, AUCSuperParent, BoostedNetwork, Discretizer, SuperParent, compare, load
from pgm_tan._estimators.short_names import LEARNERS

FIT = "fit loans.csv --target class"


@pytest.mark.parametrize(
    ("flags", "twin"),
    [
        ("", BoostedNetwork()),
        ("--learner auc-sp", AUCSuperParent()),
        ("--learner ci-tan --root branch --alpha 0.5", CITAN(root="branch", alpha=0.5)),
        ("--learner ci-tan --penalty bic --missing state", CITAN(penalty="bic", missing="state")),
        (
            "--learner sp --scoring brier --cv 3 --max-arcs 1 --min-gain 0.001",
            SuperParent(scoring="brier", cv=3, max_arcs=1, min_gain=0.001),
        ),
        (
            "--binning width --n-bins 3",
            BoostedNetwork(discretizer=Discretizer(method="width", n_bins=3)),
        ),
    ],
)
def test_fit_saves_what_python_would_learn(run, loans, flags, twin):
    report = run(f"{FIT} {flags} --output model.json").out
    saved = load("model.json")
    twin.fit(loans.drop(columns="class"), loans["class"])
    assert repr(saved) == repr(twin)
    assert_array_equal(saved.predict_proba(loans), twin.predict_proba(loans))
    assert twin.summary() in report


def test_help_names_every_learner(run):
    text = "".join(run("fit --help").out.split())
    assert [name for name in LEARNERS if name not in text] == []


def test_rows_without_a_label_are_reported_and_classes_stay_whole(run, loans):
    labels = (loans["class"] == "bad").astype("Int64").mask(loans.index.isin([0, 5]))
    loans.assign(**{"class": labels}).to_csv("loans.csv", index=False)
    assert "lack of a label: 2 (row 2, 7)" in run(FIT).out
    report = json.loads(run(f"{FIT} --json").out)
    assert (report["rows"], report["unlabelled_rows"], repr(report["classes"])) == (
        198,
        2,
        "[0, 1]",
    )


def test_kinds_can_be_overridden(run, loans):
    loans.assign(zone=np.arange(200) % 12, kids=np.arange(200) % 3).to_csv("loans.csv", index=False)

    def kinds(flags):
        report = json.loads(run(f"{FIT} --learner nb --json {flags}").out)
        return [attribute["kind"] for attribute in report["attributes"][-2:]]

    assert kinds("") == ["numeric", "categorical"]
    assert kinds("--categorical zone --numeric kids") == ["categorical", "numeric"]


def test_an_ambiguous_column_stops_a_fit_until_it_is_ignored(run, loans):
    loans.assign(day="03/01/2024", sum="1,234").to_csv("loans.csv", index=False)
    assert "--date-order" in run(f"{FIT} --ignore sum", 1).err
    assert "Ignored columns: 'day', 'sum'" in run(f"{FIT} --ignore day --ignore sum").out


def test_the_reported_auc_is_cross_validated(run, loans):
    folds = compare(
        loans, "class", learners=[BoostedNetwork(random_state=3)], n_repeats=1, random_state=3
    ).folds
    report = run(f"{FIT} --evaluate --random-state 3").out
    assert f"Cross-validated AUC: {folds['auc'].mean():.3f}" in report
    assert "AUC:" not in run(FIT).out


def test_compare_gives_an_option_to_the_learners_that_take_it(run, loans):
    flags = "loans.csv -t class --learner nb --learner ci-tan --penalty bic --n-repeats 2"
    twin = compare(loans, "class", learners=["nb", CITAN(penalty="bic")], n_repeats=2)
    report = json.loads(run(f"compare {flags} --json").out)
    assert [fold["log_loss"] for fold in report["folds"]] == twin.folds["log_loss"].tolist()
    assert f"{twin.means().iloc[0, 0]:.3f} ±" in run(f"compare {flags}").out


def test_reading_flags_reach_the_reader(run, loans):
    text = loans.assign(housing="prêt").to_csv(sep="\t", decimal=",", header=False, index=False)
    Path("odd.txt").write_text("x\ty\tz\tw\n" + text.replace("A1", "-"), encoding="cp1252")
    flags = "--encoding cp1252 --separator tab --decimal , --skip-rows 1 --missing-value -"
    report = json.loads(run(f"fit odd.txt {flags} --no-header --names a,h,b,y -t y --json").out)
    assert report["rows"] == 200
    assert [each["states"] for each in report["attributes"][1:]] == [
        ["prêt"],
        ["007", "7", "missing"],
    ]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit loans.csv --target clas", "Did you mean 'class'"),
        ("fit loan.csv --target class", "Did you mean 'loans.csv'"),
        (f"{FIT} --ignore huosing", "Did you mean 'housing'"),
        (f"{FIT} --no-header", "column_1 to column_4"),
        (f"{FIT} --ignore age --ignore housing --ignore branch", "no column to learn from"),
        (f"{FIT} --ignore class", "more than one of"),
        (f"{FIT} --learner citan", "Did you mean 'ci-tan'"),
        (f"{FIT} --learner nb --max-arcs 2", "--max-arcs does not apply to 'nb'. It is for 'sp'"),
        (f"{FIT} --n-bins 3", "needs --binning"),
        (f"{FIT} --alpha -1", "alpha"),
        (f"{FIT} --missing NA", "--missing-value NA"),
        (f"{FIT} --numeric housing", "'housing' has no numbers"),
        (f"{FIT} --output ./loans.csv", "also an input"),
        (f"{FIT} --output nowhere/model.json", "create the folder"),
        (f"{FIT} --scheduler here", "for a folder"),
        ("fit loans.csv --target age", "continuous"),
        ("fit . --target class", "no .parquet files"),
        ("compare . --target class", "is a folder"),
    ],
)
def test_a_mistake_gets_one_message(run, command, message):
    result = run(command, 1)
    assert message in result.err
    assert (result.out, result.err.count("\n")) == ("", 1)


def test_the_options_of_boosted(run):
    fit = "fit loans.csv -t class --learner boosted -o model.json"
    run(f"{fit} --max-cells 400 --max-attributes 2 --monotonic-cst Age=1")
    options = load("model.json").get_params()
    assert (options["max_cells"], options["max_attributes"]) == (400, 2)
    assert options["monotonic_cst"] == {"age": 1}
    assert "takes 1 or -1, as in age=-1" in run(f"{fit} --monotonic-cst age=up", status=1).err


@pytest.mark.parametrize("table", ["customers", "products"])
@pytest.mark.slow
def test_with_no_other_flag_the_model_is_calibrated_and_the_evaluation_honest(run, table):
    if table == "customers":
        (X, y, _), new = customers(), normals(5000, 99)
    else:
        X, y, _, _ = products(20_000)
        X, y, new = X[:10_000], y[:10_000], (X[10_000:], y[10_000:])
    X.assign(y=y).to_csv("rows.csv", index=False)
    result = run("fit rows.csv --target y --evaluate --output model.json --json")
    found, model = json.loads(result.out), load("model.json")
    assert found["learner"] == "BoostedNetwork" and not found["checks"]
    assert found["cross_validated"]["log_loss"] == pytest.approx(
        loss(model, new), abs=0.06
    )  # 600 labels
    assert loss(model, new) < 0.62
    assert result.err.count("600 units") == (table == "customers")


def test_no_group_declares_the_rows_independent(run):
    X, y, _ = customers(60)
    X.assign(y=y).to_csv("rows.csv", index=False)
    for command in ("fit --evaluate", "compare --n-repeats 1", "bootstrap --n-resamples 2"):
        line = f"{command} rows.csv --target y --learner nb"
        assert "60 units" in run(line).err and "units" not in run(f"{line} --no-group").err
    assert "not both" in run("fit rows.csv --target y --group x0 --no-group", 1).err
