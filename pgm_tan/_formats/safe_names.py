"""Identifiers that every network format and its readers accept, close to the user's names."""

import re
import unicodedata
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from anyascii import anyascii

from pgm_tan._data.schema.schema import Schema
from pgm_tan._data.schema.variables import Variable

_KEYWORDS = re.compile(
    "network|variable|probability|property|type|discrete|table|default"
    "|net|node|potential|data|experience|states",
    re.IGNORECASE,
)
_NUMBER = r"(?:-?(?:[\d.]+(?:e[+-]\d+)?|inf)|\d{4}_\d\d_\d\d[\d :.]*)"
_REWRITES = [
    (r"(?:(?<=^\()|(?<=, ))(\d{4})-(\d\d)-(\d\d)", r"\1_\2_\3"),  # a bin's date is no range
    (r"^\(-inf, inf\)$", "any"),
    (rf"^\(-inf, ({_NUMBER})\]$", r"<=\1"),
    (rf"^\(({_NUMBER}), inf[\])]$", r">\1"),
    (rf"^\(({_NUMBER}), ({_NUMBER})\]$", r">\1<=\2"),
    (r"<=", " le "),
    (r">=", " ge "),
    (r"!=", " ne "),
    (r"<", " lt "),
    (r">", " gt "),
    (r"=+", " eq "),
    (r"\+", " plus "),
    (r"%", " pct "),
    (r"&", " and "),
    (r"(?<=\d)-(?=\d)", " to "),
    (r"(?<![A-Za-z0-9])-(?=\.?\d)", " minus "),
    (r"(?<=\d)\.(?=\d)", "p"),
]


class OriginalNames(NamedTuple):
    """The way back from an exported network's identifiers to your names.

    Attributes
    ----------
    variables : dict
        Each exported variable's original name.
    states : dict of dict
        For each exported variable, each exported state's original value.
    """

    variables: dict[str, Hashable]
    states: dict[str, dict[str, Any]]


def with_safe_names(variables: Sequence[Variable]) -> tuple[list[Variable], OriginalNames]:
    """Rename what has to be renamed."""
    own = [variable.name for variable in variables]
    names = _distinct(own, _variable_identifier)
    states = [_distinct(variable.states, _identifier) for variable in variables]
    original = OriginalNames(
        dict(zip(names, own, strict=True)),
        {
            name: dict(zip(safe, variable.states, strict=True))
            for name, safe, variable in zip(names, states, variables, strict=True)
        },
    )
    return [Variable(name, tuple(safe)) for name, safe in zip(names, states, strict=True)], original


def with_aliases(schema: Schema) -> Schema:
    """Have a schema read its nodes' states under their safe names too."""
    pairs = list(zip(schema.variables, with_safe_names(schema.variables)[0], strict=True))
    *nodes, target = (replace(own, aliases=safe.states) for own, safe in pairs)
    aliases = {safe.name: own.name for own, safe in pairs}
    return replace(schema, nodes=tuple(nodes), target=target, aliases=aliases)


def _distinct(values: Sequence[Any], spell: Callable[[Any], str]) -> list[str]:
    """Spell values so that no two agree even ignoring case. Names that are fine choose first."""
    names = [spell(value) for value in values]
    taken: set[str] = set()
    copies: dict[str, int] = {}
    for i in sorted(range(len(names)), key=lambda i: names[i] != values[i]):
        stem = names[i]
        while names[i].lower() in taken:
            copies[stem] = copies.get(stem, 1) + 1
            names[i] = f"{stem}_{copies[stem]}"
        taken.add(names[i].lower())
    return names


def _identifier(value: Any) -> str:
    text = anyascii(str(value).replace("\N{MINUS SIGN}", "-"))
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    words = re.findall(r"\w+", text) or re.findall(r"\w+", _spelt_out(str(value)))
    name = "_".join(words) or "blank"
    if name[0].isdigit():
        return f"_{name}"
    return f"{name}_" if _KEYWORDS.fullmatch(name) else name


def _variable_identifier(value: Any) -> str:
    """The readers also find keywords inside a variable's name, if a number could follow them."""
    name = re.sub(r"(table|default)(?=[\deE])", r"\1_", _identifier(value))
    return f"{name}_" if name.endswith("node") else name


def _spelt_out(symbols: str) -> str:
    return " ".join(unicodedata.name(symbol, "") for symbol in symbols[:3]).lower()
