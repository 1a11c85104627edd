"""A fitted network in layers or, with many arcs, as a list that has a kind of arc on each side."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch
from matplotlib.path import Path

from pgm_tan._learners.base import model_of
from pgm_tan._model.importance import ranked_importances
from pgm_tan._model.labelled import Arc
from pgm_tan._model.model import Model
from pgm_tan._support.arrays import Floats
from pgm_tan.plots._boxes import (
    DARK_GREY,
    LINE,
    PALE_BLUE,
    box_size,
    draw_box,
    frame,
    points_of,
    write,
)
from pgm_tan.plots._layers import Layout, lay_out
from pgm_tan.plots._style import BLUE, GREY

_PAGE = np.array([760.0, 520.0])
_NEGLIGIBLE_NATS = 1e-6
_CURVE = [Path.MOVETO, Path.CURVE4, Path.CURVE4, Path.CURVE4]
_WIDEST_BOW = 230.0
_GAP = 10.0  # between the list and a heading


def network(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw a fitted network in layers, with each arc as wide as it is strong.

    Strength is conditional mutual information. Where the class is a parent of every attribute
    its arcs are subdued. Arcs that skip a layer are paler. The layers run across, or down if that
    fits better. Columns of one state are set apart.

    A `BoostedNetwork` has too many arcs for that. Its columns are listed by falling importance,
    with the arcs that change the odds on the right, each as strong as that effect, and those that
    only describe the attributes dotted on the left.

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
    if isinstance(model, nx.DiGraph):
        raise TypeError("Give a fitted classifier, such as PgmpyClassifier(network).fit(X, y).")
    fitted = model_of(model)
    if fitted.is_pooled:
        raise TypeError("An ensemble has many networks. Draw one of its members_.")
    schema, target = fitted.schema, fitted.schema.target.name
    idle = [node.name for node in schema.observed if len(node.states) == 1]
    if fitted.network.interactions is not None:
        return _draw_interactions(fitted, idle, ax)
    graph = nx.empty_graph([target, *(node.name for node in schema.observed)], nx.DiGraph)
    graph.add_edges_from((*arc, {"strength": s}) for arc, s in fitted.network.strengths().items())
    graph.remove_nodes_from(idle)
    return draw_graph(graph, target, ax, idle)


def draw_graph(
    graph: nx.DiGraph, target: Hashable, ax: Axes | None, idle: Sequence[Hashable] = ()
) -> Axes:
    """Draw a graph whose arcs have a ``strength``."""
    hub = target if graph.out_degree(target) == len(graph) - 1 else None
    sizes = {node: box_size(node, node == target) for node in graph}
    room = _PAGE if ax is None else points_of(ax)
    layouts = [lay_out(graph, sizes, hub, along) for along in (0, 1)]
    layout = min(layouts, key=lambda layout: max(1.0, *(layout.size / room)))
    routes = {(a, b): _route(layout, a, b, subdued=a == hub) for a, b in graph.edges}
    reaches = [route.get_extents().corners() for route in routes.values()]
    ax, zoom = frame(ax, np.vstack([np.zeros(2), layout.size, *reaches]), idle)
    _draw_arcs(ax, graph, routes, hub, layout.layers, zoom)
    for node in graph:
        look = "class" if node == target else "attribute"
        draw_box(ax, node, layout.centres[node], layout.boxes[node], look)
    return ax


def _draw_arcs(
    ax: Axes,
    graph: nx.DiGraph,
    routes: dict[Any, Path],
    hub: Hashable,
    layers: dict[Hashable, int],
    zoom: float,
) -> None:
    """Scale the hub's arcs to their strongest, and the others to theirs."""
    for subdued in (True, False):
        group = [arc for arc in graph.edges(data="strength") if (arc[0] == hub) == subdued]
        strongest = max([_NEGLIGIBLE_NATS, *(strength for _, _, strength in group)])
        for parent, child, strength in group:
            share = max(strength, 0.0) / strongest
            skips = layers[child] - layers[parent] > 1
            faint = subdued and skips
            width = zoom * (0.6 + 1.2 * share if subdued else 0.8 + 3.0 * share)
            arrow = FancyArrowPatch(
                path=routes[parent, child],
                arrowstyle="-" if faint else "-|>,head_length=1,head_width=0.42",
                mutation_scale=4 * zoom + 0.3 * width,
                linewidth=width,
                color=GREY if subdued else PALE_BLUE if skips else BLUE,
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


class _Side(NamedTuple):
    sign: int  # of x
    title: str
    ink: str
    style: str
    widest: float
    unit: str


_ODDS = _Side(1, "Arcs that change the odds", BLUE, "-", 4.5, "in log odds")
_DESCRIBING = _Side(-1, "Arcs that only describe", DARK_GREY, ":", 2.0, "nats")


def _draw_interactions(model: Model, idle: Sequence[Hashable], ax: Axes | None) -> Axes:
    """Draw a network whose learner told which arcs change the odds."""
    network, target, names = model.network, model.schema.target.name, _ranked(model, idle)
    odds, strengths = network.odds_arcs() or {}, network.strengths()
    arcs = [arc for arc in network.arcs() if not set(arc) & set(idle)]
    sizes = {
        _ODDS: {arc: odds[arc] for arc in arcs if arc in odds},
        _DESCRIBING: {arc: strengths[arc] for arc in arcs if arc not in odds},
    }
    half = max([box_size(target, True)[0], *(box_size(name)[0] for name in names)]) / 2
    heights = {name: LINE * (2.2 + place) for place, name in enumerate(names)}
    bottom = LINE * (1.7 + len(names))
    reaches = [side.sign * (half + _reach(side, sizes[side], heights)) for side in sizes]
    ax, zoom = frame(ax, np.array([[reaches[0], -LINE / 2], [reaches[1], bottom]]), idle)

    draw_box(ax, target, np.zeros(2), box_size(target, True), "class")
    write(ax, "is a parent of", np.array([0, LINE]), DARK_GREY)
    for name, height in heights.items():
        size = np.array([2 * half, box_size(name)[1]])
        draw_box(ax, name, np.array([0, height]), size, "attribute")
    for side, own in sizes.items():
        align, edge = "left" if side.sign > 0 else "right", side.sign * half
        for line, text in enumerate(_heading(side, own)):
            write(ax, text, np.array([edge + side.sign * _GAP, 15.0 * line]), side.ink, align)
        _draw_side(ax, side, own, heights, edge, zoom)
    return ax


def _ranked(model: Model, idle: Sequence[Hashable]) -> list[Hashable]:
    """Order the nodes by their columns' importance, which keeps a date's parts together."""
    schema, ranks = model.schema, {n: k for k, n in enumerate(ranked_importances(model).index)}
    nodes = sorted(range(len(schema.observed)), key=lambda j: ranks[schema.names[schema.owners[j]]])
    return [schema.nodes[j].name for j in nodes if schema.nodes[j].name not in idle]


def _heading(side: _Side, sizes: Mapping[Arc, float]) -> list[str]:
    if not sizes:
        return [f"{side.title}: none"]
    return [
        f"{side.title}: {len(sizes):,}",
        f"the strongest: {max(sizes.values()):.2g} {side.unit}",
    ]


def _reach(side: _Side, sizes: Mapping[Arc, float], heights: Mapping[Hashable, float]) -> float:
    """Find how far a side's arcs and heading stand out from the list."""
    bows = (_bow(abs(heights[parent] - heights[child])) for parent, child in sizes)
    return max([*bows, *(box_size(text)[0] for text in _heading(side, sizes))])


def _bow(span: float) -> float:
    """A half circle for near neighbours, and ever flatter beyond, so that nested arcs stay so."""
    return _WIDEST_BOW * span / (span + 1.4 * _WIDEST_BOW)


def _draw_side(
    ax: Axes,
    side: _Side,
    sizes: Mapping[Arc, float],
    heights: Mapping[Hashable, float],
    edge: float,
    zoom: float,
) -> None:
    """Let weak arcs fade, the more so the more there are, and lay the strong ones on top."""
    strongest, faintest = max([1e-6, *sizes.values()]), np.clip(8 / (1 + len(sizes)), 0.1, 0.6)
    for parent, child in sorted(sizes, key=sizes.__getitem__):
        share = max(sizes[parent, child], 0.0) / strongest
        # Arcs leave a box above its middle if they go up, and below it if they go down.
        inset = np.copysign(3.0, heights[child] - heights[parent])
        start, end = heights[parent] + inset, heights[child] - inset
        arrow = FancyArrowPatch(
            path=_half_ellipse(edge, start, end, side.sign),
            arrowstyle="-",
            linewidth=zoom * (0.5 + (side.widest - 0.5) * share),
            linestyle=side.style,
            color=side.ink,
            alpha=min(1.0, faintest + 1.6 * share),
            capstyle="butt",
        )
        ax.add_artist(arrow)


def _half_ellipse(edge: float, start: float, end: float, sign: int) -> Path:
    circle: Floats = np.asarray(Path.unit_circle_righthalf().vertices)[:-1]
    radii = (sign * _bow(abs(end - start)), (end - start) / 2)
    codes = [Path.MOVETO, *[Path.CURVE4] * (len(circle) - 1)]
    return Path(circle * radii + (edge, (start + end) / 2), codes)
