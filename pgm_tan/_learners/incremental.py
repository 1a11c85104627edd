"""Learners that depend on the rows only through counts, and so can learn in batches."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from types import MethodType
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pgm_tan._core.counts import FamilyCounts
from pgm_tan._core.pairs import PairCounts
from pgm_tan._core.sample import Sample
from pgm_tan._data.encoding import warn_of_unseen
from pgm_tan._data.frames import Table
from pgm_tan._data.labels import read_labels
from pgm_tan._data.training import Training, read_rows
from pgm_tan._data.variables import Variable
from pgm_tan._learners.base import Unavailable
from pgm_tan._learners.learner import Learner
from pgm_tan._support.kernels import count_threads
from pgm_tan._support.messages import listing

Fitted = TypeVar("Fitted", bound="Incremental")


class _UnlessDiscriminative:
    """Hide a method from scikit-learn, which would call it, but tell a user why it is gone."""

    def __init__(self, method: Callable[..., Any]) -> None:
        self.method = method

    def __get__(self, model: Any, owner: type) -> Callable[..., Any]:
        if getattr(model, "parameters", None) == "discriminative":
            raise Unavailable(
                "partial_fit is not available with parameters='discriminative', whose weights are "
                "fitted on all rows at once. Use fit, or parameters='counts'."
            )
        return self.method if model is None else MethodType(self.method, model)


class Incremental(Learner):
    """A learner that keeps its counts. A subclass supplies `_count` and `_learn_from_counts`."""

    _counts: Any = None

    @staticmethod
    def _count(sample: Sample, threads: int) -> Any:
        """Count some rows, in a record that supports ``+``."""
        raise NotImplementedError

    def _learn_from_counts(
        self, counts: Any, variables: Sequence[Variable], sample: Sample, by_name: bool
    ) -> None:
        """Build the model. The class is the last of the variables."""
        raise NotImplementedError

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
        known = None if classes is None else read_labels(pd.Series(classes)).classes
        if not self.__sklearn_is_fitted__():
            self._fit(X, y, sample_weight, known)
        elif self._counts is None:
            raise ValueError(
                "partial_fit cannot continue a model loaded from a file, which keeps probabilities "
                "but no counts. Fit it anew, or keep a model that is still learning with pickle."
            )
        elif known is not None and known.tolist() != self.classes_.tolist():
            raise ValueError(f"classes must stay {listing(self.classes_.tolist())}, as at first.")
        else:
            self._add_batch(X, y, sample_weight)
        return self

    def _learn(self, training: Training, by_name: bool) -> None:
        counts = training.total(self._count)
        variables = (*training.variables, training.target)
        self._learn_from_counts(counts, variables, training.sample, by_name)
        self._counts = counts

    def _add_batch(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None) -> None:
        self._check_options()
        threads = count_threads(self.n_jobs)
        rows = read_rows(self._select(X), y, sample_weight, threads)
        all_states = [replace(variable, unseen=frozenset()) for variable in self._variables]
        sample, unseen = rows.encode(all_states, self.classes_, threads)
        warn_of_unseen(unseen)
        counts = self._counts + self._count(sample, threads)
        singles = counts.singles if isinstance(counts, PairCounts) else counts
        variables = (*_still_unseen(self._variables, singles), self._target)
        self._learn_from_counts(counts, variables, sample, self._by_name)
        self._counts = counts


def _still_unseen(variables: Sequence[Variable], counts: FamilyCounts) -> list[Variable]:
    empty = (np.flatnonzero(counts.single(j).sum(axis=0) == 0) for j in range(len(variables)))
    return [
        replace(v, unseen=v.unseen & set(e.tolist())) for v, e in zip(variables, empty, strict=True)
    ]
