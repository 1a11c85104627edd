"""Pictures of a fitted network, and of how well models rank and predict.

Each function draws on ``ax``, or on a new figure if that is None, and returns the axes. Names
print as they were typed, and matplotlib's settings are left alone.
"""

from pgm_tan.plots._charts import comparison, explanation, history, importance
from pgm_tan.plots._curves import gains, profit, reliability, roc
from pgm_tan.plots._log_odds import effect
from pgm_tan.plots._network import network

__all__ = [
    "comparison",
    "effect",
    "explanation",
    "gains",
    "history",
    "importance",
    "network",
    "profit",
    "reliability",
    "roc",
]
