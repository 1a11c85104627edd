"""A network's arcs as a reader sees them, between columns and with no bands, and their picture.

The class is in the middle, and the columns in a ring around it. Unlike layers, a ring stays legible
however many arcs there are. Lengths are in pixels.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from pgm_tan._model.labelled import Arc, LabelledNetwork
from pgm_tan._support.arrays import Floats
from pgm_tan._support.limits import TooManyCells
from pgm_tan._views.captions import visible

_MOST_NODES, _ARCS_PER_NODE, _MOST_LETTERS = 80, 2, 26
_RADIUS, _LABEL_ROOM, _LETTER = 170, 195, 7.5


class Link(NamedTuple):
    """An arc between two nodes, with a weight from 0 to 1 to draw it by."""

    parent: int
    child: int
    weight: float
    odds: bool = True  # whether it changes the odds, or only describes how its ends go together


def links_of(network: LabelledNetwork) -> list[Link]:
    """List the arcs between attributes: first any that change the odds, and strongest first."""
    places, odds = network.schema.positions, network.odds_arcs()
    idle = {node.name for node in network.schema.observed if len(node.states) == 1}
    between, strengths = (
        [arc for arc in network.arcs() if idle.isdisjoint(arc)],
        _strengths(network),
    )
    plain = {arc: strengths[arc] for arc in between if arc not in (odds or ())}
    links = []
    for sizes, changing in ((odds or {}, True), (plain, odds is None)):
        top = max(sizes.values(), default=0.0) or 1.0
        own = (
            Link(places[a], places[b], round(size / top, 3), changing)
            for (a, b), size in sizes.items()
        )
        links += sorted(own, key=lambda link: -link.weight)
    return links


def class_links(network: LabelledNetwork) -> list[Link]:
    """List the arcs to and from the class."""
    fine, target = network.schema.fine, network.dag.target
    ends = dict.fromkeys((fine(a), fine(b)) for a, b in network.dag.arcs if target in (a, b))
    return [Link(parent, child, 0.0) for parent, child in ends]


def diagram(network: LabelledNetwork, links: Sequence[Link]) -> dict[str, Any]:
    """Place the nodes around the origin, and draw the strongest arcs between them."""
    schema, target = network.schema, network.dag.target
    ring = _ring_order(len(schema.observed), links)
    n_lines = math.ceil(len(ring) / 2)
    height = n_lines * float(np.clip(360 / n_lines, 19, 52))
    places = {target: np.zeros(2)} | dict(zip(ring, _ring(len(ring), height), strict=True))
    drawn = [link for link in links if {link.parent, link.child} <= places.keys()]
    del drawn[_ARCS_PER_NODE * len(ring) :]
    spokes = [link for link in class_links(network) if {link.parent, link.child} <= places.keys()]
    hub = _named(schema.target.name)
    box = np.array([_LETTER * len(hub["label"]) / 2 + 14, 14])
    return {
        "width": 2 * (_RADIUS + _LABEL_ROOM),
        "height": round(height + 16),
        "hub": hub | {"width": 2 * box[0], "height": 2 * box[1]},
        "nodes": [
            _named(schema.nodes[node].name) | dict(zip("xy", places[node].tolist(), strict=True))
            for node in ring
        ],
        "spokes": [_spoke(places[link.parent], places[link.child], box) for link in spokes],
        "arcs": [
            {
                "path": _chord(places[link.parent], places[link.child]),
                "weight": link.weight,
                "odds": link.odds,
            }
            for link in reversed(drawn)
        ],
        "hidden_nodes": len(schema.observed) - len(ring),
        "hidden_arcs": len(links) - len(drawn),
    }


def _ring_order(n_nodes: int, links: Sequence[Link]) -> list[int]:
    """Keep the most strongly linked nodes, in an order that makes their strongest arcs short."""
    ends = (node for link in links for node in (link.parent, link.child))
    graph = nx.Graph()
    graph.add_nodes_from(list(dict.fromkeys([*ends, *range(n_nodes)]))[:_MOST_NODES])
    graph.add_weighted_edges_from(
        (a, b, weight + odds) for a, b, weight, odds in links if a in graph and b in graph
    )
    return list(nx.dfs_preorder_nodes(nx.maximum_spanning_tree(graph)))


def _ring(count: int, height: float) -> list[Floats]:
    """Go down the right side and up the left, in even steps so that level labels never meet."""
    sides = ((1, math.ceil(count / 2)), (-1, count // 2))
    levels = [(way, (2 * i + 1) / n - 1) for way, n in sides for i in range(n)]
    return [
        np.round([way * _RADIUS * math.sqrt(1 - 0.85 * level**2), way * level * height / 2], 1)
        for way, level in levels
    ]


def _chord(start: Floats, end: Floats) -> str:
    """Bend an arc inwards, a short one the most for its length, but keep it off the class."""
    middle, along = (start + end) / 2, end - start
    across = np.array([-along[1], along[0]]) / np.hypot(*along)
    inwards = -across if across @ middle > 0 else across
    room = abs(across @ middle)
    depth = min(26 + 0.3 * np.hypot(*along), 2 * (room - 40))
    control = middle + inwards * depth
    return f"M{_point(start)}Q{_point(control)} {_point(_short_of(end, control, 7))}"


def _spoke(start: Floats, end: Floats, box: Floats) -> str:
    """Join the class and a node, stopping at the edge of whichever is the child."""
    if end.any():
        return f"M0 0L{_point(_short_of(end, start, 7))}"
    return f"M{_point(start)}L{_point(start / (np.abs(start) / (box + 2)).max())}"


def _short_of(end: Floats, start: Floats, gap: float) -> Floats:
    return end + (start - end) * gap / np.hypot(*(start - end))


def _point(place: Floats) -> str:
    return "{:.1f} {:.1f}".format(*place)


def _named(name: object) -> dict[str, str]:
    """Shorten a name in its middle, since long names often differ only at the end."""
    text, half = visible(name), _MOST_LETTERS // 2
    short = text if len(text) <= _MOST_LETTERS else f"{text[:half]}…{text[1 - half :]}"
    return {"name": text, "label": short}


def _strengths(network: LabelledNetwork) -> dict[Arc, float]:
    try:
        return network.strengths()
    except TooManyCells:  # a tangled network has no exact marginals to measure its arcs by
        return dict.fromkeys(network.arcs(), 1.0)
