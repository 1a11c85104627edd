"""Training tables that are Dask DataFrames: read where they lie, and merged in a tree."""

import operator
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from pgm_tan._data.binning.binning import Binning, Survey
from pgm_tan._data.binning.roles import choose_fields
from pgm_tan._data.schema.fields import Field
from pgm_tan._data.schema.schema import Schema
from pgm_tan._data.tables.columns import in_order
from pgm_tan._data.tables.frames import as_frame, require_dask
from pgm_tan._data.tables.labels import label_array, rows_by_class
from pgm_tan._data.tables.weights import read_weights, weight_sums
from pgm_tan._learning.training.sample import DistinctRows, Partition, Sample
from pgm_tan._learning.training.training import (
    Counts,
    Rows,
    Training,
    encode_rows,
    read_rows,
    read_training_rows,
)
from pgm_tan._support.kernels import spans
from pgm_tan._support.types import Bools, Floats, Ints

SAMPLE_ROWS = 200_000
_FIRST_HELD_KEY = 15 / 16  # from this random key on, rows are held out of every sample by class
_MOST_ROWS = 2**18  # that a worker works on at once
_MOST_LOCAL_CODES = 10**9  # that are kept between passes where there is no cluster to keep them
_BRANCHES = 4  # parts that one task merges


@dataclass(frozen=True)
class PartitionedTraining(Training):
    """A sample of the rows in memory, and a way to count all of them."""

    table: Any = None  # the attributes by position, then "y", "sample_weight" and "groups"
    unit_key: tuple[Hashable, ...] = ()  # the table's columns in which a unit's rows are equal
    n_rows: int = 0

    def total(self, count: Callable[[Sample, int], Counts]) -> Counts:
        """Count each partition, and add the counts up."""
        count_part = partial(_count, count, self.schema, self.classes)
        return _map_and_merge(self.table.to_delayed(), count_part, operator.add)

    def with_partitions(self, rows: DistinctRows) -> DistinctRows:
        """Encode each partition once. The codes stay with the workers while the result lives."""
        if self.rows.sampled is None:
            return rows
        from dask import delayed, persist
        from dask.base import get_scheduler

        encode = delayed(partial(_encode, self.schema, self.classes, self.unit_key))
        parts = [encode(part, number) for number, part in enumerate(self.table.to_delayed())]
        on_cluster = hasattr(getattr(get_scheduler(), "__self__", None), "scheduler_info")
        if on_cluster or self.n_rows * self.sample.n_attributes <= _MOST_LOCAL_CODES:
            parts = list(persist(*parts))
        partitions = _EncodedPartitions(parts, np.arange(rows.n_attributes))
        return replace(rows, partitions=partitions)


@dataclass(frozen=True)
class _EncodedPartitions:
    """The `Partitions` of a Dask table."""

    parts: list[Any]  # each the delayed result of `_encode`
    attributes: Ints  # the positions of those in use

    def take_attributes(self, kept: Ints) -> "_EncodedPartitions":
        return replace(self, attributes=self.attributes[kept])

    def total(self, count: Callable[[Partition], list[Any]]) -> list[Any]:
        return _map_and_merge(self.parts, partial(_in_chunks, count, self.attributes), _add_lists)


@dataclass(frozen=True)
class _Overview:
    """What some partitions hold, with a sample of their rows in their order."""

    surveys: list[Survey]
    classes: Counter[Any]  # the rows of each
    rows: pd.DataFrame
    sort_keys: Floats  # one random number a row: the rows with the lowest are the sample


def prepare_partitioned(
    X: Any,
    y: Any,
    sample_weight: Any,
    groups: Any,
    binning: Binning,
    threads: int,
    *,
    finds_units: bool,
) -> PartitionedTraining:
    """Take the fields from the first rows, the states from all, and the cuts from a sample.

    The sample is uniform. A learner that ``finds_units`` goes on to pass over all rows, so its
    sample has as many rows of each class as it can.
    """
    names = list(as_frame(X._meta)[0].columns)
    independent = groups is False
    table = _join(X, y=y, sample_weight=sample_weight, groups=None if independent else groups)
    first = read_training_rows(*_split(_first_rows(table), names), threads)
    fields, binning = choose_fields(first.columns, binning, labels=first.labels.codes)
    draw = partial(_draw, SAMPLE_ROWS, finds_units)
    look = partial(_overview, fields, binning, draw)
    seen = _map_and_merge(table.to_delayed(), look, partial(_merge, binning, draw))
    seen = replace(seen, classes=rows_by_class(seen.classes, first.labels.declared))
    by_class = finds_units and seen.classes.total() > len(seen.rows)
    frame, labels, weights = _split(seen.rows, names)
    given = False if independent else seen.rows.get("groups")
    rows = read_training_rows(frame, labels.rename(y.name), weights, threads, given)
    rows = rows.searched(fields) if finds_units else rows
    unit_key: tuple[Hashable, ...] = ()
    classes = label_array(in_order(seen.classes))
    if by_class:
        unit_key = _unit_key(rows, fields)
        rows = rows.take(np.flatnonzero(~_held_out(seen.rows, unit_key, seen.sort_keys)))
        kept = np.bincount(rows.labels.among(classes), minlength=len(classes)).clip(1)
        rows = replace(rows, sampled=np.array([seen.classes[c] for c in classes.tolist()]) / kept)
    rows = rows.through(fields)
    training = encode_rows(rows, fields, seen.surveys, classes, binning, True, threads)
    return PartitionedTraining(
        **vars(training), table=table, unit_key=unit_key, n_rows=seen.classes.total()
    )


def partitioned_weight_sums(sample_weight: Any) -> Floats:
    """Check the weights in a Dask Series, and add up each partition's `weight_sums`."""
    return _map_and_merge(sample_weight.to_delayed(), _weight_sums, operator.add)


def _weight_sums(part: Any, _: int) -> Floats:
    weights: Any = read_weights(part, len(part))
    return weight_sums(weights)


def _unit_key(rows: Rows, fields: Sequence[Field]) -> tuple[Hashable, ...]:
    """Name the table's columns in which the rows of a unit are equal, if there are such."""
    if (units := rows.units.summary) is None or units.basis == "near copies":
        return ()
    if units.basis == "groups":
        return ("groups",)
    copies = units.basis == "copies"
    return tuple(
        j for j, f in enumerate(fields) if (f.parts if copies else f.name in units.columns)
    )


def _held_out(part: pd.DataFrame, unit_key: Sequence[Hashable], sort_keys: Floats) -> Bools:
    """Mark a sixteenth of the rows: by their random keys, or whole units by a hash."""
    if unit_key:
        hashes = pd.util.hash_pandas_object(part[list(unit_key)], index=False).to_numpy()
        sort_keys = hashes / 2.0**64
    return sort_keys >= _FIRST_HELD_KEY


def _first_rows(table: Any) -> pd.DataFrame:
    """Gather partitions, twice as many each time, until they hold enough rows that count."""
    from dask import compute

    pending, parts = list(table.to_delayed()), list[pd.DataFrame]()
    while pending and sum(map(len, parts)) < SAMPLE_ROWS:
        batch, pending = pending[: len(parts) + 1], pending[len(parts) + 1 :]
        parts += compute(*(part.pipe(_head_with_weight, SAMPLE_ROWS) for part in batch))
    return pd.concat([part for part in parts if len(part)] or parts).head(SAMPLE_ROWS)


def _head_with_weight(part: pd.DataFrame, size: int) -> pd.DataFrame:
    return (part[part["sample_weight"] != 0] if "sample_weight" in part else part).head(size)


def _join(X: Any, **extras: Any) -> Any:
    """Put labels, weights and groups beside the attributes, so that a partition is read once."""
    extras = {title: own for title, own in extras.items() if own is not None or title == "y"}
    for title, series in extras.items():
        if not isinstance(series, require_dask().Series) or series.npartitions != X.npartitions:
            raise TypeError(
                f"With a Dask X, {title} must be a Dask Series with the same partitions. "
                "Take both from one Dask DataFrame."
            )
    parts = [X, *extras.values()]
    join = partial(_side_by_side, [*range(len(X.columns)), *extras])
    meta = join(*(part._meta for part in parts))
    return X.map_partitions(join, *parts[1:], meta=meta, enforce_metadata=False)


def _side_by_side(titles: list[Hashable], *parts: Any) -> pd.DataFrame:
    if len({len(part) for part in parts}) > 1:
        raise ValueError("A partition of X and y differ in length. Take both from one DataFrame.")
    joined = pd.concat([part.reset_index(drop=True) for part in parts], axis=1, ignore_index=True)
    return joined.set_axis(titles, axis=1)


def _split(part: pd.DataFrame, names: list[Hashable]) -> tuple[pd.DataFrame, pd.Series, Any]:
    frame = part.iloc[:, : len(names)].set_axis(pd.Index(names, tupleize_cols=False), axis=1)
    return frame, part["y"], part.get("sample_weight")


def _map_and_merge(parts: Any, function: Callable[..., Any], merge: Callable[..., Any]) -> Any:
    """Apply a function to each partition and its number, and merge the results in order."""
    from dask import delayed

    # As a task's argument, the function is sent to each worker once, however large it is.
    shared, merge_all = delayed([function], traverse=False), delayed(partial(_merge_all, merge))
    level = [delayed(_apply)(shared, part, number) for number, part in enumerate(parts)]
    while len(level) > 1:
        level = [merge_all(*level[i : i + _BRANCHES]) for i in range(0, len(level), _BRANCHES)]
    return level[0].compute()


def _apply(shared: list[Callable[..., Any]], part: Any, number: int) -> Any:
    return shared[0](part, number)


def _add_lists(first: list[Any], second: list[Any]) -> list[Any]:
    return (
        [a + b for a, b in zip(first, second, strict=True)] if first and second else first or second
    )


def _merge_all(merge: Callable[..., Any], *results: Any) -> Any:
    return reduce(merge, results)


def _read_part(part: pd.DataFrame, fields: Sequence[Field]) -> Rows:
    return read_rows(*_split(part, [field.name for field in fields]), threads=1).through(fields)


def _overview(
    fields: Sequence[Field], binning: Binning, draw: Any, part: pd.DataFrame, number: int
) -> _Overview:
    rows = _read_part(part, fields)
    part = part if rows.kept is None else part.iloc[rows.kept]
    counts = zip(
        rows.labels.spellings, np.bincount(rows.labels.spelling_codes).tolist(), strict=True
    )
    drawn = draw(part, _sort_keys(number, len(part)))
    return _Overview(binning.survey(rows.columns), Counter(dict(counts)), *drawn)


def _sort_keys(partition: int, n_rows: int) -> Floats:
    return np.random.default_rng(partition).random(n_rows)


def _merge(binning: Binning, draw: Any, first: _Overview, second: _Overview) -> _Overview:
    kinds = [binning.kinds.get(found.name) for found in first.surveys]
    surveys = list(map(Survey.merge, first.surveys, second.surveys, kinds))
    rows = pd.concat([part.rows for part in (first, second) if len(part.rows)] or [first.rows])
    sort_keys = np.concatenate([first.sort_keys, second.sort_keys])
    return _Overview(surveys, first.classes + second.classes, *draw(rows, sort_keys))


def _draw(
    size: int, by_class: bool, rows: pd.DataFrame, sort_keys: Floats
) -> tuple[pd.DataFrame, Floats]:
    """Keep the rows of the lowest random keys: of all, or within each class."""
    if len(rows) <= size:
        return rows, sort_keys
    ranks = sort_keys
    if by_class:
        classes = pd.factorize(rows["y"])[0]
        ranks = sort_keys + pd.Series(sort_keys).groupby(classes).rank("first").to_numpy()
    drawn = np.sort(np.argpartition(ranks, size)[:size])
    return rows.iloc[drawn], sort_keys[drawn]


def _encode(
    schema: Schema,
    classes: np.ndarray,
    unit_key: Sequence[Hashable],
    part: pd.DataFrame,
    number: int,
) -> tuple[Any, ...]:
    """Give bare arrays, whose size Dask knows, so that it can put them on disk."""
    rows = _read_part(part, schema.fields)
    sample = rows.encode(schema.nodes, classes)[0]
    part = part if rows.kept is None else part.iloc[rows.kept]
    held = _held_out(part, unit_key, _sort_keys(number, len(part)))
    labels = sample.labels.astype(np.min_scalar_type(len(classes)))
    return sample.codes, labels, sample.weights, held, sample.n_states, sample.n_classes


def _in_chunks(
    count: Callable[[Partition], list[Any]], attributes: Ints, part: tuple[Any, ...], _: int
) -> list[Any]:
    """Count a partition a few rows at a time, which limits a worker's memory."""
    codes, labels, weights, held, n_states, n_classes = part
    total: list[Any] = []
    for rows in spans(len(labels), _MOST_ROWS):
        chunk = Partition(
            codes=codes[attributes, rows],
            labels=labels[rows].astype(np.int64),
            weights=None if weights is None else weights[rows],
            n_states=n_states[attributes],
            n_classes=n_classes,
            held=held[rows],
        )
        total = _add_lists(total, count(chunk))
    return total


def _count(
    count: Callable[[Sample, int], Counts],
    schema: Schema,
    classes: np.ndarray,
    part: pd.DataFrame,
    _: int,
) -> Counts:
    return count(_read_part(part, schema.fields).encode(schema.nodes, classes)[0], 1)
