"""Weka's ARFF format, which scipy and liac-arff read only in part."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from pgm_tan._files.cells import GAPS, tidy, tidy_column
from pgm_tan._files.grid import make_grid
from pgm_tan._files.layout import checked_names
from pgm_tan._files.records import Options, Sheet, check_size, located
from pgm_tan._files.text import lines
from pgm_tan._support.messages import listing

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_TOKEN = re.compile(rf"{_QUOTED}|[,{{}}]|%.*|[^\s,{{}}][^\s,{{}}%]*")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_KINDS = {
    "numeric": "numeric",
    "real": "numeric",
    "integer": "numeric",
    "string": "text",
    "date": "date",
}


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: str
    states: tuple[str, ...] = ()


def is_arff(text: str) -> bool:
    """Say whether the text opens as an ARFF file does."""
    first = next((line for line in lines(text) if line.strip()[:1] not in ("", "%")), "")
    return bool(re.match(r"\s*@(relation|attribute)\s", first, re.IGNORECASE))


def read_arff(text: str, options: Options) -> Sheet:
    """Read the cells of an ARFF file, with the kinds and states that it declares."""
    statements = _statements(text)
    attributes = _attributes(statements)
    check_size(0, len(attributes))
    declared = [attribute.name for attribute in attributes]
    names = checked_names(declared if options.names is None else options.names, len(declared))
    grid = make_grid((number, _row(number, tokens, attributes)) for number, tokens in statements)
    cells = grid.cells.set_axis(names, axis=1)
    by_name = dict(zip(names, attributes, strict=True))
    gaps = (*GAPS, *options.missing_values)
    states = {
        name: [state for state in attribute.states if state not in gaps]
        for name, attribute in by_name.items()
        if attribute.kind == "categorical"
    }
    for name in states:
        _check_declared(tidy_column(cells[name], options.missing_values), states[name])
    return Sheet(cells, {name: attribute.kind for name, attribute in by_name.items()}, states)


def _statements(text: str) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(lines(text), 1):
        tokens = _TOKEN.findall(line)
        if tokens and tokens[-1].startswith("%"):
            tokens.pop()
        if tokens:
            yield number, tokens


def _attributes(statements: Iterator[tuple[int, list[str]]]) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for number, tokens in statements:
        keyword = tokens[0].lower()
        if keyword == "@data" and attributes:
            return attributes
        if keyword == "@attribute" and len(tokens) > 2:
            while tokens[2] == "{" and "}" not in tokens and (more := next(statements, None)):
                tokens += more[1]
            attributes.append(_attribute(number, tidy(_unquoted(tokens[1])), tokens[2:]))
        elif keyword != "@relation":
            raise ValueError(
                f"Line {number} of the ARFF header starts with {tokens[0][:40]!r}. Expected "
                "'@attribute NAME TYPE' for each column, and then '@data'."
            )
    raise ValueError("The ARFF file has no '@data' line. It may have been cut short.")


def _attribute(number: int, name: str, tokens: list[str]) -> _Attribute:
    if tokens[0] == "{" and tokens[-1] == "}":
        states = dict.fromkeys(map(tidy, _values(tokens[1:-1])))
        return _Attribute(name, "categorical", tuple(states))
    kind = _KINDS.get(re.split(r"[\[(]", tokens[0].lower())[0])
    if kind is None:
        raise ValueError(
            f"Attribute {name!r} in line {number} has the type {' '.join(tokens)[:40]!r}. "
            f"Use a list of states in braces, or one of {listing(_KINDS)}."
        )
    return _Attribute(name, kind)


def _row(number: int, tokens: list[str], attributes: list[_Attribute]) -> list[str]:
    if "{" in tokens[1:]:
        raise ValueError(
            f"Row {number} ends in a weight, which cannot be read. Remove the weights in braces."
        )
    if tokens[0] == "{" and tokens[-1] == "}":
        return _sparse_row(number, [token for token in tokens[1:-1] if token != ","], attributes)
    cells = _values(tokens)
    if len(cells) < len(attributes) or any(cell != "?" for cell in cells[len(attributes) :]):
        raise ValueError(
            f"Row {number} has {len(cells)} values, but {len(attributes)} attributes are declared."
        )
    return cells[: len(attributes)]


def _sparse_row(number: int, tokens: list[str], attributes: list[_Attribute]) -> list[str]:
    cells = [attribute.states[0] if attribute.states else "0" for attribute in attributes]
    positions = tokens[::2]
    if len(tokens) % 2 or not all(at.isdecimal() and int(at) < len(cells) for at in positions):
        raise ValueError(f"Row {number} must pair attribute numbers, from 0, with values.")
    for position, value in zip(positions, tokens[1::2], strict=True):
        cells[int(position)] = _unquoted(value)
    return cells


def _values(tokens: list[str]) -> list[str]:
    """Split at commas or, where there are none, at spaces."""
    if "," not in tokens:
        return [_unquoted(token) for token in tokens]
    values = [""]
    for token in tokens:
        if token == ",":
            values.append("")
        else:
            values[-1] += (" " if values[-1] else "") + _unquoted(token)
    return [value or "?" for value in values]


def _unquoted(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    inner = token[1:-1]
    if "\\" in inner:
        inner = re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), inner)
    return inner.strip() or "?"


def _check_declared(text: pd.Series, states: list[str]) -> None:
    strays = text[~text.isin(states)]
    if not strays.empty:
        raise ValueError(
            f"Attribute {text.name!r} has values that it does not declare: {located(strays)}. "
            f"Correct them, or add them to its states ({listing(states)})."
        )
