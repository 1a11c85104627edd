"""Sizes beyond which we refuse, before allocating anything."""

MAX_STATES = 65_535  # with the gap, the codes of a variable then fit 16 bits
MAX_CELLS = 250_000_000  # numbers held at once for one purpose: 2 GB


class TooManyCells(ValueError):
    """Work that would pass `MAX_CELLS`. The layer that knows the columns' names adds them."""


def check_cells(cells: float, purpose: str) -> None:
    """Refuse to hold more than `MAX_CELLS` numbers."""
    if cells > MAX_CELLS:
        raise TooManyCells(f"{purpose} would take {cells:,.0f} cells; the limit is {MAX_CELLS:,}.")
