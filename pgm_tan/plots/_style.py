"""The look that the plots share, and users' text kept as text."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from matplotlib import font_manager, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from pgm_tan._support.messages import printable

INK = "#1f2a37"
BLUE = "#2563a8"
ORANGE = "#d9730d"
GREY = "#98a2b0"
FAINT = "#e6e9ee"

_METRIC_NAMES = {"auc": "AUC", "log_loss": "Log loss", "brier": "Brier score"}

_COLOURS = (BLUE, ORANGE, "#1a9476", "#b8477e", "#7a5cc2", "#8c6d31", "#3aaed8")
_MARKERS = "osD^vPX*"
_EAST_ASIAN_FONTS = ("Noto Sans CJK JP", "Microsoft YaHei", "PingFang SC", "Arial Unicode MS")


def axes(ax: Axes | None, width: float = 5.6, height: float = 4.2) -> Axes:
    """Take the given axes, or make a figure of this size in inches."""
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=(width, height), layout="constrained")
    return ax


def series_style(number: int) -> dict[str, Any]:
    """Give the colour and marker of the n-th model."""
    return {"color": _COLOURS[number % len(_COLOURS)], "marker": _MARKERS[number % len(_MARKERS)]}


def literal() -> dict[str, Any]:
    """Give the text properties under which ``$`` and ``_`` print as typed."""
    families = [*rcParams["font.family"], *_fallback_fonts()]
    return {"parse_math": False, "usetex": False, "fontfamily": families}


def finish(ax: Axes, x_label: str, y_label: str = "", grid: Any = "both") -> Axes:
    """Label the axes and quieten their frame."""
    ax.set_xlabel(printable(x_label), **literal())
    ax.set_ylabel(printable(y_label), **literal())
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(color=GREY)
    ax.grid(axis=grid, color=FAINT)
    ax.set_axisbelow(True)
    return ax


def label_rows(ax: Axes, names: Sequence[object]) -> None:
    """Name the rows 0, 1, ... of a horizontal chart, from the top down."""
    ax.set_yticks(range(len(names)), [printable(name) for name in names], **literal())
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)


def legend(ax: Axes, handles: Sequence[Artist], names: Iterable[object], **place: Any) -> None:
    """Add a legend. Its text is set afterwards, as matplotlib hides labels like ``_this``."""
    box = ax.legend(handles, ["-"] * len(handles), edgecolor="none", framealpha=0.9, **place)
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set(text=printable(name), **literal())


def metric_name(metric: str) -> str:
    """Spell a metric for an axis."""
    return _METRIC_NAMES.get(metric, metric.capitalize())


@cache
def _fallback_fonts() -> list[str]:
    installed = font_manager.get_font_names()
    return [name for name in _EAST_ASIAN_FONTS if name in installed]
