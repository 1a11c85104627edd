"""What is known of a case, exactly or in part, from raw values to a network's nodes."""

import math
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pgm_tan._data.schema.date_parts import split_days
from pgm_tan._data.schema.encoding import Unseen, UnseenValues, encode
from pgm_tan._data.schema.fields import Field
from pgm_tan._data.schema.schema import Schema
from pgm_tan._data.schema.variables import Variable
from pgm_tan._data.tables.columns import Numbers, as_number, is_number
from pgm_tan._network.inference.chordal import log_of
from pgm_tan._network.inference.factors import Factor
from pgm_tan._support.limits import require_number
from pgm_tan._support.messages import listing, unknown, warn
from pgm_tan._support.types import Bools, Floats

_HOURS_OF_A_YEAR = np.arange(366 * 24) / 24  # in days
_MILLISECOND = 1 / 86_400_000  # to which dates are read
_SMALL_PART = 0.25  # of a bin
_COARSE_BIN = 0.1  # of the training rows


class Evidence(NamedTuple):
    """The state of each observed node, and likelihoods for what is known only in part."""

    observed: dict[int, int]
    likelihoods: list[Factor]
    unseen: Unseen  # states without training rows, which are summed out


def read_partial_evidence(schema: Schema, values: Any) -> Evidence:
    """Read values, lists of values, ranges and likelihoods. A value that is no state is refused."""
    exact, likelihoods = {}, list[Factor]()
    for name, value in as_evidence(values).items():
        nodes = _nodes_of(schema, name)
        if not nodes or not _is_partial(value, schema.variables[nodes[0]]):
            exact[name] = value
        elif isinstance(value, slice | pd.Interval):
            likelihoods += _range_factors(schema, name, value)
        else:
            likelihoods.append(_weights_factor(schema, name, _read_weights(name, value)))
    observed, unseen = read_evidence(schema, exact)
    for variable, (value, *_) in unseen:
        _require_state(variable, value)
    return Evidence(observed, likelihoods, unseen)


def read_evidence(schema: Schema, values: Any) -> tuple[dict[int, int], Unseen]:
    """Encode raw values as a state number for each observed node, leaving out missing values.

    A key is a column, the class, or a node that is made from a column, such as a date's month.
    """
    by_node = dict[int, Any]()
    for name, value in as_evidence(values).items():
        parts = _read_parts(schema, name, value)
        by_node = by_node | parts if _field_of(schema, name) is None else parts | by_node
    observed, unseen = {}, []
    for node, value in sorted(by_node.items()):
        variable = schema.variables[node]
        if (code := variable.code(value)) is None:
            code = variable.code_of_unseen
            unseen.append(UnseenValues(variable, [value]))
        if code < len(variable.states):
            observed[node] = code
    return observed, unseen


def as_evidence(values: Any) -> Mapping[Any, Any]:
    """Take a dict, a row or None."""
    if not (values is None or isinstance(values, Mapping | pd.Series)):
        raise TypeError(
            f"Evidence must be a dict of variables' values, or one row such as X.iloc[0], "
            f"not a {type(values).__name__}."
        )
    return {} if values is None else dict(values.items())


def _field_of(schema: Schema, name: Hashable) -> Field | None:
    name = schema.aliases.get(name, name)
    return schema.fields[schema.names.index(name)] if name in schema.names else None


def _nodes_of(schema: Schema, name: Hashable) -> list[int]:
    if (field := _field_of(schema, name)) is None:
        return [schema.position(name)]
    return [schema.positions[part] for part in field.parts.values() if part in schema.positions]


def _read_parts(schema: Schema, name: Hashable, value: Any) -> dict[int, Any]:
    if (field := _field_of(schema, name)) is None:
        return {schema.position(name): value}
    parts = field.read_value(value) if _nodes_of(schema, name) else {}
    return {schema.positions[part]: parts[part] for part in parts if part in schema.positions}


def _is_partial(value: Any, variable: Variable) -> bool:
    if isinstance(value, tuple | frozenset | pd.Interval) and value in variable.states:
        return False
    return isinstance(value, slice | pd.Interval) or pd.api.types.is_list_like(value)


def _range_factors(schema: Schema, name: Hashable, given: slice | pd.Interval) -> Iterable[Factor]:
    field = _field_of(schema, name)
    first = schema.variables[_nodes_of(schema, name)[0]]
    date_order = field.date_order if field else None
    if not (first.holds_numbers or date_order):
        raise ValueError(f"{name!r} has no order, so it has no range. Give a list of its states.")
    wanted = read_range(given, name, field)
    kinds = {part: kind for kind, part in field.parts.items()} if field else {first.name: "value"}
    for node in _nodes_of(schema, name):
        variable = schema.variables[node]
        if (kind := kinds[variable.name]) in ("value", "time"):
            shares = shares_within(wanted, variable, field)
            # One value is asked as a row is, and a date's other parts narrow its range down.
            if field and wanted.low < wanted.high and len(_nodes_of(schema, name)) == 1:
                warn_of_coarse_bins(shares, variable, field)
            yield Factor((node,), log_of(shares))
        else:
            yield Factor((node,), log_of(cycle_states_within(wanted, variable, kind)))


def _read_weights(name: Hashable, given: Any) -> list[tuple[Any, float]]:
    """Pair values with their likelihoods, which in a list are all 1."""
    if isinstance(given, tuple) and len(given) == 2 and all(map(is_number, given)):
        raise ValueError(
            f"{given!r} could be two values of {name!r} or a range. Write {list(given)!r} for "
            f"the values, or slice{given!r} for the range."
        )
    if not isinstance(given, Mapping | pd.Series):
        return [(value, 1.0) for value in given]
    if len(given) == 1:
        raise ValueError(
            f"Likelihoods count only against each other, and {name!r} has just one. Give one for "
            "each value that is possible."
        )
    for value, weight in given.items():
        require_number(f"The likelihood of {name!r} = {value!r}", weight, at_least=0)
    return list(given.items())


def _weights_factor(schema: Schema, name: Hashable, weights: list[tuple[Any, float]]) -> Factor:
    nodes, cells = _nodes_of(schema, name), dict[tuple[int, ...], tuple[Any, float]]()
    for value, weight in weights:
        parts = _read_parts(schema, name, value)
        cell = tuple(_require_state(schema.variables[node], parts[node]) for node in nodes)
        if (earlier := cells.setdefault(cell, (value, weight)))[1] != weight:
            raise ValueError(
                f"{earlier[0]!r} and {value!r} are one state of {name!r}. Give it one likelihood."
            )
    table = np.zeros([len(schema.variables[node].states) for node in nodes])
    for cell, (_, weight) in cells.items():
        table[cell] = weight
    if not table.any():
        raise ValueError(f"The evidence leaves {name!r} no possible value. Name at least one.")
    return Factor(tuple(nodes), log_of(table))


def _require_state(variable: Variable, value: Any) -> int:
    """Find a value's state, even one without training rows."""
    code = variable.code(value)
    if code is not None and code < len(variable.states):
        return code
    if (state := variable.find(value)) is not None:
        return state
    if variable.cuts is None:
        raise unknown(f"state of {variable.name!r}:", value, variable.states)
    what = "holds dates" if variable.dated else "is numeric"
    raise ValueError(f"Column {variable.name!r} {what}, but was given {value!r}. Correct that.")


class Range(NamedTuple):
    """Numbers from ``low`` to ``high``, both included. Dates are days since 1970."""

    low: float
    high: float

    def holds(self, numbers: Floats) -> Bools:
        """Mark the numbers that lie in the range."""
        return (self.low <= numbers) & (numbers <= self.high)


def read_range(given: slice | pd.Interval, name: Any, field: Field | None) -> Range:
    """Read an interval, or a slice, which includes both ends as it does in ``loc``."""
    date_order = field and field.date_order

    def read(end: Any, unbounded: float) -> float:
        if end is None:
            return unbounded
        number = field.read_value(end)[field.name] if field and date_order else as_number(end)
        if not isinstance(number, float) or math.isnan(number):
            what = "number" if date_order is None else "date"
            raise ValueError(f"The range of {name!r} ends at {end!r}, which is no {what}.")
        return number

    if isinstance(given, pd.Interval):
        low, high = read(given.left, -math.inf), read(given.right, math.inf)
        tick = 0.0 if date_order is None else _MILLISECOND
        low = math.nextafter(low + tick, math.inf) if given.open_left else low
        high = math.nextafter(high - tick, -math.inf) if given.open_right else high
    elif given.step is None:
        low, high = read(given.start, -math.inf), read(given.stop, math.inf)
    else:
        raise ValueError(f"The range of {name!r} has a step. Give a list of values instead.")
    if low > high:
        raise ValueError(f"The range of {name!r} is empty. Give its lower end first.")
    return Range(low, high)


def shares_within(wanted: Range, variable: Variable, field: Field | None) -> Floats:
    """Find how much of each state lies in a range. Missing and special values lie in none."""
    if variable.cuts is None:
        shares = wanted.holds(np.array(variable.values)) * 1.0
        if not shares.any():
            raise ValueError(f"No state of {variable.name!r} lies in that range. Widen it.")
    else:
        cuts, bins = np.array(variable.cuts), variable.states[: variable.n_ordered]
        touched = (np.r_[-np.inf, cuts] < wanted.high) & (wanted.low <= np.r_[cuts, np.inf])
        if isinstance(bins[0], str):
            span = field.profile.span if field and field.profile else None
            shares = np.where(touched, _covered(wanted, cuts, span), 0.0)
        else:  # each bin stands for one whole number
            shares = wanted.holds(np.array(bins)) * 1.0
        shares = shares if shares.any() else touched * 1.0  # a point, or beyond all training
    return np.pad(shares, (0, len(variable.states) - len(shares)))


def warn_of_coarse_bins(shares: Floats, variable: Variable, field: Field) -> None:
    """Point out a range whose answer comes mostly from large bins that it is a small part of.

    A column without cuts has no effect, so that no range of it can mislead.
    """
    if not (variable.cuts and field.profile and field.profile.variable == variable):
        return
    rows = np.array(field.profile.counts)
    shares = shares[: len(rows)]
    coarse = (shares > 0) & (shares < _SMALL_PART) & (rows > _COARSE_BIN * rows.sum())
    if rows[coarse] @ shares[coarse] > rows @ shares / 2:
        warn(
            f"The range of {variable.name!r} is a small part of "
            f"{listing(variable.states[k] for k in np.flatnonzero(coarse))}. The model tells no "
            "values apart within a bin, so the answer is the whole bin's. For a closer one, fit "
            "with finer cuts, as Discretizer(cuts=) and BoostedNetwork give."
        )


def cycle_states_within(wanted: Range, variable: Variable, kind: str) -> Floats:
    """Mark the months, weekdays or hours that a range of dates reaches."""
    bounded = wanted.high - wanted.low < len(_HOURS_OF_A_YEAR) / 24
    days = wanted.low + _HOURS_OF_A_YEAR if bounded else _HOURS_OF_A_YEAR
    days = np.minimum(days, wanted.high) if bounded else days
    part = split_days(Numbers(variable.name, pd.Series(days)), {kind: variable.name})
    reached = np.isin(np.arange(len(variable.states)), encode([variable], part)[0])
    return (
        reached.astype(float) if reached.any() else np.ones(len(reached))
    )  # unseen, so summed out


def _covered(wanted: Range, cuts: Floats, span: tuple[float, float] | None) -> Floats:
    """Spread each bin's values evenly, the outer bins' as far as training went."""
    first, last = span or (np.inf, -np.inf)
    edges, (low, high) = np.r_[first, cuts, last], wanted
    if span and first % 1 == last % 1 == 0 and not (2 * cuts % 1).any():
        # Whole numbers, which are cut halfway. Each takes up the unit below it.
        edges, low, high = np.floor(np.r_[first - 1, cuts, last]), np.ceil(low) - 1, np.floor(high)
    widths = np.diff(edges)
    inside = np.diff(edges.clip(low, high))
    return np.divide(inside, widths, out=np.ones(len(widths)), where=widths > 0)
