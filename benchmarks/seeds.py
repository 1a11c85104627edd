"""Show how far the seed moves BoostedNetwork's log loss on each table in a folder.

    python benchmarks/seeds.py BUSINESS

The folds are those of accuracy.py with --large, and are the same for every seed.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy import log_loss, read_tables, with_folds
from common import print_table
from joblib import Parallel, delayed

from pgm_tan import BoostedNetwork

SEEDS = range(4)


def measure(table: pd.DataFrame, seed: int) -> float:
    warnings.simplefilter("ignore", UserWarning)
    X, y, folds = with_folds(table, large=True)
    truth, losses = y[:, None] == np.arange(y.max() + 1), []
    for train, test in folds:
        model = BoostedNetwork(random_state=seed, n_jobs=1).fit(X.iloc[train], y[train])
        losses.append(log_loss(truth[test], model.predict_proba(X.iloc[test])))
    return np.mean(losses)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="a folder of Parquet files")
    parser.add_argument("--n-jobs", type=int, default=2)
    options = parser.parse_args()
    tables = read_tables(options.folder)
    jobs = (delayed(measure)(table, seed) for table in tables.values() for seed in SEEDS)
    losses = np.reshape(Parallel(options.n_jobs)(jobs), (len(tables), -1))
    figures = np.c_[losses, losses.max(axis=1) / losses.min(axis=1)]
    lines = ([name, *(f"{x:.3f}" for x in own)] for name, own in zip(tables, figures, strict=True))
    print_table(["Table", *(f"Seed {seed}" for seed in SEEDS), "Worst over best"], lines)


if __name__ == "__main__":
    main()
