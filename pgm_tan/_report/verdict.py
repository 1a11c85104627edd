"""A model's evaluation in a few plain sentences, and what it was learned from."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pgm_tan._evaluation.drift import training_rows
from pgm_tan._evaluation.record import Evaluation
from pgm_tan._network.model.description import columns_left_out
from pgm_tan._network.model.model import Model
from pgm_tan._network.views.captions import figure, in_words, quantity, visible
from pgm_tan._support.messages import printable

MOVED_PSI = 0.1
_ALARMS = {  # the checks that decide the headline, the gravest first
    "no_ranking": "Do not rely on this model: it may rank these rows no better than chance.",
    "leak": "These figures may be too good to be true.",
    "worse_than_base_rate": "Use this model's ranking, but not its probabilities.",
}
_HOW_TO_KNOW = "Report on rows that it never saw, or use pgm-tan fit --report."
_WEAK_AUC = 0.6
_WITHOUT_EFFECT = ("n_jobs", "verbose")


def verdict(result: Evaluation) -> dict[str, Any]:
    """Give a headline, some sentences, how far to trust them, the figures and the checks."""
    basis = _basis(result)
    return {
        "headline": _headline(result, basis["kind"]),
        "sentences": list(_sentences(result)),
        "basis": basis,
        "figures": _figures(result) if result.metrics else [],
        "checks": list(_checks(result)),
    }


def _basis(result: Evaluation) -> dict[str, str]:
    """Say whether the rows were new to the model."""
    if result._split is not None:
        kind, title = "honest", "These figures are out-of-fold."
        text = f"They come from {printable(result._split)}."
    elif result._are_training_rows:
        kind, title = "training", "These look like the training rows."
        text = f"A model does better on the rows that it learned from. {_HOW_TO_KNOW}"
    else:
        kind, title = "unknown", "This report cannot know that the rows are new."
        text = "If the model learned from any of them, the figures are optimistic."
    return {"kind": kind, "title": title, "text": text}


def _headline(result: Evaluation, basis: str) -> str:
    found = {check.name for check in result.checks}
    if not result.metrics:
        moved = "have" if found & {"drift", "score_drift"} else "have not"
        if result.drift["psi"].isna().all():
            return "These rows have no labels, and the model no counts to compare them with."
        states = map(drift_state, result.drift["psi"], result.drift["chance"])
        if moved == "have not" and "moved" in states:
            return "These rows have moved a little from those that the model learned from."
        return f"These rows {moved} drifted from those that the model learned from."
    alarms = [name for name in _ALARMS if name in found]
    is_weak = result.metrics["auc"] < _WEAK_AUC and result.metrics["auc_low"] > 0.5
    if is_weak and not {"no_ranking", "leak"} & found:
        return "This model barely beats chance on these rows."
    if alarms:
        return _ALARMS[alarms[0]]
    if np.isnan(result.metrics["auc_low"]):
        return "These rows are too few, or too alike in class, to judge the model by."
    if basis == "training":
        return "The model fits its own rows. Whether it holds on new ones is not known."
    if found:
        return "The model beats chance on these rows, but mind the checks."
    return "The model holds on these rows."


def drift_state(psi: float, chance: float) -> str:
    """Judge a column for which no check has failed."""
    if psi != psi:
        return "unknown"
    if psi <= MOVED_PSI:
        return "stable"
    return "moved" if psi > chance else "unclear"


def _sentences(result: Evaluation) -> Iterator[str]:
    metrics, label = result.metrics, visible(result.positive)
    name = visible(result.class_counts.name)
    if not metrics:
        yield f"They have no labels in a column {name}, so how well it predicts is not known."
    if not metrics or np.isnan(metrics["auc"]):
        return
    pair = "two rows of different classes"
    if len(result.class_counts) == 2:
        first, second = map(visible, result.class_counts.index)
        pair = f"a row where {name} is “{first}” and one where it is “{second}”"
    yield f"Given {pair}, it puts them in the right order {_share(metrics['auc'])} of the time."
    if len(result.gains):
        top = result.gains.iloc[0]
        yield (
            f"The tenth of the rows where it finds {name} likeliest to be “{label}” holds "
            f"{_share(top['gain'])} of all such, {top['lift']:.1f} times what chance would."
        )
    yield (
        f"Its probabilities are {100 * metrics['calibration_error']:.1f} percentage points from "
        "the observed rates, on average."
    )


def _share(value: float) -> str:
    return "over 99%" if 0.995 <= value < 1 else f"{value:.0%}"


def _figures(result: Evaluation) -> list[dict[str, str]]:
    shown = {name: figure(value) for name, value in result.metrics.items()}
    shares = result.class_counts / result.class_counts.sum()
    rate = shares.iloc[shares.index.tolist().index(result.positive)]
    twice = ", so twice scikit-learn's" * (len(shares) == 2)
    figures = [
        ("AUC", shown["auc"], "95% interval {auc_low} to {auc_high}".format(**shown)),
        ("Gini", shown["gini"], "twice the AUC, less 1"),
        (
            "KS",
            shown["ks"],
            f"the largest difference between “{visible(result.positive)}” and the rest",
        ),
        ("Log loss", shown["log_loss"], f"base rate {shown['base_log_loss']}; lower is better"),
        (
            "Brier score",
            shown["brier"],
            f"base rate {shown['base_brier']}; summed over the classes{twice}",
        ),
        (
            "Average precision",
            shown["average_precision"],
            f"base rate {rate:.3f}, for “{visible(result.positive)}”",
        ),
        (
            "Accuracy",
            f"{result.metrics['accuracy']:.1%}",
            f"of the likeliest class; always the commonest {shares.max():.1%}",
        ),
    ]
    return [dict(zip(("name", "value", "beside"), each, strict=True)) for each in figures]


def _checks(result: Evaluation) -> Iterator[dict[str, Any]]:
    """Give each kind of check once. The gravest come first."""
    names = dict.fromkeys(check.name for check in result.checks)
    for name in sorted(names, key=lambda name: name not in _ALARMS):
        alike = [check for check in result.checks if check.name == name]
        yield {
            "grave": name in _ALARMS,
            "findings": [printable(check.finding) for check in alike],
            "remedies": list(dict.fromkeys(printable(check.remedy) for check in alike)),
        }


def origin(model: Model, result: Evaluation, table_name: str | None) -> dict[str, Any]:
    """Give the facts of a model's training, each by its name, and its options."""
    schema = model.schema
    cells = sum(table.size for network in model.networks for table in network.dag.tables)
    shape = quantity(len(model.networks), "network")
    if not model.is_pooled:
        pairs = {
            frozenset(schema.owners[schema.positions[end]] for end in arc)
            for arc in model.network.arcs()
        }
        shape += f" with {quantity(sum(len(pair) == 2 for pair in pairs), 'arc')} between columns"
    rows, classes = training_rows(model), list(map(visible, schema.target.states))
    facts = {
        "Learner": model.learner,
        "Learned from": "Not recorded" if rows is None else quantity(round(rows), "row"),
        "Related rows": printable(model.units.sentence) if model.units else "",
        "Class": f"{visible(schema.target.name)}: {in_words(classes, 'or')}",
        "Columns used": in_words(list(map(visible, schema.needed_names))),
        "Columns left out": in_words(list(map(visible, columns_left_out(schema)))),
        "Size": f"{shape}, and {cells:,} cells in all tables",
    }
    if result._split is not None and table_name:
        facts["Learned from"] += f" of {visible(table_name)}"
    given = sorted(model.options.items(), key=lambda option: option[1] is None)
    options = [
        f"{name}={visible(repr(value))}" for name, value in given if name not in _WITHOUT_EFFECT
    ]
    return {"facts": {name: fact for name, fact in facts.items() if fact}, "options": options}
