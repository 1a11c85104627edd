"""Reading a new table's columns as a fitted model knows them."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

import pandas as pd

from pgm_tan._data.columns import is_number
from pgm_tan._data.variables import Variable
from pgm_tan._files.columns import typed_table
from pgm_tan._files.distinct import Distinct
from pgm_tan._files.records import Options, Sheet
from pgm_tan._spelling.text import tidy
from pgm_tan._support.messages import listing, suggestion, unknown


def find_name(name: Hashable, names: Iterable[Hashable]) -> Hashable | None:
    """Find a name as it is spelt or, if that leaves no doubt, in another letter case."""
    wanted = tidy(str(name))
    alike = [each for each in names if tidy(str(each)).casefold() == wanted.casefold()]
    found = [each for each in alike if tidy(str(each)) == wanted] or alike
    return found[0] if len(found) == 1 else None


def require_name(name: str, names: Iterable[Hashable], what: str = "column") -> Hashable:
    """Find a name that the user typed, or refuse it with a suggestion."""
    choices = list(names)
    found = find_name(name, choices)
    if found is None:
        raise unknown(what, name, choices)
    return found


def knowing(options: Options, variables: Sequence[Variable]) -> Options:
    """Tell the reader the model's states, so that it does not take a row of them for names."""
    states = {str(state) for variable in variables for state in variable.states}
    names = {str(variable.name) for variable in variables}
    return replace(options, known_states=frozenset(states - names))


def named_like(sheet: Sheet, variables: Sequence[Variable], target: Variable) -> Sheet:
    """Name the columns of a file with no header: the model's, with or without the class."""
    names = [str(variable.name) for variable in variables]
    if sheet.named or set(names) <= set(sheet.cells):
        return sheet
    if sheet.cells.shape[1] == len(names) + 1:
        ends = [at for at in (len(names), 0) if _holds(sheet.cells.iloc[:, at], target)]
        if len(ends) == 1:
            names.insert(ends[0], str(target.name))
    if sheet.cells.shape[1] != len(names):
        raise ValueError(
            f"The table has no header, and it is not clear which of its {sheet.cells.shape[1]} "
            f"columns are the model's {len(names)}: {listing(names)}. Name them all with --names, "
            "or pass --header if the first row holds names."
        )
    return replace(sheet, cells=sheet.cells.set_axis(names, axis=1))


def known_columns(sheet: Sheet, options: Options, variables: Sequence[Variable]) -> pd.DataFrame:
    """Read the model's columns and no others, each by its kind in the model."""
    found = [v.name if v.name in sheet.cells else find_name(v.name, sheet.cells) for v in variables]
    absent = [v.name for v, name in zip(variables, found, strict=True) if name is None]
    if absent:
        spare = sheet.cells.columns.difference([name for name in found if name], sort=False)
        raise ValueError(
            f"The table lacks columns that the model needs: {listing(absent)}."
            f"{suggestion(absent[0], spare)} If they go by other names, rename them with --names. "
            "Otherwise add them, empty if their values are not known."
        )
    names = [str(variable.name) for variable in variables]
    used = Sheet(sheet.cells[found].set_axis(names, axis=1), decimal=sheet.decimal)
    kinds = {name: _kind(variable) for name, variable in zip(names, variables, strict=True)}
    return typed_table(used, options, kinds).set_axis([v.name for v in variables], axis=1)


def _kind(variable: Variable) -> str:
    states = variable.states[: variable.code_of_missing]
    return "numeric" if variable.cuts is not None or all(map(is_number, states)) else "text"


def _holds(cells: pd.Series, variable: Variable) -> bool:
    return all(
        variable.find(cell) is not None for cell in Distinct.of(cells, ["", "?"]).texts.to_pylist()
    )
