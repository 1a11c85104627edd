"""Filling HTML templates, in which every value is escaped."""

from functools import cache
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from pgm_tan._model.description import summary
from pgm_tan._model.model import Model
from pgm_tan._views.diagram import diagram, links_of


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
    picture = None if model.is_pooled else diagram(model.network, links_of(model.network))
    return render(__package__, "notebook.html", title=title, details=details, diagram=picture)
