"""A training table, checked and encoded once for every learner."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pgm_tan._core.arrays import Bools, Floats
from pgm_tan._core.counts import FamilyCounts, count_groups
from pgm_tan._core.network import Parents, families_of
from pgm_tan._core.sample import Sample
from pgm_tan._data.binning import Binning
from pgm_tan._data.columns import Column, read_columns
from pgm_tan._data.encoding import Unseen, encode
from pgm_tan._data.frames import require_rows_and_columns
from pgm_tan._data.labels import Labels, as_series, read_labels
from pgm_tan._data.survey import Survey, warn_of_identifiers
from pgm_tan._data.variables import Variable, count_states, unused
from pgm_tan._data.weights import read_weights

Counts = TypeVar("Counts")


@dataclass(frozen=True)
class Rows:
    """The labelled rows of a table. Those of zero weight are gone, as if never given."""

    columns: list[Column]
    labels: Labels
    weights: Floats | None
    kept: Bools | None  # which of the table's rows these are, if any are gone

    def encode(
        self, variables: Sequence[Variable], classes: np.ndarray, threads: int = 1
    ) -> tuple[Sample, Unseen]:
        """Encode the rows with given variables and classes."""
        codes, unseen = encode(variables, self.columns, threads)
        labels = self.labels.codes if classes is self.labels.classes else self.labels.among(classes)
        return Sample(codes, labels, self.weights, count_states(variables), len(classes)), unseen


@dataclass(frozen=True)
class Training:
    """All that a learner needs. For a partitioned table, ``rows`` and ``sample`` are a subset."""

    variables: tuple[Variable, ...]
    target: Variable
    classes: np.ndarray
    binning: Binning
    rows: Rows
    sample: Sample
    threads: int

    def total(self, count: Callable[[Sample, int], Counts]) -> Counts:
        """Count every row of the table, given a function of some rows and a number of threads."""
        return count(self.sample, self.threads)

    def count(self, families: Sequence[Sequence[int]]) -> FamilyCounts:
        """Count every row of the table over some groups of attributes, each with the class."""
        return self.total(partial(count_groups, families))

    def count_families(self, parents: Parents) -> FamilyCounts:
        """Count every row of the table over each attribute and its parents."""
        return self.count(families_of(parents))


def read_rows(frame: pd.DataFrame, y: Any, sample_weight: ArrayLike | None, threads: int) -> Rows:
    """Read a table with its labels and weights."""
    labels, weights = as_series(y, len(frame)), read_weights(sample_weight, len(frame))
    kept = None
    if weights is not None and not weights.all():
        kept = weights > 0
        frame, labels, weights = frame.iloc[kept], labels.iloc[kept], weights[kept]
    if weights is not None and (weights == 1).all():
        weights = None
    return Rows(read_columns(frame, threads), read_labels(labels), weights, kept)


def read_training_rows(
    frame: pd.DataFrame, y: Any, sample_weight: ArrayLike | None, threads: int
) -> Rows:
    """Read a table that has to hold something to learn from."""
    require_rows_and_columns(frame)
    rows = read_rows(frame, y, sample_weight, threads)
    if not len(rows.labels.codes):
        raise ValueError("Every sample_weight is zero. Give some rows a positive weight.")
    return rows


def prepare(
    rows: Rows,
    surveys: list[Survey],
    classes: np.ndarray,
    binning: Binning,
    gaps_as_state: bool,
    threads: int,
) -> Training:
    """Learn the variables, then encode the rows."""
    warn_of_identifiers(surveys, rows.columns)
    variables = binning.variables(
        surveys, rows.columns, rows.labels.codes, rows.weights, gaps_as_state, threads
    )
    names: set[Hashable] = {variable.name for variable in variables}
    target = Variable(unused(rows.labels.name, names), tuple(classes.tolist()))
    sample, _ = rows.encode(variables, classes, threads)
    return Training(variables, target, classes, binning, rows, sample, threads)
