"""Rows drawn from a network's posterior, in raw values."""

from collections.abc import Hashable, Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from pgm_tan._data.schema.date_parts import read_days, split_days
from pgm_tan._data.schema.encoding import encode, warn_of_unseen
from pgm_tan._data.schema.fields import Field
from pgm_tan._data.schema.orders import amounts, keep_orders, reflected
from pgm_tan._data.schema.schema import Schema
from pgm_tan._data.schema.variables import Variable, binned
from pgm_tan._data.tables.columns import Dates, Numbers, as_number
from pgm_tan._network.inference.conditioning import draw_given
from pgm_tan._network.model.bin_values import Bins, as_dates, bins_of, lacks_scale, state_values
from pgm_tan._network.model.evidence import as_evidence, read_partial_evidence, read_range
from pgm_tan._network.model.model import LabelledNetwork, impossible
from pgm_tan._support.limits import MAX_CELLS, require_number, require_seed
from pgm_tan._support.types import Codes, Floats

# The nodes that are read from one column, by the keys of `Field.parts`, each with its drawn codes.
_Parts = Mapping[str, tuple[Variable, Codes]]


def drawn_table(network: LabelledNetwork, n: int, evidence: Any, random_state: Any) -> pd.DataFrame:
    """Draw the input columns and the class, given evidence in any form that a query takes."""
    schema, given = network.schema, as_evidence(evidence)
    require_number("n", n, whole=True, at_least=0)
    if n > (most := MAX_CELLS // (len(schema.fields) + 1)):
        raise ValueError(f"n is {n:,}; the limit is {most:,} rows. Draw them in several calls.")
    require_seed(random_state)
    seed = random_state.randint(2**31 - 1) if hasattr(random_state, "randint") else random_state
    rng = np.random.default_rng(seed)
    observed, likelihoods, unseen = read_partial_evidence(schema, given)
    warn_of_unseen(unseen)
    if (codes := draw_given(network.dag, observed, likelihoods, int(n), rng)) is None:
        raise impossible("The evidence")
    columns = {field.name: _column(schema, field, codes, given, rng) for field in schema.fields}
    _keep_orders(columns, schema, given)
    columns[schema.target.name] = _states(schema.target, codes[-1])
    return pd.DataFrame(columns, copy=False)


def _keep_orders(columns: dict[Hashable, Any], schema: Schema, given: Mapping[Any, Any]) -> None:
    """Move the drawn numbers and dates that break an order, unless the evidence names them."""
    nodes = {name: schema.nodes[schema.positions[name]] for name in schema.ordered_names}
    numbers = {}
    for name, node in nodes.items():
        column = Numbers(name, pd.Series(columns[name]))
        numbers[name] = amounts(
            node, read_days(Dates(name, column.series), "ymd") if node.dated else column
        )
    before = {name: own.copy() for name, own in numbers.items()}
    free = {name: ~np.isnan(own) & (name not in given) for name, own in numbers.items()}
    keep_orders(schema.orders, numbers, free, reflected)
    for name, own in numbers.items():
        moved, column = free[name] & (own != before[name]), pd.Series(columns[name], copy=True)
        values = as_dates(own[moved]) if nodes[name].dated else pd.Index(own[moved])
        column[moved] = values.astype(column.dtype)
        columns[name] = column.array


def _column(
    schema: Schema, field: Field, codes: Codes, given: Mapping[Any, Any], rng: np.random.Generator
) -> Any:
    n_rows, nodes = codes.shape[1], {k: schema.positions.get(p) for k, p in field.parts.items()}
    parts = {k: (schema.nodes[j], codes[j]) for k, j in nodes.items() if j is not None}
    if not parts:
        return np.full(n_rows, np.nan)
    if own := parts.get("value") or parts.get("time"):
        variable, states = own
    else:  # the model kept only a date's month or the like, so any time will do
        variable, states = binned(field.name, (), False, dated=True), np.zeros(n_rows, np.uint8)
    evidence = given.get(field.name)
    if variable.cuts is None:
        return _states(variable, states)
    if lacks_scale(variable, field.profile) and evidence is None and not variable.dated:
        return np.full(n_rows, np.nan)
    bins = bins_of(variable, field.profile)
    if is_range := isinstance(evidence, slice | pd.Interval):
        bins = bins.within(read_range(evidence, field.name, field))
    numbers = bins.at(states, rng.random(len(states)))
    if variable.dated:
        _match_parts(numbers, bins, states, parts, given, rng)
    if evidence is not None and not is_range:
        _put_given(numbers, field, parts, evidence, rng)
    if variable.dated:
        return as_dates(numbers)
    missing = np.isnan(numbers)
    if (
        bins.scale != 1
        or not (missing | (abs(numbers) < 2**53) & (numbers == np.rint(numbers))).all()
    ):
        return numbers
    whole = np.where(missing, 0, numbers).astype(np.int64)
    return pd.arrays.IntegerArray(whole, missing) if variable.missing_state else whole


def _states(variable: Variable, codes: Codes) -> Any:
    """Give numbers and booleans their own dtypes, and make anything else a categorical."""
    values = pd.Index(state_values(variable), tupleize_cols=False)
    known = np.where(codes < len(values), codes.astype(np.int32), -1)
    if values.dtype.kind not in "biuf":
        return pd.Categorical.from_codes(known, values, validate=False)
    if variable.missing_state:
        return pd.array(values.to_numpy()).take(known, allow_fill=True)
    return values.to_numpy()[known]


def _put_given(
    numbers: Floats, field: Field, parts: _Parts, evidence: Any, rng: np.random.Generator
) -> None:
    """Give each row one of the numbers that the evidence names, among those with its states."""
    if isinstance(evidence, Mapping | pd.Series):
        evidence = [value for value, likelihood in evidence.items() if likelihood]
    n_fitting = np.zeros(len(numbers))
    for value in evidence if pd.api.types.is_list_like(evidence) else [evidence]:
        read = field.read_value(value)
        if np.isnan(
            number := as_number(read[field.name])
        ):  # a missing value, or a bin by its label
            continue
        fits = np.ones(len(numbers), bool)
        for variable, codes in parts.values():
            if (code := variable.code(read[variable.name])) is not None:
                fits &= codes == code
        n_fitting += fits
        numbers[fits & (rng.random(len(numbers)) * n_fitting < 1)] = number  # each as likely


def _match_parts(
    days: Floats,
    bins: Bins,
    states: Codes,
    parts: _Parts,
    given: Mapping[Hashable, Any],
    rng: np.random.Generator,
) -> None:
    """Move each date within its bin to a day of its drawn month and weekday, and to its hour.

    Where the bin has no such day, fewer parts are matched. For a part that the evidence names, the
    bin gives way instead.
    """
    lows, highs = bins.lows[states], bins.highs[states]
    first, last = np.nanmin(bins.lows), np.nanmax(bins.highs)
    calendar = np.arange(np.floor(first), np.floor(last) + 1)
    kinds = [kind for kind in ("month", "weekday") if kind in parts]
    named = {kind for kind in kinds if parts[kind][0].name in given}
    subsets = (some for n in (2, 1) for some in combinations(kinds, n) if named <= set(some))
    pending = np.flatnonzero(~np.isnan(days))
    for some, anywhere in [*((some, False) for some in subsets), (tuple(sorted(named)), True)]:
        if not some:
            break
        # Sorted by their parts and then by day, the days that suit a row lie side by side.
        keys, wanted = np.arange(len(calendar)), np.zeros(len(pending), np.int64)
        for place, kind in enumerate(some):
            (variable, codes), weight = parts[kind], len(calendar) * 16**place  # above 12 months
            column = split_days(Numbers(variable.name, pd.Series(calendar)), {kind: variable.name})
            keys += encode([variable], column)[0][0].astype(np.int64) * weight
            wanted += codes[pending].astype(np.int64) * weight
        if anywhere:
            lows[pending], highs[pending] = first, last
        keys.sort()
        start = keys.searchsorted(wanted + np.floor(lows[pending]) - calendar[0])
        stop = keys.searchsorted(wanted + np.floor(highs[pending]) - calendar[0], "right")
        found = start < stop
        chosen = keys[rng.integers(start[found], stop[found])] % len(calendar)
        days[pending[found]] = calendar[chosen] + days[pending[found]] % 1
        pending = pending[~found]
    if "hour" in parts and bins.scale != 1:
        variable, codes = parts["hour"]
        hours = bins_of(variable, None, whole=True, span=(0, 23)).at(codes, rng.random(len(codes)))
        shift = hours - np.floor(np.round(days % 1 * 24, 7))
        days += np.nan_to_num(shift) / 24
    days.clip(lows, highs, out=days)
