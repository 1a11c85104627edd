import html
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from support import fitted, loan_table, messy_table

import pgm_tan
from pgm_tan import AODE, CITAN, NaiveBayes, NetworkEnsemble, load, report

LOANS = loan_table()


@pytest.fixture
def write(tmp_path):
    def write(model, rows, **options):
        report(model, rows, tmp_path / "page.html", **options)
        return (tmp_path / "page.html").read_text("utf-8")

    return write


def data_of(page):
    return json.loads(re.search('type="application/json">(.*?)</script>', page)[1])


def test_a_page_holds_no_row_and_is_the_same_each_time(write):
    rows = LOANS.assign(name=[f"Customer {n}" for n in range(300)])
    with pytest.warns(UserWarning, match="identifier"):
        model = fitted(CITAN(), rows)
    new = loan_table(1).assign(name="Customer X")
    new.loc[0, "housing"] = "Customer's boat"
    page = write(model, new)
    assert "Customer" not in page and not any(str(income) in page for income in new["income"][:50])
    assert page == write(model, new.sample(frac=1, random_state=0))


def test_effects_lie_beside_the_rows_counts(write):
    model = fitted(NaiveBayes(), LOANS)
    (housing,) = (c for c in data_of(write(model, LOANS))["effects"] if c["name"] == "housing")
    counts = pd.crosstab(LOANS["housing"], LOANS["bad"])
    assert {line["label"]: line["counts"] for line in housing["lines"]} == counts.T.to_dict("list")
    odds = np.log((counts["yes"] + 1) / (counts["no"] + 1))
    own, rent = (line["effects"][1] for line in housing["lines"])
    assert rent - own == pytest.approx(odds["rent"] - odds["own"], abs=0.011)


@pytest.mark.parametrize("learner", [AODE(), NetworkEnsemble(n_members=5)], ids=repr)
def test_an_ensemble_says_why_it_has_no_network(write, learner):
    X, y = messy_table()
    page = write(learner.fit(X, y), X.assign(buys=y))
    assert "pools 5 networks" in page and data_of(page)["network"] is None
    assert len(data_of(page)["effects"]) == 5


def test_a_network_that_is_too_large_says_so(write, monkeypatch):
    monkeypatch.setattr("pgm_tan._report.live_network.MAX_LIVE_CELLS", 5)
    assert "a page holds at most 5." in write(fitted(NaiveBayes(), LOANS), LOANS)


@pytest.mark.parametrize(
    ("change", "headline"),
    [
        (lambda rows: rows, "The model holds on these rows."),
        (lambda rows: rows.assign(bad=rows["bad"].to_numpy()[::-1]), "Do not rely on this model"),
        (lambda rows: rows[rows["bad"] == "no"], "too few, or too alike"),
        (lambda rows: rows[:1], "too few, or too alike"),
        (lambda rows: rows.drop(columns="bad"), "have not drifted"),
        (lambda rows: rows.drop(columns="bad").assign(age=None), "have drifted"),
    ],
)
def test_the_verdict(write, change, headline):
    page = write(fitted(NaiveBayes(), loan_table(rows=2000)), change(loan_table(1)))
    assert headline in re.search("<h2>(.*?)</h2>", page)[1]


@pytest.mark.parametrize("name", ["aode", "drawn", "ensemble", "search"])
def test_a_version_1_file(write, name):
    model = load(Path(__file__).parents[1] / f"formats/version-1/{name}.json")
    rows = pd.DataFrame(None, range(4), model.feature_names_in_)
    assert "keeps no counts" in write(model, rows)


def test_a_wrong_suffix_spares_the_file(tmp_path):
    with pytest.raises(ValueError, match="ends in .html"):
        report(fitted(NaiveBayes(), LOANS), LOANS, tmp_path / "loans.csv")
    assert not list(tmp_path.iterdir())


def test_a_notebook_shows_the_summary_and_the_network():
    model = fitted(CITAN(), LOANS.rename(columns={"age": "<b>age</b>"}))
    view = model._repr_html_()
    assert view == model._repr_mimebundle_()["text/html"] and "CITAN for bad: 3 attributes" in view
    assert view.count("<rect") == 4 and "&lt;b&gt;age" in view and "<b>" not in view
    assert "<svg" not in fitted(AODE(), LOANS)._repr_html_()
    assert "sk-estimator" in CITAN()._repr_html_()
    with sklearn.config_context(display="text"):
        assert model._repr_mimebundle_() == {"text/plain": "CITAN()"}


def page_of(model, rows, tmp_path):
    pgm_tan.report(model, rows, tmp_path / "page.html")
    return html.unescape(" ".join((tmp_path / "page.html").read_text().split("<script")[0].split()))


def test_each_drifted_column_has_its_own_cause_and_direction(tmp_path):
    rows = loan_table(1, 900)
    rows["housing"] = rows["housing"].mask(rows.index < 500, "boat")
    rows = rows.assign(age=rows["age"] + 9, income=rows["income"].mask(rows.index < 600))
    page = page_of(fitted(NaiveBayes(), loan_table(0, 900)), rows, tmp_path)
    assert re.search(
        r"'age' has drifted \(PSI [\d.]+\)\. Values over [\d.]+ rose from \d+% to \d+%", page
    )
    assert (
        "56% of the rows have 1 new value: 'boat'" in page
        and "Missing values rose from 0% to 67%" in page
        and "The same goes" not in page
    )


def test_a_little_movement_has_one_verdict(tmp_path):
    rows = loan_table(1, 4000).drop(columns="bad")
    page = page_of(
        fitted(NaiveBayes(), loan_table(0, 4000)), rows.assign(age=rows["age"] + 4), tmp_path
    )
    assert "have moved a little" in page and ">moved<" in page and "not drifted" not in page


def test_labelled_rows_are_counted_apart_and_nothing_unasked_appears(tmp_path):
    rows = loan_table(1, 3043)
    rows.loc[200:, "bad"] = None
    page = page_of(fitted(NaiveBayes(), loan_table()), rows, tmp_path)
    assert "the 200 with a label among 3,043 rows" in page and "twice scikit-learn's" in page
    assert not re.search('<section id="(earnings|groups|challenge|card)"', page)


def test_a_boosted_network_is_not_told_to_try_boosted(tmp_path):
    rows = loan_table(1, 900)
    rows["bad"] = rows["bad"].to_numpy()[::-1]
    page = page_of(fitted(pgm_tan.BoostedNetwork(), loan_table()), rows, tmp_path)
    assert "worse than giving every row the base rate" in page and "<code>--learner" not in page
