import runpy
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

SCRIPT = Path(__file__).parents[2] / "examples" / "pgmpy_learners.py"


def test_all_eight_learners_rank_the_voters_well(capsys):
    runpy.run_path(str(SCRIPT))["main"](["--repeats", "1"])
    printed = capsys.readouterr().out
    rows = [line.split() for line in printed.splitlines() if "±" in line]
    assert len(rows) == 8
    assert all(float(row[1]) > 0.9 for row in rows)
    assert "Structural Hamming distance" in printed
