"""The one way from raw values to codes, for a table, a file, a partition or a single row."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from pgm_tan._data.schema.encoding import Unseen, UnseenValues, encode
from pgm_tan._data.schema.fields import Field, read_parts
from pgm_tan._data.schema.orders import Orders
from pgm_tan._data.schema.variables import Band, Variable, unused
from pgm_tan._data.spelling.text import places_among
from pgm_tan._data.tables.columns import Column, read_columns
from pgm_tan._data.tables.frames import Table, as_frame, select_columns
from pgm_tan._support.messages import listing, printable, suggestion, unknown, warn
from pgm_tan._support.types import Codes, without_caches

_MOST_NAMED = 3


@dataclass(frozen=True)
class Schema:
    """The input columns, and the nodes that are read from them: none, one or several each."""

    fields: tuple[Field, ...]
    nodes: tuple[Variable, ...]  # the attributes: those read from columns, then any bands
    target: Variable
    by_name: bool  # whether training had names; otherwise columns go by position
    layout: Mapping[str, Any] = field(default_factory=dict)  # how the training file was read
    # The safe names of a network that came back, which then also takes a column for every node.
    aliases: Mapping[Any, Hashable] = field(default_factory=dict, compare=False)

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
    def orders(self) -> Orders:
        """The orders between needed columns that every training row kept."""
        profiles = {each.name: each.profile for each in self.needed if each.profile}
        kept = {n: tuple(o for o in p.orders if o.earlier in profiles) for n, p in profiles.items()}
        return {name: orders for name, orders in kept.items() if orders}

    @cached_property
    def ordered_names(self) -> list[Hashable]:
        """The columns in those orders."""
        earlier = (order.earlier for orders in self.orders.values() for order in orders)
        return [name for name in dict.fromkeys([*earlier, *self.orders]) if name in self.positions]

    @cached_property
    def has_dates(self) -> bool:
        """Whether some needed column holds dates."""
        return any(each.date_order for each in self.needed)

    @cached_property
    def code_type(self) -> np.dtype:
        """The dtype of this schema's codes."""
        return np.min_scalar_type(max(len(node.states) for node in self.nodes))

    def fine(self, node: int) -> int:
        """The node that a band groups; for any other variable, itself."""
        band = self.variables[node].band
        return node if band is None else band.fine

    def part_of(self, node: int) -> str:
        """Tell which part of its column a node is, as a key of `Field.parts`."""
        return self.fields[self.owners[node]].part_of(self.nodes[self.fine(node)].name)

    def title(self, node: int) -> str:
        """Name a node by its column, as in "the month of signed"."""
        column, part = self.names[self.owners[node]], self.part_of(node)
        return str(column) if part in ("value", "time") else f"the {part} of {column}"

    def position(self, name: Hashable) -> int:
        """Find a variable by name."""
        if (name := self.aliases.get(name, name)) in self.positions:
            return self.positions[name]
        if name in self.names:
            raise ValueError(f"Column {name!r} was left out of the model, so it has no node.")
        raise unknown("variable", name, self.positions)

    def with_nodes(self, nodes: Iterable[Variable]) -> "Schema":
        """Give the same columns other nodes."""
        return replace(self, nodes=tuple(nodes))

    def select(self, X: Table, owner: str) -> pd.DataFrame:
        """Find the needed columns in a table."""
        needed, by_name = self.needed_names, self.by_name
        if self.aliases and (table := as_frame(X))[1]:
            X = table[0].set_axis(pd.Index(self.own_names(table[0]), tupleize_cols=False), axis=1)
            needed, by_name = needed + self.parts_among(X), by_name or set(needed) <= set(X)
        return select_columns(X, self.names, needed, by_name, owner)

    def own_names(self, keys: Collection[Any]) -> list[Hashable]:
        """Replace each alias by its name, unless that is there too."""
        names = [self.aliases.get(key, key) for key in keys]
        return [key if name in keys else name for key, name in zip(keys, names, strict=True)]

    def parts_among(self, keys: Collection[Any]) -> list[Hashable]:
        """List the parts of dates that are given beside the columns, and so are not derived."""
        parts = (node.name for node in self.observed if node.name not in self._needed_set)
        return [name for name in parts if name in keys] if self.aliases else []

    def read(self, frame: pd.DataFrame, threads: int = 1) -> list[Column]:
        """Read the needed columns into the columns of their parts."""
        columns, n_needed = read_columns(frame, threads), len(self.needed)
        return read_parts(self.needed, columns[:n_needed]) + columns[n_needed:]

    def encode(self, columns: Sequence[Column], threads: int = 1) -> tuple[Codes, Unseen]:
        """Turn what `read` gives into codes of shape (attributes, rows)."""
        return encode(self.nodes, columns, threads)

    def read_row(self, row: Mapping[Any, Any]) -> Mapping[Any, Any]:
        """Do what `read` does for one row. An absent key stays absent."""
        if self.aliases:
            row = dict(zip(self.own_names(row), row.values(), strict=True))
        if not self._unplain:
            return row
        values = dict(row)
        for each in self._unplain:
            if each.name in row:
                values |= each.read_value(row[each.name])
        return values | {name: row[name] for name in self.parts_among(row)}

    def encode_rows(self, rows: Sequence[Mapping[Any, Any]]) -> tuple[Codes, Unseen]:
        """Do what `encode` does for a few rows from `read_row`, summing absent keys out."""
        lines, strays = [], dict[int, UnseenValues]()
        for row in rows:
            codes: list[Any] = [
                node.code(row[node.name]) if node.name in row else len(node.states)
                for node in self.observed
            ]
            for j, node in enumerate(self.observed if None in codes else ()):
                if codes[j] is None:
                    codes[j] = node.code_of_unseen
                    values = strays.setdefault(j, UnseenValues(node, [])).values
                    values += [row[node.name]] * (row[node.name] not in values)
            lines.append(codes + [groups[codes[fine]] for fine, groups in self._bands])
        return np.array(lines, self.code_type).T.copy(), [strays[j] for j in sorted(strays)]

    def with_known_keys(self, row: Mapping[Any, Any]) -> Mapping[Any, Any]:
        """Respell keys that are absent columns but for case or spacing, and name near misses."""
        if row.keys() >= self._needed_set:
            return row
        expected = {*self.names, self.target.name, *self.aliases, *self.aliases.values()}
        if not (spare := tuple(key for key in row if key not in expected)):
            return row
        absent = tuple(name for name in self.needed_names if name not in row)
        if names := _respelt(absent, spare):
            return self.with_known_keys({names.get(key, key): row[key] for key in row})
        if message := _misspelling(absent, spare, len(absent) == len(self.needed)):
            warn(message)
        return row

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
def _respelt(absent: tuple[Hashable, ...], spare: tuple[Hashable, ...]) -> dict[Any, Hashable]:
    places = zip(spare, places_among(spare, absent), strict=True)
    return {key: absent[place] for key, place in places if place >= 0}


@lru_cache(maxsize=256)
def _misspelling(absent: tuple[Hashable, ...], spare: tuple[Hashable, ...], lacks_all: bool) -> str:
    near = {key: hint for key in spare if (hint := suggestion(key, absent))}
    for key, hint in near.items():
        others = f" So are {listing(list(near)[1:])}." if len(near) > 1 else ""
        return f"The row's key {key!r} is no column of the model, and is ignored.{others}{hint}"
    if lacks_all:
        return f"None of the row's keys is a column of the model, which reads {listing(absent)}."
    return ""


def with_bands(schema: Schema, groups: Mapping[int, Sequence[int]]) -> Schema:
    """Add a band for each of some nodes, given the band's state, from 0, for each of the node's."""
    taken, bands = {*schema.names, *schema.positions}, []
    for fine, own in groups.items():
        variable, band = schema.nodes[fine], Band(fine, tuple(map(int, own)))
        members: list[list[int]] = [[] for _ in range(max(band.groups) + 1)]
        for state, group in enumerate(band.groups):
            members[group].append(state)
        labels: list[object] = []
        for states in members:
            labels.append(unused(group_label(variable, states), labels))
        bands.append(Variable(unused(f"{variable.name} band", taken), tuple(labels), band=band))
        taken.add(bands[-1].name)
    return schema.with_nodes([*schema.nodes, *bands])


def group_label(variable: Variable, states: list[int]) -> str:
    """Name some of a variable's states together."""
    texts = [printable(variable.states[state]) for state in states]
    if len(states) > 1 and states[-1] < variable.n_ordered:
        if isinstance(variable.states[0], str):  # bins, which show their bounds
            return f"{texts[0].split(', ')[0]}, {texts[-1].split(', ')[1]}"
        return f"{texts[0]} to {texts[-1]}"
    rest = f" and {len(texts) - _MOST_NAMED} more" if len(texts) > _MOST_NAMED else ""
    return " or ".join(texts[:_MOST_NAMED]) + rest
