"""A coarser node for a column of many states, which takes its place in joint tables."""

from collections.abc import Mapping, Sequence

from pgm_tan._schema.schema import Schema
from pgm_tan._schema.variables import Band, Variable, unused
from pgm_tan._support.messages import printable

_MOST_NAMED = 3


def with_bands(schema: Schema, groups: Mapping[int, Sequence[int]]) -> Schema:
    """Add a band for each of some nodes, given the band's state, from 0, for each of the node's."""
    taken, bands = {*schema.names, *schema.positions}, []
    for fine, own in groups.items():
        variable, band = schema.nodes[fine], Band(fine, tuple(map(int, own)))
        members: list[list[int]] = [[] for _ in range(max(band.groups) + 1)]
        for state, group in enumerate(band.groups):
            members[group].append(state)
        labels: list[object] = []
        for states in members:
            labels.append(unused(group_label(variable, states), labels))
        bands.append(Variable(unused(f"{variable.name} band", taken), tuple(labels), band=band))
        taken.add(bands[-1].name)
    return schema.with_nodes([*schema.nodes, *bands])


def group_label(variable: Variable, states: list[int]) -> str:
    """Name some of a variable's states together."""
    texts = [printable(variable.states[state]) for state in states]
    if len(states) > 1 and states[-1] < variable.n_ordered:
        if isinstance(variable.states[0], str):  # bins, which show their bounds
            return f"{texts[0].split(', ')[0]}, {texts[-1].split(', ')[1]}"
        return f"{texts[0]} to {texts[-1]}"
    rest = f" and {len(texts) - _MOST_NAMED} more" if len(texts) > _MOST_NAMED else ""
    return " or ".join(texts[:_MOST_NAMED]) + rest
