"""The figures and the curves of some probabilities, given the rows' true classes."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression
from scipy.stats import norm

from pgm_tan._support.types import Floats, Ints
from pgm_tan.metrics._auc import ranking_auc
from pgm_tan.metrics._calibration import Reliability, reliability
from pgm_tan.metrics._inputs import Ranking, Scored

SMALLEST_PROBABILITY = 1e-15
CONFIDENCE = 0.95
_STEPS = 100  # of a curve, along each of its axes
_BINS = 10
_NORMAL_QUANTILE = float(norm.isf((1 - CONFIDENCE) / 2))


class ClassCurves(NamedTuple):
    """One class against the rest.

    ``points`` goes down the ranking from no row to all: the ``rows`` that score at least
    ``threshold``, and the ``positives`` among them. ROC, gains and profit all follow from it. It
    has every corner of the convex hull, where the best profit lies whatever the amounts.
    ``calibration`` has the ``rows`` of each bin, and their ``predicted`` and ``observed`` rates.
    """

    points: pd.DataFrame
    calibration: pd.DataFrame
    auc: float
    average_precision: float
    ks: float
    by_tenth: pd.DataFrame  # like ``calibration``, by tenth of the rows, which suits a rare class


def losses(truth: Ints, proba: Floats) -> dict[str, float]:
    """Give the mean log loss and Brier score of probabilities, shape (rows, classes)."""
    return {name: float(each.mean()) for name, each in row_losses(truth, proba).items()}


def row_losses(truth: Ints, proba: Floats) -> dict[str, Floats]:
    """scikit-learn would clip at another bound, and halve the Brier score of two classes."""
    actual = truth[:, None] == np.arange(proba.shape[1])
    return {
        "log_loss": -np.log(proba[actual].clip(SMALLEST_PROBABILITY, 1)),
        "brier": ((proba - actual) ** 2).sum(axis=1),
    }


def base_losses(truth: Ints) -> dict[str, float]:
    """Give the losses of answering every row with the classes' shares in these very rows."""
    shares = np.unique(truth, return_counts=True)[1] / len(truth)
    return {
        "base_log_loss": float(shares @ np.log(1 / shares)),
        "base_brier": float(1 - shares @ shares),
    }


def design_effect(truth: Ints, proba: Floats, units: np.ndarray | None) -> float:
    """Give the variance of the summed errors by unit, over that by row (Kish, 1965)."""
    if units is None or not len(truth):
        return 1.0
    errors = (truth[:, None] == np.arange(proba.shape[1])) - proba
    errors = pd.DataFrame(errors - errors.mean(axis=0))
    by_unit, by_row = (each.to_numpy() ** 2 for each in (errors.groupby(units).sum(), errors))
    return max(1.0, float(by_unit.sum() / (by_row.sum() + 1e-300)))


def allowing_for_units(p_values: Any, design_effect: float) -> Any:
    """Correct two-sided p-values that took the rows for independent."""
    if design_effect == 1:
        return p_values
    return 2 * norm.sf(norm.isf(np.minimum(p_values, 1) / 2) / np.sqrt(design_effect))


def auc_figures(auc: float, error: float, quantile: float = _NORMAL_QUANTILE) -> dict[str, float]:
    """Put an AUC beside its standard error and its interval."""
    low, high = np.clip([auc - quantile * error, auc + quantile * error], 0, 1).tolist()
    return {"auc": float(auc), "auc_se": float(error), "auc_low": low, "auc_high": high}


def calibration_of(truth: Ints, proba: Floats, positive: int | None) -> Reliability:
    """Bin one class's probability or, of many classes and for None, the predicted class's."""
    ones = np.ones(len(truth))
    if positive is not None:  # two columns, so that all classes are not validated once for each
        own = proba[:, positive]
        truth, proba, positive = (truth == positive) * 1, np.c_[1 - own, own], 1
    scored = Scored(list(range(proba.shape[1])), truth, proba, ones, ones > 0)
    return reliability(scored, positive, _BINS)


def curves_of(truth: Ints, proba: Floats, positive: int) -> ClassCurves:
    """Go down the ranking of a class that some row has, taking tied rows together."""
    ranking = Ranking(truth == positive, proba[:, positive], np.ones(len(truth)))
    rows, positives = (ranking.running_total(each).astype(int) for each in (1, ranking.hits))
    recall = positives / positives[-1]
    steps = np.linspace(0, 1, _STEPS + 1)
    kept = np.r_[np.searchsorted(rows / rows[-1], steps), np.searchsorted(recall, steps)]
    sizes, found = np.diff(rows), np.diff(positives)
    kept = np.r_[kept, isotonic_regression(found / sizes, weights=sizes, increasing=False).blocks]
    sums = pd.DataFrame(
        {"predicted": ranking.thresholds[1:] * sizes, "observed": found, "rows": sizes}
    )
    tenths = sums.groupby((rows[:-1] + rows[1:]) * _BINS // (2 * rows[-1])).sum()[::-1]
    tenths[["predicted", "observed"]] /= tenths[["rows"]].to_numpy()
    alarms = (rows - positives) / (rows[-1] - positives[-1] or np.nan)
    points = {"threshold": ranking.thresholds, "rows": rows, "positives": positives}
    predicted, observed, shares = calibration_of(truth, proba, positive)
    bins = {"predicted": predicted, "observed": observed, "rows": np.rint(shares * len(truth))}
    return ClassCurves(
        pd.DataFrame(points).iloc[np.unique(kept)].reset_index(drop=True),
        pd.DataFrame(bins).astype({"rows": int}),
        ranking_auc(ranking),
        float(np.diff(recall) @ (positives[1:] / rows[1:])),
        float(abs(recall - alarms).max()),
        tenths,
    )
