import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_five_learners_rank_well_and_pgmpy_answers(tmp_path, capsys):
    runpy.run_path(str(EXAMPLES / "quickstart.py"))["main"](["--picture", str(tmp_path / "n.png")])
    lines = capsys.readouterr().out.splitlines()
    assert [float(line.split()[1]) > 0.9 for line in lines[3:8]] == [True] * 5
    answer = [float(line.split()[3]) for line in lines if line.startswith("| selfLR(")]
    assert len(answer) == 7 and sum(answer) == pytest.approx(1, abs=1e-3)
    assert (tmp_path / "n.png").read_bytes().startswith(b"\x89PNG")


def test_the_tour_of_pgmpy(capsys):
    runpy.run_path(str(EXAMPLES / "pgmpy_tour.py"))["main"]()
    found = dict(line.split(": ") for line in capsys.readouterr().out.splitlines())
    assert found["VariableElimination"] == found["BeliefPropagation"]
    assert "versicolor" in found["Most probable"]
    assert float(found["Accuracy on simulated flowers"]) > 0.8
    assert float(found["BIC of CITAN()"]) < 0
