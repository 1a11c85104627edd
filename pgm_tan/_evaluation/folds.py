"""Fitting and scoring learners on one fold of a table."""

import time
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numba.core.event import install_recorder
from sklearn.base import clone

from pgm_tan._evaluation.captured_warnings import captured_warnings
from pgm_tan._evaluation.figures import losses
from pgm_tan._evaluation.splits import Fold
from pgm_tan._learners.base import Classifier
from pgm_tan._learners.searching import fit_in_groups
from pgm_tan._support.arrays import Floats, Ints
from pgm_tan.metrics._auc import multiclass_auc

_MOST_SECONDS_REDONE = 20  # beyond this, a learner's imports hardly count
_tried: set[type] = set()  # the learners that this process has run, and so has imported for


@dataclass(frozen=True)
class LabelledTable:
    """A table's attributes and target, with the target's classes numbered."""

    name: Hashable
    X: pd.DataFrame
    y: pd.Series
    codes: Ints
    classes: list[Any]
    groups: pd.Series | None = None


@dataclass(frozen=True)
class Trial:
    """One learner's figures on one fold, or the cause of its failure."""

    row: dict[str, Any]
    cause: str | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def key(self) -> tuple[Hashable, Hashable]:
        """The names of the table and the learner."""
        return self.row["table"], self.row["learner"]


def run_fold(table: LabelledTable, learners: dict[Hashable, Any], fold: Fold) -> list[Trial]:
    """Fit every learner on a fold's training rows, and score it on its test rows."""
    repeat, number, train, test = fold
    trials = []
    for name, learner in learners.items():
        row = {"table": table.name, "learner": name, "repeat": repeat, "fold": number}
        row |= {"n_train": len(train), "n_test": len(test)}
        try:
            figures, warnings = _warm_trial(learner, table, train, test)
        except Exception as error:
            trials.append(Trial(row, f"{type(error).__name__}: {error}"))
        else:
            trials.append(Trial(row | figures, warnings=warnings))
    return trials


def _warm_trial(
    learner: Any, table: LabelledTable, train: Ints, test: Ints
) -> tuple[dict[str, float], list[str]]:
    """Run a trial, and again if its time includes importing or compiling code."""
    first_of_its_kind = type(learner) not in _tried
    _tried.add(type(learner))
    with install_recorder("numba:compiler_lock") as compilations:
        result = _trial(learner, table, train, test)
    if compilations.buffer or (first_of_its_kind and result[0]["seconds"] < _MOST_SECONDS_REDONE):
        return _trial(learner, table, train, test)
    return result


def _trial(
    learner: Any, table: LabelledTable, train: Ints, test: Ints
) -> tuple[dict[str, float], list[str]]:
    model = clone(learner)
    X_train, y_train, X_test = table.X.iloc[train], table.y.iloc[train], table.X.iloc[test]
    groups = None if table.groups is None else table.groups.iloc[train]
    probabilistic = hasattr(model, "predict_proba")
    with captured_warnings() as captured:
        start = time.perf_counter()
        fit_in_groups(model, X_train, y_train, groups)
        # Later warnings are of values that the training rows lack, which any split produces.
        fit_warnings = list(captured)
        scores = model.predict_proba(X_test) if probabilistic else _margins(model, X_test)
        seconds = time.perf_counter() - start
        # Another classifier may have a threshold of its own, so it has to be asked.
        ours = isinstance(model, Classifier)
        predicted = model.classes_[scores.argmax(axis=1)] if ours else model.predict(X_test)
    truth = table.codes[test]
    scores = by_class(scores, model.classes_, table.classes, 0.0 if probabilistic else -np.inf)
    figures = {
        "auc": multiclass_auc(truth, scores) if len(set(truth)) > 1 else np.nan,
        "accuracy": float(np.mean(np.ravel(predicted) == table.y.to_numpy()[test])),
    }
    figures |= losses(truth, scores) if probabilistic else {}
    return figures | {"seconds": seconds}, fit_warnings


def _margins(model: Any, X: pd.DataFrame) -> Floats:
    """Give one score per class from a classifier that has no probabilities."""
    if not hasattr(model, "decision_function"):
        return np.equal.outer(model.predict(X), model.classes_).astype(float)
    margins = model.decision_function(X)
    return np.c_[-margins, margins] if margins.ndim == 1 else margins


def by_class(scores: Floats, known: Any, classes: list[Any], lowest: float) -> Floats:
    """Give every class of the table a column, also one that no training row had."""
    if np.isnan(scores).any():
        raise ValueError("It predicted NaN.")
    widened = np.full((len(scores), len(classes)), lowest)
    widened[:, [classes.index(label) for label in known]] = scores
    return widened
