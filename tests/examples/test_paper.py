import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from pgm_tan._evaluation.results import Comparison

pytestmark = pytest.mark.slow

SCRIPT = Path(__file__).parents[2] / "examples" / "paper.py"
paper = SimpleNamespace(**runpy.run_path(str(SCRIPT)))


def tallies_from_the_papers_means(metric):
    folds = paper.PAPER_MEANS[metric].div(100).rename_axis("table").reset_index()
    tallies = Comparison(folds.melt("table", var_name="learner", value_name=metric))
    return {pair: tallies.win_loss_tie(metric).loc[pair] for pair in paper.PAPER_TALLIES}


def test_table_5_follows_from_table_4():
    printed = {pair: cell["auc"] for pair, cell in paper.PAPER_TALLIES.items()}
    assert tallies_from_the_papers_means("auc") == printed


def test_table_7_follows_from_table_6_but_for_one_cell():
    printed = {pair: cell["accuracy"] for pair, cell in paper.PAPER_TALLIES.items()}
    assert tallies_from_the_papers_means("accuracy") == printed | {("CI-TAN", "NB"): "5-6-1"}


@pytest.fixture
def table():
    """Thirty rows, of which one has a missing value and another a zero in its second column."""
    cells = np.random.default_rng(0).integers(1, 4, (30, 6)).astype(float)
    cells[0, 0], cells[1, 1] = np.nan, 0
    return pd.DataFrame(cells, columns=list("abcdef")).assign(kind=["x", "y"] * 15)


def test_it_prints_the_four_tables_from_a_folder(table, tmp_path, capsys):
    header = [f"@attribute {name} numeric" for name in "abcdef"]
    header = "\n".join(["@relation r", *header, "@attribute kind {x, y}", "@data\n"])
    for file, _ in paper.SOURCES.values():
        path, arff = tmp_path / file, file.endswith(".arff")
        rows = table.to_csv(sep="," if arff else " ", na_rep="?", header=False, index=False)
        path.parent.mkdir(exist_ok=True)
        path.write_text(header * arff + rows)
    picture = tmp_path / "paper.png"
    paper.main([str(tmp_path), "--repeats", "1", "--jobs", "1", "--picture", str(picture)])
    printed = capsys.readouterr().out
    assert all(f"Table {number}:" in printed for number in range(4, 8))
    assert printed.count("±") == 2 * 12 * 4
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_tables_from_openml_are_cut_down_as_the_papers_are(table, monkeypatch):
    asked = []

    def fetch_openml(*, data_id, as_frame):
        asked.append(data_id)
        return SimpleNamespace(data=table.drop(columns="kind"), target=table["kind"])

    monkeypatch.setitem(paper.load.__globals__, "fetch_openml", fetch_openml)
    loaded = {name: paper.load(name, None) for name in paper.SOURCES}
    assert len(set(asked)) == 12
    assert loaded["iris"].equals(table.rename(columns={"kind": "class"}))
    assert (loaded["vote"].index[0], loaded["pima"].index[1]) == (1, 2)
    assert loaded["australian"]["e"].dtype == "category"
