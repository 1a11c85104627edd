"""New rows for a model, in one part or in many; their class column, and the class sought."""

import os
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import pandas as pd
import pyarrow as pa

from pgm_tan._data.files.column_types import typed_table
from pgm_tan._data.files.sheet import Options, Sheet
from pgm_tan._data.files.stored import stored_sheet
from pgm_tan._data.schema.schema import Schema
from pgm_tan._data.schema.variables import Variable
from pgm_tan._data.spelling.text import require_name
from pgm_tan._data.tables.frames import Table, as_frame, is_partitioned, select_columns
from pgm_tan._estimators.prediction.file_columns import model_inputs, read_inputs, with_read_options
from pgm_tan._network.model.model import Model
from pgm_tan._network.model.reasons import class_number
from pgm_tan._support.messages import listing

Result = TypeVar("Result")

ONE_IS_POSITIVE = ((0, 1), (-1, 1))


class Part(NamedTuple):
    """Some rows as they were given, and the same rows for the model's schema."""

    cells: pd.DataFrame
    inputs: pd.DataFrame  # with the class column too, where the rows have it
    sheet: Sheet | None = None  # of a file, with the options that its cells are read by
    options: Options | None = None

    def column(self, name: Hashable, what: str) -> pd.Series:
        """Give any column with its type, whether the model reads it or not."""
        name = name if name in self.cells.columns else require_name(name, self.cells.columns, what)
        if self.sheet is None or self.options is None:
            return self.cells[name]
        options = replace(self.options, scoring=False)
        return typed_table(replace(self.sheet, cells=self.cells[[name]]), options, {})[name]


@dataclass(frozen=True)
class Source:
    """A model with its input: one part in memory, or the partitions of a Dask DataFrame."""

    model: Model
    rows: Any
    threads: int = 1
    options: Options | None = None  # if the rows come from a file or a folder
    date_order: str | None = None  # if the user has given one

    def each(self, function: Callable[[Part], Result]) -> Iterable[Result]:
        """Apply a function to every part that has rows, in order."""
        if isinstance(self.rows, Part):
            return [function(self.rows)]
        on_partition = partial(_on_partition, function, self.model.schema, self.options)
        return (result for some in _each_partition(self.rows, on_partition) for result in some)


def open_source(
    model: Model,
    data: Table,
    options: Options | None = None,
    date_order: str | None = None,
    threads: int = 1,
) -> Source:
    """Take a table of any kind, or the path of a file or of a folder of Parquet files."""
    if is_partitioned(data):
        return Source(model, data)
    if not isinstance(data, str | os.PathLike):
        frame, named = as_frame(data)
        names, by_name = model.schema.names, model.schema.by_name
        inputs = frame if named else select_columns(data, names, names, by_name, model.learner)
        return Source(model, Part(_with_exact_integers(frame, data), inputs), threads)
    options = replace(options or Options(), scoring=True)
    # A file's columns go by name, even for a model that was fitted on an array.
    model = with_read_options(model, options, date_order).with_schemas(
        partial(replace, by_name=True)
    )
    if not Path(data).expanduser().is_dir():
        sheet, inputs = read_inputs(data, options, model.schema)
        return Source(
            model, Part(sheet.cells, inputs, sheet, options), threads, options, date_order
        )
    from pgm_tan._data.files.folders import open_folder

    if not len(frame := open_folder(Path(data))):
        raise ValueError("The table has no rows.")
    return Source(model, frame, 1, options, date_order)


def _with_exact_integers(frame: pd.DataFrame, data: Table) -> pd.DataFrame:
    """Restore the whole numbers that a missing value turned into floats on their way to pandas."""
    if isinstance(data, pd.DataFrame) or not hasattr(data, "__arrow_c_stream__"):
        return frame
    table = pa.table(data)
    exact = [
        f.name for f in table.schema if pa.types.is_integer(f.type) and table[f.name].null_count
    ]
    return frame.assign(**{name: pd.arrays.ArrowExtensionArray(table[name]) for name in exact})


def _on_partition(
    function: Callable[[Part], Result], schema: Schema, options: Options | None, rows: pd.DataFrame
) -> list[Result]:
    if not len(rows):
        return []
    if options is None:
        return [function(Part(rows, rows))]
    sheet = stored_sheet(rows, options)
    return [function(Part(sheet.cells, model_inputs(sheet, options, schema), sheet, options))]


def _each_partition(frame: Any, function: Callable[[pd.DataFrame], Result]) -> Iterator[Result]:
    """Yield a function of each partition in order, with only a few in memory at a time."""
    import dask

    tasks = list(map(dask.delayed(function), frame.to_delayed()))
    at_once = min(os.cpu_count() or 1, 8)
    for start in range(0, len(tasks), at_once):
        yield from dask.compute(*tasks[start : start + at_once])


def with_target(model: Model, name: Hashable) -> Model:
    """Have a model look for its class under another name, if one is given."""
    if name is None:
        return model
    if name in model.schema.names:
        raise ValueError(f"target is {name!r}, which the model reads. Name the column of classes.")
    return model.with_schemas(lambda s: replace(s, target=replace(s.target, name=name)))


def positive_class(target: Variable, positive: Any) -> int:
    """Find the class that is sought, which need not be named if it is a 1."""
    if (number := class_number(target, positive)) is not None:
        return number
    if target.states not in ONE_IS_POSITIVE:
        raise ValueError(
            f"Say which class is sought with --positive (positive=): {listing(target.states)}."
        )
    return 1


def positive_or_rarest(model: Model, positive: Any) -> int:
    """Find the class sought, or else the rarest in training, so that new rows never change it."""
    target, dag = model.schema.target, model.networks[0].dag
    if positive is None and model.card:
        return model.card.scale.positive
    if positive is not None or target.states in ONE_IS_POSITIVE:
        return positive_class(target, positive)
    return int(dag.log_marginal([dag.target], {}).argmin())
