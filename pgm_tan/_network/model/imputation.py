"""A table with each missing value filled from its posterior."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_integer_dtype

from pgm_tan._data.schema.changes import warn_of_changes
from pgm_tan._data.schema.date_parts import as_serials, as_tzinfo, day_numbers, read_days
from pgm_tan._data.schema.encoding import encode, warn_of_unseen
from pgm_tan._data.schema.fields import Field, Profile
from pgm_tan._data.schema.orders import amounts, keep_orders
from pgm_tan._data.schema.schema import Schema
from pgm_tan._data.schema.variables import Variable, count_states
from pgm_tan._data.tables.columns import Column, Dates, plain, read_column
from pgm_tan._data.tables.frames import Table, as_frame
from pgm_tan._network.inference.missing_values import missing_posteriors
from pgm_tan._network.model.bin_values import as_dates, bins_of, lacks_scale, state_values
from pgm_tan._network.model.model import LabelledNetwork, Model, require_possible
from pgm_tan._support.kernels import spans, thread_map
from pgm_tan._support.types import Codes, Floats, Ints

Fillings: TypeAlias = dict[Any, tuple[Ints, pd.Index]]  # for each column, rows and their values

_MOST_CELLS = 2_000_000  # of the posteriors that one thread holds at a time
_MOST_SERIAL = 110_000  # a spreadsheet's number for the year 2201


def impute(model: Model, X: Table, threads: int = 1, use_class: bool = False) -> pd.DataFrame:
    """Copy a table, with the missing values of the model's columns filled."""
    return with_new_cells(model, X, lambda known: fillings(model, known, threads, use_class))


def with_new_cells(
    model: Model, X: Table, find: Callable[[pd.DataFrame], Fillings]
) -> pd.DataFrame:
    """Copy a table, with the cells that a function finds from the needed columns and the class."""
    table, named = as_frame(X)
    schema, target = model.schema, model.schema.target
    typed = dict(zip(schema.own_names(table), table, strict=True))
    labelled = named and target.name in typed
    attributes = table.drop(columns=[typed[target.name]]) if labelled else table
    frame = schema.select(attributes if named else X, model.learner)
    by_name = named and schema.by_name
    names = typed if by_name else dict(zip(schema.names, attributes.columns, strict=True))
    labels = [table[typed[target.name]].to_frame(target.name)] if labelled else []
    found, filled = find(pd.concat([frame, *labels], axis=1) if labels else frame), table.copy()
    for name, (rows, values) in found.items():
        filled[names[name]] = with_values(table[names[name]], rows, values)
    return filled


def fillings(model: Model, known: pd.DataFrame, threads: int, use_class: bool) -> Fillings:
    """Give the positions of each column's missing values, and their values.

    ``known`` has the needed columns under the model's names, and perhaps the class.
    """
    schema, target = model.schema, model.schema.target
    if use_class and target.name not in known:
        raise ValueError(
            f"use_class (--use-class) needs the class column {target.name!r}, which the table "
            "lacks. Add it, or fill the table without the class."
        )
    labels = known[target.name] if use_class else pd.Series(np.nan, known.index)
    columns = schema.read(known[schema.needed_names], threads)
    codes, unseen = encode(schema.variables, [*columns, read_column(target.name, labels)], threads)
    warn_of_unseen(unseen)
    warn_of_changes(schema, columns, codes)
    n_states = count_states(schema.nodes)
    observed = zip(schema.observed, codes, strict=False)
    missing = [(own == v.code_of_missing) & bool(state_values(v)) for v, own in observed]
    for j, count in enumerate(n_states):
        codes[j, missing[schema.fine(j)]] = count  # unknown, where it was "missing"
    estimates = _estimates(model.network, codes, known.index, threads)
    parts, strays = {c.name: c for c in columns}, {v.name: values for v, values in unseen}
    found = {}
    for field in schema.needed:
        if (node := schema.positions.get(field.name)) is None or not missing[node].any():
            continue
        rows = np.flatnonzero(codes[node] == n_states[node])
        wanted = missing[node][rows]
        if (
            field.name in strays
        ):  # these are summed out like missing values, but are the user's to keep
            cells = parts[field.name].take(rows).categories()
            stray = set(strays[field.name])
            wanted &= np.array([*(value not in stray for value in cells.values), True])[cells.codes]
        whole = is_integer_dtype(known[field.name].dtype)
        variable, column = schema.nodes[node], parts[field.name]
        profile = field.profile
        if lacks_scale(variable, profile):  # so the table's own numbers have to give it
            numbers = day_numbers(column) if variable.dated else column.numbers()
            if not len(numbers := numbers[np.isfinite(numbers)]):
                continue
            profile = Profile(variable, (len(numbers),), 0, (numbers.min(), numbers.max()))
        values = _raw_values(variable, profile, column, estimates[node][wanted], whole)
        found[field.name] = rows[wanted], values
    found |= _in_order(schema, parts, found)
    fields = {field.name: field for field in schema.needed}
    return {n: (rows, as_written(own, fields[n], known[n])) for n, (rows, own) in found.items()}


def _in_order(schema: Schema, parts: Mapping[Any, Column], found: Fillings) -> Fillings:
    """Move the filled numbers and dates that would break an order to the nearest that keep it."""
    nodes = {name: schema.nodes[schema.positions[name]] for name in schema.ordered_names}
    numbers = {name: amounts(node, parts[name]) for name, node in nodes.items()}
    free = {name: np.zeros(len(own), bool) for name, own in numbers.items()}
    filled = {name: found[name] for name in nodes if name in found}
    for name, (rows, values) in filled.items():
        column = Dates(name, pd.Series(values))
        numbers[name][rows] = day_numbers(read_days(column, "ymd")) if nodes[name].dated else values
        free[name][rows] = True
    keep_orders(schema.orders, numbers, free, np.clip)
    return {
        name: (rows, (as_dates if nodes[name].dated else pd.Index)(numbers[name][rows]))
        for name, (rows, _) in filled.items()
    }


def as_written(values: pd.Index, field: Field, series: pd.Series) -> pd.Index:
    """Write values as a column has its others: in its zone, as serial numbers, or with a comma."""
    if field.decimal == "," and infer_dtype(series) == "string":
        return as_text(values).str.replace(".", ",")
    if not isinstance(values, pd.DatetimeIndex):
        return values
    if series.dtype.kind in "iuf" and series.dropna().between(1, _MOST_SERIAL).any():
        return as_serials(values)
    zone = getattr(getattr(series.dtype, "pyarrow_dtype", series.dtype), "tz", None)
    if zone is None:
        return values
    clock = as_tzinfo(field.zone) if field.zone else zone
    return values.tz_localize(clock, np.ones(len(values), bool), "shift_forward").tz_convert(zone)


def with_values(series: pd.Series, rows: Ints, values: pd.Index) -> pd.Series:
    """Put values at some positions, in the column's own dtype if that can hold them."""
    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return _with_categories(series, rows, values)
    if (kind := infer_dtype(series)) == "string":
        values = as_text(values)
    elif kind == "date" and isinstance(values, pd.DatetimeIndex):
        values = pd.Index(values.date)
    filled = series.copy()
    with suppress(TypeError, ValueError, OverflowError, NotImplementedError):
        if (cast := values.astype(dtype)).notna().all():
            filled.iloc[rows] = cast.array
            return filled
    filled = series.astype(object)
    filled.iloc[rows] = values.to_numpy(object)
    return filled


def _with_categories(series: pd.Series, rows: Ints, values: pd.Index) -> pd.Series:
    """Do what `with_values` does for a categorical, adding the categories that it lacks."""
    (found, distinct), array = pd.factorize(values.to_numpy(object)), series.array
    places = {category: code for code, category in enumerate(array.categories.tolist())}
    if new := [value for value in distinct if value not in places]:
        array = array.add_categories(new)
    codes = array.codes.copy()
    codes[rows] = np.array([places.setdefault(v, len(places)) for v in distinct], int)[found]
    return pd.Series(pd.Categorical.from_codes(codes, dtype=array.dtype), series.index)


def _estimates(
    network: LabelledNetwork, codes: Codes, index: pd.Index, threads: int
) -> list[Floats]:
    """Give `_estimate` of each attribute in the rows where it is unknown."""
    nodes, dag = network.schema.nodes, network.dag
    n_values = np.array([max(1, len(node.values)) for node in nodes], np.int64)
    unknown = codes[:-1] == count_states(nodes)[:, None]
    rows, possible = np.flatnonzero(unknown.any(axis=0)), np.ones(len(index), bool)

    def of_rows(some: slice) -> list[Floats]:
        posteriors = missing_posteriors(dag, codes[:, rows[some]], n_values)
        for missing, posterior in zip(unknown[:, rows[some]], posteriors, strict=True):
            possible[rows[some][missing]] = posterior.any(axis=1)
        return list(map(_estimate, network.schema.observed, posteriors))

    step = max(1, min(_MOST_CELLS // int(n_values.sum()), 4096))
    parts = thread_map(of_rows, spans(len(rows), step), threads if len(rows) > step else 1)
    require_possible(np.where(possible, 0.0, -np.inf)[None], index)
    return [np.concatenate(own) for own in zip(*parts, strict=True)]


def _estimate(variable: Variable, posterior: Floats) -> Floats:
    """Give the median's bin and the share of it that lies below, or else the likeliest state.

    The shape is (rows, 2). A special code is no amount, and so is never filled in.
    """
    if not (n := variable.n_ordered):
        return np.c_[posterior.argmax(axis=1), np.zeros(len(posterior))]
    rows, ends = np.arange(len(posterior)), posterior[:, :n].cumsum(axis=1)
    half = ends[:, -1] / 2
    median = (ends < half[:, None]).sum(axis=1)
    above = (ends[rows, median] - half) / np.maximum(posterior[rows, median], 1e-300)
    return np.c_[median, 1 - above]


def _raw_values(
    variable: Variable, profile: Profile | None, column: Column, estimates: Floats, whole: bool
) -> pd.Index:
    states = estimates[:, 0].astype(np.intp)
    if variable.cuts is not None:
        numbers = bins_of(variable, profile, whole and not variable.dated).at(
            states, estimates[:, 1]
        )
        return as_dates(numbers) if variable.dated else pd.Index(numbers)
    # A state is spelt as the table spells it, such as True for "yes".
    spelt = {variable.code(value): value for value in reversed(column.categories().values)}
    values = [spelt.get(state, value) for state, value in enumerate(state_values(variable))]
    return pd.Index(values, object, tupleize_cols=False)[states]


def as_text(values: pd.Index) -> pd.Index:
    """Write 3 rather than 3.0, and a date without a time of midnight."""
    codes, distinct = pd.factorize(values)
    texts = pd.Index([str(plain(value)) for value in distinct], object)
    dated = isinstance(values, pd.DatetimeIndex)
    return (texts.str.removesuffix(" 00:00:00") if dated else texts)[codes]
