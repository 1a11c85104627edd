"""What matters: each column's importance, and its effect beside what the rows show."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pgm_tan._data.schema.schema import Schema
from pgm_tan._data.schema.variables import MISSING_LABEL, Variable
from pgm_tan._evaluation.record import Evaluation
from pgm_tan._network.model.effects import coarser_states, effect
from pgm_tan._network.model.model import Model
from pgm_tan._network.views.captions import (
    calendar_order,
    edge_labels,
    is_whole,
    shows_bounds,
    state_labels,
    visible,
)
from pgm_tan._support.limits import TooManyCells
from pgm_tan._support.types import Floats

_MOST_BINS = 6  # a column with more bins is drawn as a curve, not as a table
_MOST_LINES = 11  # beyond these, the other categories are listed only on request
_FEWEST_ROWS = 5  # of such a category, for its rate; a rarer one's might show a row
_COMMONEST = 5  # of the lines; the rest go to the strongest effects


def column_importances(schema: Schema, shares: Sequence[float]) -> list[dict[str, Any]]:
    """List the columns that have a node, the most important first."""
    used = sorted(sorted(set(schema.owners)), key=lambda column: -shares[column])
    return [{"name": visible(schema.names[column]), "share": shares[column]} for column in used]


def column_effects(
    model: Model, result: Evaluation, shares: Sequence[float]
) -> list[dict[str, Any]]:
    """Describe each node but the bands, those of the most important columns first."""
    schema = model.schema
    nodes = sorted(range(len(schema.observed)), key=lambda node: -shares[schema.owners[node]])
    variables = [schema.nodes[node] for node in nodes]
    variables = [v for v in variables if model.is_pooled or len(v.states) > 1]
    try:
        effects = [_log_odds(model, variable) for variable in variables]
    except TooManyCells:  # so dense a network has no exact marginals to average over
        effects = [np.empty((0, 0))] * len(variables)
    return [
        _describe(v, is_whole(schema, schema.positions[v.name]), result._states[v.name], own)
        | _heading(schema, schema.positions[v.name])
        for v, own in zip(variables, effects, strict=True)
    ]


def _heading(schema: Schema, node: int) -> dict[str, Any]:
    column = schema.owners[node]
    part = schema.part_of(node) if schema.fields[column].date_order else None
    return {"column": column, "name": visible(schema.names[column]), "part": part}


def _log_odds(model: Model, variable: Variable) -> Floats:
    """Give the effects by the states that rows were counted in. An ensemble's own are finer."""
    (merged,), log_odds, shares = effect(model, [variable.name])
    if merged.cuts == variable.cuts:
        return log_odds.to_numpy()
    states = coarser_states(merged, variable)
    totals = log_odds.mul(shares, axis=0).groupby(states).sum()
    return totals.div(shares.groupby(states).sum(), axis=0).to_numpy()


def _describe(
    variable: Variable, whole: bool, counts: np.ndarray, effects: Floats
) -> dict[str, Any]:
    """Give a curve's ``bins`` and a table's ``lines``. Counts are as in `Evaluation._states`."""
    n_values, rows = variable.code_of_missing, counts.sum(axis=1)
    labels = [*state_labels(variable, whole)[:n_values], MISSING_LABEL, "unseen in training"]

    def line(state: int, fewest_rows: int = 0) -> dict[str, Any]:
        known = state < len(effects) and state not in variable.unseen
        return {
            "label": labels[state],
            "rows": int(rows[state]),
            "counts": (counts[state, :-2] * (rows[state] >= fewest_rows)).tolist(),
            "effects": effects[state].round(2).tolist() if known else None,
        }

    n_bins = variable.n_ordered if variable.n_ordered > _MOST_BINS else 0
    if variable.cuts is None and n_values > _MOST_LINES + 1:
        shown, rest = _leading(rows[:n_values], effects[:n_values])
    else:
        states = (calendar_order(variable) or range(n_values))[n_bins:n_values]
        shown, rest = [s for s in states if rows[s] or s < len(variable.values)], []
    extra = [s for s in (n_values, n_values + 1) if rows[s] or s < len(variable.states)]
    return {
        "cuts": variable.cuts if n_bins else None,
        "whole": whole,
        "dates": edge_labels(variable) if variable.dated and shows_bounds(variable) else None,
        "bins": list(map(line, range(n_bins))),
        "lines": list(map(line, [*shown, *extra])),
        "rest": [line(state, _FEWEST_ROWS) for state in rest],
    }


def _leading(rows: np.ndarray, effects: Floats) -> tuple[list[int], list[int]]:
    """Part the commonest categories and those of the strongest effects from all others."""
    by_rows = np.argsort(-rows, kind="stable")
    sizes = np.abs(effects).max(axis=1) if len(effects) else np.zeros(len(rows))
    rarer = by_rows[_COMMONEST:]
    order = [
        *by_rows[:_COMMONEST].tolist(),
        *rarer[np.argsort(-sizes[rarer], kind="stable")].tolist(),
    ]
    return order[:_MOST_LINES], order[_MOST_LINES:]
