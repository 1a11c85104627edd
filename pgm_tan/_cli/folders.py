"""Folders of Parquet files, which Dask reads a partition at a time."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from pgm_tan._tables.frames import require_dask


def cluster(scheduler: str | None, data: Path) -> AbstractContextManager[Any]:
    """Send Dask's work to a cluster, if one is named, for the length of a ``with`` block."""
    if scheduler is None:
        return nullcontext()
    if not data.is_dir():
        raise ValueError(f"--scheduler is for a folder of Parquet files, which {data} is not.")
    require_dask()
    from distributed import Client

    return Client(scheduler)
