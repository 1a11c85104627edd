"""From the options of `BoostedNetwork`, which name columns, to a task in positions."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from pgm_tan._boosting.task import Nodes
from pgm_tan._schema.schema import Schema
from pgm_tan._schema.variables import Variable
from pgm_tan._tables.frames import position_of


def read_nodes(schema: Schema, directions: Mapping[Hashable, int]) -> Nodes:
    """Describe a schema's attributes, given the direction of some of them by name."""
    nodes = schema.nodes
    return Nodes(
        np.arange(len(nodes)),
        np.array([_n_ordered(n) if n.name in directions else n.n_ordered for n in nodes], np.int64),
        np.array([node.gap_state for node in nodes]),
        np.array(schema.owners, np.int64),
        np.array([directions.get(node.name, 0) for node in nodes], np.int64),
    )


def read_directions(option: Any, schema: Schema) -> dict[Hashable, int]:
    """Check ``monotonic_cst``, and give 1 or -1 for each column that it constrains."""
    directions = {}
    for column, direction in _by_column(option, schema.names).items():
        name = schema.names[position_of(column, schema.names, "monotonic_cst")]
        if not isinstance(direction, int | float | np.number) or direction not in (-1, 0, 1):
            raise ValueError(f"monotonic_cst gives {direction!r} for {name!r}. Give 1, -1 or 0.")
        if not direction:
            continue
        if not _n_ordered(schema.nodes[schema.position(name)]):
            raise ValueError(
                f"monotonic_cst names column {name!r}, whose states have no order. "
                "Turn them into numbers, or leave it out."
            )
        directions[name] = int(direction)
    if directions and len(schema.target.states) != 2:
        raise ValueError(
            f"monotonic_cst needs two classes, and {schema.target.name!r} has "
            f"{len(schema.target.states)}. Leave it out, or predict one class against the rest."
        )
    return directions


def _by_column(option: Any, names: list[Hashable]) -> Mapping[Hashable, Any]:
    if option is None or hasattr(option, "items"):
        return {} if option is None else dict(option.items())
    if np.shape(option) != (len(names),):
        raise ValueError(
            f"monotonic_cst must be a dict such as { {names[0]: 1}!r}, or a list with a direction "
            f"for each of the {len(names)} columns, not {option!r}."
        )
    return dict(zip(names, option, strict=True))


def _n_ordered(node: Variable) -> int:
    """Count the states that a direction can apply to: bins, or rising numbers such as booleans."""
    values = node.states[: node.code_of_missing]
    rising = all(isinstance(v, int | float) for v in values) and list(values) == sorted(values)
    return node.n_ordered or len(values) * rising
