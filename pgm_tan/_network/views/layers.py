"""Placing the labelled boxes of a directed acyclic graph in layers. Lengths are in points."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import networkx as nx
import numpy as np

from pgm_tan._support.types import Floats

Sizes: TypeAlias = Mapping[Hashable, Floats]

# The room that a subtree takes across each layer, from its root's down: shape (layers, 2).
_Outline: TypeAlias = Floats

_NODE_SPACING = 7.0
_LAYER_SPACING = 26.0


@dataclass(frozen=True)
class Layout:
    """Each node's layer, box and centre in a picture of the given size whose y runs down."""

    layers: dict[Hashable, int]
    boxes: dict[Hashable, Floats]
    centres: dict[Hashable, Floats]
    size: Floats
    along: int  # the axis that the layers follow: 0 for left to right, 1 for top down


def lay_out(graph: nx.DiGraph, sizes: Sizes, hub: Hashable | None, along: int) -> Layout:
    """Lay a graph out as tidy trees, each node under its strongest parent of the layer before.

    ``hub`` is a parent of all other nodes, if there is one. Nodes that have no other arc go on
    its far side where that makes the picture narrower.
    """
    layers = {n: i for i, nodes in enumerate(nx.topological_generations(graph)) for n in nodes}
    breadths = {node: size[1 - along] + _NODE_SPACING for node, size in sizes.items()}
    children = _tree(graph, layers)
    behind = [] if hub is None else _overflow(graph, hub, children, breadths)
    children[hub] = [node for node in children[hub] if node not in behind]
    across = _spread(children, breadths)
    if behind:
        layers |= dict.fromkeys(behind, -1)
        across |= _spread({None: [hub], hub: behind} | {node: [] for node in behind}, breadths)
    depths = dict.fromkeys(sorted(layers.values()), 0.0)
    for node, layer in layers.items():
        depths[layer] = max(depths[layer], sizes[node][along])
    middles = _layer_middles(layers, across, children, depths)
    as_xy = slice(None, None, -1 if along else 1)
    # A layer's boxes are equally deep, so that no arc has to pass a longer neighbour.
    boxes = np.array([(depths[layers[n]], sizes[n][1 - along])[as_xy] for n in graph])
    centres = np.array([(middles[layers[n]], across[n])[as_xy] for n in graph])
    centres -= (centres - boxes / 2).min(axis=0)
    by_node = [dict(zip(graph, values, strict=True)) for values in (boxes, centres)]
    return Layout(layers, by_node[0], by_node[1], (centres + boxes / 2).max(axis=0), along)


def _tree(graph: nx.DiGraph, layers: dict[Hashable, int]) -> dict[Hashable, list[Hashable]]:
    """List each node's children, parents first. None stands above the roots."""
    children: dict[Hashable, list[Hashable]] = {node: [] for node in [None, *layers]}
    for node in graph:
        above = {
            parent: strength
            for parent, _, strength in graph.in_edges(node, data="strength")
            if layers[parent] == layers[node] - 1
        }
        children[max(above, key=above.__getitem__, default=None)].append(node)
    return children


def _overflow(
    graph: nx.DiGraph,
    hub: Hashable,
    children: dict[Hashable, list[Hashable]],
    breadths: dict[Hashable, float],
) -> list[Hashable]:
    """Choose the lone attributes to put behind the hub, until the two sides balance."""
    lone = [node for node in children[hub] if graph.degree(node) == 1]
    if len(lone) < 6:
        return []
    trees = [node for node in children[hub] if graph.degree(node) > 1]
    taken = np.ptp(list(_spread(children | {hub: trees}, breadths).values()))
    ends = np.cumsum([breadths[node] for node in lone])
    return lone[: np.searchsorted(ends, (ends[-1] + taken) / 2 + _NODE_SPACING)]


def _spread(
    children: dict[Hashable, list[Hashable]], breadths: dict[Hashable, float]
) -> dict[Hashable, float]:
    """Place nodes across the layers, subtrees as close as their outlines allow."""
    outlines: dict[Hashable, _Outline] = {}
    offsets: dict[Hashable, Floats] = {}
    for node in reversed(children):
        offsets[node], below = _side_by_side([outlines.pop(child) for child in children[node]])
        half = breadths.get(node, 0.0) / 2
        outlines[node] = np.vstack([[-half, half], below])
    places: dict[Hashable, float] = {None: 0.0}
    for node in children:
        if node in places:
            places |= dict(zip(children[node], places[node] + offsets[node], strict=True))
    return places


def _side_by_side(outlines: list[_Outline]) -> tuple[Floats, _Outline]:
    """Push subtrees together, and centre the row of their roots on 0."""
    joint = np.full((max(map(len, outlines), default=0), 2), [np.inf, -np.inf])
    offsets = np.zeros(len(outlines))
    for number, outline in enumerate(outlines):
        shared = joint[: len(outline)]
        offsets[number] = np.max(shared[:, 1] - outline[:, 0], initial=0.0)
        shared[:, 0] = np.minimum(shared[:, 0], outline[:, 0] + offsets[number])
        shared[:, 1] = outline[:, 1] + offsets[number]
    middle = offsets.max(initial=0.0) / 2
    return offsets - middle, joint - middle


def _layer_middles(
    layers: dict[Hashable, int],
    across: dict[Hashable, float],
    children: dict[Hashable, list[Hashable]],
    depths: dict[int, float],
) -> dict[int, float]:
    """Place the layers, further apart where arcs fan out widely between them."""
    fans = dict.fromkeys(depths, 0.0)
    for node, layer in layers.items():
        ends = children[node] if layer >= 0 else children[None]
        fans[layer] = max([fans[layer], *(abs(across[end] - across[node]) for end in ends)])
    middles, edge = {}, 0.0
    for layer, depth in depths.items():
        middles[layer] = edge + depth / 2
        edge += depth + _LAYER_SPACING + min(0.22 * fans[layer], 90.0)
    return middles
