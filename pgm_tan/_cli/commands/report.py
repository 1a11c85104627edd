"""``pgm-tan report``: the page of a model on some rows."""

from pathlib import Path
from typing import Annotated

from pgm_tan._cli import console, flags
from pgm_tan._cli.flags import flag, with_groups
from pgm_tan._cli.outputs import check_output


@with_groups
def report(
    *,
    model: flags.ModelFile,
    data: flags.Data,
    output: Annotated[
        Path, flag("The page to write (default: report.html).", "FILE", "--output", "-o")
    ] = Path("report.html"),
    judging: flags.Judging,
    reading: flags.Reading,
    scheduler: flags.Scheduler = None,
) -> None:
    """Write one HTML page about a model on new rows."""
    check_output(output, model, data, judging.costs, judging.against, suffixes=flags.PAGES)
    from pgm_tan._cli.inputs import cluster, judge
    from pgm_tan._report.page import write_report

    with cluster(scheduler, data):
        loaded, result = judge(model, data, reading, judging)
    write_report(loaded, result, output, data.name)
    console.note(f"Saved {output}")
