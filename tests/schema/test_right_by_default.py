"""Values that are written in another way give the answers of the clean table."""

import json
import sqlite3
from contextlib import closing

import dask.dataframe as dd
import databases
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import AdaBoostClassifier
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from support import fitted, loan_table

from pgm_tan import (
    AODE,
    CITAN,
    BoostedNetwork,
    Discretizer,
    NaiveBayes,
    NetworkEnsemble,
    Scorecard,
    compare,
    decisions,
    evaluate,
    load,
    metrics,
)
from pgm_tan._cli import main

LOANS = loan_table()
X, y = LOANS.drop(columns="bad"), LOANS["bad"]


def full_width(text):
    return "".join(chr(ord(letter) + 0xFEE0) for letter in text)


def misspelt(column):
    ways = [lambda text: f"{text.title()} ", str.upper, full_width, *[str] * 5]
    return pd.Series([ways[k % 8](text) for k, text in enumerate(column)], name=column.name)


DIRTY = LOANS.assign(housing=misspelt(LOANS["housing"]), bad=misspelt(y))


@pytest.mark.parametrize("learner", [CITAN, BoostedNetwork])
def test_other_spellings_give_the_clean_model(learner, tmp_path):
    fitted(learner(), LOANS).save(tmp_path / "clean.json")
    fitted(learner(), DIRTY).save(tmp_path / "dirty.json")
    assert (tmp_path / "dirty.json").read_text() == (tmp_path / "clean.json").read_text()


def test_other_spellings_in_partitions_and_batches():
    rows = DIRTY.sort_values("bad", ignore_index=True)  # so that some parts have only "YES"
    expected = fitted(NaiveBayes(), LOANS[["housing", "bad"]]).predict_proba(X)
    lazy = dd.from_pandas(rows[["housing", "bad"]], npartitions=12)
    parted, batched = NaiveBayes().fit(lazy, lazy["bad"]), NaiveBayes()
    for batch in (
        DIRTY[:100],
        DIRTY[100:].sort_values("bad")[:9],
        DIRTY[100:].sort_values("bad")[9:],
    ):
        batched.partial_fit(batch[["housing"]], batch["bad"], classes=DIRTY["bad"].unique())
    for model in (parted, batched):
        assert model.classes_.tolist() == ["no", "yes"]
        assert_allclose(model.predict_proba(DIRTY), expected)


def test_other_spellings_of_labels_are_scored_as_their_classes():
    model = fitted(NaiveBayes(), LOANS)
    proba, options = model.predict_proba(X), {"learners": ["nb"], "n_folds": 2, "n_repeats": 1}
    assert model.score(DIRTY, DIRTY["bad"]) == np.mean(model.predict(X) == y)
    assert metrics.auc(DIRTY["bad"], proba) == metrics.auc(y, proba)
    for judge in (
        lambda rows: evaluate(model, rows).metrics["auc"],
        lambda rows: evaluate(NaiveBayes(), rows, target="bad").metrics["auc"],
        lambda rows: compare(rows, "bad", **options).folds["auc"].tolist(),
    ):
        assert judge(DIRTY) == judge(LOANS)


def test_other_spellings_in_a_file(tmp_path):
    for name, rows in {"clean": LOANS, "dirty": DIRTY}.items():
        rows.to_csv(tmp_path / f"{name}.csv", index=False)
        path = str(tmp_path / name)
        main(
            [
                "fit",
                f"{path}.csv",
                "-t",
                "bad",
                "--learner",
                "nb",
                "--evaluate",
                "-o",
                f"{path}.json",
            ]
        )
    assert (tmp_path / "dirty.json").read_text() == (tmp_path / "clean.json").read_text()


@pytest.mark.parametrize(
    ("rows", "states"),
    [
        ({"AA": 90, "Aa": 9, "aa": 1, "Aa ": 2}, ["AA", "Aa", "aa"]),
        ({"A": 20, "a": 25, "B": 22, "b": 18}, ["A", "B", "a", "b"]),
        ({"aBc": 20, "AbC": 25}, ["AbC", "aBc"]),
        ({"M": 20, "m": 19, "F": 20, "f": 19}, ["F", "M"]),
        ({"NY": 40, "ny": 4, "CA": 30, "Ca": 3}, ["CA", "NY"]),
        ({"iPhone": 9, "IPHONE": 8, "New  York": 2, "new york": 3}, ["iPhone", "new york"]),
    ],
)
def test_codes_stay_apart_and_slips_do_not(rows, states):
    values = pd.Series(np.repeat(list(rows), list(rows.values())))
    model = NaiveBayes().fit(values.to_frame("x"), values.index % 2)
    assert model.table("x").columns.tolist() == states
    if len(states) > 1:
        assert NaiveBayes().fit(np.zeros((len(values), 1)), values).classes_.tolist() == states


def test_declared_categories_stay_apart_and_weights_choose_the_spelling():
    values = pd.Series(["own", "Own", "Own", "rent"], name="x")
    kinds = Discretizer(kinds={"x": "categorical"})
    for model in (
        NaiveBayes().fit(values.astype("category").to_frame(), [0, 1, 0, 1]),
        NaiveBayes(discretizer=kinds).fit(values.to_frame(), [0, 1, 0, 1]),
    ):
        assert model.table("x").columns.tolist() == ["Own", "own", "rent"]
    assert len(NaiveBayes().fit(np.zeros((4, 1)), values.astype("category")).classes_) == 3
    model = NaiveBayes().fit(values.to_frame(), values.rename("y"), [3, 1, 1, 1])
    assert model.table("x").columns.tolist() == model.classes_.tolist() == ["own", "rent"]


NEW_YORK = pd.date_range("2022-01-01", periods=1200, freq="7h", tz="America/New_York")
MORNING = NEW_YORK.hour < 12


def times(values):
    return pd.DataFrame({"at": values})


@pytest.mark.parametrize("training", [NEW_YORK, NEW_YORK.astype(str), NEW_YORK.astype(object)])
def test_an_instant_has_one_answer_in_any_zone(training, tmp_path):
    NaiveBayes().fit(times(training), MORNING).save(tmp_path / "model.json")
    model, clocks = load(tmp_path / "model.json"), NEW_YORK.tz_localize(None)
    expected = NaiveBayes().fit(times(clocks), MORNING).predict_proba(times(clocks))
    utc, india = NEW_YORK.tz_convert("UTC"), NEW_YORK.tz_convert("Asia/Kolkata")
    texts = (
        utc.strftime("%Y-%m-%dT%H:%M:%SZ"),
        india.astype(str),
        india.strftime("%d %b %Y %H:%M %z"),
    )
    for values in (clocks, clocks.astype(str), utc, india, *texts):
        assert_allclose(model.predict_proba(times(values)), expected)
        for row in (2, 700):
            assert_allclose(list(model.predict_one({"at": values[row]}).values()), expected[row])
            assert_allclose(model.query("class", {"at": values[row]}), expected[row])


def test_a_filled_time_is_the_same_instant_in_any_zone():
    model = NaiveBayes().fit(times(NEW_YORK), MORNING)
    holed = pd.Series(NEW_YORK[:2]).mask([True, False])
    here, there = (model.impute(times(v))["at"][0] for v in (holed, holed.dt.tz_convert("UTC")))
    assert here == there


def test_a_version_3_model_keeps_to_the_wall_clock(tmp_path):
    NaiveBayes().fit(times(NEW_YORK), MORNING).save(path := tmp_path / "model.json")
    document = json.loads(path.read_text()) | {"version": 3}
    column = document["columns"][0]
    assert column.pop("time_zone") == "America/New_York" and column.pop("decimal") == "."
    column["zone"] = [-300, -240]
    path.write_text(json.dumps(document))
    utc = NEW_YORK.tz_convert("UTC")
    with pytest.warns(match="is in UTC now"):
        assert_array_equal(load(path).predict(times(utc)), utc.hour < 12)


@pytest.fixture(scope="module", params=["duckdb", pytest.param("postgres", marks=pytest.mark.slow)])
def database(request):
    return databases.DuckDB() if request.param == "duckdb" else request.getfixturevalue("postgres")


def in_sql(database, model, rows, **types):
    database.load(rows, **types)
    return database.read(model.to_sql("new", dialect=database.dialect))[f"p_{model.classes_[1]}"]


def morning_card(training):
    rules = pd.DataFrame({"rule": [1], "column": "at hour", "test": "at most", "value": 11})
    return Scorecard(rules=rules.assign(points=-40)).fit(times(training), MORNING)


@pytest.mark.parametrize("zone", ["America/New_York", "-03:30"])
def test_sql_moves_times_to_the_training_zone(database, zone):
    training = NEW_YORK.tz_convert(zone)
    utc = NEW_YORK[::13].tz_convert("UTC")
    texts = utc.strftime("%Y-%m-%dT%H:%MZ"), utc.tz_convert("America/St_Johns").astype(str)
    for model in (NaiveBayes().fit(times(training), MORNING), morning_card(training)):
        expected = model.predict_proba(times(training[::13]))[:, 1]
        assert_allclose(in_sql(database, model, times(utc), at="TIMESTAMPTZ"), expected)
        for values in (*texts, training[::13].tz_localize(None)):
            assert_allclose(in_sql(database, model, times(values)), expected)


def test_sqlite_moves_times_by_an_offset_and_stops_at_a_named_zone():
    utc = times(NEW_YORK.tz_convert("UTC").astype(str))
    with closing(sqlite3.connect(":memory:")) as sqlite:
        utc.to_sql("new", sqlite)
        card = morning_card(NEW_YORK.tz_convert("-05:00"))
        found = pd.read_sql(card.to_sql("new", dialect="sqlite"), sqlite)["p_True"]
        assert_allclose(found, card.predict_proba(utc)[:, 1])
        with pytest.raises(sqlite3.OperationalError):
            sqlite.execute(morning_card(NEW_YORK).to_sql("new", dialect="sqlite")).fetchall()


def test_serial_numbers_are_their_dates():
    clocks = NEW_YORK.tz_localize(None)
    model = NaiveBayes().fit(times(clocks), MORNING)
    expected = model.predict_proba(times(clocks))
    serials = (clocks - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)
    for values in (serials, serials.astype(str), serials.map("{:.5f}".format)):
        assert_allclose(model.predict_proba(times(values)), expected)
    for value in (44621, "44621", 44621.0, 20220301):
        assert model.predict_one({"at": value}) == model.predict_one({"at": "2022-03-01"})
    assert 44562 < model.impute(times([44621, None]))["at"][1] < 44927
    for value in (2022, "2022", 202203, 7, 1646092800):
        with pytest.warns(match="unseen.*holds dates"):
            assert model.predict_one({"at": value}) == model.predict_one({})


def test_one_index_in_two_orders_is_refused():
    other, model = LOANS.sort_values("age"), fitted(NaiveBayes(), LOANS)
    with pytest.raises(ValueError, match=r"y.loc\[X.index\].*y.to_numpy\(\)"):
        NaiveBayes().fit(other[list(X)], y)
    for call in (
        lambda: NaiveBayes(weights="frequency").fit(X, y, other["age"]),
        lambda: NaiveBayes().fit(X, y, groups=other["age"]),
        lambda: Discretizer().fit(X, other["bad"]),
        lambda: model.partial_fit(X, other["bad"]),
        lambda: model.score(X, other["bad"].str.upper()),
        lambda: metrics.auc(y, other["age"], positive="yes"),
        lambda: decisions.realised_cost(y, other["bad"], 1 - np.eye(2)),
    ):
        with pytest.raises(ValueError, match="same index in another order"):
            call()
    NaiveBayes().fit(X.set_axis(X.index + 7), y)


def test_scikit_learns_tools_keep_the_order():
    rows = LOANS.sample(frac=1, random_state=0)
    X, y = rows[["age", "income"]], rows["bad"]
    folds = StratifiedKFold(2, shuffle=True, random_state=0)
    cross_val_score(make_pipeline(Discretizer(), NaiveBayes()), X, y, cv=folds, error_score="raise")
    GridSearchCV(NaiveBayes(), {"alpha": [1, 2]}, cv=folds, error_score="raise").fit(X, y)
    AdaBoostClassifier(NaiveBayes(weights="relative"), n_estimators=2).fit(X, y)


SORTED = LOANS.sort_values("bad", ignore_index=True)
STEPS = np.random.default_rng(0).integers(1, 20_000, len(SORTED))
CLIENTS = 708_000_000 + STEPS.cumsum()
IN_BLOCKS = 708_000_000 + pd.Series(STEPS).groupby(SORTED["bad"]).cumsum()


@pytest.mark.parametrize(
    "numbers", [CLIENTS, CLIENTS[::-1], IN_BLOCKS, CLIENTS + 10**17, 500 + (STEPS % 3 + 1).cumsum()]
)
def test_serial_numbers_down_a_sorted_table_are_left_out(numbers):
    rows = SORTED.assign(CLIENTNUM=numbers)
    for some in (rows, rows[rows.index % 5 > 0], rows.sample(frac=0.8, random_state=0)):
        with pytest.warns(match="'CLIENTNUM'.*identifier.*left out"):
            model = fitted(NaiveBayes(), some)
        assert "CLIENTNUM" not in model.cut_points_
    with pytest.warns(match="identifier"):
        found = evaluate(NaiveBayes(), rows, target="bad").metrics["auc"]
    assert found == pytest.approx(
        evaluate(NaiveBayes(), SORTED, target="bad").metrics["auc"], abs=0.03
    )


@pytest.mark.parametrize(
    ("name", "draw"),
    [
        ("price", lambda rng: rng.normal(4e7, 3e6, 300)),
        ("people", lambda rng: rng.lognormal(14, 1.5, 300)),
        ("salary", lambda rng: rng.uniform(2e4, 9e5, 300)),
        ("height", lambda rng: rng.normal(170, 10, 300)),
        ("year", lambda rng: np.arange(1720, 2020)),
        ("timestamp", lambda rng: rng.uniform(1.6e9, 1.7e9, 300)),
    ],
)
def test_a_measurement_by_which_the_table_is_sorted_stays(name, draw):
    values = np.sort(draw(np.random.default_rng(0))).astype(np.int64)
    assert name in fitted(NaiveBayes(), SORTED.assign(**{name: values})).cut_points_


def telling_blanks():
    blank = (y == "yes") & (y.index % 3 > 0)
    day = pd.Series(pd.date_range("2023-01-01", periods=len(y))).sample(frac=1, random_state=0)
    return LOANS.assign(income=X["income"].mask(blank), day=day.set_axis(y.index).mask(blank))


@pytest.mark.parametrize("model", [CITAN(missing="state"), BoostedNetwork(), Scorecard()], ids=str)
def test_an_absent_key_is_summed_out_and_none_is_a_missing_value(model):
    rows = telling_blanks()
    fitted(model, rows)
    row, blanks = {"age": 40, "housing": "rent"}, {"income": None, "day": None}
    known = {name: row[name] for name in row if name in model.discretize(rows)}
    assert_allclose(list(model.predict_one(row).values()), model.query("bad", known))
    expected = model.predict_proba(pd.DataFrame([row | blanks] * 2))[0]
    assert_allclose(list(model.predict_one(row | blanks).values()), expected)
    assert model.predict_one(row | blanks)["yes"] > model.predict_one(row)["yes"] + 0.1


@pytest.mark.parametrize("model", [AODE(), NetworkEnsemble(n_members=2)], ids=str)
def test_an_ensemble_sums_an_absent_key_out(model):
    fitted(model.set_params(missing="state"), telling_blanks())
    assert model.predict_one({})["yes"] == pytest.approx((y == "yes").mean(), abs=0.03)
    assert model.predict_one({"income": None, "day": None})["yes"] > 0.9


def test_impute_uses_the_class_only_on_request():
    model, holed = fitted(CITAN(), LOANS), LOANS.assign(income=np.nan)
    blind = model.impute(holed.drop(columns="bad"))["income"]
    assert_array_equal(model.impute(holed)["income"], blind)
    assert (model.impute(holed, use_class=True)["income"] != blind).any()
    with pytest.raises(ValueError, match="needs the class column 'bad'"):
        model.impute(X, use_class=True)


AMOUNTS = LOANS.assign(age=(X["age"] * 31.27).round(2))
COMMAS = AMOUNTS.assign(
    age=AMOUNTS["age"].map("{:,.2f}".format).str.translate(str.maketrans(".,", ",."))
)


def test_text_with_a_decimal_comma_is_numbers(tmp_path):
    fitted(NaiveBayes(), COMMAS).save(tmp_path / "model.json")
    model, clean = load(tmp_path / "model.json"), fitted(NaiveBayes(), AMOUNTS)
    assert model.cut_points_ == clean.cut_points_ and clean.cut_points_["age"]
    for rows in (COMMAS, AMOUNTS):
        assert_allclose(model.predict_proba(rows), clean.predict_proba(AMOUNTS))
    assert model.predict_one({"age": "2.100"}) == clean.predict_one({"age": 2100})
    bins = [Discretizer().fit_transform(rows[["age"]], y) for rows in (COMMAS, AMOUNTS)]
    assert bins[0].equals(bins[1])


def test_sql_reads_decimal_commas_and_other_spellings(database):
    model = fitted(NaiveBayes(), COMMAS)
    for rows in (COMMAS.assign(housing=DIRTY["housing"]), AMOUNTS):
        assert_allclose(in_sql(database, model, rows), model.predict_proba(AMOUNTS)[:, 1])
