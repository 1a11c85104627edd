"""Reading other tools' network files.

pgmpy's readers take seconds to minutes, and misread some proper files in silence: a BIF table's
default row, a Hugin state with a space in it.
"""

import os
import re
from collections.abc import Callable
from pathlib import Path

from pgm_tan._formats.nodes import NOTE_KEY, Nodes, check_nodes
from pgm_tan._formats.reading.bif import read_bif
from pgm_tan._formats.reading.hugin import read_hugin
from pgm_tan._formats.reading.xmlbif import read_xmlbif

READERS: dict[str, Callable[[bytes], Nodes]] = {
    ".bif": read_bif,
    ".xmlbif": read_xmlbif,
    ".xml": read_xmlbif,
    ".bifxml": read_xmlbif,
    ".net": read_hugin,
}


def read_nodes(path: str | os.PathLike[str]) -> tuple[Nodes, str | None]:
    """Read a network in the format that the path's extension names, and its note if it has one."""
    extension = Path(path).suffix.lower()
    if extension not in READERS:
        raise ValueError(
            f"A target is for a network in a file that ends in one of {', '.join(READERS)}, and "
            f"{path} does not. A model file knows its own class: leave the target out."
        )
    content = Path(path).expanduser().read_bytes()
    # Weka calls its XMLBIF files .bif, and pgmpy's save writes BIF into a file called .xml.
    if extension != ".net":
        extension = ".xml" if b"<BIF" in content.upper().replace(b"\0", b"") else ".bif"
    try:
        check_nodes(nodes := READERS[extension](content))
    except ValueError as error:
        raise ValueError(
            f"Cannot read the network {path}: {str(error).rstrip('.')}. Correct the file, or "
            "export it again."
        ) from None
    note = re.search(rf"{NOTE_KEY} = (\w+)".encode(), content)
    return nodes, note[1].decode() if note else None
