"""Measures of a ranking and of probabilities.

Scores are a vector that rises with one class, or have one column per class. ``labels`` names the
columns; by default they are a DataFrame's column names, else the sorted classes of ``y``.
``positive`` names the class that is set against all the others. It may be left out where the
classes are 0 and 1, -1 and 1, or False and True. Rows are matched by position, and weights are
frequencies.
"""

from pgm_tan.metrics._auc import auc, auc_by_pairs, auc_interval, auc_test, roc_dominance
from pgm_tan.metrics._calibration import calibration_error

__all__ = [
    "auc",
    "auc_by_pairs",
    "auc_interval",
    "auc_test",
    "calibration_error",
    "roc_dominance",
]
