"""Checking row weights."""

import numpy as np
from numpy.typing import ArrayLike

from pgm_tan._core.arrays import Floats

MAX_WEIGHT = 1e100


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
