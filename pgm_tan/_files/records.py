"""What the readers are told, what they return, and how large it may be."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

MAX_BYTES = 2**31
MAX_COLUMNS = 20_000
MAX_CELLS = 250_000_000

TEXT = pd.StringDtype("pyarrow")


@dataclass(frozen=True)
class Options:
    """What is known of a file beforehand; `read_table` documents the fields."""

    encoding: str = "utf-8"
    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    names: Sequence[str] | None = None
    skip_rows: int = 0
    missing_values: Sequence[str] = ()
    sheet: str | None = None
    known_states: frozenset[str] = frozenset()  # a first row of only these is no header

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise ValueError(
                f"The separator must be one character, such as ';', not {self.separator!r}. "
                "A space stands for any run of spaces."
            )
        if not isinstance(self.header, bool | None):
            raise TypeError(
                f"header must be True, False or None, not {self.header!r}. "
                "To pass over rows above the header, use skip_rows."
            )
        if not isinstance(self.skip_rows, int) or self.skip_rows < 0:
            raise ValueError(f"The rows to skip must be 0 or more, not {self.skip_rows!r}.")
        if isinstance(self.names, str):
            raise TypeError(f"names must be a list of column names, not the text {self.names!r}.")


@dataclass(frozen=True)
class Sheet:
    """A file's cells under their column names, indexed by their row numbers in the file.

    Cells are text as it was typed, unless the format stores types. ``kinds`` and ``states`` hold
    what the file itself declares, and ``decimal`` is the mark that its format makes likely.
    """

    cells: pd.DataFrame
    kinds: Mapping[str, str] = field(default_factory=dict)
    states: Mapping[str, Sequence[str]] = field(default_factory=dict)
    decimal: str | None = "."
    named: bool = True


def check_size(n_rows: int, n_columns: int) -> None:
    """Refuse a table past the limits on width and cells."""
    if n_columns > MAX_COLUMNS:
        raise ValueError(
            f"The table has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Keep only the columns that you need."
        )
    if n_rows * n_columns > MAX_CELLS:
        raise ValueError(
            f"The table spans {n_rows:,} rows of {n_columns:,} columns, and the limit is "
            f"{MAX_CELLS:,} cells. Remove stray cells, or save it as a folder of Parquet files."
        )


def check_bytes(n_bytes: int) -> None:
    """Refuse a file past the limit on unpacked size."""
    if n_bytes > MAX_BYTES:
        raise ValueError(
            f"The file holds more than the limit of {MAX_BYTES:,} bytes. "
            "Save the table as a folder of Parquet files."
        )


def option(name: str, value: str) -> str:
    """Spell an option for both Python and the command line."""
    if name == "missing_values":
        return f"{name}={[value]!r} (--missing-value {shlex.quote(value)})"
    return f"{name}={value!r} (--{name} {shlex.quote(value)})"


def kind_option(column: str, kind: str) -> str:
    """Spell the option that sets a column's kind, for both Python and the command line."""
    flag = "ignore" if kind == "text" else kind
    return f"kinds={ {column: kind}!r} (--{flag} {shlex.quote(column)})"


def located(cells: pd.Series, limit: int = 5) -> str:
    """List cells with their row numbers, counting those past the limit."""
    shown = ", ".join(f"{cell[:40]!r} in row {row}" for row, cell in cells.head(limit).items())
    return shown + (f" and {len(cells) - limit:,} more" if len(cells) > limit else "")
