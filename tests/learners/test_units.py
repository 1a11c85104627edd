"""Equal and related rows: which of them form a unit, and what every split makes of that."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, GroupKFold
from support import customers, loss, normals, products

import pgm_tan
from pgm_tan import CITAN, AUCSuperParent, BoostedNetwork, NaiveBayes, Scorecard
from pgm_tan._evaluation.folds import CrossValidation
from pgm_tan._learning.training import partitioned
from pgm_tan._learning.training.units import units_in

pytestmark = pytest.mark.slow

FOUND = "The rows form .* units of rows with the same 'x.*groups=False.*--no-group"
NEW = normals(5000, 99)


def units_of(X, y, weights=None):
    return units_in(X, np.asarray(y), weights, None, search=True)


@pytest.fixture(scope="module")
def panel():
    X, y, who = customers()
    with pytest.warns(UserWarning, match=FOUND):
        return X, y, who, BoostedNetwork().fit(X, y)


@pytest.mark.parametrize(("rate", "times"), [(2 / 3, 1), (1, 1), (2 / 3, 2)])
def test_a_block_of_equal_rows_is_so_many_observations(rate, times):
    X, y = normals(3000, 0)
    X.iloc[:420], y = -9.0, np.r_[np.arange(420) < 420 * rate, y[420:]]
    X, y = pd.concat([X] * times), np.tile(y, times)
    assert units_of(X, y).observations.sum() == pytest.approx(3000)
    model = BoostedNetwork().fit(X, y)
    assert loss(model, NEW) < 0.595
    assert model.predict_proba(X[:1])[0, 1] == pytest.approx(rate, abs=0.05)


def test_a_card_has_rules_despite_a_block_of_equal_rows():
    X, y = normals(3000, 0)
    X.iloc[:420], y = -9.0, np.r_[np.arange(420) < 280, y[420:]]
    assert loss(Scorecard(n_rules=8).fit(X, y), NEW) < 0.62


def test_visits_to_few_products_give_the_true_rates_as_rows_and_as_counts():
    X, y, listed, rates = products()
    counts = X.assign(y=y).value_counts().reset_index()
    for rows in ((X, y), (counts[list(X)], counts["y"], counts["count"])):
        found = BoostedNetwork().fit(*rows).predict_proba(listed)[:, 1]
        np.testing.assert_allclose(found, rates, atol=0.045)  # three standard errors


def test_customers_are_found_and_do_as_well_as_with_groups(panel):
    X, y, who, model = panel
    assert loss(model, NEW) < 1.02 * loss(BoostedNetwork().fit(X, y, groups=who), NEW) < 0.63
    assert "600 units of rows with the same 'x" in model.summary()


def test_a_model_file_and_the_report_say_what_the_units_were(panel, tmp_path):
    panel[-1].save(tmp_path / "model.json")
    loaded = pgm_tan.load(tmp_path / "model.json")
    assert loaded.summary() == panel[-1].summary()
    pgm_tan.report(loaded, NEW[0].assign(**{"class": NEW[1]}), tmp_path / "page.html")
    assert "600 units of rows with the same" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize("coarse", [False, True], ids=["one column", "several"])
def test_the_units_found_are_the_customers_in_any_order_of_the_rows(coarse):
    X, y, who = customers(coarse=coarse)
    with pytest.warns(UserWarning, match=FOUND):
        found, turned = units_of(X, y).groups, units_of(X[::-1], y[::-1]).groups
    assert pd.Series(found).groupby(who).nunique().max() == 1 and len(set(found)) > 570
    np.testing.assert_array_equal(found, turned[::-1])


def test_small_units_are_found_in_a_table_too_long_to_search_whole():
    X, y, who = customers(30_000, 3)
    with pytest.warns(UserWarning, match="30,000 units"):
        assert pd.Series(units_of(X, y).groups).groupby(who).nunique().max() == 1


def test_rows_without_a_key_are_not_one_entity():
    X, y, who = customers(200, 6)
    X = X[["x5", "x6"]].assign(x=np.where(who < 140, who, np.nan))
    with pytest.warns(UserWarning, match=f"{140 + 60 * 6} units"):
        units_of(X, y)


@pytest.mark.parametrize("jitter", [0.05, 0.12])
def test_copies_with_jitter_are_units(jitter):
    X, y = normals(1500, 0)
    noise = np.random.default_rng(1).normal(0, jitter, (9000, 8))
    with pytest.warns(UserWarning, match="units of rows with nearly the same"):
        model = BoostedNetwork().fit(pd.concat([X] * 6) + noise, np.tile(y, 6))
    assert loss(model, NEW) < 0.6


def test_ordinary_tables_have_no_units():
    (X, y), rng = normals(3000, 0, 4), np.random.default_rng(1)
    days = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(365, size=3000), "D")
    age, cells = rng.integers(18, 80, 3000), rng.integers(8, size=(2, 3000))
    tables = [
        (X.assign(day=days), y),
        (X.assign(age=age), age > 50),  # settled by a column, but by its order
        (X.assign(a=cells[0], b=cells[1]), rng.integers(2, size=(8, 8))[tuple(cells)]),
        (X.assign(district=age), rng.random(3000) < rng.uniform(0.1, 0.9, 80)[age]),
    ]
    assert [units_of(X, y * 1).summary for X, y in tables] == [None] * 4
    assert "units" not in BoostedNetwork().fit(*tables[0]).summary()


def test_a_key_of_text_is_evidence_for_known_entities_and_none_for_new_ones():
    X, y, who = customers(100, 12)
    X = X[["x0", "x5"]].round().assign(a=[f"c{k}" for k in who])
    with pytest.warns(UserWarning, match="100 units of rows with the same 'a'"):
        model = BoostedNetwork().fit(X, y)
    assert loss(model, (X, y)) < 0.1
    new = NEW[0][["x0", "x5"]].round().assign(a=None), NEW[1]
    assert loss(model, new) < 1.03 * loss(BoostedNetwork().fit(X[["x0", "x5"]], y, groups=who), new)


def test_rows_can_be_declared_independent():
    X, y, _ = customers(100)
    assert "units" not in BoostedNetwork().fit(X, y, groups=False).summary()
    folds = CrossValidation(group=False).folds(X.assign(y=y), y, "y")
    assert all(set(X.x0[fold.test]) <= set(X.x0[fold.train]) for fold in folds)


def test_the_published_searches_keep_their_leave_one_out():
    X, y, _ = customers(100)
    found, independent = AUCSuperParent().fit(X, y), AUCSuperParent().fit(X, y, groups=False)
    pd.testing.assert_frame_equal(found.history_, independent.history_)


def test_evaluate_and_compare_keep_a_customer_in_one_fold(panel):
    X, y, who, model = panel
    rows = X.assign(**{"class": y})
    with pytest.warns(UserWarning, match=FOUND):
        result = pgm_tan.evaluate(model, rows, n_folds=3)
    honest = roc_auc_score(NEW[1], model.predict_proba(NEW[0])[:, 1])
    assert result.metrics["auc"] == pytest.approx(honest, abs=0.05)
    assert "600 units" in str(result) and not result.checks
    options = {"learners": ["nb"], "n_repeats": 2}
    with pytest.warns(UserWarning, match=FOUND):
        found = pgm_tan.compare(rows, "class", **options)
    told = pgm_tan.compare(rows.assign(who=who), "class", group="who", **options)
    assert found.folds["auc"].mean() == pytest.approx(told.folds["auc"].mean(), abs=0.04)


def test_the_interval_on_new_customers_is_that_of_one_row_each(panel):
    X, y, who = customers(300, seed=5)
    rows, firsts = X.assign(**{"class": y}), np.unique(who, return_index=True)[1]
    every, one_each = (pgm_tan.evaluate(panel[-1], own) for own in (rows, rows.iloc[firsts]))
    assert every.metrics["auc_se"] == pytest.approx(one_each.metrics["auc_se"], rel=0.1)
    assert not every.checks


def test_bootstrap_keeps_or_drops_a_customer_whole():
    X, y, _ = customers(100)
    with pytest.warns(UserWarning, match=FOUND):
        refits = pgm_tan.bootstrap("nb", X, y, n_resamples=5)._refits
    counts = [sum(refit.schema.fields[0].profile.counts) for refit in refits]
    assert counts == [600] * 5


@pytest.mark.parametrize("given", [False, True], ids=["found", "given"])
@pytest.mark.filterwarnings("ignore:The rows form")
def test_dask_holds_whole_customers_out(monkeypatch, given):
    monkeypatch.setattr(partitioned, "SAMPLE_ROWS", 4000)
    X, y, who = customers()
    lazy = dd.from_pandas(X.assign(y=y, who=who), 3)
    with dask.config.set(scheduler="synchronous"):
        model = BoostedNetwork().fit(
            lazy[list(X)], lazy["y"], groups=lazy["who"] if given else None
        )
    assert loss(model, NEW) < 0.63 and "600 units" in model.summary()


@pytest.mark.parametrize("learner", [AUCSuperParent(), CITAN(), NaiveBayes()], ids=repr)
def test_metadata_routing_passes_groups_unasked(learner):
    X, y, who = customers(60, 3)
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(learner, {"alpha": [1.0]}, cv=GroupKFold(2)).fit(X, y, groups=who)
    assert search.best_estimator_.summary() == learner.fit(X, y, groups=who).summary()
