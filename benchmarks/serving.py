"""Scoring one row, starting a command, and scoring a file, each beside a peer in the same run.

Usage: python benchmarks/serving.py [ROWS]
"""

import compileall
import os
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path

import lightgbm
from common import gaussian_table, hardware, print_table, seconds, split
from reading import mixed_table

import pgm_tan
from pgm_tan import CITAN, BoostedNetwork

Line = tuple[str, float, str, float]  # our job and its seconds, then the peer's

COMMAND = [sys.executable, "-m", "pgm_tan"]
COPY_WITH_PANDAS = """
import numpy, pandas
table = pandas.read_csv("large.csv")
chance = numpy.random.default_rng(0).random(len(table))
table.assign(p_no=1 - chance, p_yes=chance, predicted=table["bad"]).to_csv("out.csv", index=False)
"""


def per_call(work: Callable[[], object]) -> float:
    work()
    return min(timeit.repeat(work, number=300, repeat=15)) / 300


def one_row() -> Iterator[Line]:
    X, y = split(gaussian_table(20_000, 20, 2))
    booster = lightgbm.LGBMClassifier(verbose=-1).fit(X.to_numpy(), y).booster_
    frame, array, row = X[:1], X.to_numpy()[:1].copy(), X.iloc[0].to_dict()
    peer = "LightGBM's booster", per_call(lambda: booster.predict(array, num_threads=1))
    for model in (CITAN().fit(X, y), BoostedNetwork().fit(X, y)):
        name = type(model).__name__
        yield f"`{name}.predict_one`", per_call(lambda m=model: m.predict_one(row)), *peer
        took = per_call(lambda m=model: m.predict_proba(frame))
        yield f"`{name}.predict_proba`, one row", took, *peer


def commands(rows: int, folder: Path) -> Iterator[Line]:
    def took(*command: object, repeats: int = 5, **environment: str) -> float:
        options = {"cwd": folder, "env": os.environ | environment, "capture_output": True}
        return seconds(lambda: subprocess.run(command, check=True, **options), repeats)

    compileall.compile_dir(pgm_tan.__path__[0], quiet=1)  # as pip does, but not for a checkout
    table = mixed_table(rows)
    table.to_csv(folder / "large.csv", index=False)
    table[:2000].to_csv(folder / "small.csv", index=False)
    fit = "fit small.csv -t bad --learner ci-tan --binning frequency -o model.json"
    took(*COMMAND, *fit.split(), repeats=1)
    peer = "importing", took(sys.executable, "-c", "import pandas, numba, pyarrow")
    for line in ("predict model.json small.csv", "query model.json bad --given age=37"):
        yield f"`pgm-tan {line.split()[0]}`, small", took(*COMMAND, *line.split()), *peer
    predict = [*COMMAND, "predict", "model.json", "large.csv", "-o", "out.csv"]
    took(*predict, repeats=1)  # large tables have kernels of their own to compile
    ours = took(*predict)
    peer = "pandas", took(sys.executable, "-c", COPY_WITH_PANDAS)
    yield f"`pgm-tan predict`, {rows:,} rows", ours, *peer
    start = [sys.executable, Path(__file__).resolve().parents[1] / "examples" / "quickstart.py"]
    caches = [str(folder / f"cache {number}") for number in range(2)]
    cold, warm = (min(took(*start, repeats=1, NUMBA_CACHE_DIR=c) for c in caches) for _ in range(2))
    yield "The quick start, cold cache", cold, "warm cache", warm


def main(rows: int = 1_000_000) -> None:
    print(hardware())
    with tempfile.TemporaryDirectory() as folder:
        lines = [*one_row(), *commands(rows, Path(folder))]
    print_table(
        ["Job", "ms", "Peer", "ms", "Ratio"],
        (
            [job, f"{1000 * ours:.4g}", peer, f"{1000 * theirs:.4g}", f"{ours / theirs:.2f}"]
            for job, ours, peer, theirs in lines
        ),
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
