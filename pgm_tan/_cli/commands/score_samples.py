"""``pgm-tan score-samples``: a table with each row's log probability."""

from pgm_tan._cli.flags import (
    Data,
    JsonLines,
    Member,
    ModelFile,
    Reading,
    RowsFile,
    Scheduler,
    with_groups,
)
from pgm_tan._cli.outputs import check_rows_output, write_rows


@with_groups
def score_samples(
    *,
    model: ModelFile,
    data: Data,
    output: RowsFile = None,
    member: Member = None,
    reading: Reading,
    scheduler: Scheduler = None,
    as_json: JsonLines = False,
) -> None:
    """Add each row's log probability, which is low for odd rows."""
    from pgm_tan._cli.inputs import cluster, load_network, open_rows
    from pgm_tan._model import queries
    from pgm_tan._prediction.scored_table import beside

    check_rows_output(output, model, data, as_json=as_json)
    with cluster(scheduler, data):
        source = open_rows(load_network(model, member), model, data, reading)
        loaded, threads = source.model, source.threads
        parts = source.each(
            lambda part: beside(
                part.cells, {"log_probability": queries.score_samples(loaded, part.inputs, threads)}
            )
        )
        write_rows(parts, output, as_json, reading.decimal)
