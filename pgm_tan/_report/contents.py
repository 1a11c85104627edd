"""All that the report shows, as plain data. What is under ``data`` goes to the page's script."""

from typing import Any

import numpy as np

from pgm_tan._data.schema.date_parts import date_grammar
from pgm_tan._data.schema.schema import Schema
from pgm_tan._data.schema.variables import ANSWERS
from pgm_tan._data.spelling.numbers import number_grammar
from pgm_tan._evaluation.checks import DRIFTED_PSI
from pgm_tan._evaluation.record import Evaluation
from pgm_tan._evaluation.sections import sections
from pgm_tan._network.model.card import Card
from pgm_tan._network.model.card_text import (
    Printed,
    given_up,
    how_to_apply,
    outcome_of,
    percent,
    printed_blocks,
    printed_combinations,
    totals_table,
)
from pgm_tan._network.model.effects import importances
from pgm_tan._network.model.model import Model
from pgm_tan._network.views.captions import figure, in_words, quantity, state_labels, visible
from pgm_tan._network.views.diagram import links_of
from pgm_tan._network.views.templating import svg_diagram
from pgm_tan._report.live_network import live_network, why_not_live
from pgm_tan._report.matters import column_effects, column_importances
from pgm_tan._report.together import LEAST_FACTOR, acting_together
from pgm_tan._report.verdict import MOVED_PSI, drift_state, origin, verdict
from pgm_tan._support.messages import printable
from pgm_tan._version import __version__

_LEADING = 3  # columns that an answer names
_FULL_BAR = 2 * DRIFTED_PSI


def contents(model: Model, result: Evaluation, table_name: str | None) -> dict[str, Any]:
    """Gather the sections of the report on a model and its evaluation."""
    schema, shares = model.schema, importances(model).tolist()
    ranked, absence = column_importances(schema, shares), why_not_live(model)
    classes, positive = schema.target.states, schema.target.states.index(result.positive)
    links = [] if absence else links_of(model.network)
    pairs = acting_together(model, links, positive)
    return {
        "version": __version__,
        "target": visible(schema.target.name),
        "classes": state_labels(schema.target),
        "positive": state_labels(schema.target)[positive],
        "learner": model.learner,
        "n_columns": len(schema.needed),
        "rows": _rows(result),
        "table_name": table_name and visible(table_name),
        "labelled": bool(result.metrics),
        "verdict": verdict(result),
        "card": model.card and _card(model.card, schema),
        "absence": absence,
        "together": {"pairs": pairs, "factor": LEAST_FACTOR},
        "importances": ranked,
        "reliance": _reliance(ranked),
        "sections": [s._asdict() | {"table": s.table.to_dict("split")} for s in sections(result)],
        "drift": _drift(result),
        "origin": origin(model, result, table_name),
        "diagram": svg_diagram(model),
        "data": {
            "classes": state_labels(schema.target),
            "positive": positive,
            "importances": np.round(shares, 4).tolist(),
            "grammar": number_grammar(schema.layout.get("decimal") or ".")
            | {"answers": ANSWERS, "dates": date_grammar() if schema.has_dates else None},
            "network": None if absence else live_network(model.network, links, pairs),
            "effects": column_effects(model, result, shares),
            "curves": [_curves(result, label) for label in classes],
        },
    }


def _reliance(ranked: list[dict[str, Any]]) -> str:
    leading = [f"{own['name']} ({own['share']:.0%})" for own in ranked[:_LEADING] if own["share"]]
    return (
        f"The model relies most on {in_words(leading)}."
        if leading
        else "The model relies on no column."
    )


def _card(card: Card, schema: Schema) -> dict[str, Any]:
    target = schema.target
    titles = {printable(v.name): schema.title(n) for n, v in enumerate(card.nodes)}

    def written(lines: list[Printed]) -> list[dict[str, Any]]:
        return [x._asdict() | {"share": percent(x.share), "rate": percent(x.rate)} for x in lines]

    return {
        "outcome": outcome_of(card, target),
        "notes": how_to_apply(card, target),
        "blocks": {
            visible(titles[name]): written(lines) for name, lines in printed_blocks(card).items()
        },
        "combinations": written(printed_combinations(card)),
        "totals": [(total, percent(p)) for total, p in totals_table(card).itertuples(index=False)],
        "given_up": given_up(card),
    }


def _rows(result: Evaluation) -> str:
    """Count the rows that the figures rest on, and all rows if those are more."""
    labelled = int(result.class_counts.sum())
    if result._split is not None:
        return quantity(int(result._folds["n_test"].sum()), "row")
    if 0 < labelled < result.n_rows:
        return f"the {labelled:,} with a label among {result.n_rows:,} rows"
    return quantity(result.n_rows, "row")


def _curves(result: Evaluation, label: Any) -> dict[str, Any] | None:
    """Give one class's curves, unless no row or every row is of that class."""
    if (curves := result._curves.get(label)) is None or np.isnan(curves.auc):
        return None
    area = f"The area is {curves.auc:.3f}."
    if len(result._curves) > 2:
        area = (
            f"The area is {curves.auc:.3f}, against all other classes; the AUC is over their pairs."
        )
    elif f"{curves.auc:.3f}" != figure(result.metrics["auc"]):
        area = f"The area is {curves.auc:.3f} for all folds as one ranking; the AUC is their mean."
    points = curves.points.assign(threshold=curves.points["threshold"].clip(upper=1))
    return {
        "area": area,
        **points.round(6).to_dict("list"),
        "calibration": curves.by_tenth.round(6).to_dict("records"),
    }


def _drift_answer(lines: list[dict[str, Any]]) -> str:
    def those(state: str, verb: str) -> str:
        names = [line["name"] for line in lines if line["state"] == state]
        named = (
            names
            if len(names) <= _LEADING + 1
            else [*names[:_LEADING], f"{len(names) - _LEADING} more"]
        )
        has = "has" if len(names) == 1 else "have"
        return f"{len(names):,} of {len(lines):,} columns {has} {verb}: {in_words(named)}." * bool(
            names
        )

    if all(line["state"] == "unknown" for line in lines):
        return "The model keeps no counts, so its drift is not known."
    found = " ".join(filter(None, [those("drifted", "drifted"), those("moved", "moved a little")]))
    return found or f"No column has moved: each index is under {MOVED_PSI}, or within chance."


def _drift(result: Evaluation) -> dict[str, Any] | None:
    """Give the score's drift and each column's, the greatest first; None if none was measured."""
    if result.drift.empty:
        return None
    flagged = {check.column for check in result.checks if check.name == "drift"}
    table = result.drift.sort_values("psi", ascending=False, kind="stable")
    lines = [
        {
            "name": visible(name),
            "psi": figure(line.psi),
            "size": min(line.psi / _FULL_BAR, 1.0) if line.psi == line.psi else 0.0,
            "state": "drifted" if name in flagged else drift_state(line.psi, line.chance),
            "words": printable(result._moves[name]),
        }
        for name, line in zip(table.index, table.itertuples(), strict=True)
    ]
    return {
        "answer": _drift_answer(lines),
        "by_fold": result._split is not None,
        "score": figure(result.score_psi) if result.score_psi == result.score_psi else None,
        "moved": MOVED_PSI,
        "drifted": DRIFTED_PSI,
        "lines": sorted(lines, key=lambda line: line["state"] != "drifted"),
    }
