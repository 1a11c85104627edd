"""Tables as users hand them in, as DataFrames with the right columns."""

import sys
from collections.abc import Hashable, Mapping, Sequence
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from pgm_tan._support.limits import MAX_CELLS
from pgm_tan._support.messages import listing, suggestion, unknown

# A DataFrame, a 2-D array, a list of rows, a sparse matrix, or a table of polars, Arrow or DuckDB.
Table: TypeAlias = Any


def is_partitioned(X: Table) -> bool:
    """Tell a Dask DataFrame, without importing Dask for those who do not use it."""
    return "dask.dataframe" in sys.modules and isinstance(
        X, sys.modules["dask.dataframe"].DataFrame
    )


def require_dask() -> ModuleType:
    """Import ``dask.dataframe``, or say how to get it."""
    try:
        import dask.dataframe
    except ImportError as error:
        raise ImportError(
            'Partitioned tables need Dask. Install pgm-tan with its extra: pip install ".[dask]" '
            "in the project's folder."
        ) from error
    return dask.dataframe


def as_pandas(data: Any) -> Any:
    """Turn another library's table or column into pandas', and leave anything else as it is."""
    if isinstance(data, pd.DataFrame | pd.Series):
        return data
    if hasattr(data, "collect_schema"):  # polars, perhaps a query that has yet to run
        data = data.lazy().collect()
    if hasattr(data, "to_pandas"):
        return data.to_pandas()
    return pa.table(data).to_pandas() if hasattr(data, "__arrow_c_stream__") else data


def as_frame(X: Table) -> tuple[pd.DataFrame, bool]:
    """Make a DataFrame, and tell whether its names are the user's rather than x0, x1, ..."""
    if is_partitioned(X):
        raise TypeError("This needs a table in memory, not a Dask one. Pass X.compute() instead.")
    X = as_pandas(X)
    if isinstance(X, list) and X and isinstance(X[0], Mapping):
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


def select_columns(
    X: Table, names: list[Hashable], needed: list[Hashable], by_name: bool, owner: str
) -> pd.DataFrame:
    """Find a model's needed columns: by name if both sides have names, else by position."""
    frame, named = as_frame(X)
    if not (named and by_name):
        if frame.shape[1] != len(names):
            raise ValueError(
                f"X has {frame.shape[1]} features, but {owner} is expecting {len(names)} features "
                f"as input. Pass these columns in this order: {listing(names)}."
            )
        frame = frame.set_axis(pd.Index(names, tupleize_cols=False), axis=1)
    if frame.columns.tolist() == needed:
        return frame
    absent = [name for name in needed if name not in frame.columns]
    if absent:
        hint = suggestion(absent[0], frame.columns.difference(names, sort=False))
        raise ValueError(
            f"X lacks columns that {owner} was fitted on: {listing(absent)}.{hint} "
            "Add them, filled with missing values if they are not known."
        )
    return frame[needed]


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
    X = _dense(X) if hasattr(X, "toarray") else X
    # As objects, the numbers in a list of mixed rows are not turned into text.
    array = np.asarray(X, dtype=object) if isinstance(X, list | tuple) else np.asanyarray(X)
    if array.ndim != 2:
        raise ValueError(
            f"X must be a table of rows and columns, not a {type(X).__name__} of shape "
            f"{array.shape}. Reshape your data: X.iloc[[i]] selects one row as a table, and "
            "X[[name]] one column."
        )
    return pd.DataFrame(array, columns=[f"x{j}" for j in range(array.shape[1])], copy=False)


def _dense(matrix: Any) -> np.ndarray:
    if np.prod(matrix.shape, dtype=float) > MAX_CELLS:
        raise ValueError(
            f"The sparse X has shape {matrix.shape}, and the limit is {MAX_CELLS:,} cells with its "
            "zeros. Keep fewer columns, as with CountVectorizer(max_features=...)."
        )
    matrix = matrix.tocsc()
    if matrix.dtype.kind in "iu" and matrix.nnz and matrix.data.min() >= 0:
        matrix = matrix.astype(np.min_scalar_type(matrix.data.max()))
    return matrix.toarray()


def require_same_order(**columns: Any) -> None:
    """Refuse things that pandas would match to the first of them in another order."""
    indexed = [(n, c.index) for n, c in columns.items() if isinstance(c, pd.Series | pd.DataFrame)]
    for name, index in indexed[1:]:
        first, own = indexed[0]
        if (
            len(own) == len(index)
            and not own.equals(index)
            and not np.array_equal(own, index)
            and own.is_unique
            and own.isin(index).all()
        ):
            raise ValueError(
                f"{first} and {name} have the same index in another order, so it is not clear "
                f"which rows belong together. To match them by the index, pass "
                f"{name}.loc[{first}.index]; to match them by position, pass {name}.to_numpy()."
            )
