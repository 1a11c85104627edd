"""XMLBIF 0.3, the format of Weka."""

import re
from xml.etree import ElementTree

from pgm_tan._files.arff import unescaped
from pgm_tan._formats.nodes import Nodes
from pgm_tan._formats.reading import syntax


def read_xmlbif(content: bytes) -> Nodes:
    """Read every variable and definition, passing over properties."""
    try:
        root = ElementTree.fromstring(content)
    except (ElementTree.ParseError, LookupError) as error:
        raise ValueError(f"it is not whole XML ({error})") from None
    variables = []
    for variable in root.iterfind("NETWORK/VARIABLE"):
        name, kind = _one(variable, "NAME"), variable.get("TYPE", "nature")
        if kind not in ("nature", "discrete"):
            raise ValueError(f"{name!r} is a {kind} node, and only chance nodes can be read")
        variables.append((name, _all(variable, "OUTCOME")))
    tables = [
        ([_one(table, "FOR"), *_all(table, "GIVEN")], _one(table, "TABLE"))
        for table in root.iterfind("NETWORK/DEFINITION")
    ]
    return syntax.assemble(variables, tables, syntax.row_by_row)


def _all(element: ElementTree.Element, tag: str) -> list[str]:
    return [_as_meant((child.text or "").strip()) for child in element.iterfind(tag)]


def _as_meant(text: str) -> str:
    """Undo Weka's quoting. It quotes only where it must, so any other quotes are part of a name."""
    found = re.fullmatch(r"'((?:\\.|[^'\\])*)'", text)
    needed = found and (found[1] in ("", "?") or re.search(r"[\\ ,{}]", found[1]))
    return unescaped(text[1:-1]) if needed else text


def _one(element: ElementTree.Element, tag: str) -> str:
    if len(found := _all(element, tag)) != 1:
        raise ValueError(f"a {element.tag} needs one {tag}, not {len(found)}")
    return found[0]
