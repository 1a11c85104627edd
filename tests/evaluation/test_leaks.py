"""What is not data, and what is known too late: in Python and on the command line."""

import shlex

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from support import fitted, loan_table

import pgm_tan
from pgm_tan import CITAN, NaiveBayes, evaluate
from pgm_tan._cli import main

LOANS = loan_table(rows=1500)
LATE = (LOANS["bad"] == "yes") & (LOANS.index % 5 < 3)
AMOUNTS = np.random.default_rng(1).uniform(1, 900, 1500).round(2)


@pytest.fixture
def told(tmp_path, monkeypatch, capsys):
    """Run a command on a table, and give what it says beside its results."""
    monkeypatch.chdir(tmp_path)

    def told(table, command="fit rows.csv --target bad --learner nb -o model.json"):
        table.to_csv("rows.csv", index=False)
        status, said = main(shlex.split(command)), capsys.readouterr().err
        assert status == 0, said
        return said

    return told


@pytest.mark.parametrize(
    ("column", "where"),
    [
        (np.where(LATE, AMOUNTS, np.nan), "filled in"),
        (np.where(LATE, np.nan, AMOUNTS), "missing"),
        (np.where(LATE, AMOUNTS, 0), "in ("),
        (np.where(LATE, "closed", "open"), "closed"),
    ],
)
def test_values_that_settle_a_class_are_named_with_their_counts(column, where, told, tmp_path):
    rows, n = LOANS.assign(late=column), LATE.sum()
    model = fitted(CITAN(), rows)
    (check,) = (check for check in evaluate(model, rows).checks if check.name == "leak")
    assert check.column == "late" and f"Of the {n} rows where it is {where}" in check.finding
    assert f"{n} are 'yes'" in check.finding and check.finding in told(rows)
    pgm_tan.report(model, rows, tmp_path / "page.html")
    assert "too good to be true" in (tmp_path / "page.html").read_text()


def leaking(rows, target="bad"):
    checks = evaluate(fitted(NaiveBayes(), rows, target), rows).checks
    return {check.column: check.finding for check in checks if check.name == "leak"}


@pytest.mark.parametrize(("strays", "is_leak"), [(0, True), (4, True), (12, True), (40, False)])
def test_stray_rows_do_not_hide_a_leak_of_a_rare_class(strays, is_leak):
    rng, n = np.random.default_rng(0), np.arange(8000)
    filled = (n < 59) | ((n >= 71) & (n < 71 + strays))
    rows = pd.DataFrame({"amount": rng.normal(size=8000) + 1.5 * (n < 71), "bad": n < 71})
    rows["refund"] = np.where(filled, rng.uniform(1, 900, 8000).round(2), np.nan)
    found = leaking(rows.sample(frac=1, random_state=0))
    assert list(found) == ["refund"] * is_leak
    assert (
        not is_leak or f"{59 + strays} rows where it is filled in, 59 are True" in found["refund"]
    )


def test_leaks_of_one_event_do_not_clear_each_other():
    rows = LOANS.assign(fee=np.where(LATE, AMOUNTS, np.nan), state=np.where(LATE, "shut", "open"))
    rows = rows.assign(due=np.where(LATE, AMOUNTS, 0), letters=LATE * 2)
    assert set(leaking(rows)) == {"fee", "state", "due", "letters"}


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer])
def test_strong_columns_that_have_peers_are_no_leak(load):
    assert not leaking(load(as_frame=True).frame, "target")


def test_one_class_of_three_can_be_given_away(told):
    rows = LOANS.assign(bad=LOANS["bad"].mask(LOANS.index % 6 == 0, "fraud"))
    assert "250 are 'fraud'" in told(rows.assign(flag=np.where(rows["bad"] == "fraud", "f", "ok")))


@pytest.mark.parametrize("bias", [0, -2, -5])
def test_a_strong_honest_column_is_no_leak(bias):
    rng = np.random.default_rng(0)
    x = rng.normal(size=30_000)
    rows = pd.DataFrame({"x": x, "bad": rng.logistic(size=len(x)) < bias + 1.5 * x})
    assert "leak" not in [check.name for check in evaluate(fitted(NaiveBayes(), rows), rows).checks]


def test_a_rising_whole_number_is_an_identifier_in_any_position(told):
    rows = LOANS.sort_values("bad", kind="stable")
    rows.insert(2, "ticket", 70_000 + np.random.default_rng(0).integers(1, 9, 1500).cumsum())
    with pytest.warns(match="'ticket'.*looks like an identifier.*left out"):
        fitted(NaiveBayes(), rows)
    assert "--numeric ticket" in told(rows)
    fitted(NaiveBayes(), LOANS.sort_values("income").assign(income=lambda t: t["income"] * 100))


def test_a_models_own_answers_are_no_columns_to_learn_from(told):
    scored = fitted(NaiveBayes(), LOANS).predict_table(LOANS)
    with pytest.warns(match="'p_no', 'p_yes', 'predicted' look like a model's own answers"):
        fitted(NaiveBayes(), scored)
    assert "model's own answers" in told(scored)


@pytest.mark.parametrize(
    ("label", "rows", "message"),
    [
        ("yes.", slice(0, 99), "differ only in"),
        ("-", slice(0, 149), "'-' is a class of 'bad'"),
        ("yse", slice(0, 0), "'yse' in 'bad' has only 1 of 1,500 rows"),
    ],
)
def test_an_odd_label_is_named_on_every_route(label, rows, message, told):
    table = LOANS.copy()
    table.loc[rows, "bad"] = label
    X, y = table.drop(columns="bad"), table["bad"]
    for fit in (NaiveBayes().fit, NaiveBayes().partial_fit):
        with pytest.warns(match=message):
            fit(X, y)
    assert message in told(table)
    NaiveBayes().fit(X, y.astype("category"))


def test_signs_are_ordinary_classes():
    fitted(NaiveBayes(), LOANS.replace({"bad": {"yes": "+", "no": "-"}}))


def test_costs_on_counted_tables_get_a_warning(told, tmp_path):
    costs = pd.DataFrame(
        {"no": [-1, 0], "yes": [5, 0]}, pd.Index(["lend", "refuse"], name="action")
    )
    with pytest.warns(match="overconfident.*--learner boosted"):
        fitted(CITAN(), LOANS).predict_table(LOANS, costs=costs)
    fitted(CITAN(parameters="discriminative"), LOANS).predict_table(LOANS, costs=costs)
    costs.to_csv(tmp_path / "costs.csv")
    told(LOANS)
    assert "--learner boosted" in told(LOANS, "predict model.json rows.csv --costs costs.csv")


def test_a_workbooks_percentages_are_not_taken_for_a_csv_files(told):
    rows = LOANS.assign(age=(LOANS["age"].rank(pct=True) * 100).round())
    told(rows.assign(age=rows["age"].map("{:.0f}%".format)))
    rows.assign(age=rows["age"] / 100).to_excel("new.xlsx", index=False)
    assert "'age' ran from 0 to 100 in training" in told(rows, "predict model.json new.xlsx")
