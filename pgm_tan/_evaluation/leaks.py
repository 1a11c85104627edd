"""Looking for a column that leaks the class. A strong honest column looks the same."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from pgm_tan._data.schema.schema import group_label
from pgm_tan._data.schema.variables import Variable
from pgm_tan._evaluation.record import Check
from pgm_tan._support.messages import listing, warn
from pgm_tan._support.types import Bools, Floats
from pgm_tan.metrics._auc import multiclass_auc

LEAKING_AUC = 0.95
_FEWEST_ROWS, _FEWEST_IN_STATE = 30, 10
# Values settle a class if they hold this share of its rows, and at most this share of others.
_LEAST_COVERED, _MOST_OTHERS = 0.2, 0.015
# They must also have so many times fewer rows of other classes than the base rate would give. For a
# class that most rows have anyway, that is multiplied by its odds.
_LEAST_RATIO = 25
_MOST_EDGES = 128  # of the ranges that are tried
_MOST_WARNINGS = 3


def leak(variable: Variable, table: np.ndarray, classes: Sequence[Any]) -> Iterator[Check]:
    """Check one node, given the rows of each value, then missing, shape (values + 1, classes)."""
    if table.sum() < _FEWEST_ROWS or np.count_nonzero(table.sum(axis=0) >= 10) < 2:
        return
    name, findings = variable.name, []
    if (auc := lone_auc(table)) >= LEAKING_AUC:
        findings.append(f"Column {name!r} alone gives the class away, with an AUC of {auc:.3f}.")
    if found := _settling(variable, table):
        states, c = found
        own, rows, all_own = table[states, c].sum(), table[states].sum(), table[:, c].sum()
        findings = findings or [f"Column {name!r} may give the class away."]
        findings.append(
            f"Of the {rows:,.0f} rows where it is {_in_words(variable, states)}, {own:,.0f} are "
            f"{classes[c]!r}, which is {own / all_own:.0%} of that class."
        )
    if findings:
        remedy = (
            "If it is filled in only once the outcome is known, refit without it "
            f"(--ignore {shlex.quote(str(name))}). Otherwise it is just a strong column."
        )
        yield Check("leak", " ".join(findings), remedy, name)


def warn_of_leaks(singles: Mapping[Variable, Floats], classes: Sequence[Any]) -> None:
    """Check every node, given its training counts of shape (classes, slots)."""
    found: list[Check] = []
    for variable, counts in singles.items():
        table = np.add.reduceat(counts, np.arange(variable.code_of_missing + 1), axis=1).T
        found += leak(variable, table, classes)
    for check in found[:_MOST_WARNINGS]:
        warn(f"{check.finding} {check.remedy}")
    if others := [check.column for check in found[_MOST_WARNINGS:]]:
        warn(f"So may {listing(others, 10)}. With so many, the classes may just lie far apart.")


def lone_auc(table: Floats) -> float:
    """Give the AUC of one column, from its counts of shape (states, classes).

    Each row is left out of its own state's rates, or many rare states would look like a leak.
    """
    states, classes = np.nonzero(table)
    others = table[states] - np.eye(table.shape[1])[classes] + table.sum(axis=0) / table.sum()
    rates = others / others.sum(axis=1, keepdims=True)
    return multiclass_auc(classes, rates, table[states, classes].astype(np.float64))


def _settling(variable: Variable, table: Floats) -> tuple[Bools, int] | None:
    """Try every range, all values together, and for each class the states that are nearly its."""
    places, sizes, totals = np.arange(len(table)), table.sum(axis=1), table.sum(axis=0)
    edges = np.unique(np.linspace(0, variable.n_ordered, _MOST_EDGES).round())
    lows, highs = (edges[ends][:, None] for ends in np.triu_indices(len(edges), 1))
    pure = (0.95 * sizes <= table.T) & (sizes >= _FEWEST_IN_STATE) & (places >= variable.n_ordered)
    sets = np.vstack([places < len(table) - 1, pure, (lows <= places) & (places < highs)])
    own = sets @ table.astype(float)
    rows, odds = own.sum(axis=1, keepdims=True), totals / (totals.sum() - totals)
    others, by_chance = rows - own, rows / (1 + odds)
    settled = (own >= np.maximum(_FEWEST_ROWS, _LEAST_COVERED * totals)) & (
        others <= _MOST_OTHERS * rows
    )
    settled &= (others + 1) * _LEAST_RATIO * np.maximum(odds, 1) <= by_chance
    merits = np.where(settled, (own - 20 * others) / totals.clip(1), -np.inf)
    best, c = np.unravel_index(merits.argmax(), merits.shape)
    return (sets[best], int(c)) if settled.any() else None


def _in_words(variable: Variable, states: Bools) -> str:
    values = np.flatnonzero(states[:-1]).tolist()
    if states[:-1].all():
        return "filled in"
    binned = values and values[0] < variable.n_ordered and isinstance(variable.states[0], str)
    named = [f"{'in ' * bool(binned)}{group_label(variable, values)}"] if values else []
    return " or ".join(named + ["empty"] * int(states[-1]))
