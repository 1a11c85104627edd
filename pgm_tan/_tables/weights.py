"""Checking the rows' weights and groups."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pgm_tan._support.arrays import Floats, Ints
from pgm_tan._support.messages import warn
from pgm_tan._tables.columns import Column, Numbers
from pgm_tan._tables.frames import as_pandas

MAX_WEIGHT = 1e100
_MANY_VALUES = 200  # more than the ages or years of a table of counts
_SUSPECT = 5.0  # a typical weight this far from 1, either way, changes what is learned


def read_weights(sample_weight: ArrayLike | None, n_rows: int) -> Floats | None:
    """Check that weights are one frequency a row. Some or all of them may be zero."""
    if sample_weight is None:
        return None
    try:
        weights = np.asarray(sample_weight).astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight must hold a number for each row: {error}") from None
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}; give one weight for each of {n_rows} rows."
        )
    bad = np.flatnonzero(~((weights >= 0) & (weights <= MAX_WEIGHT)))
    if len(bad):
        raise ValueError(
            f"sample_weight is {weights[bad[0]]} in row {bad[0]}. Weights are frequencies: "
            f"give numbers that are not negative, not missing and at most {MAX_WEIGHT:g}."
        )
    return weights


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
    if not numbers.any():
        raise ValueError("All rows are in one group, so none can be held out. Check groups.")
    return numbers


def relative_weights(sample_weight: ArrayLike | None, n_rows: int) -> Floats | None:
    """Scale weights so that those above zero have a mean of 1."""
    weights = read_weights(sample_weight, n_rows)
    return (
        weights if weights is None or not weights.any() else weights / weights[weights > 0].mean()
    )


def warn_of_relative_weights(weights: Floats, columns: Sequence[Column]) -> None:
    """Point out weights that claim far more or less evidence than the rows can hold.

    Large whole weights may be true counts, unless the rows hold measurements, which never repeat.
    """
    typical = np.average(weights, weights=weights / weights.max())
    measured = (isinstance(c, Numbers) and c.series.nunique() > _MANY_VALUES for c in columns)
    if typical < 1 / _SUSPECT or (typical > _SUSPECT and ((weights % 1).any() or any(measured))):
        warn(
            f"sample_weight is read as frequencies, so a typical row counts as {typical:.3g} rows. "
            'For survey or boosting weights, set weights="relative". To balance classes, fit '
            'without weights and use with_prior. If they are counts, set weights="frequency".'
        )
