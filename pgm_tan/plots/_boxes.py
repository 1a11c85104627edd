"""Named boxes and notes that keep their proportions in axes of any size. Lengths are in points."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.font_manager import FontProperties
from matplotlib.patches import FancyBboxPatch
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from pgm_tan._support.arrays import Floats
from pgm_tan._support.messages import printable
from pgm_tan.plots._style import GREY, INK, axes, literal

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
