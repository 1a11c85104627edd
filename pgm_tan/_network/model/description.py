"""A model as plain data, as text and as labelled tables."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import pandas as pd

from pgm_tan._data.schema.date_parts import as_timestamp
from pgm_tan._data.schema.schema import Schema
from pgm_tan._data.schema.variables import Variable, states_index
from pgm_tan._network.model.card_text import card_lines, rules_table
from pgm_tan._network.model.effects import ranked_importances
from pgm_tan._network.model.model import Arc, LabelledNetwork, Model
from pgm_tan._support.limits import TooManyCells
from pgm_tan._support.messages import printable

_MOST_STATES_SHOWN = 8
_MOST_ARCS = 15  # shown of those that change the odds, and as many of the others
_NO_EFFECT = "  (one state, so no effect)"


def describe(model: Model) -> dict[str, Any]:
    """Describe a model for a program, as `summary` does for a person."""
    schema, cuts = model.schema, cut_points(model.schema.observed)
    odds = None if model.is_pooled else model.network.odds_arcs()
    return {
        "learner": model.learner,
        "options": model.options,
        "target": schema.target.name,
        "classes": model.classes.tolist(),
        "attributes": [
            {"name": v.name, "kind": v.kind, "states": v.states, "cuts": cuts.get(v.name)}
            for v in schema.observed
        ],
        "left_out": columns_left_out(schema),
        "units": model.units and model.units._asdict(),
        "importances": [{"column": c, "importance": share} for c, share in _ranked(model).items()],
        "arcs": None if model.is_pooled else model.arcs(),
        "odds_arcs": None if odds is None else list(odds),
        "members": len(model.networks) if model.is_pooled else None,
    } | _describe_card(model)


def _describe_card(model: Model) -> dict[str, Any]:
    if model.card is None:
        return {}
    table = rules_table(model.card, model.schema.target)
    rules = table.astype(object).where(table.notna(), None).to_dict("records")
    return {"base_points": model.card.base, "scale": table.attrs, "rules": rules}


def summary(model: Model) -> str:
    """Describe classes, attributes, importances and arcs; of an ensemble, the first one's bins."""
    schema, units = model.schema, [printable(model.units.sentence)] if model.units else []
    if card := model.card:
        title = f"{model.learner} for {printable(schema.target.name)}: {len(card.rules)} rules"
        return "\n".join([title, *units, *card_lines(card, schema.target)])
    size = f"{len(model.networks)} networks of " * model.is_pooled
    free = sum(t.size - t.size // t.shape[-1] for n in model.networks for t in n.dag.tables)
    lines = [
        f"{model.learner} for {printable(schema.target.name)}: {size}{len(schema.observed)} "
        f"attributes, {free - _fixed_by_bands(model):,} free parameters",
        f"Classes: {_states(schema.target.states)}",
        *units,
        "Attributes, as the first member has them:" if model.is_pooled else "Attributes:",
        *_aligned(
            [
                (v.name, f"{v.kind:11}  {_states(v.states)}{_NO_EFFECT * (len(v.states) == 1)}")
                for v in schema.observed
            ]
        ),
    ]
    if left_out := columns_left_out(schema):
        lines.append(f"Left out: {', '.join(map(printable, left_out))}")
    if shares := [(name, f"{share:6.1%}") for name, share in _ranked(model).items()]:
        lines += ["Columns by importance:", *_aligned(shares)]
    return "\n".join(lines if model.is_pooled else [*lines, *_describe_arcs(model.network)])


def probability_table(network: LabelledNetwork, name: Hashable) -> pd.DataFrame:
    """Lay a node's table out with a row for each state of its parents."""
    node, variables = network.schema.position(name), network.schema.variables
    parents, table = [variables[p] for p in network.dag.parents[node]], network.dag.tables[node]
    return pd.DataFrame(
        table.reshape(-1, table.shape[-1]).copy(),
        index=states_index(parents) if parents else pd.Index(["prior"]),
        columns=states_index([variables[node]]),
    )


def history_table(model: Model) -> pd.DataFrame:
    """Lay a search's steps out."""
    steps = pd.DataFrame(list(model.history), columns=["parent", "child", "score"], dtype=object)
    return steps.astype({"score": float})


def cut_points(variables: Sequence[Variable]) -> dict[Hashable, list[Any]]:
    """List the cuts of each numeric column, and of each column of dates as dates."""
    cut = (variable for variable in variables if variable.cuts is not None)
    return {v.name: list(map(as_timestamp if v.dated else float, v.cuts or ())) for v in cut}


def _ranked(model: Model) -> dict[Hashable, float]:
    try:
        return ranked_importances(model).to_dict()
    except TooManyCells:  # the rest of a description is still worth having
        return {}


def _describe_arcs(network: LabelledNetwork) -> list[str]:
    strengths, target = network.strengths(), network.schema.target.name
    from_class = {arc for arc in strengths if arc[0] == target}
    implied = from_class if len(from_class) == len(network.schema.observed) else set()
    others = {arc: strength for arc, strength in strengths.items() if arc not in implied}
    nats, odds = "conditional mutual information in nats", network.odds_arcs()
    if odds is None:
        return _listed(f"Arcs{' besides those from the class' if implied else ''}", others, nats)
    describing = {arc: strength for arc, strength in others.items() if arc not in odds}
    return [
        *_listed(
            "Arcs that change the odds", odds, "their typical effect on the log odds", _MOST_ARCS
        ),
        *_listed("Arcs that only describe the attributes", describing, nats, _MOST_ARCS),
    ]


def _listed(
    title: str, sizes: Mapping[Arc, float], unit: str, most: int | None = None
) -> list[str]:
    arcs = sorted(sizes, key=lambda arc: -sizes[arc])
    rows = [
        (f"{parent} -> {child}", f"{sizes[parent, child]:.4f}") for parent, child in arcs[:most]
    ]
    rest = [f"  and {len(arcs) - len(rows):,} weaker"] * (len(arcs) > len(rows))
    heading = f"{title}: {len(arcs)}, with {unit}" if arcs else f"{title}: none"
    return [heading, *_aligned(rows), *rest]


def columns_left_out(schema: Schema) -> list[Hashable]:
    """List the training columns that the model does not read."""
    needed = set(schema.needed_names)
    return [name for name in schema.names if name not in needed]


def _fixed_by_bands(model: Model) -> int:
    """Count the cells that are zero because a state lies outside a band."""
    nodes, n_classes = [v for n in model.networks for v in n.schema.nodes], len(model.classes)
    return sum(n_classes * len(v.band.groups) * (len(v.states) - 1) for v in nodes if v.band)


def _states(states: Sequence[Any]) -> str:
    rest = len(states) - _MOST_STATES_SHOWN
    shown = " | ".join(map(printable, states[:_MOST_STATES_SHOWN]))
    return f"{shown} and {rest:,} more" if rest > 0 else shown


def _aligned(rows: Sequence[tuple[Any, str]]) -> list[str]:
    width = max((len(printable(left)) for left, _ in rows), default=0)
    return [f"  {printable(left):{width}}  {right}" for left, right in rows]
