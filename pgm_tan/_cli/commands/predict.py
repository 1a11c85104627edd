"""``pgm-tan predict``: the scored, ranked and costed table."""

import re
from typing import Annotated

from pgm_tan._cli import flags
from pgm_tan._cli.flags import flag, with_groups
from pgm_tan._cli.outputs import check_rows_output, write_rows


@with_groups
def predict(
    *,
    model: flags.ModelFile,
    data: flags.Data,
    output: flags.RowsFile = None,
    top: Annotated[
        str | None, flag("Keep the rows likeliest to be --positive, such as 10%.", "PERCENT")
    ] = None,
    top_rows: Annotated[int | None, flag("Keep this many of the likeliest rows.", "N")] = None,
    positive: Annotated[
        str | None, flag("The class to rank by and give reasons for.", "CLASS")
    ] = None,
    reasons: Annotated[
        int | None, flag("Add each row's strongest reasons; with --costs, for its decision.", "N")
    ] = None,
    costs: flags.Costs = None,
    reading: flags.Reading,
    scheduler: flags.Scheduler = None,
    as_json: flags.JsonLines = False,
) -> None:
    """Add each class's probability and the predicted class to a table."""
    from pgm_tan._cli.inputs import cluster, open_data
    from pgm_tan._prediction.scored_table import Request, scored

    check_rows_output(output, model, data, costs, as_json=as_json)
    with cluster(scheduler, data):
        request = Request(_read_share(top), top_rows, positive, costs, reasons)
        parts = scored(open_data(model, data, reading), request)
        write_rows(parts, output, as_json, reading.decimal)


def _read_share(top: str | None) -> float | None:
    """Read ``--top``, which without its sign could be a percentage, a share or a count."""
    if top is None:
        return None
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?%", top.strip())
    if not match or not 0 < float(match[1]) <= 100:
        raise ValueError(
            f"--top takes a percentage up to 100 with its sign, such as 10% or 0.5%, not {top!r}. "
            "For a number of rows, use --top-rows."
        )
    return float(match[1]) / 100
