"""Writing tables, part by part, so that their text stays text."""

import csv
import re
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import TextIO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from pgm_tan._support.atomic import replacing
from pgm_tan._support.messages import printable

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
OUTPUT_SUFFIXES = (*_SEPARATORS, ".jsonl", ".parquet")

_FORMULA_START = re.compile(r"\s*[-+=@]|[\t\r]")
_HARMLESS = re.compile(r"\s*(?:[-+]+|[-+][$€£]?[\d.,' ]+(?:[eE][-+]?\d+)?[%€]?)\s*")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def write_table(parts: Iterable[pd.DataFrame], path: Path) -> None:
    """Write the parts as one file, whole or not at all, in the format that its suffix names."""
    suffix = path.suffix.lower()
    with replacing(path) as draft:
        if suffix == ".parquet":
            _write_parquet(parts, draft)
            return
        with draft.open("w", encoding="utf-8", newline="") as stream:
            if suffix == ".jsonl":
                write_json_lines(parts, stream)
            else:
                write_csv(parts, stream, _SEPARATORS[suffix])


def write_csv(
    parts: Iterable[pd.DataFrame], stream: TextIO, separator: str = ",", *, terminal: bool = False
) -> None:
    """Write delimited text with no formula in it and, for a terminal, no control code."""

    def safe(cell: str) -> str:
        if _FORMULA_START.match(cell) and not _HARMLESS.fullmatch(cell):
            cell = f"'{cell}"
        return _CONTROL.sub(lambda code: printable(code[0]), cell) if terminal else cell

    writer = csv.writer(stream, delimiter=separator, lineterminator="\n")
    for number, part in enumerate(parts):
        if number == 0:
            writer.writerow(map(safe, part.columns))
        columns = (map(safe, _as_text(column)) for _, column in part.items())
        writer.writerows(zip(*columns, strict=True))


def write_json_lines(parts: Iterable[pd.DataFrame], stream: TextIO) -> None:
    """Write a JSON object for each row."""
    for part in filter(len, parts):
        lines = part.to_json(orient="records", lines=True, double_precision=15, date_format="iso")
        stream.write(lines)


def _as_text(column: pd.Series) -> Iterable[str]:
    # The csv module quotes a bare carriage return only if lines end in one.
    texts = (str(cell).replace("\r", "\n") for cell in column)
    return ("" if gap else text for text, gap in zip(texts, column.isna(), strict=True))


def _write_parquet(parts: Iterable[pd.DataFrame], path: Path) -> None:
    tables = (pa.Table.from_pandas(part, preserve_index=False) for part in parts)
    first = next(tables)
    with pq.ParquetWriter(path, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))
