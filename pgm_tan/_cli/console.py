"""The terminal: results on standard output, and everything else on standard error."""

import io
import json
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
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
    """Turn rows into dicts, with None for a gap."""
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
