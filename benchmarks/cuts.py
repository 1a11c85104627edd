"""Cross-validate AUCSuperParent with cuts by MDL and by AUC.

    python benchmarks/cuts.py SUITE
    python benchmarks/cuts.py BUSINESS --folds 3

The folder holds Parquet files whose last column is the class. Folds are stratified and shuffled;
the figures are means over folds and then over tables. Everything runs on one thread.
"""

import argparse
from pathlib import Path

import pandas as pd
from common import print_table

from pgm_tan import AUCSuperParent, Discretizer, compare

METRICS = ["auc", "log_loss", "brier"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--folds", type=int, default=5)
    options = parser.parse_args()
    tables = {path.stem: pd.read_parquet(path) for path in sorted(options.folder.glob("*.parquet"))}
    tables = {name: t.rename(columns={t.columns[-1]: "class"}) for name, t in tables.items()}
    learners = {
        method: AUCSuperParent(discretizer=Discretizer(method=method), n_jobs=1)
        for method in ("mdl", "auc")
    }
    result = compare(tables, "class", learners=learners, n_folds=options.folds, n_repeats=1)
    means = pd.concat({metric: result.means(metric) for metric in METRICS}, axis=1)
    means.loc["Mean"] = means.mean()
    header = ["Table", *(f"{metric}, cut by {method}" for metric, method in means)]
    print_table(header, means.map("{:.4f}".format).reset_index().to_numpy())
    print(f"\n{result.significance().to_string()}")


if __name__ == "__main__":
    main()
