"""Fit CI-TAN to a folder of Parquet files that is larger than the workers' memory.

    python benchmarks/cluster.py FOLDER [--files 100]

Files of a million rows and 50 columns, about 13 MB each, are written there unless they exist.
"""

import argparse
import time
from contextlib import ExitStack
from pathlib import Path

import dask.dataframe as dd
from common import hardware, print_table, split, tree_table, watching_memory
from distributed import Client, LocalCluster

from pgm_tan import CITAN

ROWS_PER_FILE = 1_000_000


def write_files(folder: Path, count: int) -> list[str]:
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"part-{number:04}.parquet" for number in range(count)]
    for number, path in enumerate(paths):
        if not path.exists():
            tree_table(ROWS_PER_FILE, seed=number).to_parquet(path)
    return [str(path) for path in paths]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--files", type=int, default=100)
    options = parser.parse_args()
    table = dd.read_parquet(write_files(options.folder, options.files))
    in_memory = CITAN().fit(*split(tree_table(ROWS_PER_FILE)))

    workers = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "2GB"}
    with (
        LocalCluster(dashboard_address="127.0.0.1:0", **workers) as cluster,
        Client(cluster),
        ExitStack() as stack,
    ):
        watched = [stack.enter_context(watching_memory(w.pid)) for w in cluster.workers.values()]
        start = time.perf_counter()
        model = CITAN().fit(*split(table))
        elapsed = time.perf_counter() - start
    if model.arcs_ != in_memory.arcs_:
        raise SystemExit("The tree differs from the one learned in memory from the first file.")

    print(hardware())
    rows, peak = options.files * ROWS_PER_FILE, max(memory["peak"] for memory in watched)
    print_table(
        ["Work", "Time", "Largest worker"],
        [[f"`CITAN.fit`, {rows:,} rows, 2 workers of 2 GB", f"{elapsed:.0f} s", f"{peak:.0f} MB"]],
    )


if __name__ == "__main__":
    main()
