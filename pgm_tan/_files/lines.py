"""From a file, perhaps compressed, to lines of text."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from pgm_tan._files.sheet import check_bytes, option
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
