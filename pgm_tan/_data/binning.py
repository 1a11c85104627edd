"""The user's choices about columns, checked and applied to make variables."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pgm_tan._core.arrays import Floats, Ints
from pgm_tan._data.columns import Column
from pgm_tan._data.cuts import SortedColumn, frequency_cuts, mdl_cuts, width_cuts
from pgm_tan._data.frames import position_of
from pgm_tan._data.survey import Survey, survey
from pgm_tan._data.variables import Variable, binned, categorical
from pgm_tan._support.kernels import thread_map, worthwhile
from pgm_tan._support.limits import MAX_STATES
from pgm_tan._support.messages import unknown
from pgm_tan._support.options import require_choice, require_number

METHODS = ("mdl", "frequency", "width")
KINDS = ("numeric", "categorical")


@dataclass(frozen=True)
class Binning:
    """A `Discretizer`'s options, resolved against the columns of one table."""

    method: str
    n_bins: int
    cuts: dict[int, Floats]  # the user's own, by the column's position
    kinds: tuple[str | None, ...]  # None where the values decide

    def survey(self, columns: Sequence[Column]) -> list[Survey]:
        """Survey each column."""
        return [survey(column, kind) for column, kind in zip(columns, self.kinds, strict=True)]

    def variables(
        self,
        surveys: Sequence[Survey],
        columns: Sequence[Column],
        labels: Ints,
        weights: Floats | None,
        gaps_as_state: bool,
        threads: int = 1,
    ) -> tuple[Variable, ...]:
        """Make variables with the states of the surveys and cuts learned from the columns."""

        def variable(j: int) -> Variable:
            found, gap_state = surveys[j], gaps_as_state and surveys[j].n_gaps > 0
            if found.seen is not None:
                return categorical(found.name, found.states, found.seen, gap_state)
            numbers = columns[j].numbers()
            cuts = self.cuts[j] if j in self.cuts else self._learn(numbers, labels, weights)
            return binned(found.name, cuts, gap_state)

        steps = 50 * len(labels) * sum(found.seen is None for found in surveys)
        return tuple(thread_map(variable, range(len(surveys)), worthwhile(threads, steps)))

    def _learn(self, numbers: Floats, labels: Ints, weights: Floats | None) -> Floats:
        column = SortedColumn.of(numbers, labels, weights)
        if self.method == "mdl":
            return mdl_cuts(column)
        return (frequency_cuts if self.method == "frequency" else width_cuts)(column, self.n_bins)


def resolve_binning(
    names: Sequence[Hashable], *, method: str, n_bins: int, cuts: Any, kinds: Any
) -> Binning:
    """Check a `Discretizer`'s options against a table's column names."""
    require_choice("method", method, METHODS)
    require_number("n_bins", n_bins, whole=True, at_least=2, at_most=MAX_STATES - 1)
    given_cuts = {
        j: _checked_cuts(names[j], c) for j, c in _by_position(cuts, names, "cuts").items()
    }
    given_kinds = _by_position(kinds, names, "kinds")
    for j, kind in given_kinds.items():
        if kind not in KINDS:
            raise unknown(f"kind for column {names[j]!r}:", kind, KINDS)
        if kind == "categorical" and j in given_cuts:
            raise ValueError(
                f"Column {names[j]!r} is categorical and has cuts. Choose one of them."
            )
    resolved = ("numeric" if j in given_cuts else given_kinds.get(j) for j in range(len(names)))
    return Binning(method, n_bins, given_cuts, tuple(resolved))


def _by_position(option: Any, names: Sequence[Hashable], title: str) -> dict[int, Any]:
    if option is None:
        return {}
    if not isinstance(option, Mapping):
        raise TypeError(f"{title} must be a dict with columns as keys, not {option!r}.")
    return {position_of(column, names, title): value for column, value in option.items()}


def _checked_cuts(name: Hashable, cuts: Any) -> Floats:
    try:
        points = np.asarray(cuts, np.float64)
    except (TypeError, ValueError):
        points = np.array(np.nan)
    if points.ndim != 1 or np.isnan(points).any():
        raise ValueError(f"The cuts of column {name!r} must be a list of numbers, not {cuts!r}.")
    return np.unique(points[np.isfinite(points)])  # the end bins reach infinity anyway
