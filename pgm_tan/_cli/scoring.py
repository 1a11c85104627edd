"""The work of ``predict``."""

import re
import sys
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from pgm_tan._cli import console
from pgm_tan._cli.flags import Reading
from pgm_tan._cli.tables import reader_options
from pgm_tan._files.read import existing
from pgm_tan._files.write import write_csv, write_json_lines, write_table
from pgm_tan._formats.model_file import read_model, reporting_damage
from pgm_tan._prediction.sources import Source, open_source
from pgm_tan._prediction.target import with_target
from pgm_tan._support.kernels import count_threads
from pgm_tan._support.messages import warn


def open_data(model_path: Path, data: Path, reading: Reading, target: str | None = None) -> Source:
    """Load a model, and open a file or a folder for it."""
    model = with_target(read_model(existing(model_path)), target)
    with reporting_damage(model_path):
        threads = count_threads(model.options.get("n_jobs", -1))
    return open_source(model, data, reader_options(reading), reading.date_order, threads)


def write(
    parts: Iterable[pd.DataFrame], output: Path | None, as_json: bool, decimal: str | None
) -> None:
    """Write the scored rows to a file, or else print them."""
    if output is not None:
        write_table(parts, output, decimal)
        console.note(f"Saved {output}")
    elif as_json:
        write_json_lines(parts, sys.stdout)
    else:
        write_csv(parts, sys.stdout, terminal=True)


def read_share(top: str | None) -> float | None:
    """Read ``--top``, which is a percentage even without its sign."""
    if top is None:
        return None
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?(%?)", top.strip())
    if not match or not 0 < float(match[1]) <= 100 or (float(match[1]) < 1 and not match[2]):
        raise ValueError(
            f"--top takes a percentage up to 100, such as 10% or 0.5%, not {top!r}. For a number "
            "of rows, use --top-rows."
        )
    if not match[2]:
        warn(
            f"--top {match[1]} keeps {match[1]}% of the rows. Write {match[1]}%, or for a count "
            f"--top-rows {match[1]}."
        )
    return float(match[1]) / 100
