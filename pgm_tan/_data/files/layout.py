"""Finding the table among a file's rows: titles, the header, ragged rows and totals."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise, takewhile, zip_longest

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pgm_tan._data.files.sheet import TEXT, Options, Sheet, check_size, located, option
from pgm_tan._data.spelling.numbers import MISSING_MARKS, is_missing_word
from pgm_tan._data.spelling.text import tidy, tidy_all, without_nulls
from pgm_tan._support.messages import listing, warn
from pgm_tan._support.types import Bools, Ints

Row = tuple[int, Sequence[str]]

_BATCH = 4096

TextRows = list[list[str]]

_SAMPLE_ROWS = 200
_MAX_TITLE_ROWS = 30
_MAX_HEADING_ROWS = 4
_PROBED_ROWS = 20
_NUMBER = re.compile(r"[-+\u2212]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?")
_TOTAL = re.compile(r"(?:grand )?totals?:?|sum:?", re.IGNORECASE)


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


class RaggedRowError(ValueError):
    """A row has more or fewer cells than the table has columns."""


def arrange(grid: Grid, options: Options) -> Sheet:
    """Cut the table out of the grid, and name its columns."""
    grid = _without_footnotes(grid)
    sample = [list(map(tidy, row)) for row in grid.cells.head(_SAMPLE_ROWS).to_numpy().tolist()]
    start = 0 if options.skip_rows or options.header is False else _first_row(sample, grid, options)
    if options.header is not False and _has_row_names(grid, sample):
        start, sample[0] = 0, ["", *sample[0][:-1]]
        grid = replace(grid, lengths=np.append(grid.lengths[0] + 1, grid.lengths[1:]))
    width = _checked_width(grid, start)
    cells, rows = grid.cells.iloc[start:, :width], [row[:width] for row in sample[start:]]
    has_header = _has_header(rows, options) if options.header is None else options.header
    if options.scoring and (blank := grid.blank[grid.blank > cells.index[0]].tolist()):
        warn(f"Left out rows that are empty, so they get no answer: {listing(blank, 5)}.")
    if has_header:
        cells = _without_headings(_without_repeats_of_header(cells), rows)
    if cells.empty:
        raise ValueError(
            "The table has a header but no rows. If its one row is data, pass header=False "
            "(--no-header)."
        )
    names = _names(cells, rows[0] if has_header else [""] * width, options.names)
    cells = _without_totals(cells)
    positions = _positions(cells, names)
    cells = cells[list(positions.values())].set_axis(list(positions), axis=1)
    return Sheet(cells, named=has_header or options.names is not None, positions=positions)


def checked_names(names: Sequence[str], n_columns: int) -> list[str]:
    """Refuse names that repeat, or that are not one for each column."""
    if len(names) != n_columns:
        raise ValueError(f"{len(names)} names were given, but the table has {n_columns} columns.")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"More than one column is named {listing(repeated)}. Rename them.")
    return list(names)


def _without_footnotes(grid: Grid) -> Grid:
    """Drop the last rows if a blank row sets them off, and each is a line of words."""
    numbers, end = grid.cells.index, len(grid.cells)
    width = np.median(grid.lengths[-_SAMPLE_ROWS:])
    for at in range(end - 1, max(end - _MAX_TITLE_ROWS, 1), -1):
        short = grid.lengths[at] < width or grid.extents[at] == 1 < width
        if not short or not re.search(r"[^\W\d]|^[-=*]+$", grid.cells.iat[at, 0]):
            break
        end = at if numbers[at] - 1 in grid.blank else end
    if end == len(numbers):
        return grid
    warn(f"Left out the notes under the table: {located(grid.cells.iloc[end:, 0])}.")
    blank = grid.blank[grid.blank < numbers[end - 1]]
    kept = (grid.cells.iloc[:end], grid.lengths[:end], grid.extents[:end])
    return Grid(*kept, blank, grid.quoted)


def _has_row_names(grid: Grid, sample: TextRows) -> bool:
    """Say whether the header is one cell short because, as in R, each row starts with its name."""
    n_names, firsts = grid.lengths[0], [row[0] for row in sample[1:]]
    if not firsts or (grid.lengths[1:] != n_names + 1).any() or grid.extents.max() <= n_names:
        return False
    counting = all(map(str.isdecimal, firsts)) and firsts == sorted(firsts, key=int)
    like_names = n_names > 1 and (counting or not any(map(_NUMBER.fullmatch, firsts)))
    for_header, for_data = _votes(sample[1:])
    distinct = len(set(firsts)) == len(firsts)
    return (0 in grid.quoted or like_names) and distinct and for_data >= for_header


def _first_row(sample: TextRows, grid: Grid, options: Options) -> int:
    """Pass over titles and notes, which must not be rows of data with missing values."""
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
    if not full or full[0] in (0, len(sample) - 1):
        return 0
    for_header, for_data = _votes(sample[full[0] :])
    if for_header == for_data == 0:  # Nothing below looks like names, so the rows above might be.
        sizes = (grid.lengths if options.header else grid.extents)[: full[0]]
        return full[0] if (sizes < shortest).all() else 0
    titles = [grid.lengths[at] == 1 and not _NUMBER.match(sample[at][0]) for at in range(full[0])]
    return full[0] if for_header >= for_data or (all(titles) and usual_length > 2) else 0


def _votes(rows: TextRows) -> tuple[int, int]:
    """Count the cells of the first row that read as names, and those that read as data."""
    first, body = rows[0], [row for row in rows[1:] if row != rows[0]]
    for_header = for_data = 0
    for position, cell in enumerate(first):
        below = [row[position] for row in body if not is_missing_word(row[position])]
        if _NUMBER.fullmatch(cell) or cell in below or cell == "?":
            for_data += 1
        elif not is_missing_word(cell):
            numeric = sum(bool(_NUMBER.fullmatch(value)) for value in below) > len(below) / 2
            for_header += numeric or (len(below) > 3 and len(set(below)) <= len(below) / 2)
    counting = [int(cell) for cell in first if re.fullmatch(r"\d{1,4}", cell)]
    steps = {after - before for before, after in pairwise(counting)}
    if for_header and len(steps) == 1 and (steps == {1} or (len(counting) > 4 and min(steps) > 0)):
        return for_header + len(counting), for_data - len(counting)  # Years, or numbered columns.
    return for_header, for_data


def _has_header(rows: TextRows, options: Options) -> bool:
    if all(cell in options.model_states for cell in rows[0] if cell not in MISSING_MARKS):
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
    body = repeats = cells.iloc[1:]
    for position in reversed(cells.columns):
        same = np.array(pc.equal(pa.array(repeats[position]), cells.iat[0, position]))
        if not same.any():
            return body
        repeats = repeats[same]
    warn(f"Left out rows that repeat the header: {listing(repeats.index.tolist(), 5)}.")
    return body.drop(repeats.index)


def _without_headings(cells: pd.DataFrame, rows: TextRows) -> pd.DataFrame:
    """Drop the leading rows that describe the columns, and have nothing that reads as data."""
    body = [row for row in rows[1:] if row != rows[0]]
    unique = list(takewhile(lambda row: body.count(row) == 1, body[:_MAX_HEADING_ROWS]))
    depth = next((n for n in range(len(unique), 0, -1) if _are_headings(body[:n], body[n:])), 0)
    if depth:
        last = cells.index[depth - 1]
        warn(
            f"Left out row {listing(cells.index[:depth].tolist())}, with words that are no values, "
            f"such as units, types or more names: {listing(body[0], 5)}. If row {last} "
            f"holds the real names, pass skip_rows={last - 1} (--skip-rows {last - 1})."
        )
    return cells.iloc[depth:]


def _are_headings(rows: TextRows, below: TextRows) -> bool:
    """No row may read as data, and the first must stand out from the numbers or states below."""
    votes = [_votes([row, *below]) for row in rows]
    above_numbers = [
        [
            cell
            for cell, *values in zip(row, *below[:_PROBED_ROWS], strict=True)
            if not is_missing_word(cell) and _are_numbers(values)
        ]
        for row in rows
    ]
    amounts = any(re.match(r"\W*\d", cell) for cells in above_numbers for cell in cells)
    above_states = votes[0][0] > 2 and len(below) >= _PROBED_ROWS
    return bool(above_numbers[0] or above_states) and not (amounts or any(n for _, n in votes))


def _are_numbers(cells: list[str]) -> bool:
    found = [bool(_NUMBER.fullmatch(cell)) for cell in cells if not is_missing_word(cell)]
    return sum(found) >= max(3, 0.8 * len(found))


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


def _names(cells: pd.DataFrame, header: list[str], given: Sequence[str] | None) -> dict[int, str]:
    """Name the columns by position, leaving out the empty margins of spreadsheets."""
    if given is not None:
        return dict(enumerate(checked_names(given, len(header))))
    names = {
        at: name or f"column_{at + 1}"
        for at, name in enumerate(header)
        if name or not any(header) or (cells[at].str.strip() != "").any()
    }
    # pandas and R write their row labels first, under no name.
    if any(header) and (unnamed := [names[at] for at in names if at and not header[at]]):
        warn(f"Columns that have cells but no name in the header are now {listing(unnamed)}.")
    return names


def _positions(cells: pd.DataFrame, names: dict[int, str]) -> dict[str, int]:
    """Give each name one column. Equal copies, as a join leaves them, are one."""
    positions: dict[str, int] = {}
    for at, name in names.items():
        if (first := positions.setdefault(name, at)) == at:
            continue
        same = np.array(pc.equal(*(tidy_all(pa.array(cells[each])) for each in (first, at))))
        if not same.all():
            raise ValueError(
                f"More than one column is named {name!r}, and they differ in row "
                f"{cells.index[same.argmin()]}. Rename or delete one or, if the names are not the "
                "header, pass skip_rows= (--skip-rows) or header=False (--no-header)."
            )
    return positions
