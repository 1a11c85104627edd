"""Tables as users hand them in, as DataFrames with the right columns."""

import sys
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from pgm_tan._support.messages import listing, suggestion, unknown

# A DataFrame, a 2-D array, a list of rows, or a table with a ``to_pandas`` method.
Table: TypeAlias = Any


def is_partitioned(X: Table) -> bool:
    """Tell a Dask DataFrame, without importing Dask for those who do not use it."""
    return "dask.dataframe" in sys.modules and isinstance(
        X, sys.modules["dask.dataframe"].DataFrame
    )


def as_frame(X: Table) -> tuple[pd.DataFrame, bool]:
    """Make a DataFrame, and tell whether its names are the user's rather than x0, x1, ..."""
    if issparse(X):
        raise TypeError("X is sparse, which is not supported. Pass X.toarray() instead.")
    if is_partitioned(X):
        raise TypeError("This needs a table in memory, not a Dask one. Pass X.compute() instead.")
    if hasattr(X, "to_pandas"):
        X = X.to_pandas()
    elif isinstance(X, list) and X and isinstance(X[0], Mapping):
        X = pd.DataFrame(X)
    if not isinstance(X, pd.DataFrame):
        return _from_array(X), False
    if X.columns.has_duplicates:
        twice = listing(X.columns[X.columns.duplicated()].unique())
        raise ValueError(f"X has duplicate columns: {twice}. Rename or drop all but one of each.")
    return X, True


def require_rows_and_columns(frame: pd.DataFrame) -> None:
    """Refuse a table from which nothing can be learned."""
    if not len(frame):
        raise ValueError(
            f"X has no rows (shape={frame.shape}). Pass at least one row of each class."
        )
    if not len(frame.columns):
        raise ValueError(
            f"X has no columns: 0 feature(s) (shape={frame.shape}) while a minimum of 1 is "
            "required. Pass at least one column besides the class."
        )


def select_columns(X: Table, names: Sequence[Hashable], by_name: bool, owner: str) -> pd.DataFrame:
    """Find the columns that a model knows: by name if both sides have names, else by position."""
    frame, named = as_frame(X)
    if not (named and by_name):
        if frame.shape[1] != len(names):
            raise ValueError(
                f"X has {frame.shape[1]} features, but {owner} is expecting {len(names)} features "
                f"as input. Pass these columns in this order: {listing(names)}."
            )
        return frame.set_axis(pd.Index(names, tupleize_cols=False), axis=1)
    if list(frame.columns) == list(names):
        return frame
    absent = [name for name in names if name not in frame.columns]
    if absent:
        hint = suggestion(absent[0], frame.columns.difference(list(names), sort=False))
        raise ValueError(
            f"X lacks columns that {owner} was fitted on: {listing(absent)}.{hint} "
            "Add them, filled with missing values if they are not known."
        )
    return frame[list(names)]


def split_target(data: Table, target: Hashable) -> tuple[Table, Any]:
    """Separate a table's attributes from its class column."""
    frame = data if is_partitioned(data) else as_frame(data)[0]
    if target not in frame.columns:
        raise unknown("target column", target, frame.columns)
    return frame.drop(columns=[target]), frame[target]


def position_of(column: Hashable, names: Sequence[Hashable], option: str) -> int:
    """Find a column that an option gives by name or, failing that, by position."""
    if column in names:
        return names.index(column)
    if isinstance(column, int | np.integer) and 0 <= column < len(names):
        return int(column)
    raise unknown(f"{option} column", column, names)


def _from_array(X: Table) -> pd.DataFrame:
    # As objects, the numbers in a list of mixed rows are not turned into text.
    array = np.asarray(X, dtype=object) if isinstance(X, list | tuple) else np.asanyarray(X)
    if array.ndim != 2:
        raise ValueError(
            f"X must be a table of rows and columns, not a {type(X).__name__} of shape "
            f"{array.shape}. Reshape your data: X.iloc[[i]] selects one row as a table, and "
            "X[[name]] one column."
        )
    return pd.DataFrame(array, columns=[f"x{j}" for j in range(array.shape[1])], copy=False)
