"""From whole columns to codes, and from codes to states."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from pgm_tan._data.schema.variables import Variable, count_states
from pgm_tan._data.tables.columns import Column, Dates, Numbers
from pgm_tan._support.kernels import bare_kernel, thread_map, worthwhile
from pgm_tan._support.messages import listing, warn
from pgm_tan._support.types import Codes, Floats

_FEWEST_KERNEL_ROWS = 50_000  # below this, numpy is done before a kernel is compiled or loaded


class UnseenValues(NamedTuple):
    """Values of a variable that no training row had."""

    variable: Variable
    values: list[Any]


Unseen: TypeAlias = list[UnseenValues]


def encode(
    variables: Sequence[Variable], columns: Sequence[Column], threads: int = 1
) -> tuple[Codes, Unseen]:
    """Make codes of shape (variables, rows), each from the column of its name or as a band."""
    by_name, n_states = {column.name: column for column in columns}, count_states(variables)
    codes = np.empty((len(variables), len(columns[0])), np.min_scalar_type(n_states.max()))

    def fill(j: int) -> UnseenValues:
        variable = variables[j]
        return UnseenValues(variable, _encode_column(variable, by_name[variable.name], codes[j]))

    read = [j for j, variable in enumerate(variables) if variable.band is None]
    unseen = thread_map(fill, read, worthwhile(threads, codes.size / 4))
    add_bands(variables, codes)
    return codes, [strays for strays in unseen if strays.values]


def add_bands(variables: Sequence[Variable], codes: Codes) -> None:
    """Fill in the codes of the bands from those of their finer nodes."""
    for own, variable in zip(codes, variables, strict=True):
        if (band := variable.band) is not None:
            np.array([*band.groups, len(variable.states)], codes.dtype).take(
                codes[band.fine], out=own
            )


def warn_of_unseen(unseen: Unseen) -> None:
    """Say, once for all columns, which values were treated as missing."""
    if not unseen:
        return
    parts = [f"{variable.name!r} ({listing(values, 3)})" for variable, values in unseen]
    more = f" and {len(parts) - 10} more columns" if len(parts) > 10 else ""
    remedy = next(filter(None, map(_remedy, unseen)), "")
    meaning = "are treated as missing"
    if any(variable.other_state for variable, _ in unseen):
        meaning = """take the card's line "new", or among numbers "missing","""
    warn(f"Values unseen in training {meaning} in {', '.join(parts[:10])}{more}.{remedy}")


def decode(variable: Variable, codes: Codes) -> pd.Categorical:
    """Turn one variable's codes into its states, with missing values as missing values."""
    places = np.where(codes == len(variable.states), -1, codes.astype(np.int32))
    states = pd.Index(list(variable.states), tupleize_cols=False)
    return pd.Categorical.from_codes(places, states, ordered=variable.cuts is not None)


def _remedy(strays: UnseenValues) -> str:
    name, kind = strays.variable.name, strays.variable.kind
    if kind != "categorical":
        return f" Column {name!r} {'holds dates' if kind == 'date' else 'is numeric'}."
    if strays.variable.has_lost_cuts:
        return (
            f" The states of {name!r} name bins, but their cuts are not known. Give states, as "
            "from discretize(), or bring the network back straight from to_pgmpy() or export()."
        )
    if strays.variable.holds_numbers and any(type(v) in (int, float) for v in strays.values):
        return (
            " If numbers have an order, a new one can count as its neighbours do: fit with "
            f"Discretizer(kinds={ {name: 'numeric'}!r}) (--numeric)."
        )
    return ""


def _encode_column(variable: Variable, column: Column, out: Codes) -> list[Any]:
    """Fill ``out``, and return the column's unseen values."""
    if variable.cuts is not None and isinstance(column, Numbers) and not isinstance(column, Dates):
        return _encode_numbers(variable, column.numbers(), out)
    column = column.categories()
    found = [variable.code(value) for value in column.values]
    lookup = [variable.code_of_unseen if code is None else code for code in found]
    _translate(column.codes, np.array([variable.code_of_missing, *lookup], out.dtype), out)
    present = column.present() if None in found else []
    return [column.values[code] for code in present if found[code] is None]


def _encode_numbers(variable: Variable, numbers: Floats, out: Codes) -> list[Any]:
    _bin(numbers, variable.cuts or (), variable.code_of_missing, out)
    unseen = []
    for number in variable.special:
        rows, code = numbers == number, variable.code(number)
        out[rows] = variable.code_of_unseen if code is None else code
        unseen += [number] * bool(code is None and rows.any())
    return unseen


def _bin(numbers: Floats, cuts: Sequence[float], missing: int, out: Codes) -> None:
    """Count the cuts below each number."""
    if len(numbers) < _FEWEST_KERNEL_ROWS:
        out[:] = np.where(np.isnan(numbers), missing, np.searchsorted(np.array(cuts), numbers))
        return
    padded = np.full(2 ** len(cuts).bit_length(), np.inf)
    padded[: len(cuts)] = cuts
    steps = len(padded) >> np.arange(1, len(cuts).bit_length() + 1)
    heap = np.concatenate([[np.nan], *(padded[step - 1 :: 2 * step] for step in steps)])
    _bisect(_read_only(numbers), heap, missing, out, np.empty(1024, np.uint32))


def _translate(codes: np.ndarray, lookup: Codes, out: Codes) -> None:
    """Set ``out`` to ``lookup[codes + 1]``: a plain copy when the codes are the states' already."""
    if len(codes) < _FEWEST_KERNEL_ROWS:
        lookup.take(codes.astype(np.intp) + 1, out=out)
        return
    same = np.array_equal(lookup[1:], np.arange(len(lookup) - 1))
    (_copy_codes if same else _look_up_codes)(_read_only(codes), lookup, out)


def _read_only(array: np.ndarray) -> np.ndarray:
    """Give an array the one layout that its kernel is compiled for."""
    array = np.ascontiguousarray(array).view()
    array.flags.writeable = False
    return array


@bare_kernel
def _bisect(numbers: Floats, heap: Floats, missing: int, out: Codes, nodes: Codes) -> None:
    """Set ``out`` to the number of cuts below each number, or to ``missing``; both shape (rows,).

    The cuts are a full search tree in which node i has the children 2i and 2i + 1, so a step needs
    no branch. Each is taken for a block of rows, so that the processor can overlap their reads.
    """
    for first in range(0, len(numbers), len(nodes)):
        block, codes, width = numbers[first : first + len(nodes)], out[first:], 1
        for row in range(len(block)):
            nodes[row] = 1
        while width < len(heap):
            for row in range(len(block)):
                nodes[row] = 2 * nodes[row] + (heap[nodes[row]] < block[row])
            width *= 2
        for row in range(len(block)):
            codes[row] = nodes[row] - width if block[row] == block[row] else missing


@bare_kernel
def _copy_codes(codes: np.ndarray, lookup: Codes, out: Codes) -> None:
    """Do `_translate` where only the missing value, -1, changes its code."""
    missing = lookup[0]
    for row in range(len(codes)):
        out[row] = missing if codes[row] < 0 else codes[row]


@bare_kernel
def _look_up_codes(codes: np.ndarray, lookup: Codes, out: Codes) -> None:
    for row in range(len(codes)):
        out[row] = lookup[np.uint32(codes[row] + 1)]
