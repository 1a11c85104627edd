"""An arc whose table would be too large is forbidden like any other, with one warning."""

import math
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from pgm_tan._counting.arc_size import MAX_ARC_CELLS, small_pairs
from pgm_tan._schema.schema import Schema
from pgm_tan._schema.variables import count_states
from pgm_tan._structure.arc_rules import ArcRules, read_arc_rules
from pgm_tan._support.messages import listing, warn

_MOST_NAMED = 10


def forest_rules(schema: Schema, required_arcs: Any = None, forbidden_arcs: Any = None) -> ArcRules:
    """Read the options of a learner that can require one parent, and keep its tables small."""
    rules = read_arc_rules(schema, required_arcs, forbidden_arcs, most_parents=1)
    rules, large = forbid_large_tables(rules, schema)
    warn_of_large_tables(schema, large)
    return rules


def forbid_large_tables(rules: ArcRules, schema: Schema) -> tuple[ArcRules, set[int]]:
    """Forbid every arc that is too large on its own. Also returns the attributes at those arcs."""
    n_states, n_classes = count_states(schema.nodes), len(schema.target.states)
    for child, group in enumerate(rules.parents(len(n_states))):
        cells = n_classes * math.prod(n_states[[*group, child]].tolist())
        if group and cells > MAX_ARC_CELLS:
            arcs = listing((schema.nodes[p].name, schema.nodes[child].name) for p in group)
            raise ValueError(
                f"The required {arcs} would make a table of {cells:,} cells; the limit is "
                f"{MAX_ARC_CELLS:,}. Group the values of these columns, or remove the arc."
            )
    suspects = np.flatnonzero(n_classes * n_states * n_states.max() > MAX_ARC_CELLS)
    large = rules.allowed(suspects.tolist()) & ~small_pairs(n_states[suspects], n_classes)
    pairs = {(first, second) for first, second in suspects[np.argwhere(large)].tolist()}
    return replace(rules, forbidden=rules.forbidden | pairs), {node for node, _ in pairs}


def warn_of_large_tables(schema: Schema, attributes: Collection[int]) -> None:
    """Name the attributes that some arc was not considered for, those of most states first."""
    nodes = sorted((schema.nodes[j] for j in sorted(attributes)), key=lambda v: -len(v.states))
    if nodes:
        named = ", ".join(f"{v.name!r} ({len(v.states):,} states)" for v in nodes[:_MOST_NAMED])
        rest = f" and {len(nodes) - _MOST_NAMED:,} more" if len(nodes) > _MOST_NAMED else ""
        warn(
            f"Arcs that would make a table of over {MAX_ARC_CELLS:,} cells were left out, among "
            f"{named}{rest}. To allow them, group the values of these columns."
        )
