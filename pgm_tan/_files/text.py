"""From a file, perhaps compressed, to lines of text."""

import bz2
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from pgm_tan._files.records import check_bytes, option
from pgm_tan._support.messages import listing

_BLOCK = 2**24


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


def read_text(path: Path, encoding: str) -> str:
    """Return a file's text, with no byte-order mark and one kind of line end."""
    check_bytes(path.stat().st_size)
    try:
        text = _read_bytes(path).decode(encoding)
    except LookupError:
        raise ValueError(f"Unknown encoding {encoding!r}. Try cp1252 or utf-16.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise _not_text(path, encoding, f"line {line} has bytes that it does not allow") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise _not_text(path, encoding, f"line {line} has a NUL character")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def lines(text: str) -> Iterator[str]:
    """Yield each line with its line end, without copying the whole text."""
    return (match[0] for match in re.finditer(r".*\n|.+", text))


def _read_bytes(path: Path) -> bytearray:
    opener = _OPENERS.get(path.suffix.lower())
    data = bytearray()
    try:
        with opener(path) if opener else path.open("rb") as stream:
            while block := stream.read(_BLOCK):
                data += block
                check_bytes(len(data))
                if bytes(8) in block:  # No encoding makes text of this, so the rest is not needed.
                    break
    except _DAMAGE as error:
        if opener is None:
            raise
        raise ValueError(f"Cannot unpack {path}, which may be damaged: {error}") from None
    return data


def _not_text(path: Path, encoding: str, cause: str) -> ValueError:
    return ValueError(
        f"{path} is not {encoding} text: {cause}. If it is text, name its encoding, such as "
        f"{option('encoding', 'cp1252')} or 'utf-16'. Other than text, only Parquet files and "
        "workbooks can be read, and their names must end in .parquet, .xlsx, .ods or the like."
    )
