"""Cross-validate every learner on a folder of tables, beside CatBoost, LightGBM and two more.

    python benchmarks/accuracy.py SMALL --per-table --plot docs/images/reliability.png
    python benchmarks/accuracy.py BUSINESS --large --learner boosted --learner catboost
    python benchmarks/accuracy.py --adult adult.data

A folder holds Parquet files whose last column is the class. Each is split by a shuffled, stratified
5-fold; with --large by a 3-fold, of which tables of 5,000 rows or more use only the first. The
figures are means over folds and then over tables. Everything runs on one thread.
"""

import argparse
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import peers
from common import hardware, print_table
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits

import pgm_tan
from pgm_tan import metrics, plots

NETWORKS = {
    "nb": pgm_tan.NaiveBayes,
    "ci-tan": pgm_tan.CITAN,
    "sp": pgm_tan.SuperParent,
    "auc-sp": pgm_tan.AUCSuperParent,
}
OURS: dict[str, Callable[..., Any]] = {
    "boosted": pgm_tan.BoostedNetwork,
    "boosted-tan": partial(pgm_tan.BoostedNetwork, max_parents=1),
    "boosted-marginalize": partial(pgm_tan.BoostedNetwork, missing="marginalize"),
    **{
        name + suffix: partial(kind, parameters=parameters)
        for name, kind in NETWORKS.items()
        for suffix, parameters in (("", "counts"), ("-discriminative", "discriminative"))
    },
    "kdb": pgm_tan.KDB,
    "aode": pgm_tan.AODE,
    "ensemble": pgm_tan.NetworkEnsemble,
}
PEERS = {
    "catboost": peers.catboost,
    "lightgbm": peers.LightGBM,
    "random-forest": peers.forest,
    "logistic-regression": peers.logistic,
}
PLOTTED = ("boosted", "auc-sp", "auc-sp-discriminative", "catboost")
MOST_HIDDEN_ROWS = 2500


class Fold(NamedTuple):
    table: str
    seconds: float
    truth: np.ndarray  # (rows, classes): whether the row is of the class
    proba: np.ndarray
    half_hidden: float = np.nan  # the log loss with half of the values hidden
    megabytes: float = np.nan  # of the model file, for two classes


def read_tables(folder: Path) -> dict[str, pd.DataFrame]:
    return {path.stem: pd.read_parquet(path) for path in sorted(folder.glob("*.parquet"))}


def with_folds(table: pd.DataFrame, large: bool, seed: int = 0) -> tuple[Any, np.ndarray, list]:
    """Give the columns, the numbers of the classes, and each fold's training and test rows."""
    X, labels = table.iloc[:, :-1], table.iloc[:, -1]
    y = np.unique(labels.astype(str) if large else labels, return_inverse=True)[1]
    folds = list(StratifiedKFold(3 if large else 5, shuffle=True, random_state=seed).split(X, y))
    return X, y, folds[:1] if large and len(X) >= 5000 else folds


def cross_validate(
    learner: str, tables: dict[str, pd.DataFrame], seed: int, large: bool
) -> Iterator[Fold]:
    make = partial(OURS[learner], n_jobs=1) if learner in OURS else PEERS[learner]
    make = peers.NativeCatBoost if large and learner == "catboost" else make
    for number, (name, table) in enumerate(tables.items()):
        X, y, folds = with_folds(table, large, seed)
        if number == 0 and learner in OURS:
            make().fit(X[::10], y[::10] % 2)  # loading compiled code is no part of a fit
        for train, test in folds:
            start = time.process_time()
            model = make().fit(X.iloc[train], y[train])
            seconds = time.process_time() - start
            truth = y[:, None] == np.arange(y.max() + 1)
            fold = Fold(name, seconds, truth[test], model.predict_proba(X.iloc[test]))
            if learner in OURS:
                loss = half_hidden_loss(model, X, truth, test, seed)
                size = megabytes(model) if y.max() == 1 else np.nan
                fold = fold._replace(half_hidden=loss, megabytes=size)
            yield fold


def half_hidden_loss(
    model: Any, X: pd.DataFrame, truth: np.ndarray, test: np.ndarray, seed: int = 0
) -> float:
    hidden = X.mask(np.random.default_rng(seed).random(X.shape) < 0.5)
    some = test[:: 1 + len(test) // MOST_HIDDEN_ROWS]
    return log_loss(truth[some], model.predict_proba(hidden.iloc[some]))


def megabytes(model: Any) -> float:
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.json"))
        return path.stat().st_size / 1e6


def log_loss(truth: np.ndarray, proba: np.ndarray) -> float:
    return -np.log(proba[truth].clip(1e-15)).mean()


def scores_by_table(folds: list[Fold]) -> pd.DataFrame:
    scores = [
        {
            "table": fold.table,
            "AUC": metrics.auc(fold.truth.argmax(axis=1), fold.proba),
            "Log loss": log_loss(fold.truth, fold.proba),
            "Brier": ((fold.proba - fold.truth) ** 2).sum(axis=1).mean(),
            "Half hidden": fold.half_hidden,
        }
        for fold in folds
    ]
    return pd.DataFrame(scores).groupby("table").mean()


def print_scores(results: dict[str, list[Fold]], per_table: bool) -> None:
    scores = {learner: scores_by_table(folds) for learner, folds in results.items()}
    losses = pd.DataFrame({learner: own["Log loss"] for learner, own in scores.items()})
    ratios = losses.div(losses.get("catboost", np.nan), axis=0)
    rows = [
        [
            learner,
            *(shown(mean, ".4f") for mean in own.mean()),
            shown(np.exp(np.log(ratios[learner]).mean()), ".3f"),
            f"{sum(fold.seconds for fold in results[learner]):.1f}",
            shown(pd.Series([fold.megabytes for fold in results[learner]]).max(), ".2f"),
        ]
        for learner, own in scores.items()
    ]
    extra = ["Over CatBoost's", "CPU s", "Largest file, MB"]
    print_table(["Learner", *next(iter(scores.values())), *extra], rows)
    if per_table:
        print_table(["Log loss", *losses], losses.map("{:.3f}".format).reset_index().to_numpy())


def shown(number: float, form: str) -> str:
    return "" if np.isnan(number) else format(number, form)


def plot_reliability(results: dict[str, list[Fold]], path: Path) -> None:
    """Pool every class's probability of every test row, each table with the same weight."""
    shown = [learner for learner in PLOTTED if learner in results] or list(results)
    folds = results[shown[0]]
    ax = plots.reliability(
        np.concatenate([fold.truth.ravel() for fold in folds]),
        {name: np.concatenate([fold.proba.ravel() for fold in results[name]]) for name in shown},
        sample_weight=np.concatenate([np.full(f.truth.size, 1 / f.truth.size) for f in folds]),
    )
    ax.figure.savefig(path, dpi=130, bbox_inches="tight")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("suite", nargs="?", type=Path, help="a folder of Parquet files")
    source.add_argument("--adult", type=Path, help="use UCI's adult.data instead")
    parser.add_argument("--learner", action="append", choices=OURS | PEERS, help="default: all")
    parser.add_argument("--large", action="store_true", help="use the protocol for large tables")
    parser.add_argument("--seed", type=int, default=0, help="of the folds and the hidden values")
    parser.add_argument("--per-table", action="store_true", help="print each table's log loss")
    parser.add_argument("--plot", type=Path, help="write the reliability plot here")
    options = parser.parse_args()

    if options.adult:
        adult = pd.read_csv(options.adult, header=None, skipinitialspace=True, na_values="?")
        tables = {"adult": adult.add_prefix("column ")}
    else:
        tables = read_tables(options.suite)
    if not tables:
        parser.error(f"{options.suite} holds no Parquet files.")

    warnings.simplefilter("ignore", UserWarning)
    results = {}
    for learner in options.learner or OURS | PEERS:
        if learner in ("catboost", "lightgbm") and find_spec(learner) is None:
            print(f"Skipping {learner}. To include it: pip install {learner}", file=sys.stderr)
            continue
        print(f"Fitting {learner}", file=sys.stderr)
        with threadpool_limits(1):
            results[learner] = list(cross_validate(learner, tables, options.seed, options.large))
    if results:
        print(f"Tables: {len(tables)}. Machine: {hardware()}.")
        print_scores(results, options.per_table)
        if options.plot:
            plot_reliability(results, options.plot)


if __name__ == "__main__":
    main()
