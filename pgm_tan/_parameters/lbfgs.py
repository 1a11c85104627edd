"""L-BFGS with a preconditioner, which scipy's lacks."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from pgm_tan._support.arrays import Floats

Preconditioner: TypeAlias = Callable[[Floats], Floats]  # multiplies by a rough inverse hessian

_MEMORY = 8
_LONGEST_STEP = 2.0  # in any coordinate
_LEAST_GAIN = 1e-4


@np.errstate(all="ignore")  # a step that overflows is one more that fails to lower the loss
def minimise(
    objective: Callable[[Floats], tuple[float, Floats]],
    point: Floats,
    precondition: Preconditioner,
    evaluations: int,
) -> Floats:
    """Go downhill from a point, given a function that returns the loss and its gradient."""
    loss, gradient = objective(point)
    history: list[tuple[Floats, Floats, float]] = []
    step = -0.3 * precondition(gradient)
    step /= max(1, np.abs(step).max())
    for _ in range(evaluations):
        new_loss, new_gradient = objective(point + step)
        if not new_loss < loss:
            step = step / 4
            continue
        if (curvature := _dot(step, change := new_gradient - gradient)) > 0:
            history = [*history, (step, change, curvature)][-_MEMORY:]
        gain, point, loss, gradient = loss - new_loss, point + step, new_loss, new_gradient
        if not history or (gain < _LEAST_GAIN and len(history) > 3):
            break
        step = _direction(gradient, history, precondition).clip(-_LONGEST_STEP, _LONGEST_STEP)
    return point


def _direction(
    gradient: Floats, history: list[tuple[Floats, Floats, float]], precondition: Preconditioner
) -> Floats:
    direction, amounts = -gradient, []
    for step, change, curvature in reversed(history):
        amounts.append(_dot(step, direction) / curvature)
        direction -= amounts[-1] * change
    _, change, curvature = history[-1]
    direction = precondition(direction) * (curvature / _dot(change, precondition(change)))
    for (step, change, curvature), amount in zip(history, reversed(amounts), strict=True):
        direction += (amount - _dot(change, direction) / curvature) * step
    return direction


def _dot(first: Floats, second: Floats) -> np.float64:
    """Multiply without BLAS, whose order of summing depends on its threads."""
    return np.einsum("i,i", first, second)
