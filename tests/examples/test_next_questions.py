import runpy
from pathlib import Path

import numpy as np
import pandas as pd

SCRIPT = Path(__file__).parents[2] / "examples" / "next_questions.py"


def test_choosing_for_each_row_follows_the_branch_that_matters(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (400, 3)), columns=list("abc"))
    table["target"] = np.where(table["a"] == 1, table["b"], 2 + table["c"])
    table.to_csv(tmp_path / "table.csv", index=False)
    arguments = f"--table {tmp_path}/table.csv --rows 20 --picture {tmp_path}/curves.png"
    losses = runpy.run_path(str(SCRIPT))["main"](arguments.split())
    assert losses.loc[2, "chosen for each row"] < 0.1 < losses.loc[2, "by importance"]
    assert (tmp_path / "curves.png").exists()
