"""Reading what is typed as NAME=VALUE: evidence, weights and the like."""

from collections.abc import Hashable, Iterable, Sequence
from functools import partial
from typing import Any

import pandas as pd

from pgm_tan._cli import console
from pgm_tan._cli.flags import EvidenceFlags
from pgm_tan._cli.inputs import variable_names
from pgm_tan._data.spelling.numbers import read_numbers
from pgm_tan._data.spelling.text import require_name, split_assignment, tidy
from pgm_tan._data.tables.columns import as_number
from pgm_tan._network.model.model import Model


def read_assignment(text: str, names: Iterable[Hashable], flag: str) -> tuple[Hashable, str]:
    """Read a flag's NAME=VALUE, or refuse it."""
    if "=" not in text:
        raise ValueError(f"{flag} takes NAME=VALUE, as in age=37, not {text!r}.")
    name, value = split_assignment(text, names) or text.split("=", 1)
    return require_name(name, names, "variable"), tidy(str(value))


def read_groups(
    texts: Sequence[str] | None, names: Iterable[Hashable], flag: str
) -> dict[Hashable, list[str]]:
    """Gather the values of a repeated flag by their names."""
    groups: dict[Hashable, list[str]] = {}
    for name, value in (read_assignment(text, names, flag) for text in texts or ()):
        groups.setdefault(name, []).append(value)
    return groups


def read_evidence(flags: EvidenceFlags, model: Model) -> dict[Hashable, Any]:
    """Turn the flags into the evidence that Python takes."""
    names = variable_names(model)
    found: list[tuple[Hashable, Any]] = []
    for name, texts in read_groups(flags.given, names, "--given").items():
        found += [(name, text) for text in texts]
    found += read_groups(flags.one_of, names, "--one-of").items()
    for name, texts in read_groups(flags.between, names, "--between").items():
        found += [(name, _read_range(text)) for text in texts]
    for name, texts in read_groups(flags.likelihood, names, "--likelihood").items():
        form = "--likelihood takes NAME=VALUE:NUMBER, as in test=positive:0.9"
        found.append((name, read_numbered(texts, ":", form)))
    if len(evidence := dict(found)) < len(found):
        raise ValueError(
            "A variable is given twice. Give each one value, or name several with --one-of."
        )
    return {name: _as_in_training(name, value, model) for name, value in evidence.items()}


def _as_in_training(name: Hashable, value: Any, model: Model) -> Any:
    """Read typed numbers by a training file's decimal comma, and say so."""
    schema, read = model.schema, partial(_as_in_training, name, model=model)
    node = schema.variables[schema.positions.get(name, -1)]
    if schema.layout.get("decimal") != "," or node.kind != "numeric" or value is None:
        return value
    if isinstance(value, slice):
        return slice(read(value.start), read(value.stop))
    if not isinstance(value, str):
        return value.rename(index=read) if isinstance(value, pd.Series) else list(map(read, value))
    number = read_numbers([value], ",").item()
    if number != number or number == as_number(value):
        return value
    console.note(f"Read {value} as {number:.15g}, by the training file's decimal comma.")
    return number


def read_numbered(texts: Sequence[str], mark: str, form: str) -> pd.Series:
    """Read values with a number each. Unlike a dict, a Series keeps a value that comes twice."""
    values, numbers = [], []
    for text in texts:
        value, marked, weight = text.rpartition(mark)
        number = as_number(weight.removesuffix("%")) / (100 if weight.endswith("%") else 1)
        if not marked or number != number:
            raise ValueError(f"{form}, not {text!r}.")
        values.append(tidy(value))
        numbers.append(number)
    return pd.Series(numbers, values)


def _read_range(text: str) -> slice:
    if text.count("..") != 1 or "..." in text:
        raise ValueError(
            f"--between takes NAME=LOW..HIGH, as in age=30..50 or age=65.., not {text!r}."
        )
    return slice(*(tidy(end) or None for end in text.split("..")))
