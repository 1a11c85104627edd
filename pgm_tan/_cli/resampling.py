"""The work of ``bootstrap``."""

import sys
from pathlib import Path
from typing import Any

from pgm_tan._cli import console, scoring
from pgm_tan._cli.asking import beside
from pgm_tan._cli.tables import reader_options
from pgm_tan._cli.training_table import TrainingTable
from pgm_tan._evaluation.refits import Bootstrap
from pgm_tan._evaluation.resampling import bootstrap
from pgm_tan._files.read import existing
from pgm_tan._prediction.sources import open_source
from pgm_tan._support.options import require_number


def check_intervals(rows: Path | None, output: Path | None, confidence: float) -> None:
    """Refuse what would otherwise fail only after all the refits."""
    if (rows is None) != (output is None):
        raise ValueError("--intervals names the rows, and --output their file. Give both.")
    if rows is not None:
        existing(rows)
    require_number("--confidence", confidence, at_least=0, at_most=1)


def refit(learner: Any, table: TrainingTable, as_json: bool, **options: Any) -> Bootstrap:
    """Refit a learner, and print how sure its arcs are."""
    rows, target, group = table.rows, table.roles.target, table.roles.splitting.group
    X, groups = rows.drop(columns=[target, *table.split().columns]), group and rows[group]
    result = bootstrap(
        learner, X, rows[target], groups=groups, verbose=sys.stderr.isatty(), **options
    )
    if as_json:
        console.say_table(result.arcs, as_json)
    else:
        console.say(repr(result))
    return result


def write_intervals(
    result: Bootstrap, table: TrainingTable, rows: Path, output: Path, confidence: float
) -> None:
    """Add intervals to the rows of a file, which is read as the training file was."""
    reader = result._model.with_schemas(lambda _: result._schema)
    source = open_source(reader, rows, reader_options(table.reading), table.reading.date_order)
    parts = source.each(lambda p: beside(p.cells, result.intervals(p.known, confidence=confidence)))
    scoring.write(parts, output, False, table.reading.decimal)
