"""The options ``cv`` and ``groups``, as training and test rows of the encoded sample."""

from numbers import Real
from typing import Any

import numpy as np

from pgm_tan._support.arrays import Ints
from pgm_tan._support.options import require_number
from pgm_tan._training.partitioned import PartitionedTraining
from pgm_tan._training.training import Training

_FOLDS_OF_GROUPS = 5


def read_splits(cv: Any, training: Training) -> list[tuple[Ints, Ints]]:
    """Make folds of the sample, run a splitter on it, or renumber given splits."""
    labels, units = training.sample.labels, training.rows.units
    groups = units.groups if isinstance(training.rows.groups, np.ndarray) else None
    if cv is None or isinstance(cv, Real | str):
        firsts = units.firsts
        most = np.bincount(labels[firsts]).max() if units.groups is None else len(firsts)
        cv = min(_FOLDS_OF_GROUPS, most) if cv is None else cv
        require_number("cv", cv, whole=True, at_least=2, at_most=most)
        splits = list(units.folds(labels, cv))
    elif hasattr(cv, "split"):
        splits = list(cv.split(labels[:, None], labels, *([] if groups is None else [groups])))
    elif groups is not None:
        raise ValueError("cv already lists its rows, so groups would do nothing. Give one of them.")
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
