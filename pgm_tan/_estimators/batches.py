"""``partial_fit``, for the learners that depend on the rows only through counts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from types import MethodType
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pgm_tan._data.binning.binning import Binning, Survey
from pgm_tan._data.schema.encoding import warn_of_unseen
from pgm_tan._data.schema.schema import Schema
from pgm_tan._data.schema.variables import Variable
from pgm_tan._data.spelling.text import places_among
from pgm_tan._data.tables.frames import Table, as_pandas, require_same_order
from pgm_tan._data.tables.labels import read_labels
from pgm_tan._estimators.base import Classifier, Fitted, Unavailable
from pgm_tan._estimators.fitting import fit_model, learn, scaled_weights
from pgm_tan._learning.training.counts import FamilyCounts
from pgm_tan._learning.training.training import Training, read_rows
from pgm_tan._support.kernels import count_threads
from pgm_tan._support.messages import listing, warn


class _UnlessDiscriminative:
    """Hide a method from scikit-learn, which would call it, but tell a user why it is gone."""

    def __init__(self, method: Callable[..., Any]) -> None:
        self.method = method

    def __get__(self, model: Any, owner: type) -> Callable[..., Any]:
        if getattr(model, "parameters", None) == "discriminative":
            raise Unavailable(
                "partial_fit is not available with parameters='discriminative', whose tables are "
                "fitted on all rows at once. Use fit, or parameters='counts'."
            )
        return self.method if model is None else MethodType(self.method, model)


@_UnlessDiscriminative
def partial_fit(
    self: Fitted,
    X: Table,
    y: ArrayLike,
    classes: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> Fitted:
    """Add a batch of rows. The first batch, or an earlier `fit`, fixes cuts and states.

    A value that is not among those states counts as missing, with a warning. Declare
    categories and give cuts to make the result equal one `fit` on all the rows.

    Parameters
    ----------
    X : DataFrame or array of shape (rows, columns)
    y : array of shape (rows,)
    classes : array of shape (classes,), optional
        Every class, if the first batch lacks some.
    sample_weight : array of shape (rows,), optional

    Returns
    -------
    self

    Examples
    --------
    >>> from pgm_tan import NaiveBayes
    >>> model = NaiveBayes().partial_fit([["sun"], ["rain"]], ["go", "stay"])
    >>> model.partial_fit([["sun"]], ["go"]).predict_proba([["sun"]]).round(3)
    array([[0.771, 0.229]])
    """
    if not self.__sklearn_is_fitted__():
        declared = None if classes is None else _declared_classes(classes, y)
        fit_model(self, X, y, sample_weight, classes=declared)
    elif self._counts is None:
        raise ValueError(
            "partial_fit cannot continue a model loaded from a file or made by with_prior, which "
            "has no counts. Fit it anew, or keep a model that is still learning with pickle."
        )
    elif classes is not None and not _are_the_classes(classes, self.classes_):
        raise ValueError(f"classes must stay {listing(self.classes_.tolist())}, as at first.")
    else:
        _add_batch(self, X, y, sample_weight)
    return self


def _declared_classes(classes: ArrayLike, y: Any) -> np.ndarray:
    """Read the classes. Of two spellings, the one that is commoner in the first batch is kept."""
    given, labels = pd.Series(classes), as_pandas(y)
    if isinstance(getattr(labels, "dtype", None), pd.CategoricalDtype):
        return read_labels(given.astype("category")).classes
    shares = pd.Series(np.asarray(labels, object).ravel()).value_counts(normalize=True).to_dict()
    # The shares only break ties, since one batch cannot show that a declared code is a slip.
    return read_labels(given, np.array([100.0 + shares.get(label, 0) for label in given])).classes


def _are_the_classes(given: ArrayLike, classes: np.ndarray) -> bool:
    return set(places_among(pd.Series(given), classes.tolist())) == set(range(len(classes)))


def _add_batch(learner: Classifier, X: Table, y: ArrayLike, sample_weight: Any) -> None:
    learner._check_options()
    model, threads = learner._fitted, count_threads(learner.n_jobs)
    schema, frame = model.schema, model.schema.select(X, model.learner)
    weights = scaled_weights(learner, sample_weight, len(frame))
    rows = read_rows(frame, y, weights, threads).through(schema.needed)
    require_same_order(X=X, y=y, sample_weight=sample_weight)
    all_states = [replace(variable, unseen=frozenset()) for variable in schema.nodes]
    sample, unseen = rows.encode(all_states, model.classes, threads)
    warn_of_unseen(unseen)
    binning = _binning_of(schema)
    surveys = binning.survey(rows.columns, threads)
    if learner.missing == "state":
        _warn_of_late_missing(schema.nodes, surveys)
    counts = learner._counts + learner._count(sample, threads)  # type: ignore[operator]
    schema = schema.with_nodes(_still_unseen(schema.nodes, counts.singles))
    training = Training(schema, model.classes, binning, surveys, rows, sample, threads)
    learn(learner, training.counted(counts), first=False)


def _binning_of(schema: Schema) -> Binning:
    """Have a later batch surveyed by the kinds that the first one settled."""
    return Binning(
        kinds={
            node.name: "categorical" if node.cuts is None else "numeric" for node in schema.nodes
        },
        special={node.name: node.special for node in schema.nodes},
        dated=frozenset(node.name for node in schema.nodes if node.dated),
    )


def _warn_of_late_missing(nodes: Sequence[Variable], surveys: Sequence[Survey]) -> None:
    pairs = zip(nodes, surveys, strict=True)
    if late := [node.name for node, found in pairs if found.n_missing and not node.missing_state]:
        warn(
            f"The first batch had no missing value in {listing(late)}, so later ones are summed "
            'out despite missing="state". Put such a row in the first batch, or use fit.'
        )


def _still_unseen(variables: Sequence[Variable], counts: FamilyCounts) -> list[Variable]:
    empty = (np.flatnonzero(counts.single(j).sum(axis=0) == 0) for j in range(len(variables)))
    return [
        replace(v, unseen=v.unseen & set(e.tolist())) for v, e in zip(variables, empty, strict=True)
    ]
