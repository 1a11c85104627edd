"""The one step of every cross-validation: fit a learner on a fold, and score its test rows."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from pgm_tan._evaluation.figures import losses
from pgm_tan._evaluation.splits import Fold
from pgm_tan._learners.base import Classifier, fit_in_groups
from pgm_tan._support.arrays import Floats, Ints
from pgm_tan._support.messages import collected_warnings
from pgm_tan.metrics._auc import multiclass_auc


@dataclass(frozen=True)
class LabelledTable:
    """A table's attributes and target, with the target's classes numbered."""

    X: pd.DataFrame
    y: pd.Series
    codes: Ints
    classes: list[Any]


@dataclass(frozen=True)
class FoldFit:
    """A learner fitted on a fold's training rows, and how it did on the test rows."""

    model: Any
    scores: Floats  # (test rows, the table's classes): probabilities, if the learner has them
    figures: dict[str, float]  # n_train, n_test, auc, accuracy, and the losses of probabilities
    seconds: float
    warnings: list[str]  # of the fit


def fit_fold(learner: Any, table: LabelledTable, fold: Fold) -> FoldFit:
    """Fit a copy of any scikit-learn classifier on a fold's training rows, and score the rest."""
    model, train, test = clone(learner), fold.train, fold.test
    X_train, y_train, X_test = table.X.iloc[train], table.y.iloc[train], table.X.iloc[test]
    groups = fold.groups(found_too=isinstance(model, Classifier) and model._finds_units)
    probabilistic = hasattr(model, "predict_proba")
    with collected_warnings() as captured:
        start = time.perf_counter()
        fit_in_groups(model, X_train, y_train, groups)
        # Later warnings are of values that the training rows lack, which any split produces.
        fit_warnings = list(captured)
        own = model.predict_proba(X_test) if probabilistic else _margins(model, X_test)
        seconds = time.perf_counter() - start
        truth, columns = table.codes[test], [table.classes.index(c) for c in model.classes_]
        if isinstance(model, Classifier):
            correct = np.take(columns, own.argmax(axis=1)) == truth
        else:  # another classifier may have a threshold of its own, so it has to be asked
            correct = np.ravel(model.predict(X_test)) == table.y.to_numpy()[test]
    if np.isnan(own).any():
        raise ValueError("It predicted NaN.")
    # A class that no training row had gets a column too, with the lowest score.
    scores = np.full((len(test), len(table.classes)), 0.0 if probabilistic else -np.inf)
    scores[:, columns] = own
    figures = {
        "n_train": len(train),
        "n_test": len(test),
        "auc": multiclass_auc(truth, scores),
        "accuracy": float(np.mean(correct)),
        **(losses(truth, scores) if probabilistic else {}),
    }
    return FoldFit(model, scores, figures, seconds, fit_warnings)


def _margins(model: Any, X: pd.DataFrame) -> Floats:
    """Give one score per class from a classifier that has no probabilities."""
    if not hasattr(model, "decision_function"):
        return np.equal.outer(model.predict(X), model.classes_).astype(float)
    margins = model.decision_function(X)
    return np.c_[-margins, margins] if margins.ndim == 1 else margins
