"""Identifiers, which have no node, and dates, which have several."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import fitted, loan_table, pgmpy_posteriors

from pgm_tan import CITAN, Discretizer, NaiveBayes, load


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("customerID", [f"C-{n:04}" for n in range(300)]),
        ("Unnamed: 0", range(300)),
        ("loan_id", range(90_000, 93_000, 10)),
        ("n", range(1, 301)),
        ("EmployeeNumber", range(9000, 0, -30)),
    ],
)
def test_an_identifier_has_no_effect_and_is_not_saved(name, values, tmp_path):
    loans = loan_table().sort_values("bad", ignore_index=True)
    with pytest.warns(UserWarning, match=f"{name!r}.*identifier.*To keep it") as caught:
        model = fitted(CITAN(), loans.assign(**{name: values})[[name, *loans]])
    assert len(caught) == 1
    assert_array_equal(model.predict_proba(loans), fitted(CITAN(), loans).predict_proba(loans))
    model.save(tmp_path / "model.json")
    assert "C-0" not in (tmp_path / "model.json").read_text()
    assert load(tmp_path / "model.json").feature_names_in_[0] == name


def test_an_identifier_can_be_kept():
    loans, kept = loan_table().assign(id=range(300)), Discretizer(kinds={"id": "numeric"})
    assert "id" in fitted(NaiveBayes(discretizer=kept), loans).cut_points_


def test_distinct_measurements_are_no_identifier():
    loans = loan_table().assign(price=np.random.default_rng(0).permutation(900)[:300] * 1000)
    assert "price" in fitted(NaiveBayes(), loans[["price", "bad"]]).cut_points_


@pytest.fixture
def sales():
    day = pd.date_range("2023-01-01", periods=400)
    return pd.DataFrame({"day": day, "bad": (day.day_of_week > 4) | (day >= "2023-12-01")})


def test_a_date_is_time_month_and_weekday(sales):
    model = fitted(CITAN(), sales)
    states = model.discretize(sales)
    assert list(states) == ["day", "day month", "day weekday"]
    assert states["day month"].tolist() == sales["day"].dt.month_name().str[:3].tolist()
    assert states["day weekday"].tolist() == sales["day"].dt.day_name().str[:3].tolist()
    assert states["day"].iloc[-1] == "(2023-11-30, inf)" and "2023-11-30" in model.summary()
    rows = sales[["day"]][::57]
    assert_allclose(model.predict_proba(rows), pgmpy_posteriors(model, rows))
    assert_allclose(model.query("bad", {"day": "2023-01-01"}), model.predict_proba(rows)[0])
    assert list(model.explain(rows)) == ["baseline", "day", "gaps"]


def test_a_time_of_day_adds_the_hour(sales):
    hours = np.arange(400) % 24
    shifts = pd.DataFrame({"day": sales["day"] + pd.to_timedelta(hours, "h"), "bad": hours > 17})
    assert fitted(NaiveBayes(), shifts).cut_points_["day hour"] == [17.5]


SPELLINGS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%Y-%m-%dT%H:%M:%S"]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_any_spelling_gives_the_same_model_and_keeps_its_order(sales, spelling, tmp_path):
    expected = fitted(CITAN(), sales).predict_proba(sales)
    typed = sales.assign(day=sales["day"].dt.strftime(spelling))
    fitted(CITAN(), typed).save(tmp_path / "model.json")
    model = load(tmp_path / "model.json")
    for table in (sales, typed, sales.assign(day=sales["day"].dt.date)):
        assert_allclose(model.predict_proba(table), expected)
    assert_allclose(model.predict_proba(typed[:12]), expected[:12])  # which alone are ambiguous
    assert_allclose(list(model.predict_one(typed.iloc[6]).values()), expected[6])


def test_an_ambiguous_order_is_an_error_until_it_is_named(sales):
    sales = sales[sales["day"].dt.day <= 12]
    typed = sales.assign(day=sales["day"].dt.strftime("%d/%m/%Y"))
    with pytest.raises(ValueError, match="'day'.*date_order"):
        fitted(CITAN(), typed)
    model = fitted(CITAN(discretizer=Discretizer(date_order="dmy")), typed)
    assert_allclose(model.predict_proba(typed), fitted(CITAN(), sales).predict_proba(sales))


def test_a_word_among_dates_is_reported_and_summed_out(sales):
    model = fitted(CITAN(), sales)
    with pytest.warns(UserWarning, match="'soon'.*holds dates"):
        assert model.predict_one({"day": "soon"}) == model.predict_one({})
