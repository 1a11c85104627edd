"""``pgm-tan load``: another tool's network, saved as a model file and described."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from pgm_tan._cli import console, flags
from pgm_tan._cli.flags import flag
from pgm_tan._cli.outputs import check_output


def load(
    network: Annotated[Path, Argument(help="A .bif, .xmlbif, .xml, .bifxml or .net file.")],
    target: Annotated[str, flag("The variable to predict.", "NAME", "--target", "-t")],
    output: Annotated[Path, flag("Save the model here.", "FILE", "--output", "-o")],
    as_json: flags.Json = False,
) -> None:
    """Make any discrete network a model, with its own tables."""
    check_output(output, network)
    from pgm_tan._files.read import existing
    from pgm_tan._learners import registry
    from pgm_tan._learners.base import model_of
    from pgm_tan._model.description import describe

    classifier = registry.load(existing(network), target)
    classifier.save(output)
    if as_json:
        console.say_json(describe(model_of(classifier)))
    else:
        console.say(classifier.summary())
    console.note(f"Saved {output}")
