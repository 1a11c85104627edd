"""One set of states for a column that the members of an ensemble each cut in their own way."""

from collections.abc import Sequence

import numpy as np

from pgm_tan._model.model import Model
from pgm_tan._schema.schema import Schema
from pgm_tan._schema.variables import Variable
from pgm_tan._support.arrays import Floats, Ints


def with_common_cuts(model: Model, nodes: Sequence[int]) -> tuple[Variable, ...]:
    """Give some attributes, each cut at the union of the cuts that the networks have for it."""
    return tuple(_with_all_cuts([n.schema.nodes[node] for n in model.networks]) for node in nodes)


def member_states(variables: Sequence[Variable], schema: Schema) -> list[Ints]:
    """Map each state from `with_common_cuts` to the state that holds it in one network."""
    return [coarser_states(fine, schema.nodes[schema.positions[fine.name]]) for fine in variables]


def spread(joint: Floats, states: Sequence[Ints]) -> Floats:
    """Share each cell's probability evenly among the finer cells, which are the last axes."""
    shares = joint[np.ix_(*map(np.arange, joint.shape[: -len(states)]), *states)]
    for count in np.ix_(*(np.bincount(own)[own] for own in states)):
        shares /= count
    return shares


def _with_all_cuts(variables: Sequence[Variable]) -> Variable:
    first = variables[0]
    if all(variable.cuts == first.cuts for variable in variables):
        return first
    return first.recut(sorted({cut for variable in variables for cut in variable.cuts or ()}))


def coarser_states(fine: Variable, coarse: Variable) -> Ints:
    """Map each state of a variable to the one that holds it under fewer cuts."""
    bins = np.searchsorted(np.array(coarse.cuts or ()), [*(fine.cuts or ()), np.inf])
    return np.r_[bins, bins[-1] + 1 : len(coarse.states)]
