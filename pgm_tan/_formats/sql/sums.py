"""The sweep of `inference.posteriors` in SQL, over the columns ``x<node>`` that hold the codes.

Each node adds some columns. ``t`` is its table of logarithms, flat, and ``k`` the row's cell there.
Where the node is missing and something below it is observed, ``m`` holds its sums, for each class
and joint state of its missing parents. ``w`` is the number of states that a parent has left open.
Arithmetic on NULL gives NULL, so a term that belongs elsewhere drops out by itself.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pgm_tan._formats.sql.dialects import Dialect, Expressions, added, case, first_of
from pgm_tan._network.inference.chordal import ChordalNetwork, children_of, log_of
from pgm_tan._support.types import Floats

LOG_OF_ZERO = -1e30  # finite, so that a difference of two is no NaN


@dataclass(frozen=True)
class Sweep:
    """The expressions that lead from a row's codes to its log joint with each class."""

    dialect: Dialect
    network: ChordalNetwork

    def tables(self) -> Expressions:
        """Write the tables, which are the same for every row."""
        numbered = enumerate(self.network.tables)
        return {f"t{node}": self.dialect.numbers(_logs(table)) for node, table in numbered}

    def steps(self) -> list[Expressions]:
        """Write the other columns, from the leaves up. A step needs only earlier ones."""
        heights, start = dict[int, int](), {}
        for node in reversed(self.network.order):
            heights[node] = max((heights[child] + 1 for child in self._children[node]), default=0)
            family = (*self.network.parents[node], node)
            codes = {member: self.dialect.quick_code.format(f"x{member}") for member in family}
            start[f"k{node}"] = f"CAST({self._place(node, codes)} AS BIGINT)"
        if self.dialect.needs_few_steps:
            return [start, {"with_missing": self._in_one_step()}]
        sums = (
            {f"m{node}": self._sums(node) for node in heights if heights[node] == height}
            for height in range(1, max(heights.values()) + 1)
        )
        return [start, *sums]

    def log_joint(self, label: int) -> str:
        """Add up all families, which is quick and NULL if a value is missing; or else sum out."""
        whole = [
            self._prior(label),
            *(self._cell(node, label) for node in range(len(self._children))),
        ]
        in_one = self.dialect.needs_few_steps
        return first_of(
            added(whole), f"with_missing[{label + 1}]" if in_one else self._with_missing(label)
        )

    def _with_missing(self, label: int) -> str:
        """Add up the complete families, and the sums of the nodes whose parents are observed."""
        terms = (
            first_of(self._cell(node, label), self._sum(node, str(label), parents), "0")
            for node, parents in enumerate(self.network.parents)
        )
        return added([self._prior(label), *terms])

    def _in_one_step(self) -> str:
        """Sum out in one subquery, where each node's sums are a table of one cell."""
        inner = [node for node in reversed(self.network.order) if self._children[node]]
        sums = ", ".join(
            f"m{node} (v) AS MATERIALIZED (SELECT {self._sums(node)})" for node in inner
        )
        joints = ", ".join(map(self._with_missing, range(len(self.network.prior))))
        has_missing = " OR ".join(f"x{node} IS NULL" for node in self.network.order)
        return case((has_missing, f"({'WITH ' * bool(inner)}{sums} SELECT ARRAY[{joints}])"))

    def _prior(self, label: int) -> str:
        return self.dialect.literal(_logs(self.network.prior)[label])

    def _cell(self, node: int, label: int) -> str:
        return f"t{node}[k{node}{f' + {label * self.network.tables[node][0].size}' * (label > 0)}]"

    def _sums_of(self, node: int) -> str:
        return f"(SELECT v FROM m{node})" if self.dialect.needs_few_steps else f"m{node}"

    @cached_property
    def _children(self) -> list[list[int]]:
        return children_of(self.network.parents)

    def _sums(self, node: int) -> str:
        """Sum a node out of its own table, and of each child whose latest missing parent it is."""
        parents, children = self.network.parents[node], self._children[node]
        widths = {p: case((f"x{p} IS NULL", self._n_states(p)), otherwise=1) for p in parents}
        digits, rest = {}, "n"
        for parent in reversed(parents):
            digits[f"w{parent}"], digit = widths[parent], f"MOD({rest}, {widths[parent]})"
            digits[f"i{parent}"], digits[f"x{parent}"] = digit, first_of(f"x{parent}", digit)
            rest += f" {self.dialect.quotient} {widths[parent]}"
        terms = [self._term(node, member) for member in (node, *children)]
        total = self.dialect.log_sum.format(count=self._n_states(node), body=added(terms))
        count = " * ".join([str(len(self.network.prior)), *widths.values()])
        below = [f"x{c}" for c in children] + [
            self._sums_of(c) for c in children if self._children[c]
        ]
        needed = f"x{node} IS NULL AND ({_present(below, 'OR')})"
        return case((needed, self.dialect.over(count, {**digits, "c": rest}, total)))

    def _term(self, node: int, owner: int) -> str:
        """What the node itself or a child adds, with the node in state ``i``, its parents ``s``."""
        states = {parent: f"s.x{parent}" for parent in self.network.parents[node]} | {node: "i"}
        size = self.network.tables[owner][0].size
        cell = f"t{owner}[s.c * {size} + {self._place(owner, states)}]"
        if owner == node:
            return cell
        place, family = "s.c", self.network.parents[owner]
        for parent in (parent for parent in family if parent in states):
            digit = (
                f"{self._n_states(node)} + i" if parent == node else f"s.w{parent} + s.i{parent}"
            )
            place = f"({place} * {digit})"
        later = [parent for parent in family if parent not in states]
        return first_of(cell, self._sum(owner, place, later), "0")

    def _place(self, node: int, states: Mapping[int, str]) -> str:
        """Number a cell of one class from 1, at some given states and otherwise at the row's."""
        terms, stride = ["1"], 1
        for member in reversed((*self.network.parents[node], node)):
            terms.append(states.get(member, f"x{member}") + f" * {stride}" * (stride > 1))
            stride *= self._n_states(member)
        return added(terms)

    def _sum(self, node: int, place: str, observed: Sequence[int]) -> str:
        """Look up a node's sums, provided that some of its parents are observed."""
        if not self._children[node]:
            return "NULL"
        found = f"{self._sums_of(node)}[{place} + 1]"
        return case((_present((f"x{p}" for p in observed), "AND"), found)) if observed else found

    def _n_states(self, node: int) -> int:
        return self.network.tables[node].shape[-1]


def _logs(probabilities: Floats) -> list[float]:
    return np.maximum(log_of(probabilities), LOG_OF_ZERO).ravel().tolist()


def _present(columns: Iterable[str], joined_by: str) -> str:
    return f" {joined_by} ".join(f"{column} IS NOT NULL" for column in columns)
