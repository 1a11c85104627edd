"""Log loss against the number of rules, beside two readable peers and over CatBoost's.

    pip install catboost optbinning imodels
    python benchmarks/scorecard.py BUSINESS --plot docs/images/rules.png

Of a folder of Parquet files whose last column is the class, it takes those of two classes, and of
each the first of three shuffled, stratified folds. Everything runs on one thread.
"""

import argparse
import time
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import peers
from common import hardware, print_table
from matplotlib.figure import Figure
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits

from pgm_tan import BoostedNetwork, Scorecard

SIZES = (5, 10, 20, 40)
LEARNERS = {
    ("CatBoost", 0): peers.NativeCatBoost,
    ("BoostedNetwork", 0): partial(BoostedNetwork, n_jobs=1),
    **{("Scorecard", n): partial(Scorecard, n_rules=n, n_jobs=1) for n in SIZES},
    **{("FIGS", n): partial(peers.Figs, n) for n in SIZES},
    ("optbinning", 0): peers.OptBinning,
}
SHOWN = [("Scorecard", 20), ("FIGS", 20), ("optbinning", 0), ("BoostedNetwork", 0)]


def measure(name: str, table: pd.DataFrame) -> Iterator[dict[str, Any]]:
    X, y = table.iloc[:, :-1], np.unique(table.iloc[:, -1].astype(str), return_inverse=True)[1]
    train, test = next(StratifiedKFold(3, shuffle=True, random_state=0).split(X, y))
    for (learner, size), make in LEARNERS.items():
        start = time.process_time()
        model = make().fit(X.iloc[train], y[train])
        yield {
            "table": name,
            "learner": learner,
            "size": size,
            "seconds": time.process_time() - start,
            "lines": len(model.rules_) if learner == "Scorecard" else getattr(model, "lines", 0),
            "loss": log_loss(y[test], model.predict_proba(X.iloc[test])),
        }


def coherence(table: pd.DataFrame) -> dict[str, float]:
    """Fit two halves of up to 20,000 rows, and compare their cards and their decisions."""
    rows = table.sample(min(len(table), 20_000), random_state=0)
    X, y = rows.iloc[:, :-1], rows.iloc[:, -1]
    cards = [Scorecard().fit(X[half::2], y[half::2]) for half in (0, 1)]
    firsts, seconds = (["column", "value"], ["column_2", "value_2"])
    tests = [
        {*map(tuple, np.r_[c.rules_[firsts], c.rules_[seconds].dropna(how="all")])} for c in cards
    ]
    columns = [{column for column, _ in own} for own in tests]
    refused = [totals < np.quantile(totals, 0.3) for totals in (c.points(X) for c in cards)]
    return {
        "Combinations": np.mean([c.rules_["column_2"].notna().mean() for c in cards]),
        "Same columns": 2 * len(columns[0] & columns[1]) / sum(map(len, columns)),
        "Same thresholds": 2 * len(tests[0] & tests[1]) / sum(map(len, tests)),
        "Same decisions": np.mean(refused[0] == refused[1]),
    }


def plot(means: pd.Series, lines: pd.Series, path: Path) -> None:
    ax = Figure(figsize=(6, 3.6)).subplots()
    for learner in ("Scorecard", "FIGS", "optbinning"):
        ax.plot(lines[learner], means[learner], "o-", label=learner)
    ax.axhline(means["BoostedNetwork", 0], color="grey", linestyle="--", label="BoostedNetwork")
    ax.set(xlabel="Rules, splits or bins", ylabel="Log loss over CatBoost's", xlim=0)
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False)
    ax.figure.savefig(path, dpi=130, bbox_inches="tight")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suite", type=Path, help="a folder of Parquet files")
    parser.add_argument("--plot", type=Path, help="write the plot here")
    options = parser.parse_args()
    tables = {p.stem: pd.read_parquet(p) for p in sorted(options.suite.glob("*.parquet"))}
    tables = {name: table for name, table in tables.items() if table.iloc[:, -1].nunique() == 2}
    warnings.simplefilter("ignore")
    some = next(iter(tables.values()))[::10]
    Scorecard().fit(some.iloc[:, :-1], some.iloc[:, -1])  # compiling is no part of a fit
    with threadpool_limits(1):
        found = pd.DataFrame([line for pair in tables.items() for line in measure(*pair)])
    found = found.pivot(index="table", columns=["learner", "size"])
    ratios = found["loss"].div(found["loss", "CatBoost", 0], axis=0)
    means, lines = np.exp(np.log(ratios).mean()), found["lines"].mean()
    rows = [[name, *map("{:.3f}".format, own[SHOWN])] for name, own in ratios.iterrows()]
    rows.append(["Geometric mean", *map("{:.3f}".format, means[SHOWN])])
    rows.append(["Mean lines", *map("{:.0f}".format, lines[SHOWN])])
    rows.append(["CPU s", *map("{:.0f}".format, found["seconds"].sum()[SHOWN])])
    print(f"Machine: {hardware()}.\n{means.round(3).to_string()}")
    print_table(["Log loss over CatBoost's", *(learner for learner, _ in SHOWN)], rows)
    shares = pd.DataFrame({name: coherence(table) for name, table in tables.items()}).T
    shares.loc["Mean"] = shares.mean()
    lines_of_text = [[name, *map("{:.0%}".format, own)] for name, own in shares.iterrows()]
    print_table(["Two halves", *shares], lines_of_text)
    if options.plot:
        plot(means, lines, options.plot)


if __name__ == "__main__":
    main()
