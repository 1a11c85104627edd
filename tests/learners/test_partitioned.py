import os
import signal
import sys
from functools import partial
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from sklearn.base import clone
from sklearn.metrics import log_loss
from support import messy_table

from pgm_tan import (
    AODE,
    CITAN,
    AUCSuperParent,
    BoostedNetwork,
    Discretizer,
    NaiveBayes,
    PgmpyClassifier,
    Scorecard,
)
from pgm_tan._learning.training import partitioned

X, y = messy_table(rows=600, classes=3)
TABLE = X.assign(buys=y, weight=np.arange(600) % 3).reset_index(drop=True)
TABLE.loc[590:, "colour"] = "violet"  # a state that only the last partition has
TABLE["floors"] = TABLE.index // 50  # few values in any partition, but numeric in all of them
COLUMNS = [*X.columns, "floors"]


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as c,
    ):
        yield c


def partitions(table=TABLE):
    bounds = [(0, 0), (0, 130), (130, 130), (130, 200), (200, 450), (450, 600)]
    return dd.from_map(lambda span: table[slice(*span)], bounds, meta=table[:0])


def assert_same(model, expected):
    assert model.summary() == expected.summary()
    np.testing.assert_array_equal(model.predict_proba(TABLE), expected.predict_proba(TABLE))


@pytest.mark.parametrize(
    "learner",
    [NaiveBayes(missing="state"), CITAN(), AUCSuperParent(cv=3), AODE(), PgmpyClassifier([])],
    ids=repr,
)
@pytest.mark.filterwarnings("ignore:The class .* has no arcs")
def test_a_cluster_learns_the_same_network(client, learner):
    lazy = partitions()
    model = clone(learner).fit(lazy[COLUMNS], lazy["buys"], lazy["weight"])
    assert_same(model, clone(learner).fit(TABLE[COLUMNS], TABLE["buys"], TABLE["weight"]))


def test_tables_and_states_come_from_all_rows_whatever_the_sample(client, monkeypatch):
    monkeypatch.setattr(partitioned, "SAMPLE_ROWS", 20)
    lazy, learner = (
        partitions(),
        CITAN(discretizer=Discretizer(cuts={"income": [2], "floors": [4]})),
    )
    model = clone(learner).fit(lazy[COLUMNS], lazy["buys"])
    assert_same(model, learner.fit(TABLE[COLUMNS], TABLE["buys"]))


def test_the_sample_is_bounded_seeded_and_spread_over_the_partitions(monkeypatch):
    monkeypatch.setattr(partitioned, "SAMPLE_ROWS", 100)
    lazy = dd.from_pandas(pd.DataFrame({"x": np.arange(5000) + 0.5, "y": [0, 1] * 2500}), 9)
    learner = NaiveBayes(discretizer=Discretizer(method="frequency", n_bins=1000))
    first, second = (clone(learner).fit(lazy[["x"]], lazy["y"]).cut_points_["x"] for _ in range(2))
    assert first == second and len(first) == 99
    assert 2000 < np.median(first) < 3000


def test_predictions_are_lazy_and_keep_the_index(client):
    model = CITAN().fit(TABLE[COLUMNS], TABLE["buys"])
    proba = model.predict_proba(partitions())
    assert isinstance(proba, dd.DataFrame) and proba.npartitions == 6
    expected = pd.DataFrame(model.predict_proba(TABLE), columns=model.classes_)
    pd.testing.assert_frame_equal(proba.compute(), expected)
    assert model.predict(partitions()).compute().tolist() == model.predict(TABLE).tolist()


def test_the_fit_survives_a_killed_worker(client, tmp_path):
    def die_on_second_reading(folder, part):
        if 200 in part.index and not Path(folder, "killed").exists():
            if Path(folder, "read").exists():
                Path(folder, "killed").touch()
                os.kill(os.getpid(), signal.SIGKILL)
            Path(folder, "read").touch()
        return part

    lazy = partitions().map_partitions(partial(die_on_second_reading, tmp_path), meta=TABLE[:0])
    model = CITAN().fit(lazy[COLUMNS], lazy["buys"])
    assert (tmp_path / "killed").exists()
    assert_same(model, CITAN().fit(TABLE[COLUMNS], TABLE["buys"]))


def shops(rows, seed):
    """A class of 12% that depends on 150 shops, and on the product of two numbers."""
    rng, effects = np.random.default_rng(seed), np.random.default_rng(0).normal(size=150)
    a, b, shop = *rng.normal(size=(2, rows)), rng.integers(0, 150, rows)
    bad = rng.logistic(size=rows) < effects[shop] + a * b - 2.6
    return pd.DataFrame({"a": a, "b": b, "shop": [f"s{k}" for k in shop], "bad": bad})


SHOPS, NEW_SHOPS, SHOP_COLUMNS = shops(20_000, 1), shops(20_000, 2), ["a", "b", "shop"]


def fit_on_shops(learner, table):
    return clone(learner).fit(table[SHOP_COLUMNS], table["bad"])


def test_boosting_learns_from_the_rows_beyond_its_sample_and_survives_a_killed_worker(
    client, monkeypatch, boost_briefly
):
    monkeypatch.setattr(partitioned, "SAMPLE_ROWS", 3000)
    boost_briefly(rounds=20, graph_rounds=8)
    lazy, merge, calls = dd.from_pandas(SHOPS, 3), partitioned._map_and_merge, []
    with dask.config.set(scheduler="synchronous"):
        models = [fit_on_shops(BoostedNetwork(), rows) for rows in (lazy, SHOPS, SHOPS[:3000])]
    ours, whole, sample = (log_loss(NEW_SHOPS["bad"], m.predict_proba(NEW_SHOPS)) for m in models)
    assert ours < 1.015 * whole < 0.98 * sample
    assert models[0].query("bad")[True] == pytest.approx(SHOPS["bad"].mean(), abs=0.005)

    def kill_during_the_third_pass(*arguments):
        calls.append(arguments)
        if len(calls) == 3:
            os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)
        return merge(*arguments)

    monkeypatch.setattr(partitioned, "_map_and_merge", kill_during_the_third_pass)
    harmed = fit_on_shops(BoostedNetwork(), lazy)
    assert len(calls) > 3
    np.testing.assert_array_equal(*(m.predict_proba(NEW_SHOPS) for m in (harmed, models[0])))


def test_a_cards_points_and_rates_come_from_every_row(monkeypatch):
    monkeypatch.setattr(partitioned, "SAMPLE_ROWS", 500)
    rules = [{"column": "shop", "test": "is", "value": "s6 | s9", "points": None}]
    with dask.config.set(scheduler="synchronous"):
        card = fit_on_shops(Scorecard(rules=rules), dd.from_pandas(SHOPS, 3))
        assert card.points(dd.from_pandas(SHOPS, 3)).compute().tolist() == [*card.points(SHOPS)]
    others, covered = SHOPS.groupby(SHOPS["shop"].isin(["s6", "s9"]))["bad"].mean()
    assert card.rules_["rate"][0] == pytest.approx(covered, abs=1e-6)
    expected = 20 * np.log2(others / (1 - others) * (1 - covered) / covered)
    assert card.rules_["points"][0] == pytest.approx(expected, abs=1.5)


def test_a_state_that_the_sample_lacks_is_known(monkeypatch):
    monkeypatch.setattr(partitioned, "SAMPLE_ROWS", 300)
    table = SHOPS[:4000].assign(shop=[*"xy" * 1999, "y", "z"])
    with dask.config.set(scheduler="synchronous"):
        model = fit_on_shops(BoostedNetwork(), dd.from_pandas(table, 2))
    assert 0 < model.query("shop")["z"] < 0.01
    assert 0 < model.predict_one({"shop": "z"})[True] < 1


def test_labels_must_be_partitioned_alike():
    with pytest.raises(TypeError, match="y must be a Dask Series"):
        CITAN().fit(partitions()[COLUMNS], TABLE["buys"])


def test_without_dask_the_error_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "dask.dataframe", None)
    with pytest.raises(ImportError, match=r"pip install .*\[dask\]"):
        partitioned.require_dask()
