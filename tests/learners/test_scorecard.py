"""The card is the model: it is applied here by hand, and held against every other route."""

import re
import tracemalloc
import warnings
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from cards import KINDS, WRITTEN, applicants, awkward, by_hand, card_of, totals_by_hand
from pytest import approx
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from support import fitted, loan_table, pgmpy_posteriors

import pgm_tan
from pgm_tan import Discretizer, NaiveBayes, Scorecard
from pgm_tan._learning.scorecard.trends import trend

pytestmark = pytest.mark.filterwarnings("ignore:Values unseen in training")


@pytest.fixture(scope="module")
def learned():
    return card_of("learned")


@pytest.fixture(scope="module")
def written():
    return card_of("written")


@pytest.fixture(params=KINDS)
def card(request):
    return card_of(request.param)


def test_the_true_rules_are_found_and_little_else(learned):
    assert len(learned.rules_) <= 6
    text = learned.summary()
    (young,) = re.findall(r" age\n +(-\d+) .* at most 29\n +\+0 .* over 29\n", text)
    assert int(young) == approx(-40, abs=8)
    assert int(re.search(r"income at most (\d+)", text)[1]) == approx(2500, abs=100)
    tenants = pd.DataFrame({"age": 40, "housing": "rent", "income": [2000, 3000]})
    assert np.diff(learned.points(tenants))[0] == approx(60, abs=10)
    assert "The total cannot fall with a rise in: age, income." in text
    assert "the card gives up" in text.splitlines()[-1]


def test_each_column_is_one_block_of_lines_that_do_not_overlap():
    rules = [
        ("age", "under", 30, -25),
        ("age", "at most", 45, -5),
        ("kids", "is", "0", 4),
        ("kids", "over", 2, -3),
        ("housing", "is", "rent", -9),
    ]
    rules, rows = pd.DataFrame(rules, columns=["column", "test", "value", "points"]), applicants()
    text = fitted(Scorecard(rules=rules), rows).summary()
    found = re.findall(r"(?m)^ +([-+]\d+) +(\S+)% +(\S+)%    (.*)", text)
    age, kids = rows["age"], rows["kids"]
    expected = {
        "under 30": (-30, age < 30),
        "at least 30 and at most 45": (-5, age.between(30, 45)),
        "over 45": (0, age > 45),
        "at most 2 and not 0": (0, kids.between(1, 2)),
        "0": (4, kids == 0),
        "over 2": (-3, kids > 2),
        '=1+1 | it\'s "odd", free, own': (0, rows["housing"] != "rent"),
        "rent": (-9, rows["housing"] == "rent"),
    }
    assert [line[-1] for line in found] == list(expected)
    for (points, share, rate, _), (own, covered) in zip(found, expected.values(), strict=True):
        assert (int(points), float(share)) == approx((own, 100 * covered.mean()), abs=0.5)
        assert float(rate) == approx(100 * (rows["bad"][covered] == "yes").mean(), abs=0.5)
    assert text.count("missing (neutral)") == 2 and text.count("missing or new (neutral)") == 1


def test_an_additive_truth_gets_no_combination():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(4000, 5)).round(2))
    card = Scorecard(n_rules=12).fit(X, rng.logistic(size=4000) < X @ [1, -1, 0.7, 0.5, 0])
    assert len(card.rules_) == 12 and card.rules_["column_2"].isna().all()


def arrears(seed=0, rows=6000):
    """Risk rises with arrears, except beside a large bill. Age matters at both ends."""
    rng = np.random.default_rng(seed)
    late = rng.poisson(rng.gamma(1, 0.8, rows)[:, None], (rows, 3)).clip(0, 5)
    X = pd.DataFrame(late, columns=["late 1", "late 2", "late 3"])
    X = X.assign(bill=rng.random(rows).round(3), age=rng.integers(20, 70, rows))
    grade = rng.integers(0, 4, rows)
    X["grade"] = pd.Categorical.from_codes(grade, list("DCBA"), ordered=True)
    logits = late.sum(axis=1) * 0.5 - 1.5 * late[:, 2] * (X["bill"] > 0.85) - 0.3 * grade
    logits += (abs(X["age"] - 45) > 15) - 2
    return X, (rng.logistic(size=rows) < logits).astype(int).rename("default")


def moves(card, X, name):
    values = X[name].drop_duplicates().sort_values()
    return np.diff([card.points(X[:400].assign(**{name: value})) for value in values], axis=0)


def test_the_total_follows_the_trends_unless_told_otherwise():
    X, y = arrears()
    card = Scorecard().fit(X, y)
    assert all(moves(card, X, f"late {n}").max() == 0 for n in (1, 2, 3))
    assert moves(card, X, "grade").min() >= 0 and moves(card, X, "grade").max() > 0
    assert moves(card, X, "age").min() < 0 < moves(card, X, "age").max()
    assert re.search(r"cannot rise with a rise in: late \d, late \d, late \d\.", card.summary())
    assert "default = 1" in card.summary()
    free = Scorecard(monotonic_cst={"late 3": 0, "age": 1}).fit(X, y)
    assert moves(free, X, "late 3").max() > 0 == moves(free, X, "age").max()

    # Training had no missing values, and no grade E.
    blank = X.astype(object).assign(**dict.fromkeys(["late 1", "late 2", "late 3"]), grade="E")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert card.predict_proba(blank)[:, 1].mean() == approx(y.mean(), abs=0.02)
        assert card.predict_proba(blank.assign(bill=None, age=None))[0, 1] == approx(
            y.mean(), abs=0.02
        )
    assert np.diff(card.totals_["total"]).max() <= 10


@pytest.mark.parametrize(
    ("rates", "way"),
    [
        ([10, 12, 11, 20, 40], 1),
        ([40, 30, 31, 20, 10], -1),
        ([30, 10, 10, 10, 30], 0),
        ([20, 21, 20, 21, 22], 0),
    ],
)
def test_what_counts_as_a_trend(rates, way):
    assert trend(np.full(5, 1000.0), 10.0 * np.array(rates)) == way


@pytest.mark.parametrize("scale", [20, 80])
def test_points_without_a_scale_keep_their_meaning(scale, tmp_path):
    rows = applicants()
    card = fitted(Scorecard(rules=WRITTEN[:3].assign(points=None), points_to_double=scale), rows)
    card.rules_.to_csv(path := tmp_path / "rules.csv", index=False)
    again = fitted(Scorecard(rules=path), rows)
    assert again.predict_proba(rows) == approx(card.predict_proba(rows))
    assert "estimated from the rows" in again.summary() and "estimated" not in card.summary()


@pytest.mark.slow
def test_memory_does_not_grow_with_the_product_of_two_columns_states():
    rng = np.random.default_rng(0)
    X = (
        pd.DataFrame(rng.integers(0, 4000, (20_000, 2)), columns=["a", "b"])
        .astype(str)
        .astype("category")
    )
    rule = {"column": "a", "test": "is not", "value": X["a"][0], "points": 5}
    rule |= {"column_2": "b", "test_2": "is", "value_2": X["b"][1]}
    card_of("written")  # which compiles
    tracemalloc.start()
    Scorecard(rules=[rule]).fit(X, rng.random(len(X)) < 0.5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000**2 * 8 / 2


def test_a_card_of_the_last_release_prints_as_blocks():
    old = pgm_tan.load(Path(__file__).parents[1] / "formats/version-3/card.json")
    assert old.rules_["neutral"].isna().all() and "neutral" not in old.summary()
    assert f"Start at {old.base_points_} points" in old.summary()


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
    scale = 20 if route in ("csv", "semicolons") else None  # which such a file does not hold
    again = again or fitted(Scorecard(rules=rules, points_to_double=scale), applicants())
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


def test_reasons_are_the_columns_furthest_below_their_best():
    rules = [
        {"column": "age", "test": "under", "value": 30, "points": -25},
        {"column": "age", "test": "over", "value": 60, "points": 10},
        {"column": "income", "test": "over", "value": 2500, "points": 20, "reason": "Low income"},
        {"column": "owner", "test": "is", "value": True, "points": 7}
        | {"column_2": "kids", "test_2": "at most", "value_2": 1},
    ]
    card = fitted(Scorecard(rules=rules), applicants())
    X = pd.DataFrame(
        [(20, 900, True, 3), (40, 900, False, 3), (65, 4000, True, 0), (65, 4000, True, 2)],
        columns=["age", "income", "owner", "kids"],
    )
    found = card.predict_table(X, reasons=3).filter(like="reason").fillna("").to_numpy().tolist()
    assert found == [
        ["age = 20 (-35)", "Low income", "kids = 3 (-7)"],
        ["Low income", "age = 40 (-10)", "owner = False (-7)"],
        ["", "", ""],
        ["kids = 2 (-7)", "", ""],
    ]
    assert card.predict_table(X, reasons=1, positive="no")["reason_1"][2] == "age = 65 (+35)"


def test_every_row_below_the_best_total_has_a_reason(card):
    table = card.predict_table(awkward(), reasons=1)
    complete = table[awkward().notna().all(axis=1)]
    assert complete["reason_1"][complete["points"] < complete["points"].max()].notna().all()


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


def test_sqlite_refuses_other_models():
    with pytest.raises(ValueError, match="sqlite.*Scorecard"):
        fitted(NaiveBayes(), loan_table()).to_sql("new", dialect="sqlite")
