"""What every classifier does once it is fitted: predict, and save itself."""

import copy
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import log_softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from pgm_tan._core.arrays import Floats
from pgm_tan._core.inference import posteriors
from pgm_tan._data.columns import Column, read_columns
from pgm_tan._data.discretizer import ReadsTables
from pgm_tan._data.encoding import Unseen, warn_of_unseen
from pgm_tan._data.frames import Table, is_partitioned
from pgm_tan._data.labels import label_array
from pgm_tan._data.variables import Variable
from pgm_tan._formats.export import WRITERS
from pgm_tan._formats.labelled import LabelledNetwork
from pgm_tan._formats.model_file import SavedModel, write_model
from pgm_tan._support.kernels import count_threads


class Unavailable(AttributeError, ValueError):
    """A method that this model cannot offer. ``hasattr`` is false, and the message says why."""


class Classifier(ClassifierMixin, ReadsTables):
    """Derives every prediction from `_class_scores`."""

    n_jobs: int | None = -1
    _target: Variable

    def _class_scores(self, columns: Sequence[Column], threads: int) -> tuple[Floats, Unseen]:
        """Compute log posteriors up to a constant for each row, shape (classes, rows)."""
        raise NotImplementedError

    def _networks(self) -> tuple[LabelledNetwork, ...]:
        raise NotImplementedError

    def predict_proba(self, X: Table) -> Any:
        """Compute each class's probability. Gaps and unseen values are summed out exactly.

        Parameters
        ----------
        X : DataFrame, array or Dask DataFrame of shape (rows, columns)
            A DataFrame's columns are found by name, and any others are ignored.

        Returns
        -------
        ndarray of shape (rows, classes)
            In the order of ``classes_``. For a Dask DataFrame, a lazy one with the same index.

        Examples
        --------
        >>> from pgm_tan import NaiveBayes
        >>> model = NaiveBayes().fit([["sun"], ["sun"], ["rain"]], ["go", "go", "stay"])
        >>> model.predict_proba([["sun"], [None]]).round(3)
        array([[0.771, 0.229],
               [0.6  , 0.4  ]])
        """
        if is_partitioned(X):
            return self._lazily("predict_proba", X)
        return posteriors(self._scores_of(X), count_threads(self.n_jobs))

    def predict_log_proba(self, X: Table) -> Any:
        """Compute the logarithm of `predict_proba`, shape (rows, classes), without underflow.

        Examples
        --------
        >>> from pgm_tan import NaiveBayes
        >>> model = NaiveBayes().fit([["sun"], ["rain"]], ["go", "stay"])
        >>> model.predict_log_proba([["sun"]]).round(3)
        array([[-0.405, -1.099]])
        """
        if is_partitioned(X):
            return self._lazily("predict_log_proba", X)
        scores = self._scores_of(X).T
        return log_softmax(scores, axis=1) if len(scores) else scores

    def predict(self, X: Table) -> Any:
        """Give each row's most probable class, shape (rows,); the earlier class wins a tie.

        Examples
        --------
        >>> from pgm_tan import NaiveBayes
        >>> model = NaiveBayes().fit([["sun"], ["rain"]], ["go", "stay"])
        >>> model.predict([["rain"], [None]]).tolist()
        ['stay', 'go']
        """
        if is_partitioned(X):
            return self._lazily("predict", X)
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole classifier as JSON, which `pgm_tan.load` reads back.

        Parameters
        ----------
        path : str or path
            If writing fails, an earlier file there is left whole.

        Examples
        --------
        >>> from tempfile import TemporaryDirectory
        >>> from pgm_tan import NaiveBayes
        >>> model = NaiveBayes().fit([["sun"], ["rain"]], ["go", "stay"])
        >>> with TemporaryDirectory() as folder:
        ...     model.save(f"{folder}/model.json")
        """
        check_is_fitted(self)
        if Path(path).suffix.lower() in WRITERS:
            raise ValueError(f"save writes JSON, which {path} would hide. Use .json, or export().")
        write_model(self._saved(), path)

    def _scores_of(self, X: Table) -> Floats:
        threads = count_threads(self.n_jobs)
        scores, unseen = self._class_scores(read_columns(self._select(X), threads), threads)
        warn_of_unseen(unseen)
        return scores

    def _lazily(self, method: str, X: Any) -> Any:
        """Map a method over partitions, with a copy that later refits leave alone."""
        model = copy.copy(self)
        model.__dict__.pop("_counts", None)
        model.n_jobs = 1  # the cluster has the threads
        meta = _predict_partition(X._meta, model, method)
        return X.map_partitions(_predict_partition, model, method, meta=meta)

    def _remember(self, network: LabelledNetwork, by_name: bool) -> None:
        self._remember_columns(network.variables[:-1], by_name)
        self._target = network.variables[-1]
        self.target_ = self._target.name
        self.classes_ = label_array(self._target.states)

    def _saved(self) -> SavedModel:
        options = self.get_params(deep=False)
        return SavedModel(type(self).__name__, options, self._by_name, self._networks())

    def _restore(self, saved: SavedModel) -> None:
        """Take on a model file's contents, raising ValueError if they are not this model's."""
        raise NotImplementedError


def _predict_partition(part: pd.DataFrame, model: Classifier, method: str) -> Any:
    result: np.ndarray = getattr(model, method)(part)
    if result.ndim == 1:
        return pd.Series(result, index=part.index, name=model.target_, dtype=result.dtype)
    return pd.DataFrame(result, index=part.index, columns=model.classes_)
