"""A network's arcs as a reader sees them: between the nodes of columns, with no bands."""

from typing import NamedTuple

from pgm_tan._model.labelled import Arc, LabelledNetwork
from pgm_tan._support.limits import TooManyCells


class Link(NamedTuple):
    """An arc between two nodes, with a weight from 0 to 1 to draw it by."""

    parent: int
    child: int
    weight: float


def links_of(network: LabelledNetwork) -> list[Link]:
    """List the arcs between attributes: first any that change the odds, and strongest first."""
    places, odds = network.schema.positions, network.odds_arcs()
    idle = {node.name for node in network.schema.observed if len(node.states) == 1}
    between = dict.fromkeys(arc for arc in network.arcs() if idle.isdisjoint(arc))
    sizes = odds or {arc: size for arc, size in _strengths(network).items() if arc in between}
    top = max(sizes.values(), default=0.0) or 1.0
    weights = {arc: round(sizes.get(arc, 0.0) / top, 3) for arc in between}
    links = (Link(places[parent], places[child], w) for (parent, child), w in weights.items())
    return sorted(links, key=lambda link: -link.weight)


def class_links(network: LabelledNetwork) -> list[Link]:
    """List the arcs to and from the class."""
    fine, target = network.schema.fine, network.dag.target
    ends = dict.fromkeys((fine(a), fine(b)) for a, b in network.dag.arcs if target in (a, b))
    return [Link(parent, child, 0.0) for parent, child in ends]


def _strengths(network: LabelledNetwork) -> dict[Arc, float]:
    try:
        return network.strengths()
    except TooManyCells:  # a tangled network has no exact marginals to measure its arcs by
        return dict.fromkeys(network.arcs(), 1.0)
