"""What the readers are told, what they return, and how large it may be."""

import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from pgm_tan._data.spelling.text import split_assignment, tidy
from pgm_tan._support.messages import listing, warn

MAX_BYTES = 2**31
MAX_COLUMNS = 20_000
MAX_CELLS = 250_000_000

TEXT = pd.StringDtype("pyarrow")
EVERY_COLUMN = "*"


@dataclass(frozen=True)
class Options:
    """What is known of a file beforehand; `read_table` documents the fields."""

    encoding: str = "utf-8"
    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    names: Sequence[str] | None = None
    skip_rows: int = 0
    missing_values: Sequence[str] | Mapping[str, Sequence[str]] = ()
    sheet: str | None = None
    model_states: frozenset[str] = frozenset()  # when scoring; a row of only these is no header
    training_decimal: str | None = None  # the training file's, for a file that leaves it open
    scoring: bool = False  # every row counts, and text may come as a categorical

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

    def markers(self, column: str) -> list[str]:
        """Return the user's marks of a missing value in a column, as ``age=0`` gives for age."""
        given = self.missing_values
        by_column = given if isinstance(given, Mapping) else {EVERY_COLUMN: given}
        lists = (by_column.get(name, ()) for name in (EVERY_COLUMN, column))
        texts = [str(marker) for each in lists for marker in np.atleast_1d(np.array(each, object))]
        own = (split_assignment(text, [column]) for text in texts)
        return [*map(tidy, texts), *(tidy(value) for _, value in filter(None, own))]


@dataclass(frozen=True)
class Sheet:
    """A file's cells under their column names, indexed by their row numbers in the file.

    Cells are text as it was typed, unless the format stores types. ``kinds`` holds what the file
    itself declares. ``decimal`` is the mark, if that is settled, and otherwise how far the format
    suggests a point: "usual", "likely" or "open".

    A workbook stores 13.5% as 0.135, which is what ``cells`` has. ``percentages`` has such columns
    as they are shown.
    """

    cells: pd.DataFrame
    kinds: Mapping[str, str] = field(default_factory=dict)
    decimal: str = "usual"
    named: bool = True
    positions: Mapping[str, int] = field(default_factory=dict)  # of the columns in the file
    percentages: Mapping[str, pd.Series] = field(default_factory=dict)
    unsaved: Mapping[str, Sequence[str]] = field(default_factory=dict)  # formulas with no value


def check_formulas(sheet: Sheet, used: Collection[str]) -> None:
    """Refuse formulas without a value in the columns that are used, and point out any others."""
    remedy = "Open the workbook in a spreadsheet program, and save it"
    for name, cells in sheet.unsaved.items():
        if name in used:
            raise ValueError(
                f"Column {name!r} has formulas with no saved value: {listing(cells, 5)}. "
                f"{remedy}; or put values in their place."
            )
    if others := [cell for cells in sheet.unsaved.values() for cell in cells]:
        warn(f"Left out formulas with no saved value: {listing(others, 5)}. {remedy}.")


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


@contextmanager
def reporting_unreadable(path: object, what: str, *errors: type[Exception]) -> Iterator[None]:
    """Turn a library's complaints about a file into one error that names the file."""
    errors += (OSError, EOFError, UnicodeError)
    try:
        yield
    except errors as error:
        raise ValueError(f"Cannot read {path} as {what}: {error}") from None


def option(name: str, value: str) -> str:
    """Spell an option for both Python and the command line."""
    if name == "missing_values":
        return f"{name}={[value]!r} (--missing-value {shlex.quote(value)})"
    return f"{name}={value!r} (--{name} {shlex.quote(value)})"


def located(cells: pd.Series, limit: int = 5) -> str:
    """List cells with their row numbers, counting those past the limit."""
    shown = ", ".join(f"{cell[:40]!r} in row {row}" for row, cell in cells.head(limit).items())
    return shown + (f" and {len(cells) - limit:,} more" if len(cells) > limit else "")
