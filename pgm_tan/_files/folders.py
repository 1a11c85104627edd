"""A folder of Parquet files as one table."""

from pathlib import Path
from typing import Any

from pgm_tan._data.partitioned import require_dask
from pgm_tan._files.read import PARQUET_SUFFIXES


def open_folder(folder: Path) -> Any:
    """Open a folder as a lazy Dask DataFrame."""
    if not any(path.suffix in PARQUET_SUFFIXES for path in folder.rglob("*")):
        raise ValueError(f"{folder} is a folder with no .parquet files. Name a file instead.")
    return require_dask().read_parquet(folder.resolve(), index=False)
