"""What the boosted network is told beside the rows: its options and its attributes' orders."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pgm_tan._data.schema.schema import Schema
from pgm_tan._data.schema.variables import Variable
from pgm_tan._data.tables.columns import Categories, Column
from pgm_tan._data.tables.frames import position_of
from pgm_tan._learning.structure.arc_rules import ArcRules
from pgm_tan._support.types import Bools, Floats, Ints

_CYCLE_DAYS = {"month": 365, "weekday": 7, "hour": 1}
_CYCLES = 1.8  # two, less the last month, day or hour and a little more


@dataclass(frozen=True)
class Attributes:
    """What the codes do not tell about each attribute. All arrays have shape (attributes,)."""

    positions: Ints  # in the sample
    n_ordered: Ints  # so many of the first states have an order; 0 for categories
    missing_state: Bools  # whether the last state stands for missing values
    columns: Ints  # the user's column that it comes from
    constraints: Ints  # 1 or -1 where the second class may only rise or fall with it; else 0
    allowed: Bools  # whether it may change the odds
    has_terms: Bools  # whether it does, once the tests of relevance have been made
    pair_scores: Floats  # the chi-square of its best pair with the class, beyond chance
    dated: Bools  # whether it is time
    names: np.ndarray

    def take(self, kept: Ints) -> "Attributes":
        """Select attributes by position."""
        return replace(self, **{name: values[kept] for name, values in vars(self).items()})


@dataclass(frozen=True)
class Limits:
    """The user's limits on the network."""

    max_cells: int | None = None
    max_columns: int | None = None
    max_parents: int | None = None
    arcs: ArcRules = field(default_factory=ArcRules)  # which hold in either direction


def read_attributes(
    schema: Schema, monotonic_cst: Any = None, columns: Sequence[Column] = ()
) -> Attributes:
    """Describe a schema's attributes, given their training columns."""
    ordinal = {
        column.name for column in columns if isinstance(column, Categories) and column.ordered
    }
    nodes, constraints = schema.nodes, _read_constraints(monotonic_cst, schema, ordinal)
    allowed = ~(_unrepeated_cycles(schema) | _against_constraint(schema, constraints))
    n_ordered = [_n_ordered(n, ordinal) if n.name in constraints else n.n_ordered for n in nodes]
    return Attributes(
        positions=np.arange(len(nodes)),
        n_ordered=np.array(n_ordered, np.int64),
        missing_state=np.array([node.missing_state for node in nodes]),
        columns=np.array(schema.owners, np.int64),
        constraints=np.array([constraints.get(node.name, 0) for node in nodes], np.int64),
        allowed=allowed,
        has_terms=allowed,
        pair_scores=np.zeros(len(nodes)),
        dated=np.array([node.dated for node in nodes]),
        names=np.fromiter((node.name for node in nodes), object),
    )


def _read_constraints(option: Any, schema: Schema, ordinal: set[Hashable]) -> dict[Hashable, int]:
    """Check ``monotonic_cst``, and give 1 or -1 for each column that it constrains."""
    constraints = {}
    for name, constraint in constraints_by_name(option, schema.names).items():
        if not isinstance(constraint, int | float | np.number) or constraint not in (-1, 0, 1):
            raise ValueError(f"monotonic_cst gives {constraint!r} for {name!r}. Give 1, -1 or 0.")
        if not constraint:
            continue
        if not _n_ordered(schema.nodes[schema.position(name)], ordinal):
            raise ValueError(
                f"monotonic_cst names column {name!r}, whose states have no order. "
                "Turn them into numbers or an ordered categorical, or leave it out."
            )
        constraints[name] = int(constraint)
    if constraints and len(schema.target.states) != 2:
        raise ValueError(
            f"monotonic_cst needs two classes, and {schema.target.name!r} has "
            f"{len(schema.target.states)}. Leave it out, or predict one class against the rest."
        )
    return constraints


def in_required_arcs(attributes: Attributes, limits: Limits) -> Bools:
    """Tell which attributes are at an end of a required arc."""
    return np.isin(attributes.positions, limits.arcs.required)


def required_pairs(attributes: Attributes, limits: Limits) -> Bools:
    """Mark the required arcs in both directions, shape (attributes, attributes)."""
    required = np.zeros((len(attributes.positions),) * 2, bool)
    for first, second in np.searchsorted(attributes.positions, limits.arcs.required):
        required[first, second] = required[second, first] = True
    return required


def _unrepeated_cycles(schema: Schema) -> Bools:
    """Mark each month, weekday and hour whose cycle the training dates do not run through twice.

    Such a part cannot be told from a trend. It would take some of the trend up, and repeat it.
    """
    unrepeated = set()
    for each in schema.fields:
        first, last = (each.profile and each.profile.span) or (0.0, 0.0)
        cycles = each.parts.keys() & _CYCLE_DAYS.keys()
        unrepeated |= {each.parts[c] for c in cycles if last - first < _CYCLES * _CYCLE_DAYS[c]}
    return np.array([node.name in unrepeated for node in schema.nodes])


def _against_constraint(schema: Schema, constraints: Mapping[Hashable, int]) -> Bools:
    """Mark the weekday and month of a date with a monotone constraint, as they are cyclic."""
    columns = (schema.names[owner] for owner in schema.owners)
    pairs = zip(schema.nodes, columns, strict=True)
    return np.array([name in constraints and node.name != name for node, name in pairs])


def constraints_by_name(option: Any, names: list[Hashable]) -> dict[Hashable, Any]:
    """Read ``monotonic_cst``, whose columns go by name or position, or are all in a list."""
    if option is None or hasattr(option, "items"):
        pairs = () if option is None else option.items()
        return {names[position_of(key, names, "monotonic_cst")]: own for key, own in pairs}
    if np.shape(option) != (len(names),):
        raise ValueError(
            f"monotonic_cst must be a dict such as { {names[0]: 1}!r}, or a list with a value "
            f"for each of the {len(names)} columns, not {option!r}."
        )
    return dict(zip(names, option, strict=True))


def _n_ordered(node: Variable, ordinal: set[Hashable]) -> int:
    """Count the states that can be constrained: bins, ordinal states or rising numbers."""
    values = node.values
    rising = all(isinstance(v, int | float) for v in values) and list(values) == sorted(values)
    return node.n_ordered or len(values) * (rising or node.name in ordinal)
