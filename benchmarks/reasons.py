"""Exact Shapley values of many rows, beside LightGBM's ``pred_contrib`` in the same run.

Usage: python benchmarks/reasons.py [--table FILE --target COLUMN] [--rows N]

Every model learns from the same rows and explains on every core. LightGBM has its default 100
trees, fewer than it needs to be accurate, so the ratios are in its favour.
"""

import argparse
import copy
from pathlib import Path

import lightgbm
import numpy as np
from common import gaussian_table, hardware, print_table, seconds

from pgm_tan import CITAN, BoostedNetwork, NetworkEnsemble, read_table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--table", type=Path, help="by default, 20,000 generated rows of 20 numbers"
    )
    parser.add_argument("--target", default="y")
    parser.add_argument("--rows", type=int, default=100_000, help="how many rows to explain")
    options = parser.parse_args()

    X = read_table(options.table) if options.table else gaussian_table(20_000, 20, 2)
    y = X.pop(options.target)
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude=["number", "bool"]), "category"))
    rows = X.sample(options.rows, replace=True, random_state=0)
    booster = lightgbm.LGBMClassifier(verbose=-1).fit(X, y).booster_
    peer = seconds(lambda: booster.predict(rows, pred_contrib=True))

    def line(name: str, learner) -> list[str]:
        model = learner.fit(X, y)
        terms, logs = model.explain(rows, method="shapley"), np.sort(model.predict_log_proba(rows))
        np.testing.assert_allclose(terms.sum(axis=1), logs[:, -1] - logs[:, -2], atol=1e-9)
        # A copy keeps no tables from an earlier call, so making them is timed too.
        took = seconds(lambda: copy.deepcopy(model).explain(rows, method="shapley"))
        return [f"`{name}`", f"{took:.2f}", f"{peer / took:.0f}"]

    print(f"{len(rows):,} rows of {X.shape[1]} columns; {hardware()}; LightGBM takes {peer:.1f} s")
    learners = (BoostedNetwork(), CITAN(), NetworkEnsemble())
    lines = (line(type(learner).__name__, learner) for learner in learners)
    print_table(["Model", "Seconds", "Times as fast as LightGBM"], lines)


if __name__ == "__main__":
    main()
