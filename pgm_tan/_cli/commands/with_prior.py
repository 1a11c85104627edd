"""``pgm-tan with-prior``: a copy of a model with another prior."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from pgm_tan._cli import console, flags
from pgm_tan._cli.flags import flag
from pgm_tan._cli.outputs import check_output


def with_prior(
    model: flags.ModelFile,
    prior: Annotated[list[str], Argument(help="Each class's share, as in good=0.98 bad=0.02.")],
    output: Annotated[Path, flag("Save the new model here.", "FILE", "--output", "-o")],
) -> None:
    """Adapt a model to other shares of the classes."""
    check_output(output, model)
    from pgm_tan._cli.assignments import read_numbered
    from pgm_tan._cli.inputs import load_model
    from pgm_tan._formats.model_file import write_model
    from pgm_tan._model.prior import with_prior

    loaded = load_model(model, None)
    shares = read_numbered(prior, "=", "A prior is CLASS=SHARE, as in bad=0.02")
    write_model(with_prior(loaded, shares), output)
    console.note(f"Saved {output}")
