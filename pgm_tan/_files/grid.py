"""Rows of text cells, held compactly before anything is known about their layout."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pgm_tan._files.sheet import TEXT, check_size
from pgm_tan._spelling.text import without_nulls
from pgm_tan._support.arrays import Bools, Ints

Row = tuple[int, Sequence[str]]

_BATCH = 4096


@dataclass(frozen=True)
class Grid:
    """The rows that are not blank, padded to one width and indexed by their row numbers."""

    cells: pd.DataFrame
    lengths: Ints  # each row's cells before padding
    extents: np.ndarray  # each row's cells up to its last filled one
    blank: Ints  # the numbers of the rows left out
    quoted: frozenset[int] = frozenset()  # the columns whose text always stands in quotes


def gathered(rows: Iterable[Row]) -> tuple[pa.Table, Ints, Ints]:
    """Return rows as a table, with their numbers and lengths, refusing once they are too many."""
    numbers: list[int] = []
    lengths: list[int] = []
    tables, source, width = [pa.table({})], iter(rows), 0
    while batch := list(islice(source, _BATCH)):
        numbers.extend(number for number, _ in batch)
        lengths.extend(len(cells) for _, cells in batch)
        width = max(width, *lengths[-len(batch) :])
        check_size(len(numbers), width)
        columns = enumerate(zip_longest(*(cells or [""] for _, cells in batch)))
        tables.append(pa.table({str(at): pa.array(c, pa.large_string()) for at, c in columns}))
    table = pa.concat_tables(tables, promote_options="default")
    return table, np.array(numbers, np.int64), np.array(lengths, np.int64)


def make_grid(table: pa.Table, numbers: Ints, lengths: Ints) -> Grid:
    """Measure the rows, and drop the blank ones."""
    columns = list(map(without_nulls, table.columns)) or [pa.array([], pa.large_string())]
    extents = np.full(len(table), len(columns), np.int32)
    blank = np.flatnonzero(_empty(columns[-1]))
    extents[blank] -= 1
    for column in reversed(columns[:-1]):
        if len(blank):
            blank = blank[_empty(column.take(blank))]
            extents[blank] -= 1
    if not extents.any():
        raise ValueError("The table has no rows.")
    frame = pd.DataFrame(dict(enumerate(map(TEXT.__from_arrow__, columns))), numbers, copy=False)
    if len(blank):
        kept = extents > 0
        frame, lengths, extents = frame[kept], lengths[kept], extents[kept]
    return Grid(frame, lengths, extents, numbers[blank])


def _empty(cells: pa.ChunkedArray) -> Bools:
    return np.array(pc.or_(pc.equal(cells, ""), pc.utf8_is_space(cells)), bool)
