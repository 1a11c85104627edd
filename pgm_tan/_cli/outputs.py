"""The files that commands write. Their paths are checked before any work is done."""

import sys
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from pgm_tan._cli import console

if TYPE_CHECKING:
    import pandas as pd


def check_output(output: Path | None, *inputs: Path | None, suffixes: Collection[str] = ()) -> None:
    """Refuse an output that is an input or lies in one, or that could not be written."""
    if output is None:
        return
    target = output.expanduser().resolve()
    for source in (path.expanduser().resolve() for path in inputs if path is not None):
        if target.exists() and source.exists() and target.samefile(source):
            raise ValueError(f"The output {output} is also an input. Give it another name.")
        if source in target.parents:
            raise ValueError(f"The output {output} is inside the input folder. Put it elsewhere.")
    if suffixes and output.suffix.lower() not in suffixes:
        raise ValueError(f"Cannot write {output}: end its name in one of {', '.join(suffixes)}.")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {output}: create the folder {target.parent} first.")


def check_rows_output(output: Path | None, *inputs: Path | None, as_json: bool = False) -> None:
    """Check the output that `write_rows` will be given."""
    from pgm_tan._files.write import OUTPUT_SUFFIXES

    check_output(output, *inputs, suffixes=[".jsonl"] if as_json else OUTPUT_SUFFIXES)


def write_rows(
    parts: Iterable["pd.DataFrame"], output: Path | None, as_json: bool, decimal: str | None
) -> None:
    """Write the scored rows to a file, or else print them."""
    from pgm_tan._files.write import write_csv, write_json_lines, write_table

    if output is not None:
        write_table(parts, output, decimal)
        console.note(f"Saved {output}")
    elif as_json:
        write_json_lines(parts, sys.stdout)
    else:
        write_csv(parts, sys.stdout, terminal=True)
