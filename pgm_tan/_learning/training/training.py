"""A training table, checked, encoded and counted once for every learner."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pgm_tan._data.binning.binning import SUPERVISED, Binning, Survey
from pgm_tan._data.binning.roles import choose_fields
from pgm_tan._data.schema.encoding import Unseen, encode, warn_of_unseen
from pgm_tan._data.schema.fields import Field, Profile, read_parts
from pgm_tan._data.schema.orders import find_orders
from pgm_tan._data.schema.schema import Schema
from pgm_tan._data.schema.variables import Variable, count_states, unused
from pgm_tan._data.tables.columns import Column, read_columns
from pgm_tan._data.tables.frames import position_of, require_rows_and_columns
from pgm_tan._data.tables.labels import Labels, as_series, read_labels
from pgm_tan._data.tables.weights import number_groups, read_weights
from pgm_tan._learning.training.counts import FamilyCounts, count_groups
from pgm_tan._learning.training.pairs import PairCounts
from pgm_tan._learning.training.sample import DistinctRows, Sample, class_scales, merge_rows
from pgm_tan._learning.training.units import Groups, Units, as_one_spelling, find_units
from pgm_tan._network.inference.chordal import Parents, families_of
from pgm_tan._support.types import Bools, Floats, Ints

# Counted tables and cuts are hardly misled until the weights overstate the evidence by this much.
_OVERSTATED = 4 / 3

Counts = TypeVar("Counts")

_QUANTILES, _QUANTILE_ROWS = 32, 4000
Tally: TypeAlias = FamilyCounts | PairCounts  # of every attribute with the class, and perhaps more


@dataclass(frozen=True)
class Rows:
    """The labelled rows of a table. Those of zero weight are gone, as if never given."""

    columns: list[Column]
    labels: Labels
    weights: Floats | None
    kept: Bools | None  # which of the table's rows these are, if any are gone
    groups: Groups = None  # as the user gave them
    found: Units | None = None  # by a search, if there was one
    # If these were drawn class by class from more rows, how many one of each class stands for.
    sampled: Floats | None = None

    @cached_property
    def units(self) -> Units:
        """The rows that are held out together, and the independent observations among them."""
        return self.found or find_units(self.columns, self.labels.codes, self.weights, self.groups)

    @cached_property
    def evidence_scales(self) -> Floats | None:
        """If the weights overstate the evidence, the factor that corrects them in each class."""
        scales = class_scales(self.labels.codes, self._weights, self.units.observations)
        return np.minimum(scales, 1) if scales.min() * _OVERSTATED < 1 else None

    @property
    def evidence_share(self) -> float:
        """The same factor for all classes together."""
        scales = self.evidence_scales
        return (
            1.0 if scales is None else np.average(scales[self.labels.codes], weights=self.weights)
        )

    def weights_for_cuts(self, binning: Binning, surveys: Sequence[Survey]) -> Floats | None:
        """Give the weights as evidence, if some cuts are to be tested against chance."""
        tested = binning.method in SUPERVISED and any(found.seen is None for found in surveys)
        if not tested or self.evidence_scales is None:
            return self.weights
        return np.maximum(self._weights * self.evidence_scales[self.labels.codes], 1e-300)

    def merged(self, sample: Sample, rng: np.random.Generator) -> DistinctRows:
        """Merge an encoding of these rows, for a learner that will hold some of them out."""
        rows = merge_rows(sample, self.units.observations, rng, self.units.groups)
        return rows if self.sampled is None else rows.standing_for(self.sampled)

    @property
    def _weights(self) -> Floats:
        return np.ones(len(self.labels.codes)) if self.weights is None else self.weights

    def searched(self, fields: Sequence[Field]) -> "Rows":
        """Search the input columns, but for identifiers, for the rows of one entity."""
        columns = [
            as_one_spelling(c) for c, field in zip(self.columns, fields, strict=True) if field.parts
        ]
        found = find_units(columns, self.labels.codes, self.weights, self.groups, search=True)
        return replace(self, found=found)

    def take(self, rows: Ints) -> "Rows":
        """Select rows by position, with their units."""
        return Rows(
            [column.take(rows) for column in self.columns],
            self.labels.take(rows),
            None if self.weights is None else self.weights[rows],
            kept=None,
            groups=self.groups[rows] if isinstance(self.groups, np.ndarray) else self.groups,
            found=self.units.take(rows),
        )

    def through(self, fields: Sequence[Field]) -> "Rows":
        """Replace the input columns by their parts."""
        return replace(self, columns=read_parts(fields, self.columns))

    def encode(
        self, variables: Sequence[Variable], classes: np.ndarray, threads: int = 1
    ) -> tuple[Sample, Unseen]:
        """Encode the rows with given variables and classes."""
        codes, unseen = encode(variables, self.columns, threads)
        labels = self.labels.codes if classes is self.labels.classes else self.labels.among(classes)
        return Sample(codes, labels, self.weights, count_states(variables), len(classes)), unseen


@dataclass(frozen=True)
class Training:
    """All that a learner needs. For a partitioned table, ``rows`` and ``sample`` are a subset.

    ``rows.columns``, ``surveys`` and the sample's attributes are in the order of the nodes.
    """

    schema: Schema
    classes: np.ndarray
    binning: Binning
    surveys: list[Survey]
    rows: Rows
    sample: Sample
    threads: int
    counts: Any = None  # the learner's `Tally` of every row, once `counted`

    @property
    def variables(self) -> tuple[Variable, ...]:
        """The attributes."""
        return self.schema.nodes

    def node_of(self, column: Any, option: str) -> int:
        """Find the attribute that an option gives by name, or by its column's position."""
        schema = self.schema
        if column not in schema.positions or column == schema.target.name:
            column = schema.names[position_of(column, schema.names, option)]
        return schema.position(column)

    def with_schema(self, schema: Schema) -> "Training":
        """Encode the rows for other nodes, which keep the names of some of these."""
        kept = [self.schema.positions[node.name] for node in schema.nodes]
        rows = replace(self.rows, columns=[self.rows.columns[j] for j in kept])
        sample, surveys = rows.encode(schema.nodes, self.classes, self.threads)[0], self.surveys
        return replace(
            self, schema=schema, surveys=[surveys[j] for j in kept], rows=rows, sample=sample
        )

    def total(self, count: Callable[[Sample, int], Counts]) -> Counts:
        """Count every row of the table, given a function of some rows and a number of threads."""
        return count(self.sample, self.threads)

    def with_partitions(self, rows: DistinctRows) -> DistinctRows:
        """Tell the merged sample of the whole table. A table in memory is its own sample."""
        return rows

    def count(self, families: Sequence[Sequence[int]]) -> FamilyCounts:
        """Count every row of the table over some groups of attributes, each with the class."""
        return self.total(partial(count_groups, families))

    def count_families(self, parents: Parents) -> FamilyCounts:
        """Count every row of the table over each attribute and its parents."""
        return self.count(families_of(parents))

    def counted(self, counts: Tally) -> "Training":
        """Keep the counts of all rows so far, and note each column's in the schema."""
        singles, first = counts.singles, not any(field.profile for field in self.schema.fields)
        named = [self.schema.positions[field.name] for field in self.schema.needed]
        orders = find_orders(
            [self.variables[j] for j in named],
            [self.rows.columns[j] for j in named],
            None if first else self.schema.orders,
        )

        def profiled(field: Field) -> Field:
            if not field.parts:
                return field
            j = self.schema.positions[field.name]
            profile = _profile(self.variables[j], singles.single(j), self.surveys[j], field.profile)
            earlier = field.profile.quantiles if field.profile else ()
            quantiles = earlier or _quantiles(self.variables[j], self.rows.columns[j], self.rows)
            return replace(
                field,
                profile=replace(profile, quantiles=quantiles, orders=orders.get(field.name, ())),
            )

        schema = replace(self.schema, fields=tuple(map(profiled, self.schema.fields)))
        return replace(self, schema=schema, counts=counts)


def read_rows(frame: pd.DataFrame, y: Any, sample_weight: ArrayLike | None, threads: int) -> Rows:
    """Read a table with its labels and weights."""
    labels, weights = as_series(y, len(frame)), read_weights(sample_weight, len(frame))
    kept = None
    if weights is not None and not weights.all():
        kept = weights > 0
        frame, labels, weights = frame.iloc[kept], labels.iloc[kept], weights[kept]
    if weights is not None and (weights == 1).all():
        weights = None
    return Rows(read_columns(frame, threads), read_labels(labels, weights), weights, kept)


def read_training_rows(
    frame: pd.DataFrame, y: Any, sample_weight: ArrayLike | None, threads: int, groups: Any = None
) -> Rows:
    """Read a table that has to hold something to learn from."""
    require_rows_and_columns(frame)
    rows = read_rows(frame, y, sample_weight, threads)
    if not len(rows.labels.codes):
        raise ValueError("Every sample_weight is zero. Give some rows a positive weight.")
    if groups is None or groups is False:
        return replace(rows, groups=groups)
    numbers = number_groups(groups, len(frame))
    return replace(rows, groups=numbers if rows.kept is None else numbers[rows.kept])


def prepare(
    rows: Rows, classes: Any, binning: Binning, by_name: bool, threads: int, search: bool = False
) -> Training:
    """Choose the fields of a table in memory, learn its variables, and encode it."""

    def originals() -> Ints:
        return find_units(rows.columns, rows.labels.codes, rows.weights).firsts

    fields, binning = choose_fields(rows.columns, binning, cache(originals), rows.labels.codes)
    rows = (rows.searched(fields) if search else rows).through(fields)
    classes = rows.labels.classes if classes is None else classes
    surveys = binning.survey(rows.columns, threads)
    return encode_rows(rows, fields, surveys, classes, binning, by_name, threads)


def encode_rows(
    rows: Rows,
    fields: Sequence[Field],
    surveys: list[Survey],
    classes: np.ndarray,
    binning: Binning,
    by_name: bool,
    threads: int,
) -> Training:
    """Learn the variables of rows that have been through their fields, and encode them."""
    surveys, columns = binning.merge_spellings(surveys, rows.columns, rows.weights)
    rows = replace(rows, columns=columns)
    weights = rows.weights_for_cuts(binning, surveys)
    nodes = binning.variables(surveys, rows.columns, rows.labels.codes, weights, threads)
    names = {field.name for field in fields} | {node.name for node in nodes}
    target = Variable(unused(rows.labels.name, names), tuple(classes.tolist()))
    sample, unseen = rows.encode(nodes, classes, threads)
    warn_of_unseen(unseen)
    schema = Schema(tuple(fields), nodes, target, by_name)
    return Training(schema, classes, binning, surveys, rows, sample, threads)


def _profile(variable: Variable, single: Floats, found: Survey, earlier: Profile | None) -> Profile:
    low, high = (earlier and earlier.span) or (found.low, found.high)
    low, high = min(low, found.low), max(high, found.high)
    counts, n_values = single.sum(axis=0), variable.code_of_missing
    span = (low, high) if variable.cuts is not None and low <= high else None
    return Profile(
        variable, tuple(counts[:n_values].tolist()), counts[n_values:].sum().item(), span
    )


def _quantiles(variable: Variable, column: Column, rows: Rows) -> tuple[float, ...]:
    """Give the middles of equal shares of a coarsely binned column, from some of its rows.

    Of very few rows there are none, since they would be the rows' own values.
    """
    if variable.cuts is None or len(variable.cuts) >= _QUANTILES:
        return ()
    some = slice(None, None, 1 + len(column) // _QUANTILE_ROWS)
    numbers = column.numbers(some)
    weights = np.ones(len(numbers)) if rows.weights is None else rows.weights[some]
    kept = np.flatnonzero(np.isfinite(numbers) & ~np.isin(numbers, variable.special))
    kept = kept[np.argsort(numbers[kept], kind="stable")]
    wanted = (np.arange(_QUANTILES) + 0.5) / _QUANTILES * weights[kept].sum()
    places = weights[kept].cumsum().searchsorted(wanted)
    return tuple(numbers[kept[places]].tolist()) if weights[kept].sum() >= 3 * _QUANTILES else ()
