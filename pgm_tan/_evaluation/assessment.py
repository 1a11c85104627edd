"""Evaluating a fitted model on rows that it is given."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pgm_tan._evaluation import checks, figures
from pgm_tan._evaluation.drift import drift_table, moves, score_shift
from pgm_tan._evaluation.record import Evaluation
from pgm_tan._evaluation.requests import read_extras, with_decisions
from pgm_tan._evaluation.row_counts import RowCounts, add_up, count_rows, read_truth
from pgm_tan._model.model import Model
from pgm_tan._prediction.sources import Part, Source
from pgm_tan._prediction.target import positive_or_rarest
from pgm_tan._spelling.names import find_name
from pgm_tan._support.arrays import Floats, Ints
from pgm_tan._support.messages import listing
from pgm_tan.decisions import gains
from pgm_tan.metrics._auc import multiclass_auc, multiclass_auc_error


def evaluate_source(
    source: Source,
    positive: Any = None,
    needs_labels: bool = False,
    by: Hashable = None,
    costs: Any = None,
    rival: Source | None = None,
) -> Evaluation:
    """Evaluate a model on its input, a part at a time."""
    model, target = source.model, source.model.schema.target
    sought = positive_or_rarest(model, positive)
    extras = read_extras(source, by, costs, rival)
    counted = add_up(source.each(partial(_count_part, model, source.threads)))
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
    result = evaluation_of(model, counted, sought, counted.truth, counted.proba, _units(source))
    result = with_drift(result, model, counted)
    found = checks.of_answers(model, result, counted.truth, counted.proba) + checks.of_rows(
        model, result, counted
    )
    found += result.checks
    result = replace(result, checks=(*found, *checks.of_population(model, result, counted, found)))
    return with_decisions(result, model, counted.truth, counted.proba, extras, in_points=True)


def evaluation_of(
    model: Model,
    counted: RowCounts,
    positive: int,
    truth: Ints,
    proba: Floats,
    units: np.ndarray | None,
) -> Evaluation:
    """Make the record of some rows' probabilities, as yet without drift or checks."""
    schema, labels = model.schema, model.schema.target.states
    index = pd.Index(labels, tupleize_cols=False)
    result = Evaluation(
        n_rows=int(counted.classes.sum()),
        class_counts=pd.Series(counted.classes[:-2], index, name=schema.target.name),
        positive=labels[positive],
        drift=drift_table(model, counted).iloc[:0],
        _states={node.name: counted.tables[node] for node in schema.observed},
        _design_effect=figures.design_effect(truth, proba, units),
    )
    if not len(truth):
        return result
    curves = {labels[c]: figures.curves_of(truth, proba, c) for c in np.unique(truth).tolist()}
    own = curves.get(result.positive)
    error = multiclass_auc_error(truth, proba) * result._design_effect**0.5
    metrics = {
        **figures.auc_figures(multiclass_auc(truth, proba), error),
        **figures.losses(truth, proba),
        **figures.base_losses(truth),
        "average_precision": own.average_precision if own else np.nan,
        "calibration_error": figures.calibration_of(truth, proba, None).error,
        "accuracy": float(np.mean(proba.argmax(axis=1) == truth)),
    }
    metrics |= {"gini": 2 * metrics["auc"] - 1, "ks": own.ks if own else np.nan}
    result = replace(result, metrics=metrics, _curves=curves)
    if own is None:
        return result
    lift = gains(truth == positive, proba[:, positive])
    return replace(result, gains=lift, calibration=own.calibration)


def with_drift(result: Evaluation, model: Model, counted: RowCounts) -> Evaluation:
    """Add the drift of some rows from a model's training rows, with its checks."""
    drift, score = drift_table(model, counted), score_shift(model, counted)
    drift["chance"] *= result._design_effect
    score = score._replace(chance=score.chance * result._design_effect)
    result = replace(result, drift=drift, score_psi=score.psi, _moves=moves(model, counted))
    return replace(result, checks=(*result.checks, *checks.of_drift(model, result, counted, score)))


def _units(source: Source) -> np.ndarray | None:
    """Hash the labelled rows' keys, if the training rows had a key and these have its columns."""
    if (units := source.model.units) is None or units.basis != "key":
        return None
    hashes = list(source.each(partial(_hash_keys, source.model, units.columns)))
    return np.concatenate(hashes) if hashes and all(own is not None for own in hashes) else None


def _hash_keys(model: Model, key: Sequence[Hashable], part: Part) -> Any:
    if None in (names := [n if n in part.cells else find_name(str(n), part.cells) for n in key]):
        return None
    labelled = read_truth(model.schema, part.inputs)[0] < len(model.classes)
    return pd.util.hash_pandas_object(part.cells[names], index=False).to_numpy()[labelled]


def _count_part(model: Model, threads: int, part: Part) -> RowCounts:
    return count_rows(model, part.inputs, threads)
