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
from pgm_tan._core.messages import printable
from pgm_tan.plots._layout import Layout, Sizes, arrange
from pgm_tan.plots._model import require_single_network
from pgm_tan.plots._style import BLUE, GREY, INK, axes, literal

_FONT_SIZE = 10.0
_BOX_HEIGHT = 19.0
_MARGIN = 14.0
_PAGE = np.array([4.0, 3.0])
_MAX_INCHES = 40.0
_MAX_ZOOM = 1.3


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
    its arcs are subdued. The layers run across or down, whichever fits better.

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
    require_single_network(model)
    target = model._target.name
    graph = nx.DiGraph()
    graph.add_nodes_from([target, *(variable.name for variable in model._variables)])
    graph.add_edges_from((*arc, {"strength": s}) for arc, s in model._strengths().items())
    hub = target if graph.out_degree(target) == len(graph) - 1 else None
    sizes = {node: _box_size(node, node == target) for node in graph}
    room = _PAGE if ax is None else ax.bbox.size
    layouts = [arrange(graph, sizes, hub, along) for along in (0, 1)]
    layout = min(layouts, key=lambda layout: (layout.size / room).max())
    ax, zoom = _frame(ax, layout.size)
    _draw_arcs(ax, graph, layout, sizes, hub, zoom)
    for node in graph:
        _draw_node(ax, node, layout.centres[node], sizes[node], node == target)
    return ax


def _box_size(name: Hashable, is_target: bool) -> Floats:
    weight = "bold" if is_target else "normal"
    font = FontProperties(family=literal()["fontfamily"], size=_FONT_SIZE, weight=weight)
    width, _, _ = text_to_path.get_text_width_height_descent(printable(name), font, ismath=False)
    return np.array([1.04 * width + 14, _BOX_HEIGHT]) + is_target * np.array([10, 7])


def _frame(ax: Axes | None, size: Floats) -> tuple[Axes, float]:
    """Centre the picture in the axes, and say how many points one of its units becomes."""
    needed = size + 2 * _MARGIN
    inches = np.maximum(needed / max(72, needed.max() / _MAX_INCHES), 2.0)
    own_figure, ax = ax is None, axes(ax, *inches)
    room = 72 * (inches if own_figure else np.divide(ax.bbox.size, ax.figure.dpi))
    zoom = min((room / needed).min(), _MAX_ZOOM)
    low, high = (size - room / zoom) / 2, (size + room / zoom) / 2
    ax.set(xlim=(low[0], high[0]), ylim=(high[1], low[1]), aspect="equal")
    ax.set_axis_off()
    return ax, zoom


def _draw_node(ax: Axes, name: Hashable, centre: Floats, size: Floats, is_target: bool) -> None:
    (left, top), (width, height) = centre - size / 2, size
    fill, edge, ink = (INK, INK, "white") if is_target else ("#f1f6fc", "#9db9d9", INK)
    shape = f"round,pad=0,rounding_size={height / 2 if is_target else 5}"
    ax.add_artist(
        FancyBboxPatch((left, top), width, height, shape, fc=fill, ec=edge, lw=0.8, zorder=3)
    )
    label = _Label(centre[0], centre[1], printable(name), color=ink, zorder=4, **literal())
    label.set(ha="center", va="center_baseline", weight="bold" if is_target else "normal")
    label.set_in_layout(False)
    ax.add_artist(label)


def _draw_arcs(
    ax: Axes, graph: nx.DiGraph, layout: Layout, sizes: Sizes, hub: Hashable, zoom: float
) -> None:
    arcs = list(graph.edges(data="strength"))
    for subdued in (True, False):
        group = [arc for arc in arcs if (arc[0] == hub) == subdued]
        strongest = max([1e-12, *(strength for _, _, strength in group)])
        for parent, child, strength in group:
            share = max(strength, 0.0) / strongest
            far = subdued and layout.layers[child] > 1
            width = zoom * (0.5 + 1.3 * share if subdued else 0.8 + 3.2 * share)
            arrow = FancyArrowPatch(
                path=_route(layout, sizes, parent, child, subdued),
                arrowstyle="-" if far else "-|>,head_length=1,head_width=0.42",
                mutation_scale=4 * zoom + 0.5 * width,
                linewidth=width,
                color=GREY if subdued else BLUE,
                alpha=0.22 if far else None,
                joinstyle="miter",
                capstyle="butt",
                zorder=1 if subdued else 2,
            )
            ax.add_artist(arrow)


def _route(layout: Layout, sizes: Sizes, parent: Hashable, child: Hashable, subdued: bool) -> Path:
    """Curve from one box's edge to another's, bowing round the layers in between."""
    span = layout.layers[child] - layout.layers[parent]
    forward, sideways = np.sign(span) * np.eye(2)[layout.along], np.eye(2)[1 - layout.along]
    start = layout.centres[parent] + forward * sizes[parent] / 2
    end = layout.centres[child] - forward * sizes[child] / 2
    length, drift = (end - start) @ forward, (end - start) @ sideways
    bow = np.zeros(2)
    if span > 1 and not subdued:
        clearance = sizes[child] @ sideways * 0.7 + 6 * np.sqrt(span)
        bow = sideways * np.copysign(max(clearance - abs(drift) / 4, 0), drift)
    # The last stretch is straight, so that the arrowhead meets the box squarely.
    neck = end - forward * (0 if bow.any() else 8)
    pull = forward * min(0.45 * length, 120)
    if bow.any():
        points = [start, start + pull / 2 + bow, end - pull / 2 + bow, end]
        return Path(points, [Path.MOVETO, *[Path.CURVE4] * 3])
    points = [start, start + pull, neck - 0.8 * pull, neck, end]
    return Path(points, [Path.MOVETO, *[Path.CURVE4] * 3, Path.LINETO])
