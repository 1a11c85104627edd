"""What was learned from what, with which options."""

from typing import Any

from pgm_tan._evaluation.record import Evaluation
from pgm_tan._model.description import columns_left_out
from pgm_tan._model.model import Model
from pgm_tan._views.captions import counted, in_words, visible

_MOST_NAMED = 30
_LONGEST_OPTION = 300
_WITHOUT_EFFECT = ("n_jobs", "verbose")


def origin(model: Model, result: Evaluation, table_name: str | None) -> dict[str, Any]:
    """Give the facts of a model's training, each by its name, and its options."""
    schema = model.schema
    cells = sum(table.size for network in model.networks for table in network.dag.tables)
    shape = counted(len(model.networks), "network")
    if not model.is_pooled:
        shape += f" with {counted(len(model.network.arcs()), 'arc')} between columns"
    rows = training_rows(model)
    facts = {
        "Learner": model.learner,
        "Learned from": "Not recorded" if rows is None else counted(round(rows), "row"),
        "Class": f"{visible(schema.target.name)}: {_named(schema.target.states, 'or')}",
        "Columns used": _named(schema.needed_names),
        "Columns left out": _named(columns_left_out(schema)),
        "Size": f"{shape}, and {cells:,} cells in all tables",
    }
    if result._split is not None and table_name:
        facts["Learned from"] += f" of {visible(table_name)}"
    given = sorted(model.options.items(), key=lambda option: option[1] is None)
    options = [f"{name}={_option(value)}" for name, value in given if name not in _WITHOUT_EFFECT]
    return {"facts": {name: fact for name, fact in facts.items() if fact}, "options": options}


def training_rows(model: Model) -> float | None:
    """Give the training rows' total weight, unless the model keeps no counts of them."""
    profile = model.schema.needed[0].profile
    return None if profile is None else sum(profile.counts) + profile.gaps


def _named(values: Any, joint: str = "and") -> str:
    names, rest = [visible(value) for value in values[:_MOST_NAMED]], len(values) - _MOST_NAMED
    return in_words([*names, f"{rest:,} more"] if rest > 0 else names, joint)


def _option(value: Any) -> str:
    text = visible(repr(value))
    return text if len(text) <= _LONGEST_OPTION else f"{text[:_LONGEST_OPTION]}…"
