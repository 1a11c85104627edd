"""Judging a fitted model on rows that it is given."""

import os
from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pgm_tan._evaluation import checks, figures
from pgm_tan._evaluation.drift import drift_table, score_shift
from pgm_tan._evaluation.record import Evaluation
from pgm_tan._evaluation.tallies import Tally, tally, total
from pgm_tan._learners.base import model_of
from pgm_tan._model.model import Model
from pgm_tan._prediction.sources import Part, Source, open_source
from pgm_tan._prediction.target import positive_or_rarest, with_target
from pgm_tan._support.arrays import Floats, Ints
from pgm_tan._support.kernels import count_threads
from pgm_tan._support.messages import listing
from pgm_tan._tables.frames import Table
from pgm_tan.decisions import gains


def evaluate(
    model: Any,
    data: Table | str | os.PathLike[str],
    *,
    target: Hashable = None,
    positive: Any = None,
) -> Evaluation:
    """Measure how well a fitted model does on some rows, and how far they have drifted.

    The figures are honest only for rows that the model was not fitted on.

    Parameters
    ----------
    model : fitted classifier
    data : DataFrame or Dask DataFrame of shape (rows, columns), or a path
        A table, a file or a folder of Parquet files. Without the class column there is only
        drift. Rows whose label is missing count for drift alone.
    target : column name, optional
        The class column, if it has another name than in training.
    positive : class, optional
        The class that gains, calibration and average precision are about. By default it is 1 of
        the classes 0 and 1, and otherwise the class that the model holds to be rarest.

    Returns
    -------
    Evaluation
        It prints as a short account, and has ``metrics``, ``gains``, ``calibration``, ``drift``,
        ``score_psi`` and ``checks``.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from pgm_tan import NaiveBayes
    >>> rows = load_breast_cancer(as_frame=True).frame
    >>> model = NaiveBayes().fit(rows[::2].drop(columns="target"), rows[::2]["target"])
    >>> result = evaluate(model, rows[1::2])
    >>> round(result.metrics["auc"], 2), bool(result.drift["psi"].max() < 0.25)
    (0.98, True)
    """
    fitted = model_of(model)
    threads = count_threads(fitted.options.get("n_jobs", -1))
    source = open_source(with_target(fitted, target), data, threads=threads)
    return evaluate_source(source, positive, needs_labels=target is not None)


def evaluate_source(source: Source, positive: Any = None, needs_labels: bool = False) -> Evaluation:
    """Evaluate a model on its input, a part at a time."""
    model, target = source.model, source.model.schema.target
    sought = positive_or_rarest(model, positive)
    counted = total(source.each(partial(_tally_part, model, source.threads)))
    if not len(counted.truth) and counted.strays:
        raise ValueError(
            f"Column {target.name!r} holds {listing(counted.strays)}, but the model's classes are "
            f"{listing(target.states)}. Spell them as in training."
        )
    if not len(counted.truth) and needs_labels:
        raise ValueError(
            f"The table has no labels in a column {target.name!r}. Name the class column with "
            "--target (target=)."
        )
    result = with_drift(
        judged(model, counted, sought, counted.truth, counted.proba), model, counted
    )
    found = checks.of_answers(result, counted.truth, counted.proba) + checks.of_rows(
        result, counted
    )
    return replace(result, checks=(*found, *result.checks))


def judged(model: Model, counted: Tally, positive: int, truth: Ints, proba: Floats) -> Evaluation:
    """Make the record of some probabilities, as yet without drift or checks."""
    schema, labels = model.schema, model.schema.target.states
    index = pd.Index(labels, tupleize_cols=False)
    result = Evaluation(
        n_rows=int(counted.classes.sum()),
        class_counts=pd.Series(counted.classes[:-2], index, name=schema.target.name),
        positive=labels[positive],
        drift=drift_table(model, counted).iloc[:0],
        _states={node.name: counted.tables[node] for node in schema.observed},
    )
    if not len(truth):
        return result
    curves = {labels[c]: figures.curves_of(truth, proba, c) for c in np.unique(truth).tolist()}
    own = curves.get(result.positive)
    metrics = {
        **figures.auc_figures(*figures.auc_and_error(truth, proba)),
        **figures.losses(truth, proba),
        **figures.base_losses(truth),
        "average_precision": own.average_precision if own else np.nan,
        "calibration_error": figures.calibration_of(truth, proba, None).error,
        "accuracy": float(np.mean(proba.argmax(axis=1) == truth)),
    }
    result = replace(result, metrics=metrics, _curves=curves)
    if own is None:
        return result
    lift = gains(truth == positive, proba[:, positive])
    return replace(result, gains=lift, calibration=own.calibration)


def with_drift(result: Evaluation, model: Model, counted: Tally) -> Evaluation:
    """Add the drift of some rows from a model's training rows, with its checks."""
    drift, score = drift_table(model, counted), score_shift(model, counted)
    found = checks.of_drift(model, drift, score)
    return replace(result, drift=drift, score_psi=score.psi, checks=(*result.checks, *found))


def _tally_part(model: Model, threads: int, part: Part) -> Tally:
    return tally(model, part.inputs, threads)
