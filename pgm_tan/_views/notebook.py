"""A fitted model as a notebook shows it: with no script, so that it survives in a saved file."""

from pgm_tan._model.description import summary
from pgm_tan._model.model import Model
from pgm_tan._views.diagram import diagram, links_of
from pgm_tan._views.templating import render


def notebook_view(model: Model) -> str:
    """Give the summary and, for a single network, its picture."""
    title, _, details = summary(model).partition("\n")
    picture = None if model.is_pooled else diagram(model.network, links_of(model.network))
    return render(__package__, "notebook.html", title=title, details=details, diagram=picture)
