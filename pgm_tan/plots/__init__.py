"""Pictures of a fitted network, and of how well models rank and predict.

Each function draws on ``ax``, or on a new figure if that is None, and returns the axes. Names
print as they were typed, and matplotlib's settings are left alone.
"""

from pgm_tan.plots._comparison import comparison
from pgm_tan.plots._curves import gains, profit, reliability, roc
from pgm_tan.plots._effects import effect, importance
from pgm_tan.plots._model import explanation, history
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
