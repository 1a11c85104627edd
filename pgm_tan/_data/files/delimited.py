"""Text files: decoding them into lines, choosing the separator, and splitting by it."""

import bz2
import csv
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice, zip_longest
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pgm_tan._data.files.layout import Grid, RaggedRowError, Row, arrange, gathered, make_grid
from pgm_tan._data.files.sheet import Options, Sheet, check_bytes, check_size, option
from pgm_tan._data.spelling.dates import holds_dates
from pgm_tan._support.messages import listing

# The comma comes last because it also turns up in numbers and in prose.
_SEPARATORS = "\t;|,"
_SAMPLE_LINES = 200
_CODE_FENCE = re.compile(rb"^```\w*$", re.MULTILINE)
_COMMA_NUMBER = re.compile(r"(?<!\S)[-+]?[\d.]+,[\d.]+(?!\S)")

_BLOCK = 2**24


def read_delimited(text: bytes, options: Options) -> Sheet:
    """Read the cells of delimited text."""
    if skipped := text.split(b"\n", options.skip_rows)[:-1]:
        text = b"\n" * len(skipped) + text[sum(map(len, skipped)) + len(skipped) :]
    text = _CODE_FENCE.sub(b"", text) if b"```" in text[:100] else text
    text = text.rstrip(b"\n") if text.endswith(b"\n\n") else text
    sample = list(islice(filter(str.strip, lines(text)), _SAMPLE_LINES))
    separator = options.separator or _likeliest_separator(sample)
    grid = _split_by_arrow(text, separator, sample)
    grid = grid or make_grid(*gathered(_split(lines(text), separator)))
    grid = replace(grid, quoted=_quoted_columns(sample, separator))
    try:
        sheet = arrange(grid, options)
    except RaggedRowError:
        if separator != " " or not (aligned := _split_by_position(text)):
            raise
        sheet = arrange(make_grid(*gathered(aligned)), options)
    if grid.quoted and b"NA" in text:
        sheet = _without_bare_na(sheet, grid.quoted, text, separator, options)
    # Semicolons come mostly from countries where 1.234 is a whole number.
    return replace(sheet, decimal={",": "usual", ";": "open"}.get(separator, "likely"))


def _split_by_arrow(text: bytes, separator: str, sample: list[str]) -> Grid | None:
    """Split standard CSV. Arrow would misread any other without a word, so that gives None."""
    quotes, simple = b'"' in text, separator != " " and separator.isascii()
    if not simple or (quotes and not _quotes_are_standard(text, separator)):
        return None
    width, n_lines = mode(_lengths(sample, separator) or [1]), count_lines(text)
    check_size(n_lines, width)
    names, misfits = list(map(str, range(width))), {}

    def set_aside(row: pa.csv.InvalidRow) -> str:
        misfits[row.number] = row.text
        return "skip"

    reading = pa.csv.ReadOptions(column_names=names, use_threads=False)  # or rows have no numbers
    parsing = pa.csv.ParseOptions(delimiter=separator, newlines_in_values=quotes)
    parsing.ignore_empty_lines, parsing.invalid_row_handler = False, set_aside
    types = dict.fromkeys(names, pa.large_string())
    converting = pa.csv.ConvertOptions(check_utf8=False, column_types=types)
    try:
        table = pa.csv.read_csv(pa.BufferReader(text), reading, parsing, converting)
        rows = csv.reader(misfits.values(), delimiter=separator)
        odd, places, odd_lengths = gathered(zip(misfits, rows, strict=True))
    except (pa.ArrowInvalid, csv.Error):  # an overlong row
        return None
    numbers = np.arange(1, len(table) + len(odd) + 1)
    lengths = np.full(len(numbers), width)
    if misfits:  # Titles, notes and ragged rows go back in their places, for `arrange` to handle.
        order = np.argsort(np.append(np.delete(numbers, places - 1), places), kind="stable")
        table = pa.concat_tables([table, odd], promote_options="default").take(order)
        lengths[places - 1] = odd_lengths
    if len(numbers) < n_lines:  # Some cells hold line breaks.
        breaks = sum(pc.count_substring(c, "\n").fill_null(0).to_numpy() for c in table.columns)
        numbers += np.cumsum(breaks) - breaks
    return make_grid(table, numbers, lengths)


def _quotes_are_standard(text: bytes, separator: str) -> bool:
    ends = f"\\x{ord(separator):02x}\\n"
    cell = f'(?:"(?:[^"]|"")*"| *(?:[^ "{ends}][^{ends}]*)?)'
    bounds = pa.py_buffer(np.array([0, len(text)], np.int64))
    whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, bounds, pa.py_buffer(text)])
    return pc.match_substring_regex(whole, f"^(?:{cell}[{ends}])*{cell}$")[0].as_py()


def _quoted_columns(sample: list[str], separator: str) -> frozenset[int]:
    """Find the columns that hold only quoted words and R's missing values."""
    rows = re.sub(r'(?:"[^"]*")+', '"', "".join(sample)).splitlines()[1:]
    columns = zip_longest(*(row.split(separator) for row in rows), fillvalue="")
    return frozenset(at for at, cells in enumerate(columns) if {*cells} - {"NA", ""} == {'"'})


def _without_bare_na(
    sheet: Sheet, quoted: frozenset[int], text: bytes, separator: str, options: Options
) -> Sheet:
    """Empty each NA that has no quotes among quoted text, which is how R writes a missing value."""
    columns = {name: at for name, at in sheet.positions.items() if at in quoted}
    found = {name: at for name, at in columns.items() if (sheet.cells[name] == "NA").any()}
    if not found or "NA" in options.model_states:
        return sheet
    states = {}
    if b'"NA"' in text:  # The parsers drop quotes, so a mark within them tells these cells apart.
        marked = _split(lines(text.replace(b'"NA"', b'"NA."')), separator, strict=False)
        states = {number: row for number, row in marked if "NA." in row}
    cells = sheet.cells.copy()
    for name, at in found.items():
        kept = [number for number, row in states.items() if row[at : at + 1] == ["NA."]]
        cells[name] = cells[name].mask((cells[name] == "NA") & ~cells.index.isin(kept), "")
    return replace(sheet, cells=cells)


def _split(source: Iterable[str], separator: str, *, strict: bool = True) -> Iterator[Row]:
    if separator == " ":
        source = (line.replace("\t", " ").strip() + "\n" for line in source)
    else:
        # The csv module's strict mode would take a space after a closing quote for damage.
        padded = re.compile(f'((?:"[^"]*")+)(?: +(?={re.escape(separator)}|$))?')
        source = (padded.sub(r"\1", line) if '" ' in line else line for line in source)
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=strict)
    number = 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f"Cannot split row {number} into cells ({error}). Check that each opening quote has "
            'a closing one, and that a quote inside quotes is doubled ("").'
        ) from None


def _split_by_position(text: bytes) -> list[Row]:
    """Split lined-up columns whose cells hold spaces or nothing; no rows if they do not line up."""
    numbered = [(number, line) for number, line in enumerate(lines(text), 1) if line.strip()]
    widths = [len(line) for _, line in numbered]
    if b"  " not in text or max(widths) * len(widths) > 4 * len(text):
        return []
    source = io.StringIO("".join(line for _, line in numbered))
    table = pd.read_fwf(source, header=None, dtype=str, na_filter=False, infer_nrows=len(widths))
    rows = table.to_numpy().tolist()
    if len(rows[0]) < 2 or not all(rows[0]) or any("  " in cell for row in rows for cell in row):
        return []
    return [(number, row) for (number, _), row in zip(numbered, rows, strict=True)]


def _likeliest_separator(sample: list[str]) -> str:
    agreement = {separator: _agreement(sample, separator) for separator in _SEPARATORS}
    best = max(agreement, key=agreement.__getitem__)
    if not agreement[best] and holds_dates(sample[1:]):  # A space within a date separates nothing.
        return best
    spaced = sum(" " in line.strip() for line in sample) > len(sample) / 2
    if spaced and " " not in sample[0].strip():  # A title, or the name of one column of prose.
        spaced = any(map(str.isdigit, "".join(sample)))
    only_in_numbers = best == "," and "," not in _COMMA_NUMBER.sub("", "".join(sample[1:]))
    return " " if spaced and (agreement[best] == 0 or only_in_numbers) else best


def _lengths(sample: list[str], separator: str) -> list[int]:
    lengths: list[int] = []
    with suppress(ValueError):
        lengths.extend(len(cells) for _, cells in _split(sample, separator, strict=False))
    return lengths


def _agreement(sample: list[str], separator: str) -> float:
    """Share of rows with the commonest number of cells, or 0 if most rows do not split."""
    lengths = _lengths(sample, separator)
    split = Counter(length for length in lengths if length > 1)
    ends_split = len(lengths) > 2 and lengths[-1] == lengths[-2] > 1
    if not split or (split.total() < len(lengths) / 2 and not ends_split):
        return 0.0
    return max(split.values()) / len(lengths)


def _open_zipped(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX/", name)]
        if len(names) != 1:
            raise ValueError(f"{path} must hold one file, but holds [{listing(names)}]. Unpack it.")
        return archive.open(names[0])


_OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: pa.input_stream(str(path), compression="zstd"),
    ".zip": _open_zipped,
}
_DAMAGE = (OSError, EOFError, RuntimeError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)


def read_text(path: Path, encoding: str) -> bytes:
    """Return a file's text in UTF-8, with no byte-order mark and one kind of line end."""
    check_bytes(path.stat().st_size)
    text = _read_bytes(path)
    try:
        if encoding != "utf-8" or not text.isascii():  # ASCII is UTF-8 already.
            text = text.decode(encoding).removeprefix("\ufeff").encode()
    except LookupError:
        raise ValueError(f"Unknown encoding {encoding!r}. Try cp1252 or utf-16.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise _not_text(path, encoding, f"line {line} has bytes that it does not allow") from None
    if b"\0" in text:
        line = text.count(b"\n", 0, text.index(b"\0")) + 1
        raise _not_text(path, encoding, f"line {line} has a NUL character")
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


def lines(text: bytes) -> Iterator[str]:
    """Yield each line with its line end, without copying the whole text."""
    return map(bytes.decode, io.BytesIO(text))


def count_lines(text: bytes) -> int:
    """Count lines, several times as fast as `bytes.count` would."""
    blocks = np.array_split(np.frombuffer(text, np.uint8)[:-1], len(text) // 2**18 + 1)
    return 1 + sum(int(np.count_nonzero(block == ord("\n"))) for block in blocks)


def _read_bytes(path: Path) -> bytes:
    opener, blocks = _OPENERS.get(path.suffix.lower()), []
    try:
        with opener(path) if opener else path.open("rb") as stream:
            while block := stream.read(max(_BLOCK, path.stat().st_size)):
                blocks.append(block)
                check_bytes(sum(map(len, blocks)))
                if block.endswith(bytes(8)):  # No encoding makes text of this, so stop here.
                    break
    except _DAMAGE as error:
        if opener is None:
            raise
        raise ValueError(f"Cannot unpack {path}, which may be damaged: {error}") from None
    return b"".join(blocks)


def _not_text(path: Path, encoding: str, cause: str) -> ValueError:
    return ValueError(
        f"{path} is not {encoding} text: {cause}. If it is text, name its encoding, such as "
        f"{option('encoding', 'cp1252')} or 'utf-16'. Other than text, a file is known by its "
        "name, which must end in .parquet, .xlsx, .ods, .dta, .sav, .sas7bdat or the like."
    )
