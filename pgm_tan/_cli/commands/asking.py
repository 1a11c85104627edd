"""The commands that take evidence: ``query``, ``most-probable``, ``next-questions``, ``sample``."""

from typing import Annotated

from typer import Argument

from pgm_tan._cli import console, flags
from pgm_tan._cli.console import check_rows_output, write_rows
from pgm_tan._cli.flags import (
    EvidenceFlags,
    JsonLines,
    Member,
    ModelFile,
    RowsFile,
    flag,
    with_groups,
)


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
    from pgm_tan._data.schema.variables import unused
    from pgm_tan._data.spelling.text import find_name, require_name
    from pgm_tan._network.model import queries

    loaded = load_network(model, member)
    names = variable_names(loaded)
    given = read_evidence(evidence, loaded)
    if stray := [text for text in variables if "=" in text and find_name(text, names) is None]:
        raise ValueError(f"To give a value, write --given {stray[0]}.")
    asked = [require_name(name, names, "variable") for name in variables]
    posterior = queries.query(loaded.network, asked, given)
    console.say_table(posterior.reset_index(name=unused("probability", asked)), as_json)


@with_groups
def most_probable(
    *,
    model: flags.ModelFile,
    evidence: flags.EvidenceFlags,
    member: flags.Member = None,
    as_json: flags.Json = False,
) -> None:
    """Give the most probable joint state of the class and all unknown columns."""
    from pgm_tan._cli.assignments import read_evidence
    from pgm_tan._cli.inputs import load_network
    from pgm_tan._network.model import queries

    loaded = load_network(model, member)
    states = queries.most_probable(loaded.network, read_evidence(evidence, loaded))
    if states.empty and not as_json:
        console.note("Every column and the class are given, so nothing is left to find.")
    else:
        console.say_table(states.reset_index(), as_json)


@with_groups
def next_questions(
    *,
    model: flags.ModelFile,
    evidence: flags.EvidenceFlags,
    costs: flags.Costs = None,
    member: flags.Member = None,
    as_json: flags.Json = False,
) -> None:
    """Rank the unknown columns by what finding one out is worth."""
    from pgm_tan._cli.assignments import read_evidence
    from pgm_tan._cli.inputs import load_model
    from pgm_tan._network.model import queries

    loaded, matrix = load_model(model, member), None
    if costs is not None:
        from pgm_tan._estimators.prediction.costs import (
            cost_matrix,  # which brings scikit-learn along
        )

        matrix = cost_matrix(costs, loaded)
    given = read_evidence(evidence, loaded)
    ranking = queries.next_questions(loaded, given, matrix)
    if ranking.empty and not as_json:
        console.note("Every column is known, so nothing is left to ask.")
    else:
        console.say_table(ranking.reset_index(), as_json)


@with_groups
def sample(
    *,
    model: ModelFile,
    n: Annotated[int, Argument(help="The number of rows.")],
    output: RowsFile = None,
    evidence: EvidenceFlags,
    random_state: Annotated[int, flag("The seed (default: 0).", "N")] = 0,
    member: Member = None,
    as_json: JsonLines = False,
) -> None:
    """Draw rows, given any evidence. They carry no promise of privacy."""
    from pgm_tan._cli.assignments import read_evidence
    from pgm_tan._cli.inputs import load_network
    from pgm_tan._network.model.drawn_table import drawn_table

    check_rows_output(output, model, as_json=as_json)
    loaded = load_network(model, member)
    given = read_evidence(evidence, loaded)
    write_rows([drawn_table(loaded.network, n, given, random_state)], output, as_json, None)
