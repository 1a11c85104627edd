"""Logistic regression with a normal prior, on targets that may be probabilities.

scikit-learn's has no offsets, no prior but a ridge, and does not give back its hessian.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from pgm_tan._support.types import Floats

RIDGE = 0.3  # on each rule's log odds
_MOST_STEPS, _LONGEST_STEP = 200, 2.0


class Normal(NamedTuple):
    """What is known of some coefficients, of which the first is the intercept."""

    mean: Floats
    precision: Floats

    @classmethod
    def ridge(cls, size: int) -> "Normal":
        """Make a prior that pulls towards 0, but leaves the intercept all but free."""
        return cls(np.zeros(size), np.diag(np.r_[1e-6, np.full(size - 1, RIDGE)]))

    def with_free_intercept(self) -> "Normal":
        """Forget the intercept, but not what is known of the others whatever it is."""
        first = self.precision[0]
        precision = self.precision - np.outer(first, first) / first[0] * (1 - 1e-9)
        return Normal(self.mean, precision)

    def given(self, place: int, value: float) -> "Normal":
        """Fix one coefficient, move the others to make up for it, and leave it out."""
        others = np.arange(len(self.mean)) != place
        precision, pull = self.precision[others][:, others], self.precision[others, place]
        shift = np.linalg.solve(precision, pull) * (self.mean[place] - value)
        return Normal(self.mean[others] + shift, precision)


def fit_logistic(
    design: Floats,
    targets: np.ndarray,
    weights: Floats,
    prior: Normal,
    start: Floats,
    offsets: Floats | float = 0.0,
) -> Normal:
    """Take Newton steps to the posterior's mode, given a design of shape (coefficients, rows)."""
    point, longest, last = start, _LONGEST_STEP, np.zeros(len(start))
    for _ in range(_MOST_STEPS):
        p = expit(point @ design + offsets)
        hessian = (design * (weights * p * (1 - p))) @ design.T + prior.precision
        gradient = design @ (weights * (targets - p)) - prior.precision @ (point - prior.mean)
        step = np.linalg.solve(hessian, gradient)
        if gradient @ last < -abs(step @ gradient) / 2:  # the last step overshot by far
            longest /= 2
        last = step / max(1, np.abs(step).max() / longest)
        point = point + last
        if np.abs(step).max() < 0.01:  # the error that is left is about its square
            break
    return Normal(point, hessian)
