"""The card is the model: it is applied here by hand, and held against every other route."""

import operator
import re
import sqlite3

import dask.dataframe as dd
import databases
import numpy as np
import openpyxl
import pandas as pd
import pytest
from pytest import approx
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from support import fitted, loan_table, pgmpy_posteriors

import pgm_tan
from pgm_tan import Discretizer, NaiveBayes, Scorecard

pytestmark = pytest.mark.filterwarnings("ignore:Values unseen in training")

COMPARE = {
    "at most": operator.le,
    "over": operator.gt,
    "under": operator.lt,
    "at least": operator.ge,
}
ODD = '=1+1 | it\'s "odd"'
HEADINGS = ["column", "test", "value", "or_missing"]
WRITTEN = pd.DataFrame(
    [
        ["age", "under", 30, "no", None, None, None, None, -25],
        ["age", "at least", 30, "yes", "age", "at most", 45.5, "no", 7],
        [
            "housing",
            "is",
            r"rent | =1+1 \| it's " + '"odd"',
            "no",
            "income",
            "over",
            2500,
            "yes",
            -11,
        ],
        ["housing", "is not", "own", "yes", None, None, None, None, -3],
        ["income", "is missing", None, None, None, None, None, None, -17],
        ["kids", "is", "0 | 3", "no", "owner", "is", "True", "no", 5],
        ["opened", "under", "2021-07-01", "no", "opened weekday", "is", "Sat | Sun", "no", -2],
        ["opened month", "is not", "Jan | Feb", "no", None, None, None, None, 40],
    ],
    columns=[*HEADINGS, *(f"{name}_2" for name in HEADINGS), "points"],
)


def applicants(seed=0, rows=2500):
    """Risk doubles twice under an age of 30, and thrice for tenants who earn at most 2,500."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": rng.integers(18, 70, rows),
            "income": rng.normal(3000, 900, rows).round(2),
            "housing": rng.choice(["own", "rent", "free", ODD], rows, p=[0.4, 0.4, 0.1, 0.1]),
            "kids": rng.integers(0, 5, rows),
            "owner": rng.random(rows) < 0.5,
            "opened": pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 900, rows), "D"),
        }
    )
    poor = (table["housing"] == "rent") & (table["income"] <= 2500)
    odds = 2.0 ** (2 * (table["age"] < 30) + 3 * poor - 3)
    table["income"] = table["income"].mask(rng.random(rows) < 0.05)
    return table.assign(bad=np.where(rng.random(rows) < odds / (1 + odds), "yes", "no"))


def awkward(rows=120):
    """New rows with missing values everywhere, values on the thresholds and a new category."""
    table = applicants(1, rows).drop(columns="bad").astype({"owner": "boolean"})
    table.loc[:5, ["age", "income"]] = [30, 2500]
    table.loc[6:9, ["housing", "opened"]] = ["boat", pd.Timestamp("2021-07-01")]
    return table.mask(np.random.default_rng(0).random(table.shape) < 0.15)


def by_hand(rules, X):
    """Tell which rules apply to which rows, from the printed table alone."""
    X = X.assign(**{"opened month": X["opened"].dt.strftime("%b")})
    X = X.assign(**{"opened weekday": X["opened"].dt.strftime("%a")})
    applies = np.ones((len(rules), len(X)), bool)
    for k, rule in enumerate(rules.to_dict("records")):
        for end in ("", "_2"):
            column, test, value, or_missing = (rule[name + end] for name in HEADINGS)
            if pd.isna(column):
                continue
            if test in COMPARE:
                passes = COMPARE[test](X[column], value)
            elif "missing" in test:
                passes, or_missing = test != "is missing", "yes" * (test == "is missing")
            else:
                listed = [text.replace(r"\|", "|") for text in value.split(" | ")]
                texts = X[column].map(lambda cell: str(cell).removesuffix(".0"))
                passes = texts.isin(listed) == (test == "is")
            applies[k] &= np.where(X[column].isna(), or_missing == "yes", passes)
    return applies


def totals_by_hand(card, X):
    return card.base_points_ + card.rules_["points"].to_numpy() @ by_hand(card.rules_, X)


@pytest.fixture(scope="module")
def learned():
    return fitted(Scorecard(), applicants())


@pytest.fixture(scope="module")
def written():
    return fitted(Scorecard(rules=WRITTEN), applicants())


@pytest.fixture(params=["learned", "written"])
def card(request):
    return request.getfixturevalue(request.param)


def test_the_true_rules_are_found_and_little_else(learned):
    assert len(learned.rules_) <= 6
    lines = learned.summary().splitlines()
    (age,) = (line for line in lines if re.search(r"  age at most 29\*?$", line))
    poor = re.findall(r"(-\d+) .* income at most (\d+).* housing is rent", learned.summary())
    assert [int(limit) for _, limit in poor] == approx([2500] * len(poor), abs=100)
    assert int(age.split()[0]) == approx(-40, abs=8)
    assert sum(int(points) for points, _ in poor) == approx(-60, abs=12)
    tenants = pd.DataFrame({"age": 40, "housing": "rent", "income": [2000, 3000]})
    assert np.diff(learned.points(tenants))[0] == approx(60, abs=10)
    assert "the card gives up" in lines[-1]


def test_the_card_is_the_model(card):
    X = awkward()
    totals = totals_by_hand(card, X)
    assert card.points(X).tolist() == totals.tolist()
    expected = 1 / (1 + 50 * 2 ** ((totals - 600) / 20))
    assert card.predict_proba(X)[:, 1] == approx(expected, abs=1e-12)
    assert pd.Series(card.predict_proba(X)[:, 1]).groupby(totals).nunique().max() == 1
    assert pgmpy_posteriors(card, X[:12])[:, 1] == approx(expected[:12], abs=1e-9)
    assert card.predict_one(X.iloc[7])["yes"] == approx(expected[7])
    table = card.totals_
    assert table["probability"].tolist() == approx(1 / (1 + 50 * 2 ** (table["total"] / 20 - 30)))


def test_shares_rates_and_the_level_are_the_rows(card):
    rows = applicants()
    applies, bad = by_hand(card.rules_, rows), (rows["bad"] == "yes").to_numpy()
    assert card.rules_["share"].tolist() == approx(applies.mean(axis=1))
    assert card.rules_["rate"].tolist() == approx((applies * bad).sum(1) / applies.sum(1))
    assert card.predict_proba(rows)[:, 1].mean() == approx(bad.mean(), abs=0.004)
    assert card.query("bad")["yes"] == approx(bad.mean(), abs=0.01)
    own = card.predict_proba(rows[rows["housing"] == "rent"])[:, 1].mean()
    assert card.query("bad", {"housing": "rent"})["yes"] == approx(own, abs=0.02)
    drawn = card.sample(3000, random_state=0)
    assert drawn["age"].between(18, 69).all() and drawn["housing"].notna().all()
    assert card.impute(awkward())[["age", "income", "housing"]].notna().all(axis=None)


def test_given_points_are_kept_and_blank_ones_are_a_logistic_regressions(written):
    assert written.rules_["points"].tolist() == WRITTEN["points"].tolist()
    rows, blank = applicants(2), WRITTEN.iloc[[0, 2, 3]].assign(points=None)
    card = fitted(Scorecard(rules=blank, points_to_double=200), rows)
    twin = LogisticRegression(C=1 / 0.3, tol=1e-8).fit(by_hand(blank, rows).T, rows["bad"])
    assert card.rules_["points"].tolist() == approx(-twin.coef_[0] * 200 / np.log(2), abs=1)
    half = card.rules_.assign(points=[-300, None, None])
    again = fitted(Scorecard(rules=half), rows)
    assert again.rules_["points"][0] == -300 and "200 more double" in again.summary()


@pytest.mark.parametrize("route", ["table", "workbook", "csv", "semicolons", "model file"])
def test_a_card_comes_back_with_the_same_points(card, route, tmp_path):
    path = tmp_path / {"workbook": "card.xlsx"}.get(route, "card.csv")
    if route == "workbook":
        card.export(path)
    elif route == "model file":
        card.save(path)
    else:
        comma = card.rules_.map(lambda v: str(v).replace(".", ",") if type(v) is float else v)
        (card.rules_ if route == "csv" else comma).to_csv(path, sep=",;"[route != "csv"])
    again = pgm_tan.load(path) if route == "model file" else None
    rules = card.rules_ if route == "table" else path
    again = again or fitted(Scorecard(rules=rules), applicants())
    pd.testing.assert_frame_equal(again.rules_, card.rules_)
    assert again.points(awkward()).tolist() == card.points(awkward()).tolist()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"column": "agee"}, "Did you mean 'age'"),
        ({"test": "about"}, "'at most', 'over'"),
        ({"value": "__import__('os')"}, "needs a number"),
        ({"value": None}, "needs a value"),
        ({"points": 2.5}, "whole number"),
        ({"or_missing": "maybe"}, "Write yes"),
        ({"column": "housing"}, "has categories"),
        ({"column": "housing", "test": "is", "value": "rent, own"}, r"Put \| between"),
        ({"column": "opened", "value": "soon"}, "needs a date"),
    ],
)
def test_a_bad_row_is_refused_with_its_number(change, message):
    rules = [WRITTEN.iloc[3].to_dict(), WRITTEN.iloc[0].to_dict() | change]
    with pytest.raises(ValueError, match=f"Row 2 of the rules.*{message}"):
        fitted(Scorecard(rules=rules), applicants(rows=200))


def test_doubtful_rules_are_kept_with_a_warning():
    rows, rule = applicants(), {"column": "housing", "test": "is", "value": "rent | boat"}
    with pytest.warns(match="'boat', which no row has"):
        card = fitted(Scorecard(rules=[rule | {"points": -9}]), rows)
    assert card.points(pd.DataFrame({"housing": ["boat"]})) == card.base_points_ - 9
    with (
        pytest.warns(match="wrong way round"),
        pytest.warns(match="against monotonic_cst in rule 1"),
    ):
        fitted(Scorecard(rules=WRITTEN[:1].assign(points=25), monotonic_cst={"age": -1}), rows)


def test_reasons_are_the_rules_that_cost_most(written):
    X = awkward()
    table, costs = (
        written.predict_table(X, reasons=2),
        by_hand(WRITTEN, X).T * WRITTEN["points"].values,
    )
    assert table["points"].tolist() == totals_by_hand(written, X).tolist()
    for reason, expected in zip(("reason_1", "reason_2"), np.sort(costs).T, strict=False):
        found = table[reason].str.extract(r"\((-\d+)\)$")[0].fillna("0").astype(int)
        assert found.tolist() == expected.clip(None, 0).tolist()
    assert "age under 30 (-25)" in set(table["reason_1"])


def test_with_prior_keeps_the_points_and_moves_the_odds(written, tmp_path):
    moved, X = written.with_prior({"yes": 0.5, "no": 0.5}), awkward()
    before, after = (np.diff(m.predict_log_proba(X))[:, 0] for m in (written, moved))
    assert after - before == approx(-np.diff(np.log(written.query("bad")))[0])
    moved.save(tmp_path / "moved.json")
    assert pgm_tan.load(tmp_path / "moved.json").points(X).tolist() == written.points(X).tolist()


def test_the_file_of_a_card_whose_points_were_changed_is_refused(written, tmp_path):
    written.save(path := tmp_path / "card.json")
    path.write_text(path.read_text().replace('"points": -25', '"points": -26'))
    with pytest.raises(ValueError, match="its card and its tables disagree"):
        pgm_tan.load(path)


def test_the_network_comes_back_from_pgmpy(written):
    back, X = pgm_tan.from_pgmpy(written.to_pgmpy(), "bad"), awkward()
    assert back.predict_proba(X) == approx(written.predict_proba(X), abs=1e-9)


def test_options_hold():
    rng, rows = np.random.default_rng(0), loan_table(rows=900)
    rows.loc[rng.random(900) < 0.1, "age"] = -7
    rows.loc[rows["income"].between(3000, 3200), "bad"] = "yes"  # which goes against the direction
    options = {"monotonic_cst": {"income": -1}, "discretizer": Discretizer(special={"age": [-7]})}
    card = fitted(Scorecard(n_rules=5, max_conditions=1, positive="no", **options), rows)
    assert 2 < len(card.rules_) <= 5 and card.rules_["column_2"].isna().all()
    richer = rows.iloc[[0] * 50].assign(income=np.linspace(1000, 5000, 50))
    assert (np.diff(card.predict_proba(richer)[:, 1]) <= 0).all()
    assert card.points(richer)[0] > card.points(richer)[-1]  # as "no" now loses points


def test_weights_equal_repeated_rows_at_any_number_of_threads():
    rows = loan_table(rows=400)
    weights = np.random.default_rng(0).integers(0, 3, 400)
    weighted = fitted(Scorecard(n_rules=4, n_jobs=1), rows, sample_weight=weights)
    assert (
        weighted.summary()
        == fitted(Scorecard(n_rules=4, n_jobs=2), rows.loc[rows.index.repeat(weights)]).summary()
    )


def test_a_hidden_pair_is_found_and_noise_gets_no_rule():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1500, 6)))
    y = (X[4] * X[5] > 0) ^ (rng.random(1500) < 0.1)
    assert log_loss(y, Scorecard(n_rules=4).fit(X, y).predict_proba(X)) < 0.38
    empty = Scorecard().fit(X[:300], rng.random(300) < 0.3)
    assert empty.rules_.empty and set(empty.points(X)) == {empty.base_points_}


def test_more_classes_are_sent_to_boosted():
    with pytest.raises(ValueError, match="--learner boosted"):
        Scorecard().fit([[1], [2], [3]], list("abc"))


def test_on_dask_the_points_use_every_row(monkeypatch):
    monkeypatch.setattr("pgm_tan._learning.training.partitioned.SAMPLE_ROWS", 600)
    rows, blank = applicants(), WRITTEN.iloc[[0, 4]].assign(points=None)
    table = dd.from_pandas(rows, npartitions=3)
    card = fitted(Scorecard(rules=blank), table)
    pd.testing.assert_frame_equal(card.rules_, fitted(Scorecard(rules=blank), rows).rules_)
    assert card.points(table).compute().tolist() == card.points(rows).tolist()


@pytest.mark.parametrize("dialect", ["duckdb", "postgres", "sqlite"])
def test_sql_gives_the_same_points(written, dialect, request):
    X, query = awkward(), written.to_sql("new", dialect=dialect)
    X.loc[10:12, "housing"] = [" RENT ", "?", ""]
    if dialect == "sqlite":  # as its own import of a CSV file leaves them: all text
        database = sqlite3.connect(":memory:")
        X.astype(object).where(X.notna(), "").map(str).to_sql("new", database, index=False)
        found = pd.read_sql(query, database)
        database.close()
    else:
        database = (
            databases.DuckDB() if dialect == "duckdb" else request.getfixturevalue("postgres")
        )
        database.load(X)
        found = database.read(query)
    assert found["points"].tolist() == written.points(X).tolist()
    assert found["p_yes"].tolist() == approx(written.predict_proba(X)[:, 1])
    assert found["predicted"].tolist() == written.predict(X).tolist()
    assert query.count("CASE WHEN") == len(WRITTEN) + 1 and len(query) < 2600


def test_sqlite_refuses_other_models():
    with pytest.raises(ValueError, match="sqlite.*Scorecard"):
        fitted(NaiveBayes(), loan_table()).to_sql("new", dialect="sqlite")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.slow
def test_the_workbooks_formulas_give_the_points(written, tmp_path, monkeypatch):
    formulas = pytest.importorskip("formulas")
    monkeypatch.setattr("pgm_tan._formats.card_workbook._SPARE_RULES", 1)
    written.export(path := tmp_path / "card.xlsx")
    book = openpyxl.load_workbook(path)
    texts = [c.value for sheet in book for row in sheet for c in row if c.data_type == "f"]
    assert not any("odd" in text or "housing" in text for text in texts)
    places = {cell.value: cell.row for cell in book["Applicant"]["A"]}
    X, sheet = awkward().iloc[[0, 3, 6, 20]], "'[card.xlsx]APPLICANT'!B"
    X.iloc[1, 2] = ODD
    model = formulas.ExcelModel().loads(str(path)).finish()
    serial = X.assign(opened=(X["opened"] - pd.Timestamp("1899-12-30")).dt.days).astype(object)
    for row, total, (_, chance) in zip(
        serial.to_dict("records"), written.points(X), written.predict_proba(X), strict=True
    ):
        typed = {f"{sheet}{places[name]}": "" if pd.isna(v) else v for name, v in row.items()}
        found = model.calculate(typed)
        assert found[f"{sheet}1"].value[0, 0] == total
        assert found[f"{sheet}2"].value[0, 0] == approx(chance)
