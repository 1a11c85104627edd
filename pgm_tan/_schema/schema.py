"""The one way from raw values to codes, for a table, a file, a partition or a single row."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from pgm_tan._schema.encoding import Strays, Unseen, encode
from pgm_tan._schema.fields import Field, read_parts
from pgm_tan._schema.variables import Variable
from pgm_tan._support.arrays import Codes
from pgm_tan._support.messages import listing, suggestion, unknown, warn
from pgm_tan._support.records import without_caches
from pgm_tan._tables.columns import Column, read_columns
from pgm_tan._tables.frames import Table, select_columns

_FEWEST_CHECKED, _MOST_CHECKED = 5, 1000  # of a column's values, against its training range


@dataclass(frozen=True)
class Schema:
    """The input columns, and the nodes that are read from them: none, one or several each."""

    fields: tuple[Field, ...]
    nodes: tuple[Variable, ...]  # the attributes: those read from columns, then any bands
    target: Variable
    by_name: bool  # whether training had names; otherwise columns go by position
    layout: Mapping[str, Any] = field(default_factory=dict)  # how the training file was read

    __getstate__ = without_caches

    @cached_property
    def names(self) -> list[Hashable]:
        """The names of all input columns."""
        return [each.name for each in self.fields]

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        """The attributes and, last, the class."""
        return (*self.nodes, self.target)

    @cached_property
    def positions(self) -> dict[Hashable, int]:
        """Each variable's position, by its name."""
        return {variable.name: node for node, variable in enumerate(self.variables)}

    @cached_property
    def observed(self) -> tuple[Variable, ...]:
        """The attributes that are no bands, which come first."""
        return tuple(node for node in self.nodes if node.band is None)

    @cached_property
    def owners(self) -> list[int]:
        """For each attribute, the position of the column that it comes from."""
        columns = {name: j for j, each in enumerate(self.fields) for name in each.parts.values()}
        return [columns[self.nodes[self.fine(node)].name] for node in range(len(self.nodes))]

    @cached_property
    def needed(self) -> tuple[Field, ...]:
        """The columns that have a node."""
        return tuple(self.fields[j] for j in sorted(set(self.owners)))

    @cached_property
    def needed_names(self) -> list[Hashable]:
        """The names of the columns that have a node."""
        return [each.name for each in self.needed]

    @cached_property
    def code_type(self) -> np.dtype:
        """The dtype of this schema's codes."""
        return np.min_scalar_type(max(len(node.states) for node in self.nodes))

    def fine(self, node: int) -> int:
        """The node that a band groups; for any other variable, itself."""
        band = self.variables[node].band
        return node if band is None else band.fine

    def position(self, name: Hashable) -> int:
        """Find a variable by name."""
        if name in self.positions:
            return self.positions[name]
        if name in self.names:
            raise ValueError(f"Column {name!r} was left out of the model, so it has no node.")
        raise unknown("variable", name, self.positions)

    def with_nodes(self, nodes: Iterable[Variable]) -> "Schema":
        """Give the same columns other nodes."""
        return replace(self, nodes=tuple(nodes))

    def select(self, X: Table, owner: str) -> pd.DataFrame:
        """Find the needed columns in a table."""
        return select_columns(X, self.names, self.needed_names, self.by_name, owner)

    def read(self, frame: pd.DataFrame, threads: int = 1) -> list[Column]:
        """Read the needed columns into the columns of their parts."""
        return read_parts(self.needed, read_columns(frame, threads))

    def encode(self, columns: Sequence[Column], threads: int = 1) -> tuple[Codes, Unseen]:
        """Turn what `read` gives into codes of shape (attributes, rows)."""
        return encode(self.nodes, columns, threads)

    def read_row(self, row: Mapping[Any, Any]) -> Mapping[Any, Any]:
        """Do what `read` does for one row. An absent key is a gap."""
        if not self._unplain:
            return row
        values = dict(row)
        for each in self._unplain:
            values |= each.read_value(row.get(each.name))
        return values

    def encode_rows(self, rows: Sequence[Mapping[Any, Any]]) -> tuple[Codes, Unseen]:
        """Do what `encode` does for a few rows from `read_row`."""
        lines, strays = [], dict[int, Strays]()
        for row in rows:
            codes: list[Any] = [node.code(row.get(node.name)) for node in self.observed]
            for j, node in enumerate(self.observed if None in codes else ()):
                if codes[j] is None:
                    codes[j], values = (
                        node.code_of_unseen,
                        strays.setdefault(j, Strays(node, [])).values,
                    )
                    values += [row[node.name]] * (row[node.name] not in values)
            lines.append(codes + [groups[codes[fine]] for fine, groups in self._bands])
        return np.array(lines, self.code_type).T.copy(), [strays[j] for j in sorted(strays)]

    def warn_of_misspelt(self, row: Mapping[Any, Any]) -> None:
        """Point out keys that are nearly the names of absent columns, or that are all unknown."""
        if not row.keys() >= self._needed_set:
            expected = {*self.names, self.target.name}
            spare = tuple(key for key in row if key not in expected)
            absent = tuple(name for name in self.needed_names if name not in row)
            if spare and (message := _misspelling(absent, spare, len(absent) == len(self.needed))):
                warn(message)

    def warn_of_strange_ranges(self, columns: Sequence[Column]) -> None:
        """Point out columns that mostly lie outside their training range, as other units do."""
        by_name, parts = {column.name: column for column in columns}, []
        for each in self.needed:
            if each.date_order is None and each.profile and each.profile.span:
                column, (low, high) = by_name[each.name], each.profile.span
                numbers = column.take(slice(0, None, 1 + len(column) // _MOST_CHECKED)).numbers()
                special = np.isin(numbers, each.profile.variable.special)
                numbers = numbers[np.isfinite(numbers) & ~special]
                outside = np.count_nonzero((numbers < low) | (numbers > high))
                if len(numbers) >= _FEWEST_CHECKED and outside > len(numbers) / 2:
                    now = f"{numbers.min():g} to {numbers.max():g}"
                    parts.append(f"{each.name!r} ({now}, against {low:g} to {high:g})")
        if parts:
            warn(
                f"Most values lie outside the range of training in {', '.join(parts[:10])}. "
                "Check that the units are the same, or fit on rows like these."
            )

    @cached_property
    def _needed_set(self) -> frozenset[Hashable]:
        return frozenset(self.needed_names)

    @cached_property
    def _unplain(self) -> list[Field]:
        return [each for each in self.needed if not each.is_plain]

    @cached_property
    def _bands(self) -> list[tuple[int, tuple[int, ...]]]:
        return [(n.band.fine, (*n.band.groups, len(n.states))) for n in self.nodes if n.band]


@lru_cache(maxsize=256)
def _misspelling(absent: tuple[Hashable, ...], spare: tuple[Hashable, ...], lacks_all: bool) -> str:
    near = {key: hint for key in spare if (hint := suggestion(key, absent))}
    for key, hint in near.items():
        others = f" So are {listing(list(near)[1:])}." if len(near) > 1 else ""
        return f"The row's key {key!r} is no column of the model, and is ignored.{others}{hint}"
    if lacks_all:
        return f"None of the row's keys is a column of the model, which reads {listing(absent)}."
    return ""
