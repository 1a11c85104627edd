"""Cross-validate every learner on a folder of tables, beside CatBoost and two of scikit-learn's.

    python benchmarks/accuracy.py SUITE
    python benchmarks/accuracy.py SUITE --learner ensemble --learner catboost --per-table
    python benchmarks/accuracy.py SUITE --plot docs/images/reliability.png
    python benchmarks/accuracy.py --adult adult.data

SUITE holds Parquet files whose last column is the class. Each is split by a shuffled, stratified
5-fold; the figures are means over folds and then over tables. Everything runs on one thread.
"""

import argparse
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from common import hardware, print_table
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

import pgm_tan
from pgm_tan import metrics, plots

NETWORKS = {
    "nb": pgm_tan.NaiveBayes,
    "ci-tan": pgm_tan.CITAN,
    "sp": pgm_tan.SuperParent,
    "auc-sp": pgm_tan.AUCSuperParent,
}
PLOTTED = ("auc-sp", "auc-sp-discriminative", "ensemble", "catboost")


class Fold(NamedTuple):
    table: str
    seconds: float
    truth: np.ndarray  # (rows, classes): whether the row is of the class
    proba: np.ndarray
    half_hidden: np.ndarray | None  # the probabilities with half of the values hidden


def one_hot(numbers: Any, classifier: Any) -> Pipeline:
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return make_pipeline(columns, classifier)


def catboost() -> Pipeline:
    from catboost import CatBoostClassifier

    options = {"verbose": 0, "allow_writing_files": False, "thread_count": 1, "random_seed": 0}
    return one_hot("passthrough", CatBoostClassifier(**options))


def forest() -> Pipeline:
    return one_hot("passthrough", RandomForestClassifier(500, random_state=0))


def logistic() -> Pipeline:
    scaled = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    return one_hot(scaled, LogisticRegression(max_iter=2000))


OURS: dict[str, Callable[[], Any]] = {
    **{
        name + suffix: partial(kind, parameters=parameters, n_jobs=1)
        for name, kind in NETWORKS.items()
        for suffix, parameters in (("", "counts"), ("-discriminative", "discriminative"))
    },
    "aode": partial(pgm_tan.AODE, n_jobs=1),
    "ensemble": partial(pgm_tan.NetworkEnsemble, n_jobs=1),
}
LEARNERS = {**OURS, "catboost": catboost, "random-forest": forest, "logistic-regression": logistic}


def cross_validate(learner: str, tables: dict[str, pd.DataFrame], seed: int) -> Iterator[Fold]:
    make = LEARNERS[learner]
    for number, (name, table) in enumerate(tables.items()):
        X, (classes, y) = table.iloc[:, :-1], np.unique(table.iloc[:, -1], return_inverse=True)
        hidden = X.mask(np.random.default_rng(seed).random(X.shape) < 0.5)
        if number == 0:
            make().fit(X[:1000], y[:1000])  # loading compiled code is no part of a fit
        for train, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(X, y):
            start = time.process_time()
            model = make().fit(X.iloc[train], y[train])
            seconds = time.process_time() - start
            truth = y[test, None] == np.arange(len(classes))
            partly = model.predict_proba(hidden.iloc[test]) if learner in OURS else None
            yield Fold(name, seconds, truth, model.predict_proba(X.iloc[test]), partly)


def log_loss(truth: np.ndarray, proba: np.ndarray | None) -> float:
    return np.nan if proba is None else -np.log(proba[truth].clip(1e-15)).mean()


def scores_by_table(folds: list[Fold]) -> pd.DataFrame:
    scores = [
        {
            "table": fold.table,
            "AUC": metrics.auc(fold.truth.argmax(axis=1), fold.proba),
            "Log loss": log_loss(fold.truth, fold.proba),
            "Brier": ((fold.proba - fold.truth) ** 2).sum(axis=1).mean(),
            "Log loss, half hidden": log_loss(fold.truth, fold.half_hidden),
        }
        for fold in folds
    ]
    return pd.DataFrame(scores).groupby("table").mean()


def print_scores(results: dict[str, list[Fold]], per_table: bool) -> None:
    scores = {learner: scores_by_table(folds) for learner, folds in results.items()}
    rows = [
        [
            learner,
            *("" if np.isnan(mean) else f"{mean:.4f}" for mean in own.mean()),
            f"{sum(fold.seconds for fold in results[learner]):.1f}",
        ]
        for learner, own in scores.items()
    ]
    print_table(["Learner", *next(iter(scores.values())), "All fits, CPU s"], rows)
    if per_table:
        losses = pd.DataFrame({learner: own["Log loss"] for learner, own in scores.items()})
        print_table(["Log loss", *losses], losses.map("{:.3f}".format).reset_index().to_numpy())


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
    parser.add_argument("--learner", action="append", choices=LEARNERS, help="default: all")
    parser.add_argument("--seed", type=int, default=0, help="of the folds and the hidden values")
    parser.add_argument("--per-table", action="store_true", help="print each table's log loss")
    parser.add_argument("--plot", type=Path, help="write the reliability plot here")
    options = parser.parse_args()

    if options.adult:
        adult = pd.read_csv(options.adult, header=None, skipinitialspace=True, na_values="?")
        tables = {"adult": adult.add_prefix("column ")}
    else:
        tables = {p.stem: pd.read_parquet(p) for p in sorted(options.suite.glob("*.parquet"))}
    if not tables:
        parser.error(f"{options.suite} holds no Parquet files.")

    warnings.filterwarnings("ignore", "Values unseen in training")
    results = {}
    for learner in options.learner or LEARNERS:
        if learner == "catboost" and find_spec("catboost") is None:
            print("Skipping CatBoost. To include it: pip install catboost", file=sys.stderr)
            continue
        print(f"Fitting {learner}", file=sys.stderr)
        with threadpool_limits(1):
            results[learner] = list(cross_validate(learner, tables, options.seed))
    if results:
        print(f"Tables: {len(tables)}. Machine: {hardware()}.")
        print_scores(results, options.per_table)
        if options.plot:
            plot_reliability(results, options.plot)


if __name__ == "__main__":
    main()
