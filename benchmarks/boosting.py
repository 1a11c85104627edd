"""BoostedNetwork beside LightGBM's defaults on a large table, each in a process of its own.

Usage: python benchmarks/boosting.py [ROWS]
"""

import json
import sys
import time

import lightgbm
from common import gaussian_table, hardware, print_table, run_apart, split
from sklearn.metrics import log_loss

from pgm_tan import BoostedNetwork

LEARNERS = {"BoostedNetwork": BoostedNetwork(), "LightGBM": lightgbm.LGBMClassifier(verbose=-1)}
TEST_ROWS = 100_000


def measure(learner: str, rows: int) -> None:
    X, y = split(gaussian_table(rows + TEST_ROWS, 20, 2))
    model = LEARNERS[learner].fit(X[:2000], y[:2000])  # loading compiled code is no part of a fit
    start = time.perf_counter()
    model.fit(X[:rows], y[:rows])
    took = time.perf_counter() - start
    print(json.dumps({"seconds": took, "loss": log_loss(y[rows:], model.predict_proba(X[rows:]))}))


def main(rows: str = "1000000", learner: str | None = None) -> None:
    if learner:
        return measure(learner, int(rows))
    print(f"{int(rows):,} rows of 20 numeric columns. Machine: {hardware()}.")
    found = {name: run_apart([sys.executable, __file__, rows, name]) for name in LEARNERS}
    peer = found["LightGBM"]["seconds"]
    lines = (
        [
            name,
            f"{f['seconds']:.1f}",
            f"{f['seconds'] / peer:.2f}",
            f"{f['peak']:.0f}",
            f"{f['loss']:.4f}",
        ]
        for name, f in found.items()
    )
    return print_table(["Learner", "Fit, s", "Over LightGBM's", "Peak MB", "Log loss"], lines)


if __name__ == "__main__":
    main(*sys.argv[1:])
