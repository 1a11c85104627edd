"""Checking the rows' weights."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from pgm_tan._support.arrays import Floats
from pgm_tan._support.messages import warn
from pgm_tan._tables.columns import Column, Numbers

MAX_WEIGHT = 1e100
_MANY_VALUES = 200  # more than the ages or years of a table of counts
_FAR = 5.0  # a typical weight this far from 1, either way, changes what is learned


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


def weight_sums(weights: Floats) -> Floats:
    """Sum what `weight_scale` needs, shape (4,). The sums of a table's parts add up."""
    return np.array([(weights > 0).sum(), weights.sum(), (weights**2).sum(), (weights % 1).any()])


def weight_scale(sums: Floats, meaning: str | None) -> float:
    """Give the divisor that turns weights into frequencies, by the option ``weights``.

    Without that option, fractions are relative if a typical row would count as far from one row.
    """
    n_rows, total, squares, fractional = sums
    if not total:
        return 1.0
    if meaning is None and fractional and not total / _FAR <= squares <= total * _FAR:
        meaning = "relative"
    return total / n_rows if meaning == "relative" else 1.0


def warn_of_doubtful_counts(weights: Floats, columns: Sequence[Column]) -> None:
    """Point out large whole weights on rows that hold measurements, which never repeat."""
    typical = np.average(weights, weights=weights / weights.max())
    measured = (isinstance(c, Numbers) and c.series.nunique() > _MANY_VALUES for c in columns)
    if typical > _FAR and not (weights % 1).any() and any(measured):
        warn(
            f"sample_weight is read as frequencies, so a typical row counts as {typical:.3g} rows. "
            'For survey weights, set weights="relative". To balance classes, fit without weights '
            'and use with_prior. If they are counts, set weights="frequency".'
        )
