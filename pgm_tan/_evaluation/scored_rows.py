"""Rows with their probabilities: all that the figures and the checks are computed from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd
from scipy.stats import t as student

from pgm_tan._evaluation import figures
from pgm_tan._evaluation.drift import Drift
from pgm_tan._evaluation.results import fold_errors
from pgm_tan._evaluation.row_counts import RowCounts
from pgm_tan._learning.boosting.annealing import np
from pgm_tan._network.model.model import Model
from pgm_tan._support.types import Floats, Ints
from pgm_tan.metrics._auc import multiclass_auc, multiclass_auc_error


@dataclass(frozen=True)
class ScoredRows:
    """A table's counts, and the classes and probabilities of its labelled rows."""

    model: Model
    counted: RowCounts
    truth: Ints
    proba: Floats  # (labelled rows, classes): by the model, or by the model of each row's fold
    positive: int
    design_effect: float  # the rows that are worth one independent row, in every test
    drift: Drift | None  # None for shuffled folds
    folds: pd.DataFrame | None = None  # each fold's figures, if these are the training rows

    @property
    def labels(self) -> list[Any]:
        """The classes."""
        return list(self.model.schema.target.states)

    @cached_property
    def curves(self) -> dict[Any, figures.ClassCurves]:
        """The curves of each class that some row has."""
        present = np.unique(self.truth).tolist()
        return {self.labels[c]: figures.curves_of(self.truth, self.proba, c) for c in present}

    @cached_property
    def metrics(self) -> dict[str, float]:
        """The figures of `Evaluation.metrics` that need no costs and no other model."""
        truth, proba, own = self.truth, self.proba, self.curves.get(self.labels[self.positive])
        auc = self._auc()
        return {
            **auc,
            **figures.losses(truth, proba),
            **figures.base_losses(truth),
            "average_precision": own.average_precision if own else np.nan,
            "calibration_error": figures.calibration_of(truth, proba, None).error,
            "accuracy": float(np.mean(proba.argmax(axis=1) == truth)),
            "gini": 2 * auc["auc"] - 1,
            "ks": own.ks if own else np.nan,
        }

    def _auc(self) -> dict[str, float]:
        """Average any folds, since one ranking of all would reward telling the periods apart."""
        if self.folds is not None and (n_folds := self.folds["auc"].count()):
            quantile = student.isf((1 - figures.CONFIDENCE) / 2, n_folds - 1)
            error = fold_errors(self.folds)["auc"]
            return figures.auc_figures(self.folds["auc"].mean(), error, quantile)
        error = multiclass_auc_error(self.truth, self.proba) * self.design_effect**0.5
        return figures.auc_figures(multiclass_auc(self.truth, self.proba), error)
