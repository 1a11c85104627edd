"""The picture of a network: its boxes and arrows, which plots, notebooks and the report all draw.

A band is drawn as its column. Lengths are in points, and y runs down.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple, TypeAlias

import networkx as nx
import numpy as np

from pgm_tan._data.schema.schema import Schema
from pgm_tan._network.model.model import Arc, LabelledNetwork
from pgm_tan._network.views.layers import Layout, lay_out
from pgm_tan._support.limits import TooManyCells
from pgm_tan._support.types import Floats

BoxSize: TypeAlias = Callable[[Hashable, bool], Floats]  # of a name, given whether it is the class

_NEGLIGIBLE_NATS = 1e-6
_NECK = 9.0  # the straight end of an arrow, so that its head meets the box squarely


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
    between = [arc for arc in network.arcs() if idle.isdisjoint(arc)]
    strengths = _strengths(network)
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


class Arrow(NamedTuple):
    """An arc as it is drawn."""

    points: Floats  # the four of a cubic Bézier curve, and perhaps the end of a straight line
    share: float  # its strength over that of the strongest of its kind
    from_hub: bool  # from a class that is a parent of every attribute
    skips: bool  # past a layer
    describes: bool  # it does not change the odds

    @property
    def width(self) -> float:
        """The width of its line."""
        thin = self.from_hub or self.describes
        return 0.6 + 1.2 * self.share if thin else 0.8 + 3.0 * self.share


class Diagram(NamedTuple):
    """A graph that has been laid out."""

    layout: Layout
    arrows: list[Arrow]  # those from a hub first

    @property
    def corners(self) -> Floats:
        """The least and the greatest x and y, shape (2, 2)."""
        t = np.linspace(0, 1, 21)[:, None]
        bernstein = np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3])
        curves = [bernstein @ arrow.points[:4] for arrow in self.arrows]
        points = np.vstack([np.zeros(2), self.layout.size, *curves])
        return np.array([points.min(axis=0), points.max(axis=0)])


class Shown(NamedTuple):
    """What a picture shows of a network."""

    graph: nx.DiGraph  # each arc has a "strength", and perhaps "describes"
    idle: list[Hashable]  # the columns of one state, which are not in the graph
    key: dict[bool, str]  # a line for the arcs that change the odds, and one for the others


def shown_of(network: LabelledNetwork) -> Shown:
    """Choose the arcs: all, or the strongest if the learner tells which change the odds."""
    schema, key = network.schema, dict[bool, str]()
    idle = [node.name for node in schema.observed if len(node.states) == 1]
    graph = nx.empty_graph([schema.target.name, *(v.name for v in schema.observed)], nx.DiGraph)
    graph.add_edges_from((*arc, {"strength": s}) for arc, s in _strengths(network).items())
    if network.interactions is not None:
        graph.remove_edges_from(network.arcs())
        links, key = _strongest(links_of(network))
        for parent, child, weight, odds in links:
            ends = network.name(parent), network.name(child)
            graph.add_edge(*ends, strength=weight, describes=not odds)
    graph.remove_nodes_from(idle)
    return Shown(graph, idle, key)


def by_column(shown: Shown, schema: Schema) -> Shown:
    """Draw each date's parts as one box. An arc that would then close a cycle is left out."""
    columns = {v.name: schema.names[j] for v, j in zip(schema.nodes, schema.owners, strict=True)}
    graph = nx.empty_graph(dict.fromkeys(columns.get(n, n) for n in shown.graph), nx.DiGraph)
    for parent, child, data in sorted(
        shown.graph.edges(data=True), key=lambda a: -a[2]["strength"]
    ):
        ends = columns.get(parent, parent), columns.get(child, child)
        if not (graph.has_edge(*ends) or nx.has_path(graph, *ends[::-1])):
            graph.add_edge(*ends, **data)
    idle = [name for name in dict.fromkeys(map(columns.get, shown.idle)) if name not in graph]
    return Shown(graph, idle, shown.key)


def _strongest(links: Sequence[Link]) -> tuple[list[Link], dict[bool, str]]:
    """Choose each child's first link, and the first few of all. Also give the lines of the key."""
    firsts = {link.child: link for link in reversed(links)}
    few = links[: len(firsts) // 4]
    shown = [link for link in links if link in few or firsts[link.child] == link]
    titles = {True: "Solid arcs change the odds", False: "Dashed arcs only describe the attributes"}
    key = {}
    for odds, title in titles.items():
        drawn, total = (sum(link.odds == odds for link in own) for own in (shown, links))
        if total:
            key[odds] = f"{title}: {drawn:,}" + f" drawn, and {total - drawn:,} weaker" * (
                total > drawn
            )
    return shown, key


def diagram(graph: nx.DiGraph, target: Hashable, box_size: BoxSize, room: Floats) -> Diagram:
    """Lay a graph out in layers that run across, or down if that fits the room better."""
    hub = target if graph.out_degree(target) == len(graph) - 1 else None
    sizes = {node: box_size(node, node == target) for node in graph}
    layouts = [lay_out(graph, sizes, hub, along) for along in (0, 1)]
    layout = min(layouts, key=lambda layout: max(1.0, *(layout.size / room)))
    arrows = []
    for from_hub in (True, False):
        arcs = [arc for arc in graph.edges(data=True) if (arc[0] == hub) == from_hub]
        strongest = max([_NEGLIGIBLE_NATS, *(data["strength"] for _, _, data in arcs)])
        arrows += [
            Arrow(
                points=_route(layout, parent, child, from_hub),
                share=max(data["strength"], 0.0) / strongest,
                from_hub=from_hub,
                skips=layout.layers[child] - layout.layers[parent] > 1,
                describes=data.get("describes", False),
            )
            for parent, child, data in arcs
        ]
    return Diagram(layout, arrows)


def _route(layout: Layout, parent: Hashable, child: Hashable, from_hub: bool) -> Floats:
    """Curve from one box to another, bowing round any layers in between."""
    span = layout.layers[child] - layout.layers[parent]
    forward, sideways = np.sign(span) * np.eye(2)[layout.along], np.eye(2)[1 - layout.along]
    centre = layout.centres[parent]
    start = centre + forward * layout.boxes[parent] / 2
    end = layout.centres[child] - forward * layout.boxes[child] / 2
    pull, drift = 0.45 * forward * ((end - start) @ forward), (end - start) @ sideways
    if span <= 1:
        neck = end - _NECK * forward
        return np.array([start, start + pull, neck - 0.8 * pull, neck, end])
    clearance = 0.7 * (layout.boxes[child] @ sideways) + 7 * span
    bow = sideways * np.copysign(max(clearance - abs(drift) / 4, 0), drift)
    if from_hub:
        outward, end = centre + 0.9 * drift * sideways + bow, layout.centres[child]
        return np.array([centre, outward, end - 0.7 * pull + bow, end])
    return np.array([start, start + pull / 2 + bow, end - pull / 2 + bow, end])


def _strengths(network: LabelledNetwork) -> dict[Arc, float]:
    try:
        return network.strengths()
    except TooManyCells:  # so dense a network has no exact marginals to measure its arcs by
        named = ((network.name(a), network.name(b)) for a, b in network.dag.arcs)
        return {(parent, child): 1.0 for parent, child in named if parent != child}
