"""A fitted network in layers, whose boxes keep their proportions in axes of any size."""

from collections.abc import Hashable, Mapping, Sequence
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

from pgm_tan._estimators.base import model_of
from pgm_tan._network.views.diagram import Arrow, diagram, shown_of
from pgm_tan._support.messages import printable
from pgm_tan._support.types import Floats
from pgm_tan.plots._style import BLUE, GREY, INK, axes, literal

_PAGE = np.array([760.0, 520.0])
_CODES = [Path.MOVETO, Path.CURVE4, Path.CURVE4, Path.CURVE4, Path.LINETO]
_KEY_LINE = 15.0

PALE_BLUE = "#9db9d9"
DARK_GREY = "#5b6675"

_LINE = 24.0  # from one line of boxes to the next
_FONT_SIZE = 10.0
_BOX_HEIGHT = 19.0
_MARGIN = 14.0
_MIN_INCHES = (4.5, 2.2)
_MAX_INCHES = 40.0
_MAX_ZOOM = 1.3
_IDLE = "One state, so no effect"
_LOOKS = {  # the fill, the edge, its style and the ink
    "class": (INK, INK, "-", "white"),
    "attribute": ("#f1f6fc", PALE_BLUE, "-", INK),
    "idle": ("white", GREY, "--", DARK_GREY),
}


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


class _Label(Text):
    """Text whose size follows the picture's, so that it fits its box in axes of any size."""

    def draw(self, renderer: RendererBase) -> None:
        """Rescale, then draw."""
        pixels = np.ptp(self.get_transform().transform([(0, 0), (_FONT_SIZE, 0)])[:, 0])
        self.set_fontsize(pixels / renderer.points_to_pixels(1.0))
        super().draw(renderer)


def box_size(name: Hashable, is_target: bool = False) -> Floats:
    """Measure the box that holds a name."""
    weight = "bold" if is_target else "normal"
    font = FontProperties(family=literal()["fontfamily"], size=_FONT_SIZE, weight=weight)
    width, _, _ = text_to_path.get_text_width_height_descent(printable(name), font, ismath=False)
    return np.array([1.04 * width + 14, _BOX_HEIGHT]) + is_target * np.array([10, 7])


def points_of(ax: Axes) -> Floats:
    """Measure the room in some axes."""
    return 72 * np.divide(ax.bbox.size, ax.figure.dpi)


def frame(ax: Axes | None, corners: Floats, idle: Sequence[Hashable]) -> tuple[Axes, float]:
    """Centre a picture in the axes, with the ``idle`` columns set apart below it.

    Also says how many points one of its units becomes.
    """
    low, high = corners.min(axis=0), corners.max(axis=0)
    note = np.array([low[0], high[1] + _LINE])
    shelf = _shelve(idle, np.add(note, (0, _LINE / 2)), max(high[0] - low[0], 72 * _MIN_INCHES[0]))
    for name, centre in shelf.items():
        high = np.max([high, centre + box_size(name) / 2, note + box_size(_IDLE)], axis=0)
    ax, zoom = _fit(ax, low, high)
    if shelf:
        write(ax, _IDLE, note, DARK_GREY, "left")
    for name, centre in shelf.items():
        draw_box(ax, name, centre, box_size(name), "idle")
    return ax, zoom


def draw_box(ax: Axes, name: Hashable, centre: Floats, size: Floats, look: str) -> None:
    """Draw the "class", an "attribute" or an "idle" column."""
    (left, top), (width, height), (fill, edge, style, ink) = centre - size / 2, size, _LOOKS[look]
    shape = f"round,pad=0,rounding_size={height / 2 if look == 'class' else 5}"
    box = FancyBboxPatch((left, top), width, height, shape, fc=fill, ec=edge, ls=style, lw=0.8)
    ax.add_artist(box).set_zorder(3)
    write(ax, name, centre, ink, weight="bold" if look == "class" else "normal")


def write(
    ax: Axes, text: object, at: Floats, ink: str, align: str = "center", weight: str = "normal"
) -> None:
    """Write one line."""
    label = _Label(at[0], at[1], printable(text), color=ink, zorder=4, **literal())
    label.set(ha=align, va="center_baseline", weight=weight, in_layout=False)
    ax.add_artist(label)


def _shelve(names: Sequence[Hashable], corner: Floats, width: float) -> Mapping[Hashable, Floats]:
    """Find the centres of boxes that are set in lines, like words."""
    centres, x, y = {}, 0.0, 0.0
    for name in names:
        size = box_size(name)
        if x and x + size[0] > width:
            x, y = 0.0, y + _LINE
        centres[name], x = corner + (x, y) + size / 2, x + size[0] + _LINE - _BOX_HEIGHT
    return centres


def _fit(ax: Axes | None, low: Floats, high: Floats) -> tuple[Axes, float]:
    needed = high - low + 2 * _MARGIN
    inches = np.maximum(needed / max(72, needed.max() / _MAX_INCHES), _MIN_INCHES)
    room = 72 * inches if ax is None else points_of(ax)
    zoom = min(*(room / needed), _MAX_ZOOM)
    (left, top), (right, bottom) = (low + high - room / zoom) / 2, (low + high + room / zoom) / 2
    ax = axes(ax, *inches)
    ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    ax.set_axis_off()
    return ax, zoom
