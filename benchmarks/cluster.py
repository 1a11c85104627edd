"""Fit folders of Parquet files on two local workers of 2 GB each.

    python benchmarks/cluster.py FOLDER --files 100
    python benchmarks/cluster.py FOLDER --files 3 --boosted --in-memory

Files of a million rows are written there unless they exist. For CI-TAN they have 50 categorical
columns. For the boosted network they have 1.6% positives, two columns of 3,000 and 2,000 states
whose effects have a standard deviation of 0.6, and eight floats with two interactions.
"""

import argparse
import os
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
from common import hardware, print_table, split, tree_table, watching_memory
from distributed import Client, LocalCluster
from sklearn.metrics import log_loss

from pgm_tan import CITAN, BoostedNetwork

ROWS_PER_FILE = 1_000_000
TEST_SEED = 10**6


def rare_table(rows: int, seed: int, states: tuple[int, int] = (3000, 2000)) -> pd.DataFrame:
    rng, effects = np.random.default_rng(seed + 1), np.random.default_rng(0)
    x = rng.normal(size=(8, rows))
    odds = -5 + 0.5 * x[0] - 0.4 * x[1] + 0.3 * x[2] + 0.5 * x[3] * x[4] + 0.6 * (x[5] > 0) * x[6]
    table = pd.DataFrame(x.T).add_prefix("x")
    for name, count in zip(("shop", "product"), states, strict=True):
        codes = rng.integers(0, count, rows)
        table[name] = pd.Categorical.from_codes(codes, [f"{name} {k}" for k in range(count)])
        odds += effects.normal(0, 0.6, count)[codes]
    return table.assign(y=rng.logistic(size=rows) < odds)


def write_files(folder: Path, count: int, make: Callable[..., pd.DataFrame]) -> list[str]:
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{make.__name__}-{number:04}.parquet" for number in range(count)]
    for number, path in enumerate(paths):
        if not path.exists():
            make(ROWS_PER_FILE, seed=number).to_parquet(path)
    return [str(path) for path in paths]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--files", type=int, default=100)
    parser.add_argument("--boosted", action="store_true")
    parser.add_argument("--in-memory", action="store_true", help="fit all rows in memory too")
    options = parser.parse_args()
    learner, make = (BoostedNetwork, rare_table) if options.boosted else (CITAN, tree_table)
    paths = write_files(options.folder, options.files, make)
    X_test, y_test = split(make(ROWS_PER_FILE, seed=TEST_SEED))
    learner().fit(X_test[:60_000], y_test[:60_000])  # compiling is no part of a fit

    def timed(table: pd.DataFrame | dd.DataFrame) -> list[str]:
        start = time.perf_counter()
        model = learner().fit(*split(table))
        elapsed = time.perf_counter() - start
        return [f"{elapsed:.0f} s", f"{log_loss(y_test, model.predict_proba(X_test)):.5f}"]

    workers = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "2GB"}
    with (
        LocalCluster(dashboard_address="127.0.0.1:0", **workers) as cluster,
        Client(cluster),
        ExitStack() as stack,
    ):
        pids = [os.getpid(), *(worker.pid for worker in cluster.workers.values())]
        client, *others = (stack.enter_context(watching_memory(pid)) for pid in pids)
        figures = timed(dd.read_parquet(paths))
    peaks = (f"{max(each['peak'] for each in own):.0f} MB" for own in (others, [client]))
    lines = [["two workers", *figures, *peaks]]
    if options.in_memory:
        lines.append(["memory", *timed(pd.concat(map(pd.read_parquet, paths))), "", ""])
    print(f"{learner.__name__} on {options.files * ROWS_PER_FILE:,} rows. Machine: {hardware()}.")
    print_table(["Fitted in", "Time", "Log loss", "Largest worker", "Client"], lines)


if __name__ == "__main__":
    main()
