"""Errors and tests for cross-validated figures."""

import numpy as np
import pandas as pd
from scipy import stats

from pgm_tan._support.arrays import Floats

# Differences are rounded here first, so that sums taken in another order still tie.
DECIMALS = 12

_MAX_ENUMERATED = 13


def fold_errors(folds: pd.DataFrame) -> pd.Series:
    """Give the standard error of the mean of each figure, from a table with a row for each fold."""
    return folds.apply(lambda values: _corrected_error(values.to_numpy(), folds))


def _corrected_error(figures: Floats, folds: pd.DataFrame) -> float:
    """Nadeau and Bengio's standard error of a mean over folds whose training rows overlap.

    It is sqrt(variance * (1 / folds + test rows / training rows)).
    """
    figures = figures[~np.isnan(figures)]
    if len(figures) < 2:
        return np.nan
    test_ratio = folds["n_test"].sum() / folds["n_train"].sum()
    return float(np.sqrt(figures.var(ddof=1) * (1 / len(figures) + test_ratio)))


def corrected_t_test(differences: Floats, folds: pd.DataFrame) -> float:
    """Give the two-sided p-value of the corrected resampled t-test, from per-fold differences."""
    if len(differences) < 2:
        return np.nan
    if not differences.any():
        return 1.0
    error = _corrected_error(differences, folds)
    t = abs(differences.mean()) / error if error else np.inf
    return float(2 * stats.t.sf(t, len(differences) - 1))


def wilcoxon_test(differences: Floats) -> float:
    """Give the two-sided p-value of the signed-rank test, from per-table differences."""
    if not len(differences):
        return np.nan
    nonzero = differences[differences != 0]
    if len(nonzero) < 2:
        return 1.0
    if len(nonzero) > _MAX_ENUMERATED:
        return float(stats.wilcoxon(nonzero).pvalue)
    # With tied ranks scipy's wilcoxon ranks anew for every pattern of signs, which takes seconds.
    ranks = np.sign(nonzero) * stats.rankdata(np.abs(nonzero))
    return float(stats.permutation_test([ranks], np.sum, permutation_type="samples").pvalue)


def holm(p_values: Floats) -> Floats:
    """Adjust p-values by Holm's step-down method, leaving out any that are NaN."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = p_values.copy()
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)
