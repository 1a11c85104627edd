"""What is refused before any work is done: sizes past a limit, and options that are not allowed."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

from pgm_tan._support.messages import unknown

MAX_STATES = 65_535  # with the missing value, the codes of a variable then fit 16 bits
MAX_CELLS = 250_000_000  # numbers held at once for one purpose: 2 GB


class TooManyCells(ValueError):
    """Work that would pass `MAX_CELLS`. The layer that knows the columns' names adds them."""


def check_cells(cells: float, purpose: str) -> None:
    """Refuse to hold more than `MAX_CELLS` numbers."""
    if cells > MAX_CELLS:
        raise TooManyCells(f"{purpose} would take {cells:,.0f} cells; the limit is {MAX_CELLS:,}.")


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
