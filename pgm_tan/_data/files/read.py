"""One reader for every format."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from pgm_tan._data.files.arff import is_arff, read_arff
from pgm_tan._data.files.column_types import typed_table
from pgm_tan._data.files.delimited import read_delimited, read_text
from pgm_tan._data.files.sheet import EVERY_COLUMN, Options, Sheet, check_formulas
from pgm_tan._data.files.statistical import READERS as STATISTICAL_READERS
from pgm_tan._data.files.statistical import read_statistical
from pgm_tan._data.files.stored import read_parquet
from pgm_tan._data.spelling.text import split_assignment
from pgm_tan._support.messages import suggestion, unknown

PARQUET_SUFFIXES = (".parquet", ".pq")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_table(
    path: str | os.PathLike[str],
    *,
    encoding: str = "utf-8",
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    names: Sequence[str] | None = None,
    skip_rows: int = 0,
    missing_values: Sequence[str] | Mapping[str, Sequence[str]] = (),
    sheet: str | None = None,
    kinds: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    r"""Read a table from delimited text, ARFF, Parquet, a workbook, Stata, SPSS or SAS.

    The separator, the decimal mark and the header row are found from the file. Whatever is
    doubtful, such as a word among numbers, gets a warning or an error that names its row.
    A percentage is the number shown: ``13.5%`` is 13.5, in an .xlsx or .ods workbook too.

    Parameters
    ----------
    path : str or path
        A Parquet file (``.parquet``, ``.pq``), a workbook (``.xlsx``, ``.xlsm``, ``.xlsb``,
        ``.xls``, ``.ods``), a file of Stata (``.dta``), SPSS (``.sav``, ``.zsav``, ``.por``) or
        SAS (``.sas7bdat``, ``.xpt``) or, under any other name, delimited text or ARFF. Text may
        be compressed (``.gz``, ``.bz2``, ``.xz``, ``.zst``, ``.zip``).
    encoding : str, default="utf-8"
        The encoding of text. It is never guessed.
    separator : str, optional
        The character between cells. A space stands for any run of spaces.
    decimal : {".", ","}, optional
        The decimal mark. The other one may then set off thousands.
    header : bool, optional
        Whether the table's first row holds the names. Without one, the columns are named
        ``column_1``, ``column_2`` and so on.
    names : list of str, optional
        A name for every column, in place of the file's.
    skip_rows : int, default=0
        The number of rows above the table. Titles are usually passed over without it.
    missing_values : list of str or dict, optional
        Cells that mark a missing value, besides an empty one and ``?``: a list, or a list for each
        column's name, where ``"*"`` stands for all. ``-9`` also marks ``-9.0``. Among numbers,
        ``NA``, ``None`` and the like are always missing values.
    sheet : str, optional
        The name of a workbook's sheet. The default is the first that holds a table.
    kinds : dict, optional
        Maps a column to ``"numeric"``, to ``"categorical"`` (a pandas categorical of the cells'
        text) or to ``"text"`` (kept as text, and not checked).

    Returns
    -------
    DataFrame of shape (n_rows, n_columns)
        The table, with its rows counted from 0.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "loans.csv")
    ...     _ = path.write_text("Loans in May\n\nbranch;rate;repaid\n007;3,5;yes\n012;?;no\n")
    ...     read_table(path)
      branch  rate repaid
    0    007   3.5    yes
    1    012   NaN     no
    """
    options = Options(encoding, separator, decimal, header, names, skip_rows, missing_values, sheet)
    table = typed_table(read_sheet(path, options), options, kinds or {})
    return table.reset_index(drop=True)


def read_sheet(path: str | os.PathLike[str], options: Options) -> Sheet:
    """Read a file's cells as they were typed."""
    sheet = _read_by_format(path, options)
    if not options.scoring:  # then the options may be those of a table that had more columns
        _check_marked_columns(options.missing_values, sheet.cells)
        check_formulas(sheet, sheet.cells.columns)
    return sheet


def _check_marked_columns(markers: Iterable[str], cells: pd.DataFrame) -> None:
    columns = cells.columns
    if isinstance(markers, Mapping):
        for name in markers.keys() - {EVERY_COLUMN, *columns}:
            raise unknown("column", name, columns)
        return
    for text in map(str, np.atleast_1d(np.array(markers, object))):
        stray = re.match(r"\w.*=", text) and split_assignment(text, columns) is None
        if stray and not (cells.astype(str) == text).any(axis=None):
            raise ValueError(
                f"The missing value {text!r} names no column, and no cell has that text. Correct "
                f"it, or leave it out.{suggestion(text.split('=')[0], columns)}"
            )


def _read_by_format(path: str | os.PathLike[str], options: Options) -> Sheet:
    file = existing(path)
    if file.is_dir():
        raise ValueError(
            f"{path} is a folder. Name a file in it or, for a folder of Parquet files, use "
            "dask.dataframe.read_parquet (pgm-tan fit and pgm-tan predict do so)."
        )
    suffix = file.suffix.lower()
    if suffix in WORKBOOK_SUFFIXES:
        from pgm_tan._data.files.workbooks import read_workbook

        return read_workbook(file, options)
    if options.sheet is not None:
        raise ValueError(f"{path} is not a workbook, so it has no sheet {options.sheet!r}.")
    if suffix in PARQUET_SUFFIXES:
        return read_parquet(file, options)
    if suffix in STATISTICAL_READERS:
        return read_statistical(file, options)
    text = read_text(file, options.encoding)
    if suffix == ".arff" or is_arff(text):
        return read_arff(text, options)
    return read_delimited(text, options)


def existing(path: str | os.PathLike[str]) -> Path:
    """Return the path if there is something there, and else suggest one of its neighbours."""
    file = Path(path).expanduser()
    if not file.exists():
        neighbours = (neighbour.name for neighbour in file.parent.glob("*"))
        raise FileNotFoundError(f"There is no file {path}.{suggestion(file.name, neighbours)}")
    return file
