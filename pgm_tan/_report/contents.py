"""All that the report shows, as plain data. What is under ``data`` goes to the page's script."""

from typing import Any

import numpy as np

from pgm_tan._evaluation.checks import DRIFTED_PSI
from pgm_tan._evaluation.figures import ClassCurves
from pgm_tan._evaluation.record import Evaluation
from pgm_tan._model.card import Card
from pgm_tan._model.card_text import given_up, how_to_apply, percent, rule_in_words, totals_table
from pgm_tan._model.importance import importances
from pgm_tan._model.model import Model
from pgm_tan._report.live_network import live_network, why_not_live
from pgm_tan._report.matters import column_effects, column_importances
from pgm_tan._report.verdict import origin, verdict
from pgm_tan._schema.variables import Variable
from pgm_tan._version import __version__
from pgm_tan._views.captions import figure, state_labels, visible
from pgm_tan._views.diagram import diagram, links_of

_MOVED_PSI = 0.1
_FULL_BAR = 2 * DRIFTED_PSI


def contents(model: Model, result: Evaluation, table_name: str | None) -> dict[str, Any]:
    """Gather the sections of the report on a model and its evaluation."""
    schema, shares = model.schema, importances(model).tolist()
    ranked, absence = column_importances(schema, shares), why_not_live(model)
    links = [] if model.is_pooled else links_of(model.network)
    classes = schema.target.states
    return {
        "version": __version__,
        "target": visible(schema.target.name),
        "classes": state_labels(schema.target),
        "learner": model.learner,
        "n_columns": len(schema.needed),
        "n_rows": result.n_rows if result._split is None else int(result._folds["n_test"].sum()),
        "table_name": table_name and visible(table_name),
        "labelled": bool(result.metrics),
        "verdict": verdict(model, result, [each["name"] for each in ranked if each["share"]]),
        "card": model.card and _card(model.card, schema.target),
        "absence": absence,
        "importances": ranked,
        "drift": _drift(result),
        "origin": origin(model, result, table_name),
        "diagram": None if model.is_pooled else diagram(model.network, links),
        "data": {
            "classes": state_labels(schema.target),
            "positive": classes.index(result.positive),
            "importances": np.round(shares, 4).tolist(),
            "network": None if absence else live_network(model.network, links),
            "effects": column_effects(model, result, shares),
            "curves": [_curves(result._curves.get(label)) for label in classes],
        },
    }


def _card(card: Card, target: Variable) -> dict[str, Any]:
    """Give a scorecard's lines. Each that begins another column's rules is a ``first``."""
    columns = [rule.conditions[0].name for rule in card.rules]
    lines = [
        {
            "words": rule_in_words(card, rule, "*"),
            "first": not k or columns[k] != columns[k - 1],
            "points": rule.points,
            "share": percent(rule.share),
            "rate": percent(rule.rate),
        }
        for k, rule in enumerate(card.rules)
    ]
    return {
        "label": visible(target.states[card.scale.positive]),
        "notes": how_to_apply(card, target),
        "rules": lines,
        "totals": [(total, percent(p)) for total, p in totals_table(card).itertuples(index=False)],
        "given_up": given_up(card),
    }


def _curves(curves: ClassCurves | None) -> dict[str, Any] | None:
    """Give one class's curves, unless no row or every row is of that class."""
    if curves is None or np.isnan(curves.auc):
        return None
    points = curves.points.assign(threshold=curves.points["threshold"].clip(upper=1))
    return {
        "auc": curves.auc,
        **points.round(6).to_dict("list"),
        "calibration": curves.calibration.round(4).to_dict("records"),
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
            "state": "drifted" if name in flagged else _state(line.psi, line.chance),
            "shares": list(map(_share, (line.gaps, line.training_gaps, line.unseen, line.outside))),
        }
        for name, line in zip(table.index, table.itertuples(), strict=True)
    ]
    return {
        "by_fold": result._split is not None,
        "score": figure(result.score_psi) if result.score_psi == result.score_psi else None,
        "moved": _MOVED_PSI,
        "drifted": DRIFTED_PSI,
        "lines": sorted(lines, key=lambda line: line["state"] != "drifted"),
    }


def _share(share: float) -> str:
    return "0%" if share == 0 else "<0.1%" if share < 0.0005 else figure(share, ".1%")


def _state(psi: float, chance: float) -> str:
    if psi != psi:
        return "unknown"
    if psi <= _MOVED_PSI:
        return "stable"
    return "moved" if psi > chance else "unclear"
