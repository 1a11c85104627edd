"""The option ``cv``, as training and test rows of the encoded sample."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from pgm_tan._support.arrays import Ints
from pgm_tan._support.options import require_number
from pgm_tan._training.partitioned import PartitionedTraining
from pgm_tan._training.training import Training


def read_splits(cv: Any, training: Training) -> list[tuple[Ints, Ints]]:
    """Run a splitter on the sample, or renumber given splits if rows of zero weight are gone."""
    labels = training.sample.labels
    if isinstance(cv, Integral | float | str):
        require_number("cv", cv, whole=True, at_least=2, at_most=np.bincount(labels).max())
    if isinstance(cv, Integral) or hasattr(cv, "split"):
        splits = list(check_cv(cv, labels, classifier=True).split(labels[:, None], labels))
    elif isinstance(training, PartitionedTraining):
        raise TypeError("With a Dask table, cv must be a number or a splitter, not row numbers.")
    else:
        places = _places(training)
        try:
            splits = [(_renumber(train, places), _renumber(test, places)) for train, test in cv]
        except (IndexError, TypeError, ValueError) as error:
            raise ValueError(
                f"cv must be a number of folds, a splitter, or a list of (train, test) positions "
                f"among the {len(places)} rows: {error}."
            ) from None
    if not any(len(test) for _, test in splits):
        raise ValueError("cv gives no test rows. If it is a used-up generator, pass it as a list.")
    return splits


def _places(training: Training) -> Ints:
    """Each of the table's rows in the sample, or -1."""
    kept = training.rows.kept
    return (
        np.arange(training.sample.n_rows) if kept is None else np.where(kept, kept.cumsum() - 1, -1)
    )


def _renumber(rows: Any, places: Ints) -> Ints:
    found = places[np.asarray(rows)] if len(rows) else places[:0]
    return found[found >= 0]
