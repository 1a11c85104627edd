import io
import json
import sys
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pgm_tan import CITAN, load

distributed = pytest.importorskip("distributed")

FIT = "fit parts -t class --learner ci-tan --ignore id --ignore day -o model.json"


@pytest.fixture
def parts(run, loans):
    """Save a folder whose first file is empty, and return the rows that it should be read as."""
    table = loans.assign(id=range(200), day=pd.Timestamp("2024-01-31"))
    table.loc[3, "housing"], table.loc[150, "class"] = "?", None
    Path("parts").mkdir()
    for number, rows in enumerate([table[:0], table[:90], table[90:]]):
        rows.astype({"housing": "string", "branch": "string", "class": "string"}).to_parquet(
            f"parts/{number}.parquet", index=False
        )
    return table[list(loans)].mask(table == "?")


def twin(rows):
    labelled = rows.dropna(subset="class")
    return CITAN().fit(labelled.drop(columns="class"), labelled["class"]).predict_proba(rows)


def test_a_folder_gives_the_model_and_scores_of_one_table(run, parts):
    report = json.loads(run(f"{FIT} --json").out)
    assert (report["rows"], report["unlabelled_rows"]) == (199, 1)
    run("predict model.json parts -o scored.parquet")
    scored = pd.read_parquet("scored.parquet")
    assert scored["id"].tolist() == list(range(200))
    assert_allclose(scored[["p_bad", "p_good"]], twin(parts))

    best = pd.read_csv(io.StringIO(run("predict model.json parts --top 10% --positive bad").out))
    expected = scored.sort_values("p_bad", ascending=False, kind="stable")["id"][:20]
    assert best.sort_values("rank")["id"].tolist() == expected.tolist()


def test_fit_says_what_came_from_a_sample(run, parts, monkeypatch):
    assert "sample" not in run(FIT).out
    monkeypatch.setattr("pgm_tan._learning.training.partitioned.SAMPLE_ROWS", 100)
    monkeypatch.setattr("pgm_tan._cli.training_table.SAMPLE_ROWS", 100)
    assert "the cuts and arcs" in run(FIT.replace("ci-tan", "sp")).out


def test_a_scheduler_gets_the_work(run, parts):
    options = {"n_workers": 1, "processes": False, "dashboard_address": None, "protocol": "tcp"}
    with distributed.LocalCluster(host="127.0.0.1", **options) as cluster:
        run(f"{FIT} --scheduler {cluster.scheduler_address}")
        assert cluster.scheduler.n_tasks > 0
    assert_allclose(load("model.json").predict_proba(parts), twin(parts))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"{FIT} --evaluate", "not a folder"),
        ("fit parts -t class -o parts/model.json", "inside the input folder"),
    ],
)
def test_mistakes(run, parts, command, message):
    assert message in run(command, 1).err


def test_without_dask_the_error_says_how_to_get_it(run, parts, monkeypatch):
    monkeypatch.setitem(sys.modules, "dask.dataframe", None)
    assert "pip install" in run(FIT, 1).err
