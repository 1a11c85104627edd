"""From raw columns to codes, and from codes to states."""

from collections.abc import Hashable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from pgm_tan._core.arrays import Codes, Floats
from pgm_tan._data.columns import Categories, Column, Numbers, as_number
from pgm_tan._data.variables import Variable, count_states
from pgm_tan._support.kernels import kernel, thread_map, worthwhile
from pgm_tan._support.messages import listing, warn

# For each column that has any, the values that no training row had.
Unseen: TypeAlias = dict[Hashable, list[Any]]


def encode(
    variables: Sequence[Variable], columns: Sequence[Column], threads: int = 1
) -> tuple[Codes, Unseen]:
    """Make codes of shape (attributes, rows), in which unseen values are gaps."""
    first = columns[0]
    n_rows = len(first.series if isinstance(first, Numbers) else first.codes)
    codes = np.empty((len(variables), n_rows), np.min_scalar_type(count_states(variables).max()))
    unseen = thread_map(
        lambda j: _encode_column(variables[j], columns[j], codes[j]),
        range(len(variables)),
        worthwhile(threads, codes.size / 4),
    )
    return codes, {v.name: values for v, values in zip(variables, unseen, strict=True) if values}


def warn_of_unseen(unseen: Unseen) -> None:
    """Say, once for all columns, which values were treated as missing."""
    if unseen:
        parts = [f"{name!r} ({listing(values, 3)})" for name, values in unseen.items()]
        more = f" and {len(parts) - 10} more columns" if len(parts) > 10 else ""
        warn(f"Values unseen in training are treated as missing in {', '.join(parts[:10])}{more}.")


def decode(variable: Variable, codes: Codes) -> pd.Categorical:
    """Turn one variable's codes into its states, with gaps as missing values."""
    known = np.where(codes == len(variable.states), -1, codes.astype(np.int32))
    states = pd.Index(list(variable.states), tupleize_cols=False)
    return pd.Categorical.from_codes(known, states, ordered=variable.cuts is not None)


def _encode_column(variable: Variable, column: Column, out: Codes) -> list[Any]:
    """Fill ``out``, and return the column's unseen values."""
    if variable.cuts is not None and isinstance(column, Numbers):
        out[:] = _bins(variable, column.numbers())
        return []
    column = column.categories()
    find = _states_of_values if variable.cuts is None else _bins_of_values
    lookup, unseen = find(variable, column)
    _translate(column.codes, np.array([variable.code_of_missing, *lookup], out.dtype), out)
    return unseen


def _bins(variable: Variable, numbers: Floats) -> np.ndarray:
    bins = np.searchsorted(np.array(variable.cuts), numbers, side="left")
    bins[np.isnan(numbers)] = variable.code_of_missing
    return bins


def _bins_of_values(variable: Variable, column: Categories) -> tuple[list[int], list[Any]]:
    """Bin each distinct value, which may be a number, its text or a bin's own label."""
    numbers, labelled = np.full(len(column.values), np.nan), {}
    for code in column.present():
        if (state := variable.find(column.values[code])) is None:
            numbers[code] = as_number(column.values[code], variable.name)
        else:
            labelled[code] = state
    bins = _bins(variable, numbers)
    bins[list(labelled)] = list(labelled.values())
    return bins.tolist(), []


def _states_of_values(variable: Variable, column: Categories) -> tuple[list[int], list[Any]]:
    gap = len(variable.states)
    found = (variable.find(value) for value in column.values)
    states = [gap if state is None or state in variable.unseen else state for state in found]
    present = column.present() if gap in states else []
    return states, [column.values[code] for code in present if states[code] == gap]


def _translate(codes: np.ndarray, lookup: Codes, out: Codes) -> None:
    """Set ``out`` to ``lookup[codes + 1]``: a plain copy when the codes are the states' already."""
    codes = np.ascontiguousarray(codes).view()
    codes.flags.writeable = False  # so that read-only input needs no kernel of its own
    same = np.array_equal(lookup[1:], np.arange(len(lookup) - 1))
    (_copy_codes if same else _look_up_codes)(codes, lookup, out)


@kernel
def _copy_codes(codes: np.ndarray, lookup: Codes, out: Codes) -> None:
    missing = lookup[0]
    for row in range(len(codes)):
        out[row] = missing if codes[row] < 0 else codes[row]


@kernel
def _look_up_codes(codes: np.ndarray, lookup: Codes, out: Codes) -> None:
    for row in range(len(codes)):
        out[row] = lookup[np.uint32(codes[row] + 1)]
