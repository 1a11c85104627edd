"""A fitted network in layers."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch
from matplotlib.path import Path

from pgm_tan._learners.base import model_of
from pgm_tan._views.diagram import Link, links_of
from pgm_tan.plots._boxes import (
    DARK_GREY,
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
_KEY_LINE = 15.0


class Note(NamedTuple):
    """One line of the key."""

    text: str
    ink: str


def network(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw a fitted network in layers, with each arc as wide as it is strong.

    Strength is conditional mutual information. Where the class is a parent of every attribute
    its arcs are subdued. Arcs that skip a layer are paler. The layers run across, or down if that
    fits better. Columns of one state are set apart.

    In a `BoostedNetwork` or a `Scorecard`, an arc that changes the odds is blue and as wide as that
    effect, and one that only describes the attributes is dashed. Of a graph larger than a tree,
    each column's strongest arc and the strongest few of all are drawn, and the rest are counted.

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
    graph = nx.empty_graph([target, *(node.name for node in schema.observed)], nx.DiGraph)
    strengths, key = fitted.network.strengths(), list[Note]()
    graph.add_edges_from((*arc, {"strength": s}) for arc, s in strengths.items())
    if fitted.network.interactions is not None:
        graph.remove_edges_from(fitted.network.arcs())
        shown, key = _strongest(links_of(fitted.network))
        for parent, child, weight, odds in shown:
            graph.add_edge(
                schema.nodes[parent].name,
                schema.nodes[child].name,
                strength=weight,
                describes=not odds,
            )
    graph.remove_nodes_from(idle)
    return draw_graph(graph, target, ax, idle, key)


def _strongest(links: Sequence[Link]) -> tuple[list[Link], list[Note]]:
    """Choose each child's first link, and the first few of all. Also give the lines of the key."""
    firsts = {link.child: link for link in reversed(links)}
    few = links[: len(firsts) // 4]
    shown = [link for link in links if link in few or firsts[link.child] == link]
    key = []
    for odds, title, ink in (
        (True, "Solid arcs change the odds", BLUE),
        (False, "Dashed arcs only describe the attributes", DARK_GREY),
    ):
        drawn, total = (sum(link.odds == odds for link in own) for own in (shown, links))
        rest = f" drawn, and {total - drawn:,} weaker" * (total > drawn)
        key += [Note(f"{title}: {drawn:,}{rest}", ink)] if total else []
    return shown, key


def draw_graph(
    graph: nx.DiGraph,
    target: Hashable,
    ax: Axes | None,
    idle: Sequence[Hashable] = (),
    key: Sequence[Note] = (),
) -> Axes:
    """Draw a graph whose arcs have a ``strength``, under the lines of a key."""
    hub = target if graph.out_degree(target) == len(graph) - 1 else None
    sizes = {node: box_size(node, node == target) for node in graph}
    room = _PAGE if ax is None else points_of(ax)
    layouts = [lay_out(graph, sizes, hub, along) for along in (0, 1)]
    layout = min(layouts, key=lambda layout: max(1.0, *(layout.size / room)))
    routes = {(a, b): _route(layout, a, b, subdued=a == hub) for a, b in graph.edges}
    reaches = [route.get_extents().corners() for route in routes.values()]
    corners = np.vstack([np.zeros(2), layout.size, *reaches])
    starts = [corners.min(axis=0) - (0, _KEY_LINE * (len(key) - k + 0.5)) for k in range(len(key))]
    ends = [
        start + box_size(note.text) * (1, -0.5) for start, note in zip(starts, key, strict=True)
    ]
    ax, zoom = frame(ax, np.vstack([corners, *ends]), idle)
    for start, note in zip(starts, key, strict=True):
        write(ax, note.text, start, note.ink, "left")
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
            faint, dashed = subdued and skips, graph.edges[parent, child].get("describes", False)
            width = zoom * (0.6 + 1.2 * share if subdued or dashed else 0.8 + 3.0 * share)
            arrow = FancyArrowPatch(
                path=routes[parent, child],
                arrowstyle="-" if faint else "-|>,head_length=1,head_width=0.42",
                mutation_scale=4 * zoom + 0.3 * width,
                linewidth=width,
                color=GREY if subdued else DARK_GREY if dashed else PALE_BLUE if skips else BLUE,
                linestyle=(0, (3, 2)) if dashed else "-",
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
