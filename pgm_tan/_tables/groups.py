"""The option ``groups``, and what a model remembers of its training rows' units."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pgm_tan._support.arrays import Ints
from pgm_tan._support.messages import listing
from pgm_tan._tables.frames import as_pandas

HOW_TO_OVERRULE = (
    "If the rows are independent, pass groups=False, or group=False to evaluate and compare "
    "(--no-group)."
)
BASES = {
    "groups": "given as groups",
    "key": "of rows with the same {}",
    "near copies": "of rows with nearly the same {}",
    "copies": "of rows that are equal in every column",
}


class UnitSummary(NamedTuple):
    """How some rows form units."""

    basis: str  # a key of `BASES`
    columns: tuple[Hashable, ...]
    n_units: int

    @property
    def words(self) -> str:
        """A phrase such as "600 units of rows with the same 'customer'"."""
        return f"{self.n_units:,} units {BASES[self.basis].format(listing(self.columns, 5))}"

    @property
    def sentence(self) -> str:
        """The same for the training rows, with the way to overrule what was found."""
        advice = "" if self.basis == "groups" else f" {HOW_TO_OVERRULE}"
        return f"The rows form {self.words}, and each unit is held out whole.{advice}"


def number_groups(groups: Any, n_rows: int) -> Ints:
    """Number the groups in their sorted order, as scikit-learn's splitters do."""
    values = np.asarray(as_pandas(groups))
    if values.shape != (n_rows,):
        raise ValueError(
            f"groups must hold a value for each of the {n_rows} rows of X, but has shape "
            f"{values.shape}. Pass the column itself, not its name."
        )
    numbers = pd.factorize(values, sort=True)[0]
    if (numbers < 0).any():
        raise ValueError("groups has missing values. Give each such row a group, or drop it.")
    if not numbers.any():
        raise ValueError("All rows are in one group, so none can be held out. Check groups.")
    return numbers
