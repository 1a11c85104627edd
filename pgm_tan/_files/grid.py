"""Rows of text cells, held compactly before anything is known about their layout."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pgm_tan._files.records import TEXT, check_size

Row = tuple[int, Sequence[str]]

_BATCH = 512


@dataclass(frozen=True)
class Grid:
    """The rows that are not blank, padded to one width and indexed by their row numbers.

    ``lengths`` counts each row's cells before padding, and ``extents`` up to its last filled one.
    """

    cells: pd.DataFrame
    lengths: np.ndarray
    extents: np.ndarray


def make_grid(rows: Iterable[Row]) -> Grid:
    """Gather numbered rows, refusing as soon as they pass the limits on size."""
    numbers: list[int] = []
    extents: list[int] = []
    batches, width = [], 0
    filled = (row for row in rows if any(map(str.strip, row[1])))
    while batch := list(islice(filled, _BATCH)):
        numbers.extend(number for number, _ in batch)
        extents.extend(_extent(cells) for _, cells in batch)
        width = max(width, *extents[-len(batch) :])
        check_size(len(numbers), width)
        batches.append(pa.array([cells for _, cells in batch], pa.large_list(pa.large_string())))
    if not batches:
        raise ValueError("The table has no rows.")
    ragged = pa.concat_arrays(batches)
    offsets = ragged.offsets.to_numpy()
    lengths = np.diff(offsets)
    columns = {
        position: pd.arrays.ArrowStringArray(
            pc.fill_null(
                ragged.values.take(pa.array(offsets[:-1] + position, mask=lengths <= position)), ""
            )
        )
        for position in range(width)
    }
    return Grid(pd.DataFrame(columns, index=numbers, dtype=TEXT), lengths, np.array(extents))


def _extent(cells: Sequence[str]) -> int:
    extent = len(cells)
    while not cells[extent - 1].strip():
        extent -= 1
    return extent
