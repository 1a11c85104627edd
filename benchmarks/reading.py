"""Reading and writing CSV, beside pandas: CPU time and peak memory, each in a process of its own.

Usage: python benchmarks/reading.py [ROWS]
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from common import watching_memory

from pgm_tan import read_table
from pgm_tan._data.files.read import read_sheet
from pgm_tan._data.files.sheet import Options
from pgm_tan._data.files.write import write_table


def mixed_table(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    income = rng.lognormal(10, 1, rows).round(2)
    return pd.DataFrame(
        {
            "id": [f"C{number:08}" for number in rng.permutation(rows)],
            "age": rng.integers(18, 90, rows),
            "income": np.where(rng.random(rows) < 0.05, np.nan, income),
            "score": rng.normal(size=rows).round(6),
            "rate": rng.uniform(0, 20, rows).round(1),
            "children": rng.integers(0, 5, rows),
            "housing": rng.choice(["own", "rent", "free"], rows),
            "city": rng.choice([f"Town {number}" for number in range(500)], rows),
            "opened": np.datetime64("2020-01-01") + rng.integers(0, 1500, rows),
            "bad": rng.choice(["yes", "no"], rows),
        }
    )


def with_scores(table: pd.DataFrame) -> pd.DataFrame:
    chance = np.random.default_rng(0).random(len(table))
    return table.assign(p_no=1 - chance, p_yes=chance)


JOBS = {
    "read, pandas": pd.read_csv,
    "read, pgm_tan": read_table,
    "read and write, pandas": lambda path: with_scores(pd.read_csv(path)).to_csv(
        path.with_name("out.csv"), index=False
    ),
    "read and write, pgm_tan": lambda path: write_table(
        [with_scores(read_sheet(path, Options()).cells)], path.with_name("out.csv")
    ),
}


def measure(job: str, path: Path) -> dict[str, float]:
    process = psutil.Process()
    before, start = process.memory_info().rss / 1e6, time.process_time()
    with watching_memory(process.pid) as memory:
        JOBS[job](path)
    return {"CPU seconds": time.process_time() - start, "added MB": memory["peak"] - before}


def main(rows: int = 500_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        mixed_table(rows).to_csv(path, index=False)
        found = {}
        for job in JOBS:
            runs = (
                subprocess.check_output([sys.executable, __file__, job, path]) for _ in range(3)
            )
            found[job] = pd.DataFrame(map(json.loads, runs)).median()
    print(pd.DataFrame(found).T.round(2))


if __name__ == "__main__":
    if len(sys.argv) == 3:
        print(json.dumps(measure(sys.argv[1], Path(sys.argv[2]))))
    else:
        main(*map(int, sys.argv[1:]))
