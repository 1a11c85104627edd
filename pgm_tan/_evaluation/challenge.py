"""Whether to switch: two models on the same rows, with paired tests."""

import numpy as np
import pandas as pd
from scipy import stats

from pgm_tan._evaluation.cutoffs import Decisions
from pgm_tan._evaluation.figures import allowing_for_units, row_losses
from pgm_tan._support.arrays import Floats
from pgm_tan.metrics._auc import multiclass_auc, multiclass_auc_error

_ROUNDING = 1e-12


def challenge_table(own: Decisions, rival: Decisions, design_effect: float) -> pd.DataFrame:
    """Test the AUC by DeLong's method, accuracy by McNemar's, and the rest by a paired t-test."""
    truth, both = own.truth, (own, rival)
    first, second = (multiclass_auc(truth, each.proba) for each in both)
    error = multiclass_auc_error(truth, own.proba, rival.proba)
    lines = {"auc": (first, second, _p_value(first - second, error, np.inf))}
    for name, (a, b) in pd.DataFrame([row_losses(truth, each.proba) for each in both]).items():
        lines[str(name)] = a.mean(), b.mean(), _paired(a - b)
    a, b = (each.proba.argmax(axis=1) == truth for each in both)
    wins, changes = np.count_nonzero(a & ~b), np.count_nonzero(a != b)
    p_value = stats.binomtest(wins, changes).pvalue if changes else 1.0
    lines["accuracy"] = a.mean(), b.mean(), p_value
    if own.costs is not None:
        a, b = own.realised, rival.realised
        lines["realised_cost"] = a.sum(), b.sum(), _paired(a - b)
    table = pd.DataFrame.from_dict(lines, "index", float, ["model", "against", "p_value"])
    table.insert(2, "difference", table["model"] - table["against"])
    table["p_value"] = allowing_for_units(table["p_value"], design_effect)
    return table.rename_axis("metric")


def _paired(differences: Floats) -> float:
    error = stats.sem(differences) if len(differences) > 1 else np.nan
    return _p_value(differences.mean(), error, len(differences) - 1)


def _p_value(difference: float, error: float, freedom: float) -> float:
    if error < _ROUNDING:
        return float(abs(difference) < _ROUNDING)
    return float(2 * stats.t.sf(abs(difference) / error, freedom))
