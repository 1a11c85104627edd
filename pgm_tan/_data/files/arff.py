"""Weka's ARFF format, which scipy and liac-arff read only in part."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from pgm_tan._data.files.delimited import lines
from pgm_tan._data.files.layout import checked_names, gathered
from pgm_tan._data.files.sheet import TEXT, Options, Sheet, check_size, located
from pgm_tan._data.spelling.numbers import MISSING_MARKS
from pgm_tan._data.spelling.text import tidy
from pgm_tan._support.messages import listing

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_TOKEN = re.compile(rf"{_QUOTED}|[,{{}}]|%.*|[^\s,{{}}][^\s,{{}}%]*")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_KINDS = {
    "numeric": "numeric",
    "real": "numeric",
    "integer": "numeric",
    "string": "text",
    "date": "text",
}


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: str
    states: tuple[str, ...] = ()


def is_arff(text: bytes) -> bool:
    """Say whether the text opens as an ARFF file does."""
    first = next((line for line in lines(text) if line.strip()[:1] not in ("", "%")), "")
    return bool(re.match(r"\s*@(relation|attribute)\s", first, re.IGNORECASE))


def read_arff(text: bytes, options: Options) -> Sheet:
    """Read the cells of an ARFF file, with the kinds and states that it declares."""
    statements = _statements(text)
    attributes = _attributes(statements)
    check_size(0, len(attributes))
    declared = [attribute.name for attribute in attributes]
    names = checked_names(declared if options.names is None else options.names, len(declared))
    table, numbers, _ = gathered((at, _row(at, tokens, attributes)) for at, tokens in statements)
    if not len(table):
        raise ValueError("The table has no rows.")
    cells = table.to_pandas(types_mapper=lambda _: TEXT).set_axis(names, axis=1).set_axis(numbers)
    by_name = dict(zip(names, attributes, strict=True))
    for name in (name for name in names if by_name[name].kind == "categorical"):
        cells[name] = _nominal(cells[name], by_name[name].states, options.markers(name))
    return Sheet(cells, {name: attribute.kind for name, attribute in by_name.items()})


def _statements(text: bytes) -> Iterator[tuple[int, list[str]]]:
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
            latest = tokens
            while tokens[2] == "{" and "}" not in latest:
                latest = next(statements, (0, ["@data"]))[1]
                if latest[0].lower() in ("@attribute", "@data"):
                    raise ValueError(
                        f"The states that start in line {number} of the ARFF header have no "
                        "closing brace. Add the }."
                    )
                tokens += latest
            attributes.append(_attribute(number, tidy(_unquoted(tokens[1])), tokens[2:]))
        elif keyword != "@relation":
            raise ValueError(
                f"Line {number} of the ARFF header starts with {tokens[0][:40]!r}. Expected "
                "'@attribute NAME TYPE' for each column, and then '@data'."
            )
    raise ValueError("The ARFF file has no '@data' line. It may have been cut short.")


def _attribute(number: int, name: str, tokens: list[str]) -> _Attribute:
    if tokens[0] == "{" and tokens[-1] == "}":
        states = dict.fromkeys(filter(str.strip, _values(tokens[1:-1])))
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
    if len(cells) < len(attributes) or any(cells[len(attributes) :]):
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
    return values


def _unquoted(token: str) -> str:
    """Remove a token's quotes. A bare question mark is a missing value, and becomes empty."""
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return "" if token == "?" else token
    inner = token[1:-1]
    return unescaped(inner) if "\\" in inner else inner


def unescaped(text: str) -> str:
    """Undo the backslashes that Weka writes inside quotes."""
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), text)


def _nominal(cells: pd.Series, declared: tuple[str, ...], markers: list[str]) -> pd.Series:
    """Match cells to the declared states, which are tidied unless that would merge two."""
    tidied = [tidy(state) for state in declared]
    states = tidied if len(set(tidied)) == len(tidied) else list(declared)
    codes = dict.fromkeys([*MISSING_MARKS, *markers], -1) | {s: at for at, s in enumerate(states)}
    found = cells.map({cell: codes.get(cell, codes.get(tidy(cell))) for cell in cells.unique()})
    if found.hasnans:
        raise ValueError(
            f"Attribute {cells.name!r} has values that it does not declare: "
            f"{located(cells[found.isna()])}. Correct them, or add them to its states "
            f"({listing(states)})."
        )
    return pd.Series(pd.Categorical.from_codes(found.astype(int), states), cells.index)
