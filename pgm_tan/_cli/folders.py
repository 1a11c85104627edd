"""Folders of Parquet files, which Dask reads a partition at a time."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import pandas as pd

from pgm_tan._data.partitioned import require_dask


def cluster(scheduler: str | None, data: Path) -> AbstractContextManager[Any]:
    """Send Dask's work to a cluster, if one is named, for the length of a ``with`` block."""
    if scheduler is None:
        return nullcontext()
    if not data.is_dir():
        raise ValueError(f"--scheduler is for a folder of Parquet files, which {data} is not.")
    require_dask()
    from distributed import Client

    return Client(scheduler)


def each_partition(frame: Any, function: Callable[[pd.DataFrame], Any]) -> Iterator[Any]:
    """Yield a function of each partition in order, with only a few in memory at a time."""
    import dask

    tasks = list(map(dask.delayed(function), frame.to_delayed()))
    at_once = min(os.cpu_count() or 1, 8)
    for start in range(0, len(tasks), at_once):
        yield from dask.compute(*tasks[start : start + at_once])
