"""Checks of options, with messages that say what is allowed."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

from pgm_tan._support.messages import unknown


def require_choice(option: str, value: object, choices: Sequence[str | None]) -> None:
    """Refuse a value that is not one of the choices."""
    if not (value is None or isinstance(value, str)) or value not in choices:
        raise unknown(option, value, choices)


def require_number(
    option: str,
    value: Any,
    *,
    whole: bool = False,
    at_least: float = -math.inf,
    at_most: float = math.inf,
) -> None:
    """Refuse anything but a finite number within bounds."""
    lower = f" of at least {at_least:g}" if at_least > -math.inf else ""
    upper = f" and at most {at_most:g}" if at_most < math.inf else ""
    message = f"{option} must be a {'whole ' * whole}number{lower}{upper}, not {value!r}."
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(message)
    number: Any = value
    in_range = at_least <= number <= at_most and abs(number) != math.inf
    if not in_range or (whole and not isinstance(value, Integral)):
        raise ValueError(message)


def require_seed(random_state: Any) -> None:
    """Refuse a ``random_state`` that numpy could not use."""
    if not (random_state is None or hasattr(random_state, "randint")):
        require_number("random_state", random_state, whole=True, at_least=0, at_most=2**32 - 1)
