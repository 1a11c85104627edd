"""The commands that take a model to new rows."""

from pathlib import Path
from typing import Annotated

import typer

from pgm_tan._cli.commands.arguments import (
    PAGES,
    Costs,
    Data,
    Json,
    JsonLines,
    Model,
    Positive,
    Rows,
    Scheduler,
    Target,
)
from pgm_tan._cli.flags import (
    Reading,
    flag,
    with_groups,
)
from pgm_tan._cli.paths import check_output

_THRESHOLD_MISSED = 3


@with_groups
def predict(
    *,
    model: Model,
    data: Data,
    output: Rows = None,
    top: Annotated[
        str | None, flag("Keep the rows likeliest to be --positive, such as 10%.", "PERCENT")
    ] = None,
    top_rows: Annotated[int | None, flag("Keep this many of the likeliest rows.", "N")] = None,
    positive: Annotated[
        str | None, flag("The class to rank by and give reasons for.", "CLASS")
    ] = None,
    reasons: Annotated[int | None, flag("Add each row's strongest reasons.", "N")] = None,
    costs: Costs = None,
    reading: Reading,
    scheduler: Scheduler = None,
    as_json: JsonLines = False,
) -> None:
    """Add each class's probability and the predicted class to a table."""
    from pgm_tan._cli import folders, scoring
    from pgm_tan._files.write import OUTPUT_SUFFIXES
    from pgm_tan._prediction.scored_table import Request, scored

    check_output(output, model, data, costs, suffixes=[".jsonl"] if as_json else OUTPUT_SUFFIXES)
    with folders.cluster(scheduler, data):
        request = Request(scoring.read_share(top), top_rows, positive, costs, reasons)
        parts = scored(scoring.open_data(model, data, reading), request)
        scoring.write(parts, output, as_json, reading.decimal)


@with_groups
def evaluate(
    *,
    model: Model,
    data: Data,
    target: Target = None,
    positive: Positive = None,
    min_auc: Annotated[float | None, flag("Exit with status 3 if the AUC is lower.", "X")] = None,
    max_psi: Annotated[
        float | None, flag("Exit with status 3 if a column or the score drifts more.", "X")
    ] = None,
    reading: Reading,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Measure a model on new rows, and their drift."""
    from pgm_tan._cli import folders, judging, scoring

    thresholds = judging.Thresholds(min_auc, max_psi)
    with folders.cluster(scheduler, data):
        source = scoring.open_data(model, data, reading, target)
        if not judging.evaluate(source, target, positive, thresholds, as_json):
            raise typer.Exit(_THRESHOLD_MISSED)


@with_groups
def report(
    *,
    model: Model,
    data: Data,
    output: Annotated[
        Path, flag("The page to write (default: report.html).", "FILE", "--output", "-o")
    ] = Path("report.html"),
    target: Target = None,
    positive: Positive = None,
    reading: Reading,
    scheduler: Scheduler = None,
) -> None:
    """Write one HTML page about a model on new rows."""
    check_output(output, model, data, suffixes=PAGES)
    from pgm_tan._cli import folders, judging, scoring

    with folders.cluster(scheduler, data):
        source = scoring.open_data(model, data, reading, target)
        judging.report(source, target, positive, output, data.name)


@with_groups
def explain(
    *,
    model: Model,
    data: Data,
    output: Rows = None,
    label: Annotated[str | None, flag("Whose odds (default: each row's best).", "CLASS")] = None,
    against: Annotated[str | None, flag("Against whose (default: the next).", "CLASS")] = None,
    method: Annotated[str, flag("shapley (default) or sequential.", "HOW")] = "shapley",
    reading: Reading,
    as_json: JsonLines = False,
) -> None:
    """Split each row's log odds among its columns."""
    from pgm_tan._cli import asking, scoring
    from pgm_tan._files.write import OUTPUT_SUFFIXES

    check_output(output, model, data, suffixes=[".jsonl"] if as_json else OUTPUT_SUFFIXES)
    parts = asking.explain(scoring.open_data(model, data, reading), label, against, method)
    scoring.write(parts, output, as_json, reading.decimal)
