"""Finding the table among a file's rows: titles, the header, ragged rows and totals."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from pgm_tan._files.cells import GAPS, NUMERIC_GAPS, tidy
from pgm_tan._files.grid import Grid
from pgm_tan._files.records import Options, Sheet, option
from pgm_tan._support.messages import listing, warn

Rows = list[list[str]]

_SAMPLE_ROWS = 200
_MAX_TITLE_ROWS = 30
_NUMBER = re.compile(r"[-+\u2212]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?")
_TOTAL = re.compile(r"(?:grand )?totals?:?|sum:?", re.IGNORECASE)


class RaggedRowError(ValueError):
    """A row has more or fewer cells than the table has columns."""


def arrange(grid: Grid, options: Options) -> Sheet:
    """Cut the table out of the grid, and name its columns."""
    sample = [list(map(tidy, row)) for row in grid.cells.head(_SAMPLE_ROWS).to_numpy().tolist()]
    start = 0 if options.skip_rows or options.header is False else _first_row(sample, grid)
    width = _checked_width(grid, start)
    cells = grid.cells.iloc[start:, :width]
    has_header = options.header
    if has_header is None:
        has_header = _has_header([row[:width] for row in sample[start:]], options)
    header = sample[start][:width] if has_header else [""] * width
    if has_header:
        cells = _without_units(_without_repeats_of_header(cells), sample[start + 1 :])
    if cells.empty:
        raise ValueError(
            "The table has a header but no rows. If its one row is data, pass header=False "
            "(--no-header)."
        )
    cells = _named(_without_totals(cells), header, options.names)
    return Sheet(cells, named=has_header or options.names is not None)


def generated_name(position: int) -> str:
    """Name the column at a position, counted from 0, that has no name in the file."""
    return f"column_{position + 1}"


def checked_names(names: Sequence[str], n_columns: int) -> list[str]:
    """Refuse names that repeat, or that are not one for each column."""
    if len(names) != n_columns:
        raise ValueError(f"{len(names)} names were given, but the table has {n_columns} columns.")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(
            f"More than one column is named {listing(repeated)}. Rename them or, if that row is "
            "not the header, pass skip_rows= (--skip-rows) or header=False (--no-header)."
        )
    return list(names)


def _first_row(sample: Rows, grid: Grid) -> int:
    """Pass over titles and notes, which must not be rows of data with gaps."""
    filled = [sum(map(bool, row)) for row in sample]
    usual_length = Counter(grid.lengths[: len(sample)][::-1]).most_common(1)[0][0]
    shortest = min(usual_length, grid.extents[len(sample) // 2 : len(sample)].max())
    top = range(min(len(sample), _MAX_TITLE_ROWS))
    full = [at for at in top if filled[at] > max(filled) / 2 and grid.lengths[at] >= shortest]
    numbers = grid.cells.index
    for at in (at for at in full if at > 0 and numbers[at] > numbers[at - 1] + 1):
        for_header, for_data = _votes(sample[at:])
        plainly_names = at == 1 and for_header >= max(2, filled[at] / 2)
        if for_header and not for_data and (filled[at] > max(filled[:at]) or plainly_names):
            return at
    if not full or full[0] == len(sample) - 1:
        return 0
    for_header, for_data = _votes(sample[full[0] :])
    titles = [grid.lengths[at] == 1 and not _NUMBER.match(sample[at][0]) for at in range(full[0])]
    return full[0] if for_header >= for_data or (all(titles) and usual_length > 2) else 0


def _votes(rows: Rows) -> tuple[int, int]:
    """Count the cells of the first row that read as names, and those that read as data."""
    first, body = rows[0], [row for row in rows[1:] if row != rows[0]]
    for_header = for_data = 0
    for position, cell in enumerate(first):
        below = [row[position] for row in body if row[position].lower() not in NUMERIC_GAPS]
        if _NUMBER.fullmatch(cell) or cell in below or cell == "?":
            for_data += 1
        elif cell.lower() not in NUMERIC_GAPS:
            numeric = sum(bool(_NUMBER.fullmatch(value)) for value in below) > len(below) / 2
            for_header += numeric or (len(below) > 3 and len(set(below)) <= len(below) / 2)
    counting = [int(cell) for cell in first if re.fullmatch(r"\d{1,4}", cell)]
    steps = {after - before for before, after in pairwise(counting)}
    if for_header and len(steps) == 1 and (steps == {1} or (len(counting) > 4 and min(steps) > 0)):
        return for_header + len(counting), for_data - len(counting)  # Years, or numbered columns.
    return for_header, for_data


def _has_header(rows: Rows, options: Options) -> bool:
    if all(cell in options.known_states for cell in rows[0] if cell not in GAPS):
        return False
    for_header, for_data = _votes(rows)
    if options.names is not None:
        return rows[0] == list(options.names) or (len(rows) > 1 and for_header > 0 and not for_data)
    has_header = for_header >= for_data
    if for_header and for_data >= for_header:
        warn(
            f"The first row ({listing(rows[0], 5)}) could be names or data, and was read as "
            f"{'names' if has_header else 'data'}. Say which with header=True (--header) or "
            "header=False (--no-header)."
        )
    return has_header


def _checked_width(grid: Grid, start: int) -> int:
    lengths, extents = grid.lengths[start:], grid.extents[start:]
    width = int(min(lengths[0], extents.max()))
    ragged = np.flatnonzero((lengths < width) | (extents > width))
    if ragged.size:
        numbers = grid.cells.index[start:]
        shown = ", ".join(f"row {numbers[at]} has {lengths[at]}" for at in ragged[:5])
        rest = f", and {ragged.size - 5:,} more differ" if ragged.size > 5 else ""
        raise RaggedRowError(
            f"Row {numbers[0]} has {width} cells, but {shown}{rest}. Give every row one cell for "
            "each column, and quote cells that hold the separator. If the layout was misjudged, "
            f"pass an option such as {option('separator', ';')} or skip_rows=2 (--skip-rows 2)."
        )
    return width


def _without_repeats_of_header(cells: pd.DataFrame) -> pd.DataFrame:
    header, body = cells.iloc[0], cells.iloc[1:]
    suspects = body[body.iloc[:, -1] == header.iloc[-1]]
    repeats = suspects.index[(suspects.to_numpy() == header.to_numpy()).all(axis=1)]
    if repeats.empty:
        return body
    warn(f"Left out rows that repeat the header: {listing(repeats.tolist(), 5)}.")
    return body.drop(repeats)


def _without_units(cells: pd.DataFrame, sample: Rows) -> pd.DataFrame:
    """Drop a first row that has words above numbers, and nothing that reads as data."""
    if len(sample) < 4 or cells.iloc[0].map(tidy).tolist() != sample[0][: cells.shape[1]]:
        return cells
    above_numbers = [
        cell
        for cell, *below in zip(*sample[:4], strict=True)
        if cell.lower() not in NUMERIC_GAPS and all(map(_NUMBER.fullmatch, below))
    ]
    if not above_numbers or re.search(r"\d", "".join(above_numbers)) or _votes(sample)[1]:
        return cells
    warn(f"Left out row {cells.index[0]}, which seems to hold units: {listing(sample[0], 5)}.")
    return cells.iloc[1:]


def _without_totals(cells: pd.DataFrame) -> pd.DataFrame:
    last = {position: tidy(cell) for position, cell in cells.iloc[-1].items() if tidy(cell)}
    position, label = next(iter(last.items()))
    sums = list(last.values())[1:]
    if not (_TOTAL.fullmatch(label) and sums and all(map(_NUMBER.search, sums))):
        return cells
    if len(cells) < 3 or (cells[position].iloc[:-1] == label).any():
        return cells
    warn(f"Left out row {cells.index[-1]}, which starts with {label!r} and seems to hold totals.")
    return cells.iloc[:-1]


def _named(cells: pd.DataFrame, header: list[str], names: Sequence[str] | None) -> pd.DataFrame:
    """Name the columns, dropping the empty margins that spreadsheets leave."""
    if names is not None:
        return cells.set_axis(checked_names(names, len(header)), axis=1)
    if any(header):
        kept = [at for at, name in enumerate(header) if name or (cells[at].str.strip() != "").any()]
        if unnamed := [generated_name(at) for at in kept if not header[at]]:
            warn(f"Columns that have cells but no name in the header are now {listing(unnamed)}.")
    else:
        kept = list(range(len(header)))
    found = [header[at] or generated_name(at) for at in kept]
    return cells[kept].set_axis(checked_names(found, len(kept)), axis=1)
