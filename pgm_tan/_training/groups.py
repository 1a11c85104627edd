"""Folds for a search that keep each group of rows, such as one patient's visits, together."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold

from pgm_tan._support.arrays import Ints
from pgm_tan._support.options import require_number
from pgm_tan._tables.frames import Table, as_frame, as_pandas, is_partitioned
from pgm_tan._tables.labels import as_series, read_labels

_DEFAULT_FOLDS = 5


def grouped_splits(cv: Any, X: Table, y: Any, groups: Any) -> list[tuple[Ints, Ints]]:
    """Turn the option ``cv`` into positions of training and test rows, given each row's group."""
    if is_partitioned(X):
        raise TypeError("groups needs a table in memory. Call compute() on the Dask table first.")
    labels = read_labels(as_series(y, len(as_frame(X)[0]))).codes
    numbers = number_groups(groups, len(labels))
    n_groups = int(numbers.max(initial=0)) + 1
    if n_groups < 2:
        raise ValueError("All rows are in one group, so none can be held out. Check groups.")
    cv = min(_DEFAULT_FOLDS, n_groups) if cv is None else cv
    if isinstance(cv, Real | str):
        require_number("cv", cv, whole=True, at_least=2, at_most=n_groups)
        cv = GroupKFold(cv)
    if not hasattr(cv, "split"):
        raise ValueError("cv already lists its rows, so groups would do nothing. Give one of them.")
    return list(cv.split(labels[:, None], labels, numbers))


def number_groups(groups: Any, n_rows: int) -> Ints:
    """Number the groups in their sorted order, as scikit-learn's splitters do."""
    values = np.asarray(as_pandas(groups))
    if values.shape != (n_rows,):
        raise ValueError(
            f"groups must hold a value for each of the {n_rows} rows of X, but has shape "
            f"{values.shape}. Pass the column itself, not its name."
        )
    numbers = pd.factorize(values, sort=True)[0]
    if (numbers < 0).any():
        raise ValueError("groups has missing values. Give each such row a group, or drop it.")
    return numbers
