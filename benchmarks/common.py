"""Generated tables, and measuring in a process of its own."""

import json
import os
import platform
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd
import psutil


def tree_table(rows: int, columns: int = 50, states: int = 4, seed: int = 0) -> pd.DataFrame:
    """Draw categorical columns from one fixed random TAN, with the column "y" of two classes."""
    parents = np.random.default_rng(0).integers(np.arange(1, columns))
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 2, rows, np.int16)
    codes = [rng.integers(0, states, rows, np.int16)]
    for parent in parents:
        noise = rng.integers(0, states, rows, np.int16)
        codes.append(np.where(rng.random(rows) < 0.3, (codes[parent] + y) % states, noise))
    names = [f"s{state}" for state in range(states)]
    table = {f"a{j}": pd.Categorical.from_codes(c, names) for j, c in enumerate(codes)}
    return pd.DataFrame({**table, "y": pd.Categorical.from_codes(y, ["no", "yes"])})


def gaussian_table(rows: int, columns: int, classes: int) -> pd.DataFrame:
    """Draw correlated numeric columns around a mean for each class."""
    rng = np.random.default_rng(0)
    y = rng.integers(0, classes, rows)
    mixing = np.eye(columns) + 0.35 * rng.normal(size=(columns, columns))
    values = rng.normal(size=(classes, columns))[y] + rng.normal(size=(rows, columns)) @ mixing
    return pd.DataFrame(values).add_prefix("a").assign(y=y)


def split(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    return table.drop(columns="y"), table["y"]


def seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """Time the fastest of a few runs, stopping early once they have taken ten seconds."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < 10:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


@contextmanager
def watching_memory(pid: int) -> Iterator[dict[str, float]]:
    """Sample a process's resident memory, and keep its peak in MB."""
    process, done, found = psutil.Process(pid), threading.Event(), {"peak": 0.0}

    def watch() -> None:
        while not done.wait(0.02):
            try:
                found["peak"] = max(found["peak"], process.memory_info().rss / 1e6)
            except psutil.NoSuchProcess:
                return

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield found
    finally:
        done.set()
        watcher.join()


def run_apart(command: list[str], **environment: str) -> dict:
    """Run a command that prints one line of JSON last, and add its peak memory to that."""
    options = {"stdout": subprocess.PIPE, "text": True, "env": {**os.environ, **environment}}
    with subprocess.Popen(command, **options) as process, watching_memory(process.pid) as memory:
        output = process.communicate()[0]
    if process.returncode:
        sys.exit(f"{' '.join(command)} failed.")
    return {"peak": memory["peak"], **json.loads(output.splitlines()[-1])}


def print_table(header: list[str], rows: Iterable[list[str]]) -> None:
    print("\n| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        print("| " + " | ".join(row) + " |", flush=True)


def hardware() -> str:
    memory = psutil.virtual_memory().total / 2**30
    return f"{os.cpu_count()} cores, {platform.machine()}, {memory:.0f} GiB"
