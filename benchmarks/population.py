"""Measure how true BoostedNetwork is to the rows of each table in a folder.

    python benchmarks/population.py BUSINESS
    python benchmarks/population.py BUSINESS --table telco_churn --table magic --no-peers

A folder holds Parquet files whose last column is the class. Each column's states are grouped in
six: sixths of the rows for a number, else the five commonest states and the rest.

- The class error is the largest difference, over columns, classes and groups of 200 rows or
more, between
  the network's P(class | group) and the mean of its own predict_proba over those rows.
- The pair error is the largest total variation between the network's joint of two grouped columns
  and the rows', over the ten most important columns.
- A hard fact is a value of 30 rows or more that all have one value in another column, which under
  half of all rows have. They are counted among categories of up to 100 values and columns of two.
  The network keeps a fact if it gives that outcome 0.9 or more.

The first figures are of a fit to the whole table. The rest are of the first fold of a shuffled,
stratified 3-fold. Log likelihoods are of whole held-out rows with their class, in nats a row, and
every learner gets the boosted network's bins. Everything runs on one thread.
"""

import argparse
import sys
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from accuracy import half_hidden_loss, megabytes, shown
from common import hardware, print_table
from scipy.stats import gmean
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits

from pgm_tan import CITAN, KDB, BoostedNetwork, Discretizer, PgmpyClassifier
from pgm_tan._estimators.base import model_of
from pgm_tan._evaluation.population import GroupCounts, class_errors, count_groups, pair_errors

PEERS = {
    "CITAN": partial(CITAN, n_jobs=1),
    "KDB": partial(KDB, n_jobs=1),
    "Hill climbing": partial(PgmpyClassifier, "hc"),
}


def class_error(model: Any, X: pd.DataFrame) -> float:
    return largest(class_errors(model_of(model), group_counts(model, X)))


def pair_error(model: Any, X: pd.DataFrame) -> float:
    return largest(pair_errors(model_of(model), group_counts(model, X)))


def hard_facts(X: pd.DataFrame) -> list[tuple[dict, dict]]:
    """List each fact as its evidence and its outcome."""
    counts, facts = X.nunique(), []
    categories = X.select_dtypes(exclude="number").columns
    discrete = [
        name for name in X if counts[name] == 2 or (name in categories and counts[name] <= 100)
    ]
    for first, second in permutations(discrete, 2):
        groups, shares = X.groupby(first, observed=True)[second], X[second].value_counts() / len(X)
        settled = (groups.size() >= 30) & (groups.nunique(dropna=False) == 1)
        outcomes = groups.first()[settled].dropna().items()
        facts += [({first: value}, {second: own}) for value, own in outcomes if shares[own] < 0.5]
    return facts


def is_kept(model: Any, evidence: dict, outcome: dict) -> bool:
    ((column, state),) = model.evidence(outcome).items()
    return model.query(column, evidence)[state] >= 0.9


def cells(model: Any) -> int:
    return sum(table.size for network in model_of(model).networks for table in network.dag.tables)


def truth(model: Any, X: pd.DataFrame) -> dict[str, float]:
    """Measure a network against the rows that it learned from."""
    kept = [is_kept(model, *fact) for fact in hard_facts(X)]
    return {
        "Cells": cells(model),
        "Facts": len(kept),
        "Kept": sum(kept),
        "Class error": class_error(model, X),
        "Pair error": pair_error(model, X),
    }


def largest(errors: Iterable[Any]) -> float:
    return max((each.error for each in errors), default=np.nan)


def group_counts(model: Any, X: pd.DataFrame) -> GroupCounts:
    fitted = model_of(model)
    columns = fitted.schema.read(fitted.schema.select(X, fitted.learner))
    labels = np.zeros(len(X), np.int64)  # neither error looks at them
    return count_groups(fitted, fitted.schema.encode(columns)[0], labels, model.predict_proba(X))


def log_likelihood(model: Any, X: pd.DataFrame, y: np.ndarray) -> float:
    """A single network's class scores are log P(class, row), with missing values as it has them."""
    return model_of(model).class_scores(X)[y, np.arange(len(y))].mean()


def measure(
    table: pd.DataFrame, make: Callable[..., Any], peers: dict[str, Any]
) -> dict[str, float]:
    X = table.iloc[:, :-1]
    classes, y = np.unique(table.iloc[:, -1].astype(str), return_inverse=True)
    train, test = next(StratifiedKFold(3, shuffle=True, random_state=0).split(X, y))
    whole = make().fit(X, y)
    model = make().fit(X.iloc[train], y[train])
    summing = make(missing="marginalize").fit(X.iloc[train], y[train])
    figures = {
        **truth(whole, X),
        "File, MB": megabytes(whole),
        "Held-out class error": class_error(model, X.iloc[test]),
        "Held-out pair error": pair_error(model, X.iloc[test]),
        "Half hidden": half_hidden_loss(summing, X, y[:, None] == np.arange(len(classes)), test),
        "Log likelihood": log_likelihood(model, X.iloc[test], y[test]),
    }
    # As numbers, the bins stay states to the peers, even the one that is named "missing".
    bins = model.discretize(X).apply(lambda column: column.cat.codes.where(column.notna()))
    as_states = Discretizer(kinds=dict.fromkeys(bins, "categorical"))
    for name, make in peers.items():
        peer = make(discretizer=as_states).fit(bins.iloc[train], y[train])
        figures[f"{name}'s"] = log_likelihood(peer, bins.iloc[test], y[test])
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="a folder of Parquet files")
    parser.add_argument("--table", action="append", help="a file's stem; default: all")
    parser.add_argument("--max-parents", type=int)
    parser.add_argument("--no-peers", action="store_true", help="skip the other learners")
    options = parser.parse_args()

    paths = {path.stem: path for path in sorted(options.folder.glob("*.parquet"))}
    if not paths:
        parser.error(f"{options.folder} holds no Parquet files.")
    if absent := set(options.table or ()) - set(paths):
        parser.error(f"There is no table {min(absent)}. Choose from {', '.join(paths)}.")

    warnings.simplefilter("ignore", UserWarning)
    make = partial(BoostedNetwork, max_parents=options.max_parents, n_jobs=1)
    peers, results = {} if options.no_peers else PEERS, {}
    for name in options.table or paths:
        print(f"Fitting {name}", file=sys.stderr)
        with threadpool_limits(1):
            results[name] = measure(pd.read_parquet(paths[name]), make, peers)
    figures = pd.DataFrame(results).T
    means = figures.mean()
    means["Cells"] = gmean(figures["Cells"])
    figures.loc["Mean; of cells, geometric"] = means
    print(f"Tables: {len(results)}. Machine: {hardware()}.")
    print_table(["Table", *figures], figures.map(shown, form=".3f").reset_index().to_numpy())


if __name__ == "__main__":
    main()
