import re
import runpy
from pathlib import Path

import pytest
from statsmodels.datasets import anes96

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_quick_start_compares_prints_a_card_asks_pgmpy_and_reports(tmp_path, capsys):
    files = ["--picture", str(tmp_path / "n.png"), "--report", str(tmp_path / "r.html")]
    runpy.run_path(str(EXAMPLES / "quickstart.py"))["main"](
        [*files, "--export", str(tmp_path / "v.xml"), "--n-folds", "2"]
    )
    out = capsys.readouterr().out
    aucs = re.findall(r"^(?:nb|ci-tan|auc-sp|pgmpy-tan|pgmpy-hc) +(0\.\d+) ± ", out, re.MULTILINE)
    assert len(aucs) == 5 and min(map(float, aucs)) > 0.9 and "Points   Rows" in out
    assert "<FOR>vote</FOR>" in (tmp_path / "v.xml").read_text("utf-8")
    rows = anes96.load_pandas().data.query("selfLR == 6")
    found = [int(share) / 100 for share in re.findall(r"(\d+)% (?:vote|lean)", out)]
    assert found == pytest.approx([rows["vote"].mean(), (rows["PID"] > 3).mean()], abs=0.05)
    assert (tmp_path / "n.png").read_bytes().startswith(b"\x89PNG")
    assert "out-of-fold" in (tmp_path / "r.html").read_text("utf-8")


def test_the_tour_of_pgmpy(capsys):
    runpy.run_path(str(EXAMPLES / "pgmpy_tour.py"))["main"]()
    found = dict(line.split(": ") for line in capsys.readouterr().out.splitlines())
    assert found["VariableElimination"] == found["BeliefPropagation"]
    assert "versicolor" in found["Most probable"]
    assert float(found["Accuracy on simulated flowers"]) > 0.8
    assert float(found["BIC of CITAN()"]) < 0
