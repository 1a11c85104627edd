"""``pgm-tan bootstrap``: how sure the arcs are, and intervals for a file's rows."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from pgm_tan._cli import console, flags
from pgm_tan._cli.flags import flag, with_groups
from pgm_tan._cli.outputs import check_rows_output, write_rows
from pgm_tan._support.options import require_number

if TYPE_CHECKING:
    from pgm_tan._evaluation.refits import Bootstrap


@with_groups
def bootstrap(
    *,
    data: Annotated[Path, Argument(help=f"{flags.FORMATS}.")],
    columns: flags.Columns,
    learner: Annotated[str, flag(f"{flags.LEARNER_NAMES} (default: boosted).", "NAME")] = "boosted",
    n_resamples: Annotated[int, flag("The number of refits (default: 100).", "N")] = 100,
    group: Annotated[str | None, flag("Draw each value's rows together.", "COLUMN")] = None,
    no_group: flags.NoGroup = False,
    intervals: Annotated[Path | None, flag("Add intervals to this file's rows.", "DATA")] = None,
    confidence: Annotated[float, flag("The intervals' level (default: 0.95).", "X")] = 0.95,
    output: flags.RowsFile = None,
    learning: flags.Learning,
    reading: flags.Reading,
    random_state: flags.Seed = 0,
    n_jobs: flags.Jobs = -1,
    as_json: flags.Json = False,
) -> None:
    """Refit on resampled rows, to see how sure arcs and probabilities are."""
    if data.is_dir():
        raise ValueError(f"{data} is a folder, and bootstrap needs a table that fits in one file.")
    from pgm_tan._cli.learner_options import make_learners
    from pgm_tan._cli.training_table import read_training
    from pgm_tan._evaluation import resampling

    check_rows_output(output, data, intervals)
    _check_intervals(intervals, output, confidence)
    table = read_training(data, reading, columns, flags.Splitting(group=group, no_group=no_group))
    (model,) = make_learners([learner], learning, table, n_jobs, random_state).values()
    X, y, groups = table.for_fitting()
    options: dict[str, Any] = {"random_state": random_state, "n_jobs": n_jobs}
    result = resampling.bootstrap(
        model, X, y, n_resamples=n_resamples, groups=groups, verbose=sys.stderr.isatty(), **options
    )
    if as_json:
        console.say_table(result.arcs, as_json)
    else:
        console.say(repr(result))
    if intervals and output:
        _write_intervals(result, intervals, reading, output, confidence)


def _check_intervals(rows: Path | None, output: Path | None, confidence: float) -> None:
    """Refuse what would otherwise fail only after all the refits."""
    from pgm_tan._files.read import existing

    if (rows is None) != (output is None):
        raise ValueError("--intervals names the rows, and --output their file. Give both.")
    if rows is not None:
        existing(rows)
    require_number("--confidence", confidence, at_least=0, at_most=1)


def _write_intervals(
    result: "Bootstrap", rows: Path, reading: flags.Reading, output: Path, confidence: float
) -> None:
    """Add intervals to the rows of a file, which is read as the training file was."""
    from pgm_tan._cli.inputs import reader_options
    from pgm_tan._prediction.scored_table import beside
    from pgm_tan._prediction.sources import open_source

    reader = result._model.with_schemas(lambda _: result._schema)
    source = open_source(reader, rows, reader_options(reading), reading.date_order)
    parts = source.each(
        lambda p: beside(p.cells, result.intervals(p.inputs, confidence=confidence))
    )
    write_rows(parts, output, False, reading.decimal)
