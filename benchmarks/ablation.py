"""Show what each stage and constant of BoostedNetwork earns, by changing one at a time.

    python benchmarks/ablation.py BUSINESS SMALL
    python benchmarks/ablation.py BUSINESS SMALL --variant "no pruning"

The folders and their folds are those of accuracy.py, but only the first fold of a table is used. A
figure is the geometric mean, over tables, of the variant's log loss over that of the learner as it
is. So above 1, what was taken out helps.
"""

import argparse
import math
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy import cross_validate, scores_by_table
from common import print_table
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from pgm_tan import BoostedNetwork
from pgm_tan._boosting.settings import Settings

VARIANTS: dict[str, dict] = {
    "two bags": {"bags": ((math.inf, 2, 8),)},
    "one partition a step": {"partitions": 1},
    "no head start": {"head_start": 0.0},
    "no tests of relevance": {"false_discovery_rates": (1.0, 1.0), "pair_priority": 0.0},
    "no tables of residuals": {"table_weight": 0.0},
    "bands by the screened splits alone": {"spread_gain": 0.0, "floor_gain": 0.0},
    "no arcs but those screened": {"unscreened_weight": 0.0},
    "a quarter of the cells": {"cells_per_class": 50_000, "most_cells": 500_000},
    "constant rates": {"tree_rates": (0.2, 0.2), "curve_rate_with_trees": 0.3},
    "no counts of single columns": {"lone_bandwidths": ()},
    "no counts of families": {"family_bandwidths": ()},
    "no falling back": {"lucky_gain": 0.0},
    "no pruning": {"strong_share": 0.0},
}


def measure(changes: dict, folder: Path, large: bool) -> tuple[pd.Series, float]:
    """Give each table's log loss, and the CPU seconds of all fits."""
    warnings.simplefilter("ignore", UserWarning)
    BoostedNetwork._settings = replace(Settings(), **changes)
    tables = {path.stem: pd.read_parquet(path) for path in sorted(folder.glob("*.parquet"))}
    with threadpool_limits(1):
        folds = list(cross_validate("boosted", tables, 0, large, most_folds=1))
    return scores_by_table(folds)["Log loss"], sum(fold.seconds for fold in folds)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("business", type=Path)
    parser.add_argument("small", type=Path)
    parser.add_argument("--variant", action="append", choices=VARIANTS, help="default: all")
    parser.add_argument("--n-jobs", type=int, default=2)
    options = parser.parse_args()
    names, suites = (
        options.variant or list(VARIANTS),
        [(options.business, True), (options.small, False)],
    )
    jobs = (
        delayed(measure)(c, *suite) for c in [{}, *map(VARIANTS.get, names)] for suite in suites
    )
    results = Parallel(options.n_jobs, return_as="generator")(jobs)
    base = [next(results) for _ in suites]

    def figures() -> list[str]:
        own = [next(results) for _ in suites]
        ratios = [np.exp(np.log(a / b).mean()) for (a, _), (b, _) in zip(own, base, strict=True)]
        return [*(f"{ratio:.3f}" for ratio in ratios), f"{own[0][1] / base[0][1]:.2f}"]

    header = ["Variant", "Business tables", "Small tables", "CPU time, business"]
    print_table(header, ([name, *figures()] for name in names))


if __name__ == "__main__":
    main()
