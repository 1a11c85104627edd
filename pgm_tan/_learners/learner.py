"""What every `fit` shares: checking the options and preparing the table."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from numpy.typing import ArrayLike

from pgm_tan._data.binning import resolve_binning
from pgm_tan._data.discretizer import Discretizer
from pgm_tan._data.frames import Table, as_frame, is_partitioned
from pgm_tan._data.labels import check_classes, warn_of_class_among_columns
from pgm_tan._data.partitioned import prepare_partitioned
from pgm_tan._data.training import Training, prepare, read_training_rows
from pgm_tan._formats.json_values import Described
from pgm_tan._learners.base import Classifier
from pgm_tan._support.kernels import count_threads
from pgm_tan._support.limits import TooManyCells
from pgm_tan._support.options import require_choice, require_number

Fitted = TypeVar("Fitted", bound="Learner")


class Learner(Classifier):
    """A classifier that can be fitted. A subclass supplies `_learn`."""

    alpha: float = 1.0
    discretizer: Discretizer | None = None
    missing: str = "marginalize"
    verbose: int = 0

    def _learn(self, training: Training, by_name: bool) -> None:
        """Learn from a prepared table, changing nothing unless that succeeds."""
        raise NotImplementedError

    def fit(self: Fitted, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Fitted:
        """Learn from a table of text, numbers and gaps.

        Parameters
        ----------
        X : DataFrame, array or Dask DataFrame of shape (rows, columns)
        y : array of shape (rows,)
            Labels of any type, matched to the rows by position. Its name names the class node.
        sample_weight : array of shape (rows,), optional
            Frequencies: a weight of 2 is the same as the row twice.

        Returns
        -------
        self

        Examples
        --------
        >>> from pgm_tan import NaiveBayes
        >>> NaiveBayes().fit([["sun", 21.5], ["rain", None]], ["go", "stay"]).classes_.tolist()
        ['go', 'stay']
        """
        self._fit(X, y, sample_weight, None)
        return self

    def _fit(self, X: Table, y: Any, sample_weight: Any, classes: Any) -> None:
        self._check_options()
        frame, by_name = as_frame(X._meta if is_partitioned(X) else X)
        options = (self.discretizer or Discretizer()).get_params()
        binning = resolve_binning(list(frame.columns), **options)
        settings = (binning, self.missing == "state", count_threads(self.n_jobs))
        training: Training
        if is_partitioned(X):
            training = prepare_partitioned(X, y, sample_weight, *settings)
        else:
            rows = read_training_rows(frame, y, sample_weight, settings[-1])
            warn_of_class_among_columns(frame, y)
            classes = rows.labels.classes if classes is None else classes
            training = prepare(rows, binning.survey(rows.columns), classes, *settings)
        check_classes(training.classes, training.rows.labels.name, training.sample.n_rows)
        if self.verbose:
            shape = f"{len(training.variables)} columns and {len(training.classes)} classes"
            print(f"{type(self).__name__}: learning from {shape}", file=sys.stderr)
        with _naming_largest_columns(training):
            self._learn(training, by_name)

    def _check_options(self) -> None:
        for name, value in self.get_params(deep=False).items():
            if isinstance(value, Described):
                raise ValueError(
                    f"This model was loaded from a file, which keeps only a description of its "
                    f"{name}, {value.text}. To refit it, first call set_params({name}=...)."
                )
        require_number("alpha", self.alpha, at_least=1e-100, at_most=1e100)
        require_choice("missing", self.missing, ("marginalize", "state"))
        if not (self.discretizer is None or isinstance(self.discretizer, Discretizer)):
            raise TypeError(f"discretizer must be a pgm_tan.Discretizer, not {self.discretizer!r}.")


@contextmanager
def _naming_largest_columns(training: Training) -> Iterator[None]:
    try:
        yield
    except TooManyCells as error:
        largest = sorted(training.variables, key=lambda variable: -len(variable.states))[:3]
        columns = ", ".join(f"{v.name!r} ({len(v.states):,})" for v in largest)
        raise ValueError(
            f"{error} Of {len(training.variables):,} columns, those with the most states are "
            f"{columns}. Drop or group such columns, use less data, or use NaiveBayes."
        ) from None
