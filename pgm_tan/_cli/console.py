"""What commands write: results on standard output or in files, and notes on standard error."""

import io
import json
import signal
import sys
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pgm_tan._support.messages import printable

if TYPE_CHECKING:
    import pandas as pd


@contextmanager
def attached() -> Iterator[None]:
    """Write UTF-8, show each warning once as a plain line, and clean up if told to stop."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    note_once = cache(note)
    earlier = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", UserWarning)
            warnings.showwarning = lambda message, *_, **__: note_once(f"Warning: {message}")
            yield
    finally:
        signal.signal(signal.SIGTERM, earlier)


def say(text: str) -> None:
    """Print a result."""
    print(_harmless(text))


def note(text: str) -> None:
    """Print something that is not a result."""
    print(_harmless(text), file=sys.stderr)


def say_json(value: Any) -> None:
    """Print a result for a program."""
    print(json.dumps(value, indent=2, default=str))


def say_table(table: "pd.DataFrame", as_json: bool = False) -> None:
    """Print a table's columns, aligned or as a JSON object for each row."""
    if as_json:
        say_json(records(table))
        return
    cells = table.astype(object).map(_cell).set_axis(list(map(printable, table)), axis=1)
    say(cells.to_string(index=False))


def records(table: "pd.DataFrame") -> list[dict[Any, Any]]:
    """Turn rows into dicts, with None for a missing value."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def with_nulls(figures: dict[str, float]) -> dict[str, float | None]:
    """Turn figures into plain floats, with None for one that is not a number."""
    return {name: None if _is_blank(value) else float(value) for name, value in figures.items()}


def _is_blank(value: object) -> bool:
    return value is None or value != value


def _cell(value: object) -> str:
    if _is_blank(value):
        return ""
    return f"{value:.4f}" if isinstance(value, float) else printable(value)


def _harmless(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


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
    from pgm_tan._data.files.write import OUTPUT_SUFFIXES

    check_output(output, *inputs, suffixes=[".jsonl"] if as_json else OUTPUT_SUFFIXES)


def write_rows(
    parts: Iterable["pd.DataFrame"], output: Path | None, as_json: bool, decimal: str | None
) -> None:
    """Write the scored rows to a file, or else print them."""
    from pgm_tan._data.files.write import write_csv, write_json_lines, write_table

    if output is not None:
        write_table(parts, output, decimal)
        note(f"Saved {output}")
    elif as_json:
        write_json_lines(parts, sys.stdout)
    else:
        write_csv(parts, sys.stdout, terminal=True)
