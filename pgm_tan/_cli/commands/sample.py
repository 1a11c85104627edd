"""``pgm-tan sample``: rows drawn from a network."""

from typing import Annotated

from typer import Argument

from pgm_tan._cli.flags import (
    EvidenceFlags,
    JsonLines,
    Member,
    ModelFile,
    RowsFile,
    flag,
    with_groups,
)
from pgm_tan._cli.outputs import check_rows_output, write_rows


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
    from pgm_tan._model.drawn_table import drawn_table

    check_rows_output(output, model, as_json=as_json)
    loaded = load_network(model, member)
    given = read_evidence(evidence, loaded)
    write_rows([drawn_table(loaded.network, n, given, random_state)], output, as_json, None)
