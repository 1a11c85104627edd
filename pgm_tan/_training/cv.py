"""The options ``cv`` and ``groups``, as training and test rows of the encoded sample."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, StratifiedKFold

from pgm_tan._support.arrays import Ints
from pgm_tan._support.options import require_number
from pgm_tan._training.partitioned import PartitionedTraining
from pgm_tan._training.training import Training

_FOLDS_OF_GROUPS = 5


def read_splits(cv: Any, training: Training) -> list[tuple[Ints, Ints]]:
    """Run a splitter on the sample, or renumber given splits if rows of zero weight are gone."""
    labels, units = training.sample.labels, training.rows.units
    groups, given = units.groups, isinstance(training.rows.groups, np.ndarray)
    if groups is not None and (given or cv is None or isinstance(cv, Real | str)):
        n_groups = len(np.unique(groups))
        cv = min(_FOLDS_OF_GROUPS, n_groups) if cv is None else cv
        if isinstance(cv, Real | str):
            require_number("cv", cv, whole=True, at_least=2, at_most=n_groups)
            cv = GroupKFold(cv)
        if not hasattr(cv, "split"):
            raise ValueError(
                "cv already lists its rows, so groups would do nothing. Give one of them."
            )
        splits = list(cv.split(labels[:, None], labels, groups))
    elif isinstance(cv, Integral | float | str):
        most = np.bincount(labels[units.firsts]).max()
        require_number("cv", cv, whole=True, at_least=2, at_most=most)
        splits = list(units.split(StratifiedKFold(cv), labels))
    elif hasattr(cv, "split"):
        splits = list(cv.split(labels[:, None], labels))
    elif isinstance(training, PartitionedTraining):
        raise TypeError("With a Dask table, cv must be a number or a splitter, not row numbers.")
    else:
        splits = _renumbered(cv, training)
    if not any(len(test) for _, test in splits):
        raise ValueError("cv gives no test rows. If it is a used-up generator, pass it as a list.")
    return splits


def _renumbered(splits: Any, training: Training) -> list[tuple[Ints, Ints]]:
    """Turn positions in the table into positions in the sample, which may lack some rows."""
    kept = training.rows.kept
    kept = np.ones(training.sample.n_rows, bool) if kept is None else kept
    places = np.where(kept, kept.cumsum() - 1, -1)

    def renumber(rows: Any) -> Ints:
        found = places[np.asarray(rows)] if len(rows) else places[:0]
        return found[found >= 0]

    try:
        return [(renumber(train), renumber(test)) for train, test in splits]
    except (IndexError, TypeError, ValueError) as error:
        raise ValueError(
            f"cv must be a number of folds, a splitter, or a list of (train, test) positions "
            f"among the {len(places)} rows: {error}."
        ) from None
