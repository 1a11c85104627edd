"""New rows that mean something else than the training rows did, and ordinary ones that do not."""

import numpy as np
import pandas as pd
import pytest
from support import fitted

import pgm_tan
from pgm_tan import CITAN, BoostedNetwork, Discretizer, NaiveBayes, evaluate


def cases(seed=0, rows=1500):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "used": rng.integers(0, 101, rows),
            "calls": rng.integers(0, 30, rows),
            "region": rng.choice(["NA", "EU", "Asia"], rows),
            "debt": np.where(rng.random(rows) < 0.3, np.nan, rng.uniform(0, 900, rows).round()),
        }
    )
    risk = table["used"] / 100 * np.where(table["debt"] > 450, 1, 0.5)
    return table.assign(bad=np.where(rng.random(rows) < risk, "yes", "no"))


@pytest.fixture(scope="module", params=[CITAN, BoostedNetwork])
def model(request):
    return fitted(request.param(), cases())


CHANGES = {
    "'used' ran from 0 to 100 in training, and from 0 to 1 now.*shares": {
        "used": lambda t: t["used"] / 100
    },
    "outside the range of training in 'used', which ran from 0 to 100": {
        "used": lambda t: t["used"] * 12
    },
    "'region' was 'NA' in 3.% of the training rows and in 0% now": {
        "region": lambda t: t["region"].replace("NA", None)
    },
    "'calls' ran from 0 to 29 in training, but is -9 in 1?.%": {
        "calls": lambda t: t["calls"].mask(t.index % 10 == 0, -9)
    },
    "'debt' lay in.*may have been filled in": {"debt": lambda t: t["debt"].fillna(0)},
}


@pytest.mark.parametrize("message", CHANGES)
def test_a_changed_column_is_named_on_every_route(model, message):
    rows = cases(1, 1000).assign(**CHANGES[message])
    for route in (model.predict_proba, model.predict_table):
        with pytest.warns(match=message):
            route(rows)
    found = pd.Series([check.finding for check in evaluate(model, rows).checks])
    assert found.str.contains(message).sum() == 1


def test_ordinary_rows_get_no_warning(model):
    rows = cases(2, 3000)
    picked = [rows, rows.dropna(), rows[rows["used"] > 70], rows[rows["region"] == "EU"]]
    hidden = [
        rows.assign(region=None),
        rows.mask(np.random.default_rng(0).random(rows.shape) < 0.5),
    ]
    batches = [rows[start : start + size] for size in (1, 6, 30) for start in range(0, 3000, 60)]
    for some in (*picked, *hidden, *batches):
        model.predict_proba(some)


def dated(days, form, bad):
    return NaiveBayes().fit(pd.DataFrame({"day": days.strftime(form) if form else days}), bad)


@pytest.mark.parametrize("copies", [1, 5])
def test_a_column_of_dates_has_one_order(copies):
    days = pd.date_range("2022-01-01", periods=365)
    model, rows = dated(days, "%d/%m/%Y", days.month > 5), ["03/08/2022", "03/25/2022"] * copies
    with pytest.warns(match="'day' was expected day first, but has '03/25/2022'"):
        assert not model.predict(pd.DataFrame({"day": rows})).any()  # 8 and 25 March
    with pytest.raises(ValueError, match="'25/03/2022'.*'03/08/2022' could be either"):
        model.predict(pd.DataFrame({"day": [*rows, "25/03/2022"]}))
    plain = [f"{day}/03/2022" for day in range(13, 30)]
    with pytest.warns(match="unseen"), pytest.warns(match="All were read day first"):
        assert model.predict(pd.DataFrame({"day": [*rows, *plain]}))[0]  # 3 August
    assert model.predict(pd.DataFrame({"day": ["25/08/2022", "08/25/2022"] * copies})).all()


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%d/%m/%y", None])
def test_two_digits_of_a_year_lie_near_the_training_years(form, tmp_path):
    days = pd.date_range("1945-01-01", "1999-12-31", periods=400).normalize()
    dated(days, form, days.year < 1960).save(tmp_path / "model.json")
    model = pgm_tan.load(tmp_path / "model.json")
    assert [cut.year for cut in model.cut_points_["day"]] in ([1959], [1960])
    assert model.predict_one({"day": "25/03/55"}) == model.predict_one({"day": "1955-03-25"})
    assert (
        model.predict(pd.DataFrame({"day": ["25/03/55", "25/03/05"] * 3})).tolist()
        == [True, False] * 3
    )


def test_local_times_of_many_places_keep_their_clocks_and_name_a_new_offset():
    clocks = pd.date_range("2022-01-01", periods=900, freq="7h")
    local = clocks.astype(str) + np.resize(["-05:00", "+09:00"], 900)
    model = NaiveBayes().fit(pd.DataFrame({"day": local}), clocks.hour < 12)
    assert model.predict(pd.DataFrame({"day": local})).tolist() == (clocks.hour < 12).tolist()
    with pytest.warns(match=r"zone UTC-05:00 or UTC\+09:00 in training, and is in UTC now"):
        model.predict(pd.DataFrame({"day": clocks.tz_localize("UTC")}))


def test_a_few_small_values_of_a_long_tail_are_no_other_unit():
    calls = pd.DataFrame({"calls": np.random.default_rng(0).zipf(1.8, 2000).clip(1, 60)})
    model = NaiveBayes(discretizer=Discretizer(method="frequency")).fit(calls, [0, 1] * 1000)
    assert model.predict_proba(pd.DataFrame({"calls": [1, 2] * 25})).shape == (50, 2)
