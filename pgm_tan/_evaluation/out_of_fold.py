"""Evaluating a model on its own training table, each row by a model that never saw it."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import t as student
from sklearn.base import clone

from pgm_tan._evaluation import checks, figures
from pgm_tan._evaluation.assessment import evaluation_of, with_drift
from pgm_tan._evaluation.captured_warnings import captured_warnings
from pgm_tan._evaluation.folds import by_class
from pgm_tan._evaluation.record import Evaluation
from pgm_tan._evaluation.row_counts import count_rows
from pgm_tan._evaluation.significance import corrected_error
from pgm_tan._evaluation.splits import Fold, Split
from pgm_tan._learners.base import Classifier, model_of
from pgm_tan._learners.searching import fit_in_groups
from pgm_tan._prediction.target import positive_or_rarest
from pgm_tan._support.arrays import Floats, Ints
from pgm_tan._support.progress import progress
from pgm_tan.metrics._auc import multiclass_auc


def evaluate_out_of_fold(
    classifier: Classifier, rows: pd.DataFrame, split: Split, positive: Any = None, verbose: int = 0
) -> Evaluation:
    """Refit a fitted classifier in each fold of the table that it was fitted on.

    ``rows`` has the classifier's columns, a label in every row, and the split's columns.
    """
    model = model_of(classifier)
    sought = positive_or_rarest(model, positive)
    counted, labels = count_rows(model, rows), list(model.schema.target.states)
    X, y = rows[model.schema.names], rows[model.schema.target.name]
    folds, answers = list(split.folds(rows, counted.truth, y.name)), []
    for fold in progress(folds, "Cross-validating", "fold", verbose, len(folds)):
        refitted, proba = _answer(classifier, X, y, rows.get(split.group), fold)
        answers.append(by_class(proba, refitted.classes_, labels, 0.0))
    truths = [counted.truth[fold.test] for fold in folds]
    truth, proba = np.concatenate(truths), np.concatenate(answers)
    result = evaluation_of(model, counted, sought, truth, proba)
    table = pd.DataFrame(map(_fold_figures, folds, truths, answers))
    metrics = result.metrics | _mean_auc(table)
    result = replace(result, metrics=metrics, _split=split.words, _folds=table)
    found = checks.of_answers(result, truth, proba) + checks.of_rows(result, counted)
    if not split.by_time:
        return replace(result, checks=(*checks.of_order(labels, counted.truth), *found))
    past = model_of(refitted)
    return with_drift(
        replace(result, checks=tuple(found)), past, count_rows(past, X.iloc[fold.test])
    )


def fold_errors(folds: pd.DataFrame) -> pd.Series:
    """Give the standard error of the mean of each of the folds' figures."""
    ratio = folds["n_test"].sum() / folds["n_train"].sum()
    return folds.apply(lambda values: corrected_error(values.to_numpy(), ratio))


def _answer(
    classifier: Classifier, X: pd.DataFrame, y: pd.Series, groups: pd.Series | None, fold: Fold
) -> tuple[Any, Floats]:
    groups = None if groups is None else groups.iloc[fold.train]
    with captured_warnings():  # the fit on all rows has given the same warnings
        try:
            refitted = fit_in_groups(
                clone(classifier), X.iloc[fold.train], y.iloc[fold.train], groups
            )
            return refitted, refitted.predict_proba(X.iloc[fold.test])
        except ValueError as error:
            where = f"fold {fold.number + 1}, which learns from {len(fold.train):,} rows"
            raise ValueError(f"Cross-validation failed in {where}: {error}") from None


def _fold_figures(fold: Fold, truth: Ints, proba: Floats) -> dict[str, float]:
    return {
        "n_train": len(fold.train),
        "n_test": len(fold.test),
        "auc": multiclass_auc(truth, proba),
        "accuracy": float(np.mean(proba.argmax(axis=1) == truth)),
        **figures.losses(truth, proba),
    }


def _mean_auc(folds: pd.DataFrame) -> dict[str, float]:
    """Average the folds, since ranking all rows together would reward telling the periods apart."""
    if not (n_folds := folds["auc"].count()):
        return {}
    quantile = student.isf((1 - figures.CONFIDENCE) / 2, n_folds - 1)
    return figures.auc_figures(folds["auc"].mean(), fold_errors(folds)["auc"], quantile)
