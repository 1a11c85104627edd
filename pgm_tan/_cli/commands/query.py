"""``pgm-tan query``: the posterior of some variables."""

from typing import Annotated

from typer import Argument

from pgm_tan._cli import console, flags
from pgm_tan._cli.flags import with_groups


@with_groups
def query(
    *,
    model: flags.ModelFile,
    variables: Annotated[list[str], Argument(help="The class, or any other variables.")],
    evidence: flags.EvidenceFlags,
    member: flags.Member = None,
    as_json: flags.Json = False,
) -> None:
    """Give the probabilities of variables, given the values of others."""
    from pgm_tan._cli.assignments import read_evidence
    from pgm_tan._cli.inputs import load_network, variable_names
    from pgm_tan._model import queries
    from pgm_tan._schema.variables import unused
    from pgm_tan._spelling.names import find_name, require_name

    loaded = load_network(model, member)
    names = variable_names(loaded)
    given = read_evidence(evidence, loaded)
    if stray := [text for text in variables if "=" in text and find_name(text, names) is None]:
        raise ValueError(f"To give a value, write --given {stray[0]}.")
    asked = [require_name(name, names, "variable") for name in variables]
    posterior = queries.query(loaded.network, asked, given)
    console.say_table(posterior.reset_index(name=unused("probability", asked)), as_json)
