"""A network of many arcs as a list of its columns, with one kind of arc on each side."""

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch
from matplotlib.path import Path

from pgm_tan._model.importance import ranked_importances
from pgm_tan._model.labelled import Arc
from pgm_tan._model.model import Model
from pgm_tan._support.arrays import Floats
from pgm_tan.plots._boxes import DARK_GREY, LINE, box_size, draw_box, frame, write
from pgm_tan.plots._style import BLUE

_WIDEST_BOW = 230.0
_GAP = 10.0  # between the list and a heading


class _Side(NamedTuple):
    sign: int  # of x
    title: str
    ink: str
    style: str
    widest: float
    unit: str


_ODDS = _Side(1, "Arcs that change the odds", BLUE, "-", 4.5, "in log odds")
_DESCRIBING = _Side(-1, "Arcs that only describe", DARK_GREY, ":", 2.0, "nats")


def draw_interactions(model: Model, idle: Sequence[Hashable], ax: Axes | None) -> Axes:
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
        _draw_arcs(ax, side, own, heights, edge, zoom)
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


def _draw_arcs(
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
