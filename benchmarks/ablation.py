"""Show what each stage and setting of BoostedNetwork gains, by changing one at a time.

    python benchmarks/ablation.py BUSINESS SMALL
    python benchmarks/ablation.py BUSINESS SMALL --variant "no pruning"

The folders and their folds are those of accuracy.py, but only the first fold of a table is used.
Log loss, cells and CPU time are over those of the learner as it is, so above 1 what was taken out
helps. The facts and errors are those of population.py, on the training rows. All columns but the
last are of the business tables. "another seed" shows how much of a difference is chance.
"""

import argparse
import math
import time
import warnings
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from accuracy import log_loss, read_tables, with_folds
from common import print_table
from joblib import Parallel, delayed
from population import truth
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

from pgm_tan import BoostedNetwork
from pgm_tan._learning.boosting.bags import Booster
from pgm_tan._learning.boosting.dependence import Facts
from pgm_tan._learning.boosting.settings import Settings, TreeShape

# A name with a dot replaces that part of the package. Any other is an option or a setting.
VARIANTS: dict[str, dict[str, Any]] = {
    "another seed": {"random_state": 1},
    "two bags": {"bags": ((math.inf, 2, 8),)},
    "one partition a step": {"partitions": 1},
    "no head start": {"head_start": 0.0},
    "no tests of relevance": {
        "_learning.boosting.selection._with_relevance": lambda booster, _: booster
    },
    "no tables of residuals": {"table_weight": 0.0},
    "no hard facts": {"_learning.boosting.dependence.Facts.of": lambda *_: Facts()},
    "bands without the gains": {"gain_price": 1e9},
    "bands without the dependences": {"dependence_price": 1e9},
    "bands without the class errors": {"hidden_error": 1e9},
    "always the largest graph": {"sizes": ()},
    "always 12 bands in it": {"most_bands": (12,)},
    "a quarter of its cells": {"most_cells": 87_500},
    "no arcs but those screened": {"unscreened_weight": 0.0},
    "no arcs for the errors": {"blame_rate": 0.0},
    "no leaf by its states": {"_learning.boosting.graph.GraphSearch._by_state": lambda *_: None},
    "trees of four levels": {"tree_shape": TreeShape(depth=4, attributes=3)},
    "a constant rate": {"tree_rates": (0.2, 0.2)},
    "no counts of single columns": {"lone_bandwidths": ()},
    "no counts of families": {"family_bandwidths": ()},
    "no shrinking to the base rate": {"lucky_gain": 0.0},
    "no pruning": {"strong_share": 0.0},
    "no matching of the class": {
        "_learning.parameters.population._match_classes": lambda _, logs, *__: logs
    },
}


def measure(variant: str | None, table: pd.DataFrame, large: bool) -> dict[str, float]:
    warnings.simplefilter("ignore", UserWarning)
    X, y, ((train, test), *_) = with_folds(table, large)
    model, settings = BoostedNetwork(n_jobs=1), Settings()
    with threadpool_limits(1), ExitStack() as stack:
        for name, value in VARIANTS.get(variant, {}).items():
            if "." in name:
                stack.enter_context(patch(f"pgm_tan.{name}", value))
            elif name in model.get_params():
                model.set_params(**{name: value})
            else:
                settings = replace(settings, **{name: value})
        stack.enter_context(patch.object(Booster, "settings", settings))
        start = time.process_time()
        model.fit(X.iloc[train], y[train])
        seconds = time.process_time() - start
    loss = log_loss(y[test, None] == np.arange(y.max() + 1), model.predict_proba(X.iloc[test]))
    return {"Log loss": loss, "CPU": seconds, **(truth(model, X.iloc[train]) if large else {})}


def compared(own: list[pd.DataFrame], base: list[pd.DataFrame]) -> dict[str, str]:
    """Sum up a variant's figures on both suites."""
    business, ratios = own[0], own[0] / base[0]
    return {
        "Log loss": f"{gmean(ratios['Log loss']):.3f}",
        "Worst table": f"{ratios['Log loss'].max():.2f}",
        "Cells": f"{gmean(ratios['Cells']):.2f}",
        "Facts kept": f"{business['Kept'].sum() / business['Facts'].sum():.0%}",
        "Class error": f"{business['Class error'].mean():.3f}",
        "Pair error": f"{business['Pair error'].mean():.3f}",
        "CPU": f"{business['CPU'].sum() / base[0]['CPU'].sum():.2f}",
        "Small tables": f"{own[1]['Log loss'].mean() / base[1]['Log loss'].mean():.3f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("business", type=Path)
    parser.add_argument("small", type=Path)
    parser.add_argument("--variant", action="append", choices=VARIANTS, help="default: all")
    parser.add_argument("--n-jobs", type=int, default=2)
    options = parser.parse_args()
    suites = [(read_tables(options.business), True), (read_tables(options.small), False)]

    with Parallel(options.n_jobs) as parallel:

        def run(variant: str | None, suites: list = suites) -> list[pd.DataFrame]:
            jobs = (
                [delayed(measure)(variant, t, large) for t in own.values()] for own, large in suites
            )
            return [pd.DataFrame(parallel(own)) for own in jobs]

        run(None, suites[1:])  # loading compiled code is no part of a fit
        base = run(None)
        as_it_is = compared(base, base)
        lines = (
            [name, *compared(run(name), base).values()] for name in options.variant or VARIANTS
        )
        print_table(["Variant", *as_it_is], chain([["as it is", *as_it_is.values()]], lines))


if __name__ == "__main__":
    main()
