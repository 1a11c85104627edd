"""Evaluating a model on its own training table, each row by a model that never saw it."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import t as student

from pgm_tan._evaluation import checks, figures
from pgm_tan._evaluation.assessment import evaluation_of, with_drift
from pgm_tan._evaluation.folds import LabelledTable, fit_fold
from pgm_tan._evaluation.record import Evaluation
from pgm_tan._evaluation.requests import read_extras, with_decisions
from pgm_tan._evaluation.row_counts import count_rows
from pgm_tan._evaluation.significance import fold_errors
from pgm_tan._evaluation.splits import CrossValidation
from pgm_tan._learners.base import Classifier, model_of
from pgm_tan._prediction.sources import Part, Source
from pgm_tan._prediction.target import positive_or_rarest
from pgm_tan._schema.matching import as_classes
from pgm_tan._support.progress import progress


def evaluate_out_of_fold(
    classifier: Classifier,
    rows: pd.DataFrame,
    split: CrossValidation,
    positive: Any = None,
    verbose: int = 0,
    by: Hashable = None,
    costs: Any = None,
) -> Evaluation:
    """Refit a fitted classifier in each fold of the table that it was fitted on.

    ``rows`` has the classifier's columns, a label in every row, and the split's columns.
    """
    model = model_of(classifier)
    sought = positive_or_rarest(model, positive)
    counted, labels = count_rows(model, rows), list(model.schema.target.states)
    extras = read_extras(Source(model, Part(rows, rows)), by, costs, None)
    X, y = rows[model.schema.names], rows[model.schema.target.name]
    table = LabelledTable(X, as_classes(y, labels), counted.truth, labels)
    folds, answers, lines = list(split.folds(rows, counted.truth, y.name)), [], []
    for fold in progress(folds, "Cross-validating", "fold", verbose, len(folds)):
        try:
            fit = fit_fold(classifier, table, fold)  # whose warnings the fit on all rows has given
        except ValueError as error:
            where = f"fold {fold.number + 1}, which learns from {len(fold.train):,} rows"
            raise ValueError(f"Cross-validation failed in {where}: {error}") from None
        answers.append(fit.scores)
        lines.append(fit.figures)
    truth = counted.truth[tested := np.concatenate([fold.test for fold in folds])]
    proba, by_fold = np.concatenate(answers), pd.DataFrame(lines)
    units = folds[0].units.numbers[tested] if folds[0].units.summary else None
    result = evaluation_of(model, counted, sought, truth, proba, units)
    metrics = result.metrics | _mean_auc(by_fold)
    metrics["gini"] = 2 * metrics["auc"] - 1
    result = replace(result, metrics=metrics, _split=split.words(folds[0].units), _folds=by_fold)
    found = checks.of_answers(model, result, truth, proba) + checks.of_rows(model, result, counted)
    found += checks.of_population(model, result, counted, found)
    # Each fold has a card of its own, so no one total of points is a cut-off.
    result = with_decisions(result, model, truth, proba, extras.take(tested), in_points=False)
    found += result.checks
    if not split.by_time:
        ordered = checks.of_order(labels, counted.truth, result._design_effect)
        return replace(result, checks=(*ordered, *found))
    past = model_of(fit.model)
    return with_drift(
        replace(result, checks=tuple(found)), past, count_rows(past, X.iloc[fold.test])
    )


def _mean_auc(folds: pd.DataFrame) -> dict[str, float]:
    """Average the folds, since ranking all rows together would reward telling the periods apart."""
    if not (n_folds := folds["auc"].count()):
        return {}
    quantile = student.isf((1 - figures.CONFIDENCE) / 2, n_folds - 1)
    return figures.auc_figures(folds["auc"].mean(), fold_errors(folds)["auc"], quantile)
