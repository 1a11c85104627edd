"""The parts of a model file: values, variables, tables and columns, each checked as it is read.

Names and states keep their types, and reading one runs nothing.
Text, booleans, finite numbers, null and lists stand for themselves. Anything else is an object
with one key, which names its type.
"""

import base64
import datetime
import math
import zlib
from collections.abc import Callable, Hashable, Mapping, Sequence
from decimal import Decimal
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from pgm_tan._data.schema.date_parts import PARTS, as_tzinfo
from pgm_tan._data.schema.fields import Field, Profile
from pgm_tan._data.schema.orders import Order
from pgm_tan._data.schema.variables import Band, Variable
from pgm_tan._data.spelling.dates import ORDERS
from pgm_tan._network.model.card import COMPARISONS, LISTS, Card, Condition, Rule, Scale
from pgm_tan._support.limits import check_cells
from pgm_tan._support.types import Floats

_DAYS = 3e6  # no date lies further from 1970


def write_variable(variable: Variable) -> dict[str, Any]:
    """Turn a variable into JSON data."""
    return {
        "name": write_value(variable.name),
        "states": [write_value(state) for state in variable.states],
        "cuts": variable.cuts,
        "gap_state": variable.missing_state,
        "unseen": sorted(variable.unseen),
        "special": [write_value(number) for number in variable.special],
        "dated": variable.dated,
        "band": variable.band and variable.band._asdict(),
        "other_state": variable.other_state,
    }


def read_variable(data: dict[str, Any]) -> Variable:
    """Undo `write_variable`."""
    name, states = read_value(data["name"]), read_value(data["states"])
    missing_state, dated, special = data["gap_state"], data["dated"], read_value(data["special"])
    distinct = isinstance(states, list) and 0 < len(states) == len(set(states) - {None})
    require(distinct, f"the states of {name!r} are not distinct")
    marks = type(missing_state) is type(dated) is bool and are_positions(
        data["unseen"], len(states)
    )
    require(marks, f"the missing or unseen states of {name!r} are not among its states")
    cuts = None if data["cuts"] is None else read_cuts(data["cuts"], name)
    if cuts is None:
        require(special == [] and not dated, f"{name!r} has special codes or dates, but no cuts")
    else:
        fitting = len(states) == len(cuts) + 1 + len(special) + missing_state
        fitting &= states[len(cuts) + 1 : len(states) - missing_state] == special
        fitting &= not dated or all(abs(cut) < _DAYS for cut in cuts)
        require(fitting, f"the cuts of {name!r} do not fit its states")
    band = (
        None if data["band"] is None else Band(data["band"]["fine"], tuple(data["band"]["groups"]))
    )
    unseen, other = frozenset(data["unseen"]), data.get("other_state", False)  # from version 3 on
    fitting = other is False or (
        other is missing_state is True and cuts is None and len(states) > 1
    )
    require(fitting, f"{name!r} can have no state for other values")
    return Variable(
        name, tuple(states), cuts, missing_state, unseen, tuple(special), dated, band, other
    )


def write_table(table: Floats) -> dict[str, Any]:
    """Pack a table's numbers, every bit of them, in half the room of their digits."""
    packed = zlib.compress(table.astype("<f8").tobytes(), 1)
    return {"shape": list(table.shape), "zlib": base64.b64encode(packed).decode()}


def read_table(data: dict[str, Any], family: Sequence[Variable]) -> Floats:
    """Undo `write_table`, for the table of the last of some variables."""
    name, shape = family[-1].name, tuple(len(variable.states) for variable in family)
    found = tuple(data["shape"])
    require(found == shape, f"the table of {name!r} has shape {found}, not {shape}")
    check_cells(math.prod(shape), f"the table of {name!r}")
    try:
        unpacker = zlib.decompressobj()
        numbers = unpacker.decompress(base64.b64decode(data["zlib"]), 8 * math.prod(shape) + 1)
    except zlib.error as error:
        raise ValueError(f"the table of {name!r} cannot be unpacked ({error})") from None
    require(unpacker.eof, f"the table of {name!r} is cut short or too long")
    table = np.frombuffer(numbers, "<f8").astype(np.float64).reshape(shape)
    in_range = bool(((table >= 0) & (table <= 1 + 1e-9)).all())
    proper = in_range and bool((abs(table.sum(axis=-1) - 1) < 1e-9).all())
    require(proper, f"the table of {name!r} does not hold probabilities that sum to 1")
    return table


def write_field(field: Field, nodes: Mapping[Hashable, Variable]) -> dict[str, Any]:
    """Turn a column into JSON data. Of one that has no node, only the name is kept."""
    profile = field.profile if any(name in nodes for name in field.parts.values()) else None
    own = profile is not None and profile.variable != nodes.get(field.name)
    return {
        "name": write_value(field.name),
        "parts": {part: write_value(name) for part, name in field.parts.items()},
        "date_order": field.date_order,
        "first_year": field.first_year,
        "zone": field.offsets,
        "time_zone": field.zone,
        "decimal": field.decimal,
        "missing": list(field.missing),
        "profile": profile
        and {
            "variable": write_variable(profile.variable) if own else None,
            "counts": profile.counts,
            "gaps": profile.n_missing,
            "range": profile.span,
            "quantiles": profile.quantiles,
            "orders": [[write_value(name), least, most] for name, least, most in profile.orders],
        },
    }


def read_field(data: dict[str, Any], nodes: Mapping[Hashable, Variable]) -> Field:
    """Undo `write_field`."""
    name, order = read_value(data["name"]), data["date_order"]
    parts = {part: read_value(node) for part, node in data["parts"].items()}
    dated = order in ORDERS and parts.keys() <= set(PARTS) and parts.get("time") == name
    require(dated or (order is None and parts in ({}, {"value": name})), f"{name!r} has odd parts")
    missing = tuple(data["missing"])
    require(
        all(type(text) is str for text in missing), f"the missing values of {name!r} are not texts"
    )
    profile = None if data["profile"] is None else _read_profile(data["profile"], name, nodes)
    first_year, offsets = data["first_year"], tuple(data["zone"])
    whole = all(type(number) is int and abs(number) < 10_000 for number in (first_year, *offsets))
    require(whole, f"{name!r} has an odd century or time zone")
    # These came with version 4. An exported network's note has no version to be upgraded by.
    zone, decimal = data.get("time_zone"), data.get("decimal", ".")
    require(zone is None or bool(dated and as_tzinfo(zone)), f"{name!r} has a zone, but no dates")
    require(decimal in (".", ","), f"{name!r} has an odd decimal mark")
    return Field(name, parts, order, missing, profile, first_year, offsets, zone, decimal)


def write_card(card: Card) -> dict[str, Any]:
    """Turn a scorecard into JSON data."""

    def rule(own: Rule) -> dict[str, Any]:
        conditions = [[write_value(part) for part in condition] for condition in own.conditions]
        return own._asdict() | {"conditions": conditions, "rate": write_value(own.rate)}

    rules = list(map(rule, card.rules))
    return {
        "scale": card.scale._asdict(),
        "base": card.base,
        "losses": card.losses,
        "rules": rules,
        **{key: write_value(getattr(card, key)) for key in ("trends", "lines", "span")},
        "scale_is_estimated": card.scale_is_estimated,
    }


def read_card(data: dict[str, Any], nodes: tuple[Variable, ...]) -> Card:
    """Undo `write_card`, for the nodes that are read from columns."""

    def rule(
        conditions: Any, points: Any, share: Any, rate: Any, neutral: Any, reason: Any
    ) -> Rule:
        own = tuple(Condition(*read_value(parts)) for parts in conditions)
        answers = (bool,) if neutral is None else (bool, type(None))
        known = all(c.test in (*COMPARISONS, *LISTS) and type(c.missing) in answers for c in own)
        known &= isinstance(neutral, int | None) and isinstance(reason, str | None)
        require(known and len(own) > 0 and type(points) is int, "its card has an odd rule")
        return Rule(own, points, float(share), float(read_value(rate)), neutral, reason)

    scale = Scale(**data["scale"])
    losses: Any = data["losses"] and read_counts(data["losses"], 2, "card")
    proper = are_positions([scale.positive], 2) and type(data["base"]) is int
    require(proper and all(node.missing_state for node in nodes), "its card does not fit its nodes")
    trends = tuple((name, int(way)) for name, way in read_value(data["trends"]))
    lines = tuple((float(share), float(rate)) for share, rate in read_value(data["lines"]))
    span = read_value(data["span"])
    span = span and (int(span[0]), int(span[1]))
    rules = tuple(rule(**own) for own in data["rules"])
    is_estimated = bool(data["scale_is_estimated"])
    return Card(nodes, rules, scale, data["base"], losses, trends, lines, span, is_estimated)


def read_cuts(numbers: Any, name: Hashable) -> tuple[float, ...]:
    """Read finite numbers that rise."""
    cuts = tuple(map(float, numbers))
    rising = bool(np.isfinite(cuts).all()) and list(cuts) == sorted(set(cuts))
    require(rising, f"the cuts of {name!r} do not rise")
    return cuts


def read_counts(numbers: Any, length: int, name: Hashable) -> tuple[float, ...]:
    """Read so many weights."""
    counts = tuple(map(float, numbers))
    proper = len(counts) == length and all(0 <= count < math.inf for count in counts)
    require(proper, f"the counts of {name!r} do not fit its states")
    return counts


def are_positions(values: Any, length: int) -> bool:
    """Tell whether some values are distinct positions in a list."""
    valid = all(type(value) is int and 0 <= value < length for value in values)
    return valid and len(set(values)) == len(values)


def require(condition: bool, otherwise: str) -> None:
    """Refuse a file, with a cause that `reporting_damage` makes a sentence of."""
    if not condition:
        raise ValueError(otherwise)


def _read_profile(
    data: dict[str, Any], name: Hashable, nodes: Mapping[Hashable, Variable]
) -> Profile:
    variable = nodes[name] if data["variable"] is None else read_variable(data["variable"])
    require(variable.name == name and variable.band is None, f"{name!r} has another's counts")
    *counts, n_missing = read_counts(
        [*data["counts"], data["gaps"]], variable.code_of_missing + 1, name
    )
    if data["range"] is None:
        return Profile(variable, tuple(counts), n_missing, None)
    low, high = map(float, data["range"])
    require(-math.inf < low <= high < math.inf, f"the range of {name!r} is no range")
    quantiles = tuple(map(float, data.get("quantiles", ())))  # from version 3 on
    rising = all(a <= b for a, b in pairwise((low, *quantiles, high)))
    require(rising, f"the quantiles of {name!r} do not rise within its range")
    lines = data.get("orders", ())  # from version 4 on
    orders = tuple(Order(read_value(own), float(least), float(most)) for own, least, most in lines)
    require(all(0 <= o.least <= o.most < math.inf for o in orders), f"{name!r} has an odd order")
    return Profile(variable, tuple(counts), n_missing, (low, high), quantiles, orders)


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
