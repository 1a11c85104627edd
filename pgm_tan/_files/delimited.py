"""Delimited text: choosing the separator, and splitting by it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import pandas as pd

from pgm_tan._files.grid import Row, make_grid
from pgm_tan._files.layout import RaggedRowError, arrange
from pgm_tan._files.records import Options, Sheet
from pgm_tan._files.text import lines

# The comma comes last because it also turns up in numbers and in prose.
_SEPARATORS = "\t;|,"
_SAMPLE_LINES = 200
_CODE_FENCE = re.compile(r"^```\w*$", re.MULTILINE)
_COMMA_NUMBER = re.compile(r"(?<!\S)[-+]?[\d.]+,[\d.]+(?!\S)")


def read_delimited(text: str, options: Options) -> Sheet:
    """Read the cells of delimited text."""
    skipped = sum(map(len, islice(lines(text), options.skip_rows)))
    text = "\n" * text.count("\n", 0, skipped) + text[skipped:]
    text = _CODE_FENCE.sub("", text) if "```" in text[:100] else text
    separator = options.separator or _likeliest_separator(text)
    try:
        sheet = arrange(make_grid(_split(lines(text), separator)), options)
    except RaggedRowError:
        if separator != " " or not (aligned := _split_by_position(text)):
            raise
        sheet = arrange(make_grid(aligned), options)
    # Semicolons come mostly from countries where 1.234 is a whole number.
    return replace(sheet, decimal=None if separator == ";" else ".")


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


def _split_by_position(text: str) -> list[Row]:
    """Split lined-up columns whose cells hold spaces or nothing; no rows if they do not line up."""
    numbered = [(number, line) for number, line in enumerate(lines(text), 1) if line.strip()]
    widths = [len(line) for _, line in numbered]
    if "  " not in text or max(widths) * len(widths) > 4 * len(text):
        return []
    source = io.StringIO("".join(line for _, line in numbered))
    table = pd.read_fwf(source, header=None, dtype=str, na_filter=False, infer_nrows=len(widths))
    rows = table.to_numpy().tolist()
    if len(rows[0]) < 2 or not all(rows[0]) or any("  " in cell for row in rows for cell in row):
        return []
    return [(number, row) for (number, _), row in zip(numbered, rows, strict=True)]


def _likeliest_separator(text: str) -> str:
    sample = list(islice(filter(str.strip, lines(text)), _SAMPLE_LINES))
    agreement = {separator: _agreement(sample, separator) for separator in _SEPARATORS}
    best = max(agreement, key=agreement.__getitem__)
    spaced = sum(" " in line.strip() for line in sample) > len(sample) / 2
    if spaced and " " not in sample[0].strip():  # A title, or the name of one column of prose.
        spaced = any(map(str.isdigit, "".join(sample)))
    only_in_numbers = best == "," and "," not in _COMMA_NUMBER.sub("", "".join(sample[1:]))
    return " " if spaced and (agreement[best] == 0 or only_in_numbers) else best


def _agreement(sample: list[str], separator: str) -> float:
    """Share of rows with the commonest number of cells, or 0 if most rows do not split."""
    lengths: list[int] = []
    with suppress(ValueError):
        lengths.extend(len(cells) for _, cells in _split(sample, separator, strict=False))
    split = Counter(length for length in lengths if length > 1)
    ends_split = len(lengths) > 2 and lengths[-1] == lengths[-2] > 1
    if not split or (split.total() < len(lengths) / 2 and not ends_split):
        return 0.0
    return max(split.values()) / len(lengths)
