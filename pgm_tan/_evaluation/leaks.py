"""Looking for a column that leaks the class.

A column is suspected if it gives a class away, or some of its values do. A strong honest column
looks the same, but has others that are nearly as good. So a suspect is cleared by any column that
is about as good for that class, and is itself no suspect or has been cleared; or by
several other suspects that are.
"""

import shlex
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pgm_tan._data.schema.schema import Schema, group_label
from pgm_tan._data.schema.variables import Variable
from pgm_tan._evaluation.record import Check
from pgm_tan._support.messages import listing, warn
from pgm_tan._support.types import Bools, Floats
from pgm_tan.metrics._auc import multiclass_auc

LEAKING_AUC = 0.95
_FEWEST_ROWS, _FEWEST_IN_STATE = 30, 10
# Values give a class away if they hold this share of its rows, this share of their rows are of it,
# and they are so many times likelier in that class than in the others.
_LEAST_COVERED, _LEAST_PURITY, _LEAST_RATIO = 0.4, 0.8, 60
_COMMON_CLASS = 0.6  # of the rows; many an honest value all but settles so common a class
# Whether a column is filled in at all is the usual leak, and counts from this share of any class.
_LEAST_COVERED_BY_PRESENCE = 0.2
# Other values are about as good with these shares of that coverage and of that likelihood ratio.
_PEER_COVERED, _PEER_RATIO, _LEAST_PEER_RATIO = 0.6, 0.05, 5
_MANY = 3  # suspects that are about as good as each other, from which on the classes just lie apart
_MOST_EDGES = 128  # of the ranges that are tried
_MOST_WARNINGS = 3


class _Sets(NamedTuple):
    """Some sets of one attribute's states. The other fields have shape (sets, classes)."""

    states: Bools  # (sets, values + 1)
    own: Floats  # the rows of each class
    covered: Floats  # their share of that class
    ratios: Floats  # that share over the other classes' share


class _Suspect(NamedTuple):
    column: Hashable
    label: int
    covered: float
    ratio: float
    is_by_presence: bool
    finding: str


def leaks(schema: Schema, tables: Sequence[np.ndarray]) -> list[Check]:
    """Check each attribute, given its rows of each value, then missing: (values + 1, classes)."""
    totals = np.max([table.sum(axis=0) for table in tables], axis=0)
    if totals.sum() < _FEWEST_ROWS or np.count_nonzero(totals >= _FEWEST_IN_STATE) < 2:
        return []
    columns = [schema.names[owner] for owner in schema.owners[: len(tables)]]
    suspects = [s for node, table in enumerate(tables) for s in _suspects(schema, node, table)]
    if not suspects:
        return []
    peers = [set[Hashable]() for _ in suspects]
    for variable, column, table in zip(schema.observed, columns, tables, strict=True):
        sets = _sets(variable, table)
        for suspect, found in zip(suspects, peers, strict=True):
            found.update([column] if _is_about_as_good(sets, suspect) else [])
    strongest = sorted(_not_cleared(suspects, peers), key=lambda s: -round(s.covered, 9))
    findings: dict[Hashable, str] = {}
    for suspect in strongest:
        findings.setdefault(suspect.column, suspect.finding)
    return [Check("leak", finding, _remedy(name), name) for name, finding in findings.items()]


def warn_of_leaks(schema: Schema, singles: Mapping[Variable, Floats]) -> None:
    """Check every attribute, given its training counts of shape (classes, slots)."""
    tables = [
        np.add.reduceat(counts, np.arange(variable.code_of_missing + 1), axis=1).T
        for variable, counts in singles.items()
    ]
    found = leaks(schema.with_nodes(singles), tables)
    for check in found[:_MOST_WARNINGS]:
        warn(f"{check.finding} {check.remedy}")
    if others := [check.column for check in found[_MOST_WARNINGS:]]:
        warn(f"So may {listing(others, 10)}. With so many, the classes may just lie far apart.")


def _remedy(name: Hashable) -> str:
    return (
        "If it is filled in only once the outcome is known, refit without it "
        f"(--ignore {shlex.quote(str(name))}). Otherwise it is just a strong column."
    )


def lone_auc(table: Floats) -> float:
    """Give the AUC of one column, from its counts of shape (states, classes).

    Each row is left out of its own state's rates, or many rare states would look like a leak.
    """
    states, classes = np.nonzero(table)
    others = table[states] - np.eye(table.shape[1])[classes] + table.sum(axis=0) / table.sum()
    rates = others / others.sum(axis=1, keepdims=True)
    return multiclass_auc(classes, rates, table[states, classes].astype(np.float64))


def _sets(variable: Variable, table: Floats) -> _Sets:
    """Take every range, all values together, and for each class the states that are most its."""
    places, sizes, totals = np.arange(len(table)), table.sum(axis=1), table.sum(axis=0)
    edges = np.unique(np.linspace(0, variable.n_ordered, _MOST_EDGES).round())
    lows, highs = (edges[ends][:, None] for ends in np.triu_indices(len(edges), 1))
    unordered = (sizes >= _FEWEST_IN_STATE) & (places >= variable.n_ordered)
    pure = [(least * sizes <= table.T) & unordered for least in (0.95, _LEAST_PURITY, 0.5)]
    states = np.vstack([places < len(table) - 1, *pure, (lows <= places) & (places < highs)])
    own = states @ table.astype(float)
    others, covered = own.sum(axis=1, keepdims=True) - own, own / totals.clip(1)
    return _Sets(states, own, covered, covered * (totals.sum() - totals) / (others + 1))


def _suspects(schema: Schema, node: int, table: Floats) -> Iterator[_Suspect]:
    """Find, for each class, the values that give most of it away."""
    variable, column = schema.nodes[node], schema.names[schema.owners[node]]
    if not table.any():
        return
    sets, auc = _sets(variable, table), lone_auc(table)
    rows = sets.own.sum(axis=1, keepdims=True)
    values = sets.states[:, :-1][:, table[:-1].any(axis=1)]
    by_presence: Any = values.all(axis=1) | ~values.any(axis=1)
    is_common = table.sum(axis=0) > _COMMON_CLASS * table.sum()
    least = np.where(by_presence[:, None], _LEAST_COVERED_BY_PRESENCE, _LEAST_COVERED + is_common)
    fitting = (sets.own >= _FEWEST_ROWS) & (sets.covered >= least)
    fitting &= (sets.own >= _LEAST_PURITY * rows) & (sets.ratios >= _LEAST_RATIO)
    opening = f"Column {column!r} may give the class away."
    if auc >= LEAKING_AUC:
        opening = f"Column {column!r} alone gives the class away, with an AUC of {auc:.3f}."
        fitting = sets.ratios > 1
    # Coverage, less a price for each row of another class.
    merits = np.where(
        fitting, sets.covered * (1 - _LEAST_PEER_RATIO / sets.ratios.clip(1)), -np.inf
    )
    found = [(merits[:, c].argmax(), c) for c in np.flatnonzero(fitting.any(axis=0)).tolist()]
    if auc >= LEAKING_AUC:  # which is one finding, about the class that it settles best
        found = sorted(found, key=lambda place: -sets.ratios[place])[:1]
    for best, c in found:
        where = _in_words(variable, sets.states[best])
        subject = "it" if variable.name == column else f"its {schema.part_of(node)}"
        finding = (
            f"{opening} Of the {rows[best, 0]:,.0f} rows where {subject} is {where}, "
            f"{sets.own[best, c]:,.0f} are {schema.target.states[c]!r}, which is "
            f"{sets.covered[best, c]:.0%} of that class."
        )
        yield _Suspect(
            column, c, sets.covered[best, c], sets.ratios[best, c], by_presence[best], finding
        )


def _is_about_as_good(sets: _Sets, suspect: _Suspect) -> bool:
    covers = sets.covered[:, suspect.label] >= _PEER_COVERED * suspect.covered
    least = max(_LEAST_PEER_RATIO, _PEER_RATIO * suspect.ratio)
    return bool((covers & (sets.ratios[:, suspect.label] >= least)).any())


def _not_cleared(suspects: list[_Suspect], peers: list[set[Hashable]]) -> list[_Suspect]:
    """Columns that give away equally many rows may record one event, and do not count as many."""
    left = []
    for suspect, own in zip(suspects, peers, strict=True):
        counts = {
            (s.covered, s.ratio) for s in suspects if s.label == suspect.label and s.column in own
        }
        if suspect.is_by_presence or len(counts) < _MANY:
            left.append((suspect, own))
    count = 0
    while len(left) != count:
        count, open_ = len(left), {(suspect.column, suspect.label) for suspect, _ in left}
        left = [(s, own) for s, own in left if all((peer, s.label) in open_ for peer in own)]
    return [suspect for suspect, _ in left]


def _in_words(variable: Variable, states: Bools) -> str:
    values = np.flatnonzero(states[:-1]).tolist()
    if states[:-1].all():
        return "filled in"
    binned = values and values[0] < variable.n_ordered and isinstance(variable.states[0], str)
    named = [f"{'in ' * bool(binned)}{group_label(variable, values)}"] if values else []
    return " or ".join(named + ["missing"] * int(states[-1]))
