"""BoostedNetwork beside LightGBM's defaults on large tables, each fit in a process of its own.

Usage: python benchmarks/boosting.py [ROWS]
"""

import json
import sys
import time

import lightgbm
import numpy as np
import pandas as pd
from common import gaussian_table, hardware, print_table, run_apart, split
from scipy.special import expit
from sklearn.metrics import log_loss

from pgm_tan import BoostedNetwork

LEARNERS = {"BoostedNetwork": BoostedNetwork(), "LightGBM": lightgbm.LGBMClassifier(verbose=-1)}
TEST_ROWS = 100_000


def separable(rows: int) -> pd.DataFrame:
    """The columns' effects add up, and leave little doubt of the class."""
    return gaussian_table(rows, 20, 2)


def interacting(rows: int) -> pd.DataFrame:
    """The same columns, with a noisy class whose log odds have products of them."""
    table = gaussian_table(rows, 20, 2)
    log_odds = table.eval("0.2 * (a0 + a1 - a2) + 0.1 * (a3 * a4 - a5 * a6)")
    return table.assign(y=np.random.default_rng(1).binomial(1, expit(log_odds)))


TABLES = {"separable": separable, "interacting": interacting}


def measure(table: str, learner: str, rows: int) -> None:
    X, y = split(TABLES[table](rows + TEST_ROWS))
    model = LEARNERS[learner].fit(X[:2000], y[:2000])  # loading compiled code is no part of a fit
    start = time.perf_counter()
    model.fit(X[:rows], y[:rows])
    took = time.perf_counter() - start
    print(json.dumps({"seconds": took, "loss": log_loss(y[rows:], model.predict_proba(X[rows:]))}))


def main(rows: str = "1000000", *one: str) -> None:
    if one:
        return measure(*one, int(rows))
    print(f"{int(rows):,} rows of 20 numeric columns. Machine: {hardware()}.")
    lines = []
    for table in TABLES:
        fits = {name: run_apart([sys.executable, __file__, rows, table, name]) for name in LEARNERS}
        for name, fit in fits.items():
            ratio = fit["seconds"] / fits["LightGBM"]["seconds"]
            figures = f"{fit['seconds']:.1f} {ratio:.2f} {fit['peak']:.0f} {fit['loss']:.4f}"
            lines.append([table, name, *figures.split()])
    header = ["Table", "Learner", "Fit, s", "Over LightGBM's", "Peak MB", "Log loss"]
    return print_table(header, lines)


if __name__ == "__main__":
    main(*sys.argv[1:])
