"""From probabilities to decisions: the cheapest action, and how far down a ranking to go.

``labels`` and ``positive`` mean what they do in `pgm_tan.metrics`.
"""

from pgm_tan.decisions._bayes import decide, expected_costs, realised_cost
from pgm_tan.decisions._marketing import gains, profit_curve, top_rows

__all__ = ["decide", "expected_costs", "gains", "profit_curve", "realised_cost", "top_rows"]
