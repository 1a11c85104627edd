"""Reading what is typed as NAME=VALUE: evidence, weights and the like."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import pandas as pd

from pgm_tan._cli.flags import EvidenceFlags
from pgm_tan._spelling.names import require_name, split_assignment
from pgm_tan._spelling.text import tidy
from pgm_tan._tables.columns import as_number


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


def read_evidence(flags: EvidenceFlags, names: Sequence[Hashable]) -> dict[Hashable, Any]:
    """Turn the flags into the evidence that Python takes."""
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
    return evidence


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
