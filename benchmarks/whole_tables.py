"""Fill missing values beside scikit-learn's imputers, and draw rows beside pgmpy's ``simulate``.

Usage: python benchmarks/whole_tables.py FOLDER [--hidden SHARE] [--rows N]

The folder holds Parquet files whose last column is the class. Of each, at most 4,000 rows and 20
columns are used, so that ``IterativeImputer`` takes seconds. A share of all cells is hidden. Every
method learns from three quarters of the rows and fills the others, without their class.

The error of numbers is the mean absolute one, over that of the column's median. The error of
categories is the share that are wrong. ``IterativeImputer`` gets them as indicator columns.
Everything but the last table runs on one thread.
"""

import argparse
import json
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import gaussian_table, hardware, print_table, run_apart, seconds, split
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from threadpoolctl import threadpool_limits

from pgm_tan import CITAN, BoostedNetwork

MOST_ROWS, MOST_COLUMNS, MOST_INDICATORS = 4000, 20, 8
DRAWN_ROWS = 10_000

Filler = Callable[[pd.DataFrame], pd.DataFrame]


def read(path: Path) -> tuple[pd.DataFrame, pd.Series]:
    table, rng = pd.read_parquet(path), np.random.default_rng(0)
    table = table.iloc[rng.permutation(len(table))[:MOST_ROWS]].reset_index(drop=True)
    X = table.iloc[:, np.sort(rng.permutation(table.shape[1] - 1)[:MOST_COLUMNS])]
    numeric = X.select_dtypes("number").columns
    return X.astype({name: float if name in numeric else "category" for name in X}), table.iloc[
        :, -1
    ]


def median_or_mode(X: pd.DataFrame, _: pd.Series) -> Filler:
    values = X.mode().iloc[0].to_dict() | X.median(numeric_only=True).to_dict()
    return lambda rows: rows.fillna(values)


def iterative(X: pd.DataFrame, _: pd.Series) -> Filler:
    numbers = X.select_dtypes("number")
    mean, spread = numbers.mean(), numbers.std().replace(0, 1)
    common = {n: X[n].value_counts().index[:MOST_INDICATORS] for n in X if n not in numbers}

    def encoded(rows: pd.DataFrame) -> pd.DataFrame:
        blocks = {name: (rows[[name]] - mean[name]) / spread[name] for name in numbers}
        for name, states in common.items():
            marks = {k: (rows[name] == state).astype(float) for k, state in enumerate(states)}
            blocks[name] = pd.DataFrame(marks).mask(rows[name].isna(), axis=0)
        return pd.concat(blocks, axis=1)

    imputer = IterativeImputer(keep_empty_features=True, random_state=0).fit(encoded(X).to_numpy())

    def fill(rows: pd.DataFrame) -> pd.DataFrame:
        table = encoded(rows)
        table = pd.DataFrame(imputer.transform(table.to_numpy()), rows.index, table.columns)
        amounts = {name: table[name][name] * spread[name] + mean[name] for name in numbers}
        states = {name: own[table[name].to_numpy().argmax(axis=1)] for name, own in common.items()}
        return pd.DataFrame(amounts | states, rows.index)

    return fill


METHODS: dict[str, Callable[[pd.DataFrame, pd.Series], Filler]] = {
    "median or mode": median_or_mode,
    "`IterativeImputer`": iterative,
    "`BoostedNetwork`": lambda X, y: BoostedNetwork(n_jobs=1).fit(X, y).impute,
    '`BoostedNetwork(missing="marginalize")`': lambda X, y: (
        BoostedNetwork(missing="marginalize", n_jobs=1).fit(X, y).impute
    ),
    "`CITAN`": lambda X, y: CITAN(n_jobs=1).fit(X, y).impute,
}


def imputing(X: pd.DataFrame, y: pd.Series, share: float) -> pd.DataFrame:
    """Give each method's two errors, and its seconds to learn and to fill."""
    holed, n = X.mask(np.random.default_rng(0).random(X.shape) < share), len(X) * 3 // 4
    asked, numeric = (holed.isna() & X.notna())[n:], X.select_dtypes("number").columns
    truth, lines = X[n:].where(asked), {}
    baseline = (truth[numeric] - holed[:n][numeric].median()).abs().mean().replace(0, np.nan)
    for name, learn in METHODS.items():
        start = time.perf_counter()
        fill = learn(holed[:n], y[:n])
        learning, filled = time.perf_counter() - start, fill(holed[n:])
        misses = (filled[numeric] - truth[numeric]).abs().mean() / baseline
        wrong = (filled[X.columns].astype(object) != truth.astype(object)).astype(float)
        wrong = wrong.where(asked).drop(columns=numeric).mean()
        lines[name] = misses.mean(), wrong.mean(), learning, seconds(partial(fill, holed[n:]), 2)
    return pd.DataFrame(lines, ["numbers", "categories", "learning", "filling"]).T


def drawing(X: pd.DataFrame, y: pd.Series, n_rows: int) -> Iterator[list[str]]:
    """Time ``sample`` and ``simulate``, with no evidence and with two values of a row."""
    for learner in (BoostedNetwork, CITAN):
        model = learner(n_jobs=1).fit(X, y)
        network = model.to_pgmpy()
        for given in ({}, X.iloc[0].dropna()[:2].to_dict()):
            ours = seconds(partial(model.sample, n_rows, given, random_state=0))
            options = {"evidence": model.evidence(given), "seed": 0, "show_progress": False}
            peer = seconds(partial(network.simulate, n_rows, **options), 1)
            figures = [f"{ours:.4f}", f"{peer:.2f}", f"{peer / ours:.0f}"]
            yield [f"`{learner.__name__}`", str(len(given)), *figures]


def measure(method: str, n_rows: int) -> None:
    """Print the seconds that a method takes on rows of 20 numbers, a tenth of them hidden."""
    X, y = split(gaussian_table(min(n_rows, 10_000), 20, 2))
    model = BoostedNetwork().fit(X, y)
    holed = X.mask(np.random.default_rng(0).random(X.shape) < 0.1)
    rows = n_rows if method == "sample" else holed.iloc[np.arange(n_rows) % len(X)]
    work = len if method == "nothing" else getattr(model, method)
    work(1 if method == "sample" else holed)  # compiles
    print(json.dumps({"seconds": seconds(partial(work, rows), 1)}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--hidden", type=float, default=0.2, help="the share of cells to hide")
    parser.add_argument("--rows", type=int, default=1_000_000, help="of the table for memory")
    parser.add_argument("--draw-from", default="telco_churn", help="a table; else the first")
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if options.measure:
        measure(options.measure, options.rows)
        return

    print(hardware())
    tables = {path.stem: read(path) for path in sorted(options.folder.glob("*.parquet"))}
    first = next(iter(tables.values()))
    with threadpool_limits(1):
        imputing(*first, options.hidden)  # compiles
        results = pd.concat({name: imputing(*t, options.hidden) for name, t in tables.items()})
        cells = results["numbers"].map("{:.2f}".format) + results["categories"].map(
            ", {:.3f}".format
        )
        print_table(["Errors", *METHODS], ([name, *cells[name]] for name in tables))
        means = results.groupby(level=1, sort=False).mean().map("{:.3f}".format)
        header = ["Mean", "Numbers", "Categories", "Seconds to learn", "Seconds to fill"]
        print_table(header, means.reset_index().to_numpy().tolist())
        n_rows = min(DRAWN_ROWS, options.rows)
        header = [f"Drawing {n_rows:,} rows", "Values given", "Seconds", "pgmpy's", "Times as fast"]
        print_table(header, drawing(*tables.get(options.draw_from, first), n_rows))

    def apart(method: str) -> list[str]:
        flags = ["--rows", str(options.rows), "--measure", method]
        found = run_apart([sys.executable, __file__, str(options.folder), *flags])
        return [method, f"{found['seconds']:.2f}", f"{found['peak']:.0f}"]

    methods = ("nothing", "impute", "sample", "score_samples")
    print_table([f"{options.rows:,} rows", "Seconds", "Peak MB"], map(apart, methods))


if __name__ == "__main__":
    main()
