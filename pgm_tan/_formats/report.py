"""A network as text and as labelled tables, for people to read."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import pandas as pd

from pgm_tan._data.variables import Variable
from pgm_tan._formats.labelled import LabelledNetwork
from pgm_tan._formats.queries import states_index
from pgm_tan._support.messages import printable

_MOST_STATES_SHOWN = 8
_NO_EFFECT = "  (one state, so no effect)"


def probability_table(network: LabelledNetwork, node: int) -> pd.DataFrame:
    """Lay a node's table out with a row for each state of its parents."""
    parents = [network.variables[parent] for parent in network.parents[node]]
    table = network.tables[node]
    return pd.DataFrame(
        table.reshape(-1, table.shape[-1]).copy(),
        index=states_index(parents) if parents else pd.Index(["prior"]),
        columns=states_index([network.variables[node]]),
    )


def summary(
    title: str, network: LabelledNetwork, strengths: Mapping[tuple[Hashable, Hashable], float]
) -> str:
    """Describe the classes, the attributes and the arcs."""
    *attributes, target = network.variables
    from_class = [arc for arc in strengths if arc[0] == target.name]
    implied = set(from_class) if len(from_class) == len(attributes) else set()
    arcs = sorted((arc for arc in strengths if arc not in implied), key=lambda arc: -strengths[arc])
    lines = [
        f"{title} for {printable(target.name)}: {len(attributes)} attributes, "
        f"{_free_parameters(network):,} free parameters",
        f"Classes: {_states(target.states)}",
        "Attributes:",
        *_describe_variables(attributes),
        f"Arcs{' besides those from the class' if implied else ''}: {len(arcs) or 'none'}"
        + ", with conditional mutual information in nats" * bool(arcs),
        *_aligned(
            [(f"{parent} -> {child}", f"{strengths[parent, child]:.4f}") for parent, child in arcs]
        ),
    ]
    return "\n".join(lines)


def ensemble_summary(title: str, networks: Sequence[LabelledNetwork]) -> str:
    """Describe an ensemble by its size and by the variables of its first member."""
    *attributes, target = networks[0].variables
    lines = [
        f"{title} for {printable(target.name)}: {len(networks)} networks of {len(attributes)} "
        f"attributes, {sum(map(_free_parameters, networks)):,} free parameters",
        f"Classes: {_states(target.states)}",
        "Attributes, as the first member has them:",
        *_describe_variables(attributes),
    ]
    return "\n".join(lines)


def _describe_variables(variables: Sequence[Variable]) -> list[str]:
    """Give each variable a line with its kind and its states."""
    return _aligned(
        [
            (v.name, f"{v.kind:11}  {_states(v.states)}{_NO_EFFECT * (len(v.states) == 1)}")
            for v in variables
        ]
    )


def _free_parameters(network: LabelledNetwork) -> int:
    return sum(table.size - table.size // table.shape[-1] for table in network.tables)


def _states(states: Sequence[Any]) -> str:
    rest = len(states) - _MOST_STATES_SHOWN
    shown = " | ".join(map(printable, states[:_MOST_STATES_SHOWN]))
    return f"{shown} and {rest:,} more" if rest > 0 else shown


def _aligned(rows: Sequence[tuple[Any, str]]) -> list[str]:
    width = max((len(printable(left)) for left, _ in rows), default=0)
    return [f"  {printable(left):{width}}  {right}" for left, right in rows]
