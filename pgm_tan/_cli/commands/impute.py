"""``pgm-tan impute``: a table with its gaps filled."""

from functools import partial
from typing import Annotated

from pgm_tan._cli.flags import (
    Data,
    JsonLines,
    Member,
    ModelFile,
    Reading,
    RowsFile,
    Scheduler,
    Target,
    flag,
    with_groups,
)
from pgm_tan._cli.outputs import check_rows_output, write_rows


@with_groups
def impute(
    *,
    model: ModelFile,
    data: Data,
    output: RowsFile = None,
    use_class: Annotated[
        bool,
        flag(
            "Use each row's class too, which the filled values then give away.", None, "--use-class"
        ),
    ] = False,
    target: Target = None,
    member: Member = None,
    reading: Reading,
    scheduler: Scheduler = None,
    as_json: JsonLines = False,
) -> None:
    """Fill each gap in a table, given the rest of its row."""
    from pgm_tan._cli.inputs import cluster, load_network, open_rows
    from pgm_tan._prediction.filled_cells import filled_cells
    from pgm_tan._prediction.target import with_target

    check_rows_output(output, model, data, as_json=as_json)
    with cluster(scheduler, data):
        source = open_rows(with_target(load_network(model, member), target), model, data, reading)
        fill = partial(filled_cells, source.model, source.threads, reading.decimal, use_class)
        write_rows(source.each(fill), output, as_json, reading.decimal)
