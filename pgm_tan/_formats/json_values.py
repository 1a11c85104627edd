"""Names and states as JSON, keeping their types. Reading one runs nothing.

Text, booleans, finite numbers, null and lists stand for themselves. Anything else is an object
with one key, which names its type.
"""

import datetime
import math
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd


def write_value(value: Any) -> Any:
    """Turn a name or a state into JSON data."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or type(value) in (str, bool, int, float):
        return value
    for tag, (kind, write, _) in _TYPES.items():
        if isinstance(value, kind):
            return {tag: write(value)}
    raise TypeError(
        f"Cannot save {value!r}, which is a {type(value).__name__}. Convert such names, states "
        "or labels to text or numbers before fitting."
    )


def read_value(data: Any) -> Any:
    """Undo `write_value`."""
    if isinstance(data, list):
        return [read_value(item) for item in data]
    if not isinstance(data, dict):
        return data
    if len(data) != 1 or not data.keys() <= _READERS.keys():
        raise ValueError(f"it holds a value of unknown type {list(data)}")
    ((tag, content),) = data.items()
    return _READERS[tag](content)


def _write_all(values: Any) -> list[Any]:
    return [write_value(value) for value in values]


_TYPES: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "tuple": (tuple, _write_all, lambda items: tuple(read_value(items))),
    "interval": (
        pd.Interval,
        lambda interval: _write_all([interval.left, interval.right, interval.closed]),
        lambda parts: pd.Interval(*read_value(parts)),
    ),
    "timestamp": (datetime.datetime, lambda time: time.isoformat(), pd.Timestamp),
    "date": (datetime.date, lambda date: date.isoformat(), datetime.date.fromisoformat),
    "decimal": (Decimal, str, Decimal),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
}
_READERS: dict[str, Callable[[Any], Any]] = {
    **{tag: read for tag, (_, _, read) in _TYPES.items()},
    "float": float,
}
