"""A fitted network as a layered picture."""

from collections.abc import Hashable
from typing import Any

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.font_manager import FontProperties
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from pgm_tan._core.arrays import Floats
from pgm_tan._support.messages import printable
from pgm_tan.plots._layout import Layout, arrange
from pgm_tan.plots._model import single_network
from pgm_tan.plots._style import BLUE, GREY, INK, axes, literal

_PALE_BLUE = "#9db9d9"
_FONT_SIZE = 10.0
_BOX_HEIGHT = 19.0
_MARGIN = 14.0
_PAGE = np.array([760.0, 520.0])
_MIN_INCHES = (4.5, 2.2)
_MAX_INCHES = 40.0
_MAX_ZOOM = 1.3
_NEGLIGIBLE_NATS = 1e-6
_CURVE = [Path.MOVETO, Path.CURVE4, Path.CURVE4, Path.CURVE4]


class _Label(Text):
    """Text whose size follows the picture's, so that it fits its box in axes of any size."""

    def draw(self, renderer: RendererBase) -> None:
        """Rescale, then draw."""
        pixels = np.ptp(self.get_transform().transform([(0, 0), (_FONT_SIZE, 0)])[:, 0])
        self.set_fontsize(pixels / renderer.points_to_pixels(1.0))
        super().draw(renderer)


def network(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw a fitted network in layers, with each arc as wide as it is strong.

    Strength is conditional mutual information. Where the class is a parent of every attribute
    its arcs are subdued. Arcs that skip a layer are paler. The layers run across, or down if that
    fits better. For a `BoostedNetwork`, solid arcs change the odds and are as wide as that
    effect, and dotted ones only describe the attributes.

    Parameters
    ----------
    model : fitted single network
        For an ensemble, one of its ``members_``.
    ax : Axes, optional
        By default a figure is made as large as the network needs.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from pgm_tan import CITAN
    >>> ax = network(CITAN().fit(*load_iris(return_X_y=True, as_frame=True)))
    """
    labelled = single_network(model).network
    schema, odds = labelled.schema, labelled.odds_arcs()
    graph = nx.DiGraph()
    graph.add_nodes_from([schema.target.name, *(node.name for node in schema.observed)])
    graph.add_edges_from((*arc, {"strength": s}) for arc, s in labelled.strengths().items())
    for arc in labelled.arcs() if odds is not None else ():
        graph.edges[arc].update(
            {"strength": odds[arc]} if odds and arc in odds else {"describe": True}
        )
    return draw_graph(graph, schema.target.name, ax)


def draw_graph(graph: nx.DiGraph, target: Hashable, ax: Axes | None) -> Axes:
    """Draw a graph whose arcs have a ``strength``, and of which some may only ``describe``."""
    hub = target if graph.out_degree(target) == len(graph) - 1 else None
    sizes = {node: _box_size(node, node == target) for node in graph}
    room = _PAGE if ax is None else _points_of(ax)
    layouts = [arrange(graph, sizes, hub, along) for along in (0, 1)]
    layout = min(layouts, key=lambda layout: max(1.0, *(layout.size / room)))
    routes = {(a, b): _route(layout, a, b, subdued=a == hub) for a, b in graph.edges}
    reaches = [route.get_extents().corners() for route in routes.values()]
    corners = np.vstack([np.zeros(2), layout.size, *reaches])
    ax, zoom = _frame(ax, corners.min(axis=0), corners.max(axis=0))
    _draw_arcs(ax, graph, routes, hub, layout.layers, zoom)
    for node in graph:
        _draw_node(ax, node, layout.centres[node], layout.boxes[node], node == target)
    return ax


def _box_size(name: Hashable, is_target: bool) -> Floats:
    weight = "bold" if is_target else "normal"
    font = FontProperties(family=literal()["fontfamily"], size=_FONT_SIZE, weight=weight)
    width, _, _ = text_to_path.get_text_width_height_descent(printable(name), font, ismath=False)
    return np.array([1.04 * width + 14, _BOX_HEIGHT]) + is_target * np.array([10, 7])


def _points_of(ax: Axes) -> Floats:
    return 72 * np.divide(ax.bbox.size, ax.figure.dpi)


def _frame(ax: Axes | None, low: Floats, high: Floats) -> tuple[Axes, float]:
    """Centre the picture in the axes, and say how many points one of its units becomes."""
    needed = high - low + 2 * _MARGIN
    inches = np.maximum(needed / max(72, needed.max() / _MAX_INCHES), _MIN_INCHES)
    room = 72 * inches if ax is None else _points_of(ax)
    zoom = min(*(room / needed), _MAX_ZOOM)
    (left, top), (right, bottom) = (low + high - room / zoom) / 2, (low + high + room / zoom) / 2
    ax = axes(ax, *inches)
    ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    ax.set_axis_off()
    return ax, zoom


def _draw_node(ax: Axes, name: Hashable, centre: Floats, size: Floats, is_target: bool) -> None:
    (left, top), (width, height) = centre - size / 2, size
    fill, edge, ink = (INK, INK, "white") if is_target else ("#f1f6fc", _PALE_BLUE, INK)
    shape = f"round,pad=0,rounding_size={height / 2 if is_target else 5}"
    ax.add_artist(
        FancyBboxPatch((left, top), width, height, shape, fc=fill, ec=edge, lw=0.8, zorder=3)
    )
    label = _Label(centre[0], centre[1], printable(name), color=ink, zorder=4, **literal())
    label.set(ha="center", va="center_baseline", weight="bold" if is_target else "normal")
    label.set_in_layout(False)
    ax.add_artist(label)


def _draw_arcs(
    ax: Axes,
    graph: nx.DiGraph,
    routes: dict[Any, Path],
    hub: Hashable,
    layers: dict[Hashable, int],
    zoom: float,
) -> None:
    """Scale each kind of arc to its strongest: the hub's, those that only describe, the others."""
    kinds: dict[tuple[bool, bool], list[Any]] = {(True, False): [], (False, True): []}
    for parent, child, facts in graph.edges(data=True):
        kind = (parent == hub, facts.get("describe", False))
        kinds.setdefault(kind, []).append((parent, child, facts["strength"]))
    for (from_hub, dotted), group in kinds.items():
        subdued = from_hub or dotted
        strongest = max([_NEGLIGIBLE_NATS, *(strength for _, _, strength in group)])
        for parent, child, strength in group:
            share = max(strength, 0.0) / strongest
            skips = layers[child] - layers[parent] > 1
            faint = from_hub and skips
            width = zoom * (0.6 + 1.2 * share if subdued else 0.8 + 3.0 * share)
            arrow = FancyArrowPatch(
                path=routes[parent, child],
                arrowstyle="-" if faint else "-|>,head_length=1,head_width=0.42",
                mutation_scale=4 * zoom + 0.3 * width,
                linewidth=width,
                linestyle=":" if dotted else "-",
                color=GREY if subdued else _PALE_BLUE if skips else BLUE,
                alpha=np.clip(6 / len(graph), 0.25, 0.5) if faint else None,
                joinstyle="miter",
                capstyle="butt",
                zorder=2.5 - subdued - 0.5 * skips,
            )
            ax.add_artist(arrow)


def _route(layout: Layout, parent: Hashable, child: Hashable, subdued: bool) -> Path:
    """Curve from one box to another, bowing round any layers in between."""
    span = layout.layers[child] - layout.layers[parent]
    forward, sideways = np.sign(span) * np.eye(2)[layout.along], np.eye(2)[1 - layout.along]
    centre = layout.centres[parent]
    start = centre + forward * layout.boxes[parent] / 2
    end = layout.centres[child] - forward * layout.boxes[child] / 2
    pull, drift = 0.45 * forward * ((end - start) @ forward), (end - start) @ sideways
    if span > 1:
        clearance = 0.7 * (layout.boxes[child] @ sideways) + 7 * span
        bow = sideways * np.copysign(max(clearance - abs(drift) / 4, 0), drift)
        if subdued:
            outward, end = centre + 0.9 * drift * sideways + bow, layout.centres[child]
            return Path([centre, outward, end - 0.7 * pull + bow, end], _CURVE)
        return Path([start, start + pull / 2 + bow, end - pull / 2 + bow, end], _CURVE)
    # The last stretch is straight, so that the arrowhead meets the box squarely.
    neck = end - 9 * forward
    return Path([start, start + pull, neck - 0.8 * pull, neck, end], [*_CURVE, Path.LINETO])
