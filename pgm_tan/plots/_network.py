"""A fitted network in layers."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch
from matplotlib.path import Path

from pgm_tan._learners.base import model_of
from pgm_tan._views.diagram import Arrow, diagram, shown_of
from pgm_tan.plots._boxes import (
    DARK_GREY,
    PALE_BLUE,
    box_size,
    draw_box,
    frame,
    points_of,
    write,
)
from pgm_tan.plots._style import BLUE, GREY

_PAGE = np.array([760.0, 520.0])
_CODES = [Path.MOVETO, Path.CURVE4, Path.CURVE4, Path.CURVE4, Path.LINETO]
_KEY_LINE = 15.0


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
    graph, idle, key = shown_of(fitted.network)
    return draw_graph(graph, fitted.schema.target.name, ax, idle, key)


def draw_graph(
    graph: nx.DiGraph,
    target: Hashable,
    ax: Axes | None,
    idle: Sequence[Hashable] = (),
    key: Mapping[bool, str] | None = None,
) -> Axes:
    """Draw the parts of a `Shown`."""
    drawn, key = diagram(graph, target, box_size, _PAGE if ax is None else points_of(ax)), key or {}
    corners, lines = drawn.corners, list(key.values())
    starts = [corners[0] - (0, _KEY_LINE * (len(key) - k + 0.5)) for k in range(len(key))]
    ends = [start + box_size(line) * (1, -0.5) for start, line in zip(starts, lines, strict=True)]
    ax, zoom = frame(ax, np.vstack([corners, *ends]), idle)
    for start, (odds, line) in zip(starts, key.items(), strict=True):
        write(ax, line, start, BLUE if odds else DARK_GREY, "left")
    for arrow in drawn.arrows:
        ax.add_artist(_patch(arrow, zoom, len(graph)))
    for node in graph:
        look = "class" if node == target else "attribute"
        draw_box(ax, node, drawn.layout.centres[node], drawn.layout.boxes[node], look)
    return ax


def _patch(arrow: Arrow, zoom: float, n_nodes: int) -> FancyArrowPatch:
    points, _, from_hub, skips, describes = arrow
    faint, width = from_hub and skips, zoom * arrow.width
    return FancyArrowPatch(
        path=Path(points, _CODES[: len(points)]),
        arrowstyle="-" if faint else "-|>,head_length=1,head_width=0.42",
        mutation_scale=4 * zoom + 0.3 * width,
        linewidth=width,
        color=GREY if from_hub else DARK_GREY if describes else PALE_BLUE if skips else BLUE,
        linestyle=(0, (3, 2)) if describes else "-",
        alpha=np.clip(6 / n_nodes, 0.25, 0.5) if faint else None,
        joinstyle="miter",
        capstyle="butt",
        zorder=2.5 - from_hub - 0.5 * skips,
    )
