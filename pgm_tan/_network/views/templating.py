"""Filling HTML templates, in which every value is escaped."""

from collections.abc import Hashable
from functools import cache
from typing import Any
from unicodedata import east_asian_width

import numpy as np
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from pgm_tan._network.model.description import summary
from pgm_tan._network.model.model import Model
from pgm_tan._network.views.captions import visible
from pgm_tan._network.views.diagram import by_column, diagram, shown_of
from pgm_tan._support.types import Floats

_MOST_NODES, _MOST_LETTERS = 80, 26
_ROOM = np.array([620.0, 620.0])
_LETTER, _MARGIN = 5.6, 6  # in points, as are all lengths of a diagram


def render(package: str, template: str, /, **values: Any) -> str:
    """Fill one of a package's templates, which may include those of this package."""
    return _environment(package).get_template(template).render(values)


@cache
def _environment(package: str) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader(__package__)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment


def notebook_view(model: Model) -> str:
    """Give the summary and any one network's picture, with no script, which saving would lose."""
    title, _, details = summary(model).partition("\n")
    values = {"title": title, "details": details, "diagram": svg_diagram(model)}
    return render(__package__, "notebook.html", **values)


def svg_diagram(model: Model) -> dict[str, Any] | None:
    """Give what diagram.html draws, unless the model is an ensemble or too large to be legible."""
    if model.is_pooled or len(model.schema.observed) > _MOST_NODES:
        return None
    shown, target = shown_of(model.network), model.schema.target.name
    graph, idle, key = by_column(shown, model.schema) if model.schema.has_dates else shown
    drawn = diagram(graph, target, _box_size, _ROOM)
    low, high = drawn.corners + np.array([[-_MARGIN], [_MARGIN]])
    boxes = [
        {
            "name": visible(node),
            "label": _label(node),
            "centre": drawn.layout.centres[node].round(1).tolist(),
            "size": drawn.layout.boxes[node].round(1).tolist(),
            "is_class": node == target,
        }
        for node in graph
    ]
    notes = [f"{line}." for line in key.values()]
    if idle:
        notes.append(f"One state, so no effect: {', '.join(map(visible, idle))}.")
    view = np.r_[low, high - low].round().tolist()
    return {"view": view, "boxes": boxes, "arrows": drawn.arrows, "notes": notes}


def _label(name: Hashable) -> str:
    """Shorten a name in its middle, since long names often differ only at the end."""
    text, half = visible(name), _MOST_LETTERS // 2
    return text if len(text) <= _MOST_LETTERS else f"{text[:half]}…{text[1 - half :]}"


def _box_size(name: Hashable, is_class: bool) -> Floats:
    """Estimate the room for a name, whose font is the reader's."""
    widths = (2 if east_asian_width(letter) in "WF" else 1 for letter in _label(name))
    return np.array([_LETTER * sum(widths) + 14, 19]) + is_class * np.array([10, 7])
