import runpy
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

SCRIPT = Path(__file__).parents[2] / "examples" / "pgmpy_learners.py"


def test_our_learners_and_pgmpys_are_scored_alike(capsys):
    runpy.run_path(str(SCRIPT))["main"]()
    lines = [line.rsplit(maxsplit=4) for line in capsys.readouterr().out.splitlines()[1:8]]
    found = {name.strip(): list(map(float, figures)) for name, *figures in lines}
    # Of seven attributes, a TAN has 13 arcs and naive Bayes 7, all of them among the TAN's.
    assert (found["ci-tan"][::3], found["nb"][::3]) == ([13, 0], [7, 6])
    assert found["pgmpy's hill climbing"][1] == max(figures[1] for figures in found.values()) < 0
