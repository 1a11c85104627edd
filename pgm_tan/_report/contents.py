"""All that the report shows, as plain data. What is under ``data`` goes to the page's script."""

from typing import Any

import numpy as np

from pgm_tan._data.schema.variables import ANSWERS, Variable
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
from pgm_tan._network.views.captions import figure, quantity, state_labels, visible
from pgm_tan._network.views.diagram import Link, links_of
from pgm_tan._network.views.templating import svg_diagram
from pgm_tan._report.live_network import live_network, why_not_live
from pgm_tan._report.matters import column_effects, column_importances
from pgm_tan._report.verdict import MOVED_PSI, drift_state, origin, verdict
from pgm_tan._support.messages import printable
from pgm_tan._version import __version__

_MOST_PAIRS = 3
_FULL_BAR = 2 * DRIFTED_PSI


def contents(model: Model, result: Evaluation, table_name: str | None) -> dict[str, Any]:
    """Gather the sections of the report on a model and its evaluation."""
    schema, shares = model.schema, importances(model).tolist()
    ranked, absence = column_importances(schema, shares), why_not_live(model)
    links = [] if model.is_pooled else links_of(model.network)
    classes, cutting = schema.target.states, bool(model.card) or "cost" in result.cutoffs
    return {
        "version": __version__,
        "target": visible(schema.target.name),
        "classes": state_labels(schema.target),
        "learner": model.learner,
        "n_columns": len(schema.needed),
        "rows": _rows(result),
        "table_name": table_name and visible(table_name),
        "labelled": bool(result.metrics),
        "verdict": verdict(model, result, [each["name"] for each in ranked if each["share"]]),
        "card": model.card and _card(model.card, schema.target),
        "absence": absence,
        "together": "" if absence else _together(model, links),
        "importances": ranked,
        "sections": [
            each._asdict()
            | {"table": each.table.to_dict("split"), "asked": each.key != "cutoffs" or cutting}
            for each in sections(result)
        ],
        "drift": _drift(result),
        "origin": origin(model, result, table_name),
        "diagram": svg_diagram(model),
        "data": {
            "classes": state_labels(schema.target),
            "positive": classes.index(result.positive),
            "importances": np.round(shares, 4).tolist(),
            "grammar": number_grammar(schema.layout.get("decimal") or ".") | {"answers": ANSWERS},
            "network": None if absence else live_network(model.network, links),
            "effects": column_effects(model, result, shares),
            "curves": [_curves(result, label) for label in classes],
        },
    }


def _card(card: Card, target: Variable) -> dict[str, Any]:
    def written(lines: list[Printed]) -> list[dict[str, Any]]:
        return [x._asdict() | {"share": percent(x.share), "rate": percent(x.rate)} for x in lines]

    return {
        "outcome": outcome_of(card, target),
        "notes": how_to_apply(card, target),
        "blocks": {name: written(lines) for name, lines in printed_blocks(card).items()},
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


def _together(model: Model, links: list[Link]) -> str:
    """Name the pairs of columns that act together most strongly."""
    names = [visible(node.name) for node in model.schema.nodes]
    pairs = [f"{names[link.parent]} with {names[link.child]}" for link in links if link.odds]
    if not pairs:
        return "No two columns act together: each adds its own effect to the log odds."
    weaker = f" There are {quantity(len(pairs) - _MOST_PAIRS, 'weaker pair')}." * (
        len(pairs) > _MOST_PAIRS + 1
    )
    shown = pairs[: _MOST_PAIRS if weaker else None]
    return f"Acting together, so that one changes what the other means: {'; '.join(shown)}.{weaker}"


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
            "words": _movement(line, printable(result._moves[name])),
        }
        for name, line in zip(table.index, table.itertuples(), strict=True)
    ]
    return {
        "by_fold": result._split is not None,
        "score": figure(result.score_psi) if result.score_psi == result.score_psi else None,
        "moved": MOVED_PSI,
        "drifted": DRIFTED_PSI,
        "lines": sorted(lines, key=lambda line: line["state"] != "drifted"),
    }


def _movement(line: Any, moved: str) -> str:
    """Say what has moved in a column, from what to what."""
    missing = f"Missing values went from {percent(line.training_gaps)} to {percent(line.gaps)}."
    words = [
        moved,
        missing * (abs(line.gaps - line.training_gaps) >= 0.01),
        f"{percent(line.unseen)} of the rows have a new value." * (line.unseen > 0),
        f"{percent(line.outside)} lie outside the range of training." * (line.outside >= 0.01),
    ]
    return " ".join(filter(None, words))
