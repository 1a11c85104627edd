"""Writing the report: one HTML page, with the styles and the scripts inside it."""

import base64
import hashlib
import os
import re
from collections.abc import Hashable
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from markupsafe import Markup

from pgm_tan._data.tables.frames import Table
from pgm_tan._evaluation.assessment import Asked
from pgm_tan._evaluation.evaluating import evaluate_either_way, split_of
from pgm_tan._evaluation.record import Evaluation
from pgm_tan._network.model.model import Model
from pgm_tan._network.views.templating import render
from pgm_tan._report.contents import contents
from pgm_tan._support.atomic import replacing

_STYLES = ("page", "card", "verdict", "network", "figures", "print")
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./(\w+)\.js";\n', re.MULTILINE)


def report(
    model: Any,
    data: Table | str | os.PathLike[str],
    path: str | os.PathLike[str],
    *,
    target: Hashable = None,
    positive: Any = None,
    by: Hashable | list[Hashable] = None,
    costs: Any = None,
    cutoff: float | None = None,
    against: Any = None,
    n_folds: int | None = None,
    time: Hashable = None,
    in_order: bool = False,
    group: Hashable = None,
) -> None:
    """Write one HTML page about a fitted model, which needs no server and no network.

    It has a verdict with checks, the network to click on, each column's effect, the curves, and
    the drift. It holds the model's tables and counts of the rows, but no row.

    Parameters
    ----------
    model : classifier
    data : DataFrame or Dask DataFrame of shape (rows, columns), or a path
        As for `evaluate`. The figures are honest only for rows that the model was not fitted on.
    path : str or Path
        The file to write, whose name ends in ``.html``.
    target, positive : optional
        As for `evaluate`. The page opens on the ``positive`` class.
    by, costs, against : optional
        As for `evaluate`. Each adds a section.
    cutoff : float, optional
        As for `evaluate`.
    n_folds, time, in_order, group : optional
        As for `evaluate`, to write the out-of-fold page of ``pgm-tan fit --report``.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from sklearn.datasets import load_iris
    >>> from pgm_tan import CITAN
    >>> rows = load_iris(as_frame=True).frame
    >>> model = CITAN().fit(rows[::2].drop(columns="target"), rows[::2]["target"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     report(model, rows[1::2], path := pathlib.Path(folder, "iris.html"))
    ...     "Predicting target" in path.read_text("utf-8")
    True
    """
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"Cannot write {path}: a report's name ends in .html.")
    name = Path(data).name if isinstance(data, str | os.PathLike) else None
    split = split_of(n_folds, time, in_order, group)
    asked = Asked(positive, by, costs, cutoff)
    fitted, result = evaluate_either_way(model, data, target, asked, against, split)
    write_report(fitted, result, path, name)


def write_report(
    model: Model, result: Evaluation, path: str | os.PathLike[str], table_name: str | None
) -> None:
    """Write an evaluated model's page, whose policy lets it run one script and fetch nothing."""
    script = "\n".join(_IMPORT.sub("", _read(f"scripts/{name}.js")) for name in _modules("main"))
    style = "\n".join(_read(f"styles/{name}.css") for name in _STYLES)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    inline = {"script": Markup(script), "style": Markup(style), "digest": digest}
    page = render(__package__, "page.html", **inline, **contents(model, result, table_name))
    with replacing(path) as draft:
        draft.write_bytes(page.encode())


def _modules(name: str) -> list[str]:
    """List a module after those that it imports. Inside a page they must be one script."""
    imported = _IMPORT.findall(_read(f"scripts/{name}.js"))
    return list(dict.fromkeys([*(each for other in imported for each in _modules(other)), name]))


@cache
def _read(path: str) -> str:
    return files(__package__).joinpath(path).read_text("utf-8")
