"""How much each row counts: ``sample_weight``, ``groups``, and the summary of the rows' units."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pgm_tan._data.tables.columns import Column, Numbers
from pgm_tan._data.tables.frames import as_pandas
from pgm_tan._support.messages import listing, warn
from pgm_tan._support.types import Floats, Ints

MAX_WEIGHT = 1e100
_MANY_VALUES = 200  # more than the ages or years of a table of counts
_FAR = 5.0  # a typical weight this far from 1, either way, changes what is learned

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


def read_weights(sample_weight: ArrayLike | None, n_rows: int) -> Floats | None:
    """Check that weights are one frequency a row. Some or all of them may be zero."""
    if sample_weight is None:
        return None
    try:
        weights = np.asarray(sample_weight).astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight must hold a number for each row: {error}") from None
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}; give one weight for each of {n_rows} rows."
        )
    bad = np.flatnonzero(~((weights >= 0) & (weights <= MAX_WEIGHT)))
    if len(bad):
        raise ValueError(
            f"sample_weight is {weights[bad[0]]} in row {bad[0]}. Weights are frequencies: "
            f"give numbers that are not negative, not missing and at most {MAX_WEIGHT:g}."
        )
    return weights


def weight_sums(weights: Floats) -> Floats:
    """Sum what `weight_scale` needs, shape (4,). The sums of a table's parts add up."""
    return np.array([(weights > 0).sum(), weights.sum(), (weights**2).sum(), (weights % 1).any()])


def weight_scale(sums: Floats, meaning: str | None) -> float:
    """Give the divisor that turns weights into frequencies, by the option ``weights``.

    Without that option, fractions are relative if a typical row would count as far from one row.
    """
    n_rows, total, squares, fractional = sums
    if not total:
        return 1.0
    if meaning is None and fractional and not total / _FAR <= squares <= total * _FAR:
        meaning = "relative"
    return total / n_rows if meaning == "relative" else 1.0


def warn_of_doubtful_counts(weights: Floats, columns: Sequence[Column]) -> None:
    """Point out large whole weights on rows that hold measurements, which never repeat."""
    typical = np.average(weights, weights=weights / weights.max())
    measured = (isinstance(c, Numbers) and c.series.nunique() > _MANY_VALUES for c in columns)
    if typical > _FAR and not (weights % 1).any() and any(measured):
        warn(
            f"sample_weight is read as frequencies, so a typical row counts as {typical:.3g} rows. "
            'For survey weights, set weights="relative". To balance classes, fit without weights '
            'and use with_prior. If they are counts, set weights="frequency".'
        )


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
