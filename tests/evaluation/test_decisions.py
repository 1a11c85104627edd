"""Cut-offs, costs, groups and a second model, each against a recount."""

import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from sklearn.metrics import log_loss, recall_score, roc_auc_score
from support import fitted, loan_table

import pgm_tan
from pgm_tan import CITAN, NaiveBayes, Scorecard, evaluate, metrics
from pgm_tan._cli import main

COSTS = {"lend": {"no": "-0.2 * amount", "yes": "amount"}, "refuse": {"no": 0, "yes": 0}}


def loans(seed=1, rows=2000):
    rng = np.random.default_rng(seed + 9)
    return loan_table(seed, rows).assign(
        amount=rng.integers(100, 900, rows),
        region=rng.choice(["north", "south", "west"], rows),
        day=pd.Timestamp("2024") + pd.to_timedelta(rng.integers(0, 120, rows), "D"),
    )


ROWS, MODEL = loans(), fitted(CITAN(), loan_table(0, 2000))
RIVAL = fitted(NaiveBayes(), loan_table(0, 2000)[["age", "bad"]])
RISK, BAD = MODEL.predict_proba(ROWS)[:, 1], (ROWS["bad"] == "yes").to_numpy()
LENT = np.where(BAD, 1, -0.2) * ROWS["amount"].to_numpy()


@pytest.fixture(scope="module")
def result():
    return evaluate(MODEL, ROWS, by="region", costs=COSTS, against=RIVAL)


def test_gini_ks_and_cutoffs(result):
    assert result.metrics["gini"] == approx(2 * roc_auc_score(BAD, RISK) - 1)
    assert result.metrics["ks"] == approx(stats.ks_2samp(RISK[BAD], RISK[~BAD]).statistic)
    for cutoff, line in result.cutoffs[1:].iterrows():
        own = cutoff > RISK
        assert line.tolist() == approx(
            [own.sum(), own.mean(), BAD[own].mean(), BAD[~own].mean(), LENT[own].sum()]
        )


def test_a_scorecards_cutoffs_are_points():
    rules = [{"column": "age", "test": "under", "value": v, "points": -9} for v in (30, 40, 50)]
    card = fitted(Scorecard(rules=rules), loan_table())
    table = evaluate(card, ROWS).cutoffs
    assert table["accepted"].tolist() == [
        (card.points(ROWS) >= total).sum() for total in table.index
    ]
    assert table.index.name == "points" and len(table) == 4


def test_realised_and_expected_costs(result):
    expected = (RISK - 0.2 * (1 - RISK)) * ROWS["amount"].to_numpy()
    assert result.metrics["realised_cost"] == approx(LENT[expected <= 0].sum())
    assert result.metrics["expected_cost"] == approx(expected.clip(None, 0).sum())
    assert result.metrics["single_action_cost"] == min(0, LENT.sum())


def test_each_groups_figures(result):
    assert result.groups.index.tolist() == ["north", "south", "west"]
    for region, line in result.groups.iterrows():
        own = (ROWS["region"] == region).to_numpy()
        bad, risk, refused = BAD[own], RISK[own], RISK[own] > 1 / 6
        interval = metrics.auc_interval(bad, risk)
        errors = 1 - recall_score(~bad, ~refused), 1 - recall_score(bad, refused)
        expected = [own.sum(), bad.mean(), risk.mean(), roc_auc_score(bad, risk), *interval[2:]]
        assert line.tolist() == approx([*expected, refused.mean(), *errors])
    assert "group_differs" not in [check.name for check in result.checks]


def test_a_group_that_differs_or_is_too_small_is_named():
    rows = ROWS.assign(region=ROWS["region"].mask(ROWS.index < 9, "isle"))
    west = rows["region"] == "west"
    rows.loc[west, "bad"] = rows.loc[west, "bad"].to_numpy()[::-1]
    found = {c.finding for c in evaluate(MODEL, rows, by="region").checks if c.column == "region"}
    assert any(re.search(r"is 'west', .*the AUC is 0\.[45]", text) for text in found)
    assert any("too small to judge, and have no AUC: 'isle'" in text for text in found)


def test_numbers_go_by_fifths_and_dates_by_month_or_quarter():
    fifths = evaluate(
        MODEL, ROWS.assign(income=ROWS["income"].mask(ROWS.index < 99)), by="income"
    ).groups
    assert (
        fifths["rows"].tolist() == approx([380] * 5 + [99], abs=45)
        and fifths.index[-1] == "missing"
    )
    months = evaluate(MODEL, ROWS, by="day").groups["rows"]
    assert months.to_dict() == ROWS["day"].dt.strftime("%Y-%m").value_counts().to_dict()
    years = ROWS.assign(day=pd.date_range("2020", "2023-12-31", 2000).strftime("%d/%m/%Y"))
    assert evaluate(MODEL, years, by="day").groups.index[[0, -1]].tolist() == ["2020Q1", "2023Q4"]


def test_paired_tests_against_another_model(result):
    other, table = RIVAL.predict_proba(ROWS)[:, 1], result.challenge
    delong = metrics.auc_test(BAD, RISK, other)
    assert table.loc["auc", ["difference", "p_value"]].tolist() == approx(
        [delong[0], delong[2]], rel=1e-9, abs=0
    )
    assert table.loc["log_loss", "against"] == approx(log_loss(BAD, other))
    squares = ((BAD - p) ** 2 for p in (RISK, other))
    assert table.loc["brier", "p_value"] == approx(stats.ttest_rel(*squares).pvalue, 1e-6, 0)
    right = [(p > 0.5) == BAD for p in (RISK, other)]
    mcnemar = stats.binomtest((right[0] & ~right[1]).sum(), (right[0] != right[1]).sum())
    assert table.loc["accuracy", "p_value"] == approx(mcnemar.pvalue, 1e-6, 0)
    assert result.metrics["decisions_changed"] == ((RISK > 1 / 6) != (other > 1 / 6)).sum()
    assert (evaluate(MODEL, ROWS, against=MODEL).challenge["p_value"] == 1).all()


@pytest.mark.parametrize("data", ["rows.csv", "folder"])
def test_the_command_gives_the_same_of_a_file_and_of_a_folder(
    result, data, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    rows = pd.concat([ROWS, ROWS[:50].assign(bad=None, amount=None)], ignore_index=True)
    rows.to_csv("rows.csv", index=False)
    (tmp_path / "folder").mkdir()
    for start in (0, 1200):
        rows[start : start + 1200].astype({"amount": float}).to_parquet(f"folder/{start}.parquet")
    (tmp_path / "costs.csv").write_text("action,no,yes\nlend,AMOUNT * -20%,amount\nrefuse,0,0\n")
    MODEL.save("model.json"), RIVAL.save("rival.json")
    command = (
        f"evaluate model.json {data} --by region --costs costs.csv --against rival.json --json"
    )
    assert main(shlex.split(command)) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["metrics"] == approx(result.metrics)
    for name in ("groups", "challenge", "cutoffs"):
        assert pd.DataFrame(found[name]).to_numpy()[1:, 1:].astype(float) == approx(
            getattr(result, name).to_numpy()[1:]
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "regoin"}, "Did you mean 'region'"),
        (
            {"costs": {"a": {"no": "amuont", "yes": 0}}},
            "'amuont' is no number.*Did you mean 'amount'",
        ),
        ({"costs": {"a": {"no": "region", "yes": 0}}}, "needs a number in every row.*'region'"),
        ({"against": NaiveBayes().fit(ROWS[["age"]], ROWS["region"])}, "same classes"),
        ({"against": RIVAL, "n_folds": 3}, "use compare"),
    ],
)
def test_what_cannot_be_done_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        evaluate(MODEL, ROWS, **options)


def test_python_writes_the_page_of_fit_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    loan_table().to_csv("rows.csv", index=False)
    assert main(shlex.split("fit rows.csv -t bad --learner nb --n-folds 3 --report cli.html")) == 0
    pgm_tan.report(NaiveBayes(), "rows.csv", "python.html", target="bad", n_folds=3)
    assert (tmp_path / "python.html").read_text() == (tmp_path / "cli.html").read_text()
    assert "out-of-fold" in (tmp_path / "cli.html").read_text()
    folded = evaluate(MODEL, ROWS, time="day", by="region", costs=COSTS)
    assert folded.groups["rows"].sum() == folded._folds["n_test"].sum() < len(ROWS)
