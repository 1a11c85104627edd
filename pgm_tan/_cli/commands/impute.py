"""``pgm-tan impute``: a table with its gaps filled."""

from functools import partial

from pgm_tan._cli.flags import (
    Data,
    JsonLines,
    Member,
    ModelFile,
    Reading,
    RowsFile,
    Scheduler,
    Target,
    with_groups,
)
from pgm_tan._cli.outputs import check_rows_output, write_rows


@with_groups
def impute(
    *,
    model: ModelFile,
    data: Data,
    output: RowsFile = None,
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
        parts = source.each(partial(filled_cells, source.model, source.threads, reading.decimal))
        write_rows(parts, output, as_json, reading.decimal)
