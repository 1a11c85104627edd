"""The steps of every ``fit``: check the options, prepare the table, learn, and keep the model."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from pgm_tan._data.binning.binning import resolve_binning
from pgm_tan._data.tables.columns import Column
from pgm_tan._data.tables.frames import Table, as_frame, is_partitioned, require_same_order
from pgm_tan._data.tables.labels import (
    check_classes,
    warn_of_earlier_answers,
    warn_of_odd_labels,
    without_class_column,
)
from pgm_tan._data.tables.weights import (
    read_weights,
    warn_of_doubtful_counts,
    weight_scale,
    weight_sums,
)
from pgm_tan._estimators.discretizer import Discretizer
from pgm_tan._estimators.saved_options import Described
from pgm_tan._learning.boosting.attributes import read_attributes
from pgm_tan._learning.boosting.bags import Booster
from pgm_tan._learning.boosting.stages import boost_within
from pgm_tan._learning.parameters.smoothing import counted_network
from pgm_tan._learning.training.counts import FamilyCounts
from pgm_tan._learning.training.pairs import PairCounts
from pgm_tan._learning.training.partitioned import partitioned_weight_sums, prepare_partitioned
from pgm_tan._learning.training.training import Tally, Training, prepare, read_training_rows
from pgm_tan._network.inference.chordal import Parents
from pgm_tan._network.inference.posteriors import posteriors
from pgm_tan._network.model.model import Histogram, Model
from pgm_tan._support.kernels import count_threads
from pgm_tan._support.limits import TooManyCells, require_choice, require_number
from pgm_tan._support.types import Floats

MOST_ROWS = 4000
_BINS = 10
_DECIMALS = 12  # so that rounding cannot move tied rows across a cut


def fit_model(
    learner: BaseEstimator,
    X: Table,
    y: Any,
    sample_weight: Any,
    groups: Any = None,
    classes: Any = None,
) -> None:
    """Fit a learner anew, changing nothing unless that succeeds."""
    learner._check_options()
    training = _prepare(learner, X, y, sample_weight, groups, classes)
    n_rows = max(training.sample.n_rows, training.sample.row_weights().sum())
    check_classes(training.classes, training.rows.labels, n_rows)
    if learner.weights is None and training.rows.weights is not None:
        warn_of_doubtful_counts(training.rows.weights, training.rows.columns)
    if learner.verbose:
        shape = f"{len(training.schema.needed)} columns and {len(training.classes)} classes"
        print(f"{type(learner).__name__}: learning from {shape}", file=sys.stderr)
    warn_of_earlier_answers(training.schema.names, training.classes)
    with _naming_largest_columns(training):
        training = training.counted(training.total(learner._count))
        singles = training.counts.singles
        warn_of_odd_labels(training.rows.labels, training.classes, singles.classes)
        learn(learner, training, first=True)
    learner._singles = dict(zip(training.variables, singles.tables, strict=True))


def learn(learner: BaseEstimator, training: Training, first: bool) -> None:
    """Have a learner learn from counted rows. After the ``first`` batch, earlier rows are gone."""
    model = replace(learner._learn(training), learner=type(learner).__name__)
    rows, weights = training.rows, training.rows.weights
    if learner._holds_rows_out:
        model = replace(model, units=rows.units.summary)
    if rows.sampled is not None:  # a rare class is commoner among these rows than in the table
        scales = rows.sampled[training.sample.labels] / rows.sampled.max()
        weights = training.sample.row_weights() * scales
    learner._adopt(with_training_scores(model, rows.columns, weights) if first else model)
    learner._counts = _compact(training.counts) if hasattr(learner, "partial_fit") else None


def scaled_weights(learner: BaseEstimator, sample_weight: Any, n_rows: int) -> Any:
    """Give the weights as frequencies."""
    if learner.weights == "frequency" or sample_weight is None:
        return sample_weight
    if hasattr(sample_weight, "npartitions"):
        return sample_weight / weight_scale(partitioned_weight_sums(sample_weight), learner.weights)
    weights: Any = read_weights(sample_weight, n_rows)
    return weights / weight_scale(weight_sums(weights), learner.weights)


def check_shared_options(learner: BaseEstimator) -> None:
    """Check the options that most learners have."""
    for name, value in learner.get_params(deep=False).items():
        if isinstance(value, Described):
            raise ValueError(
                f"This model was loaded from a file, which keeps only a description of its "
                f"{name}, {value.text}. To refit it, first call set_params({name}=...)."
            )
    require_number("alpha", learner.alpha, at_least=1e-100, at_most=1e100)
    require_choice("missing", learner.missing, ("marginalize", "state"))
    if not (learner.discretizer is None or isinstance(learner.discretizer, Discretizer)):
        raise TypeError(f"discretizer must be a pgm_tan.Discretizer, not {learner.discretizer!r}.")
    require_choice("parameters", learner.parameters, ("counts", "discriminative"))
    require_choice("weights", learner.weights, (None, "frequency", "relative"))


def _compact(counts: Tally) -> Tally:
    """Narrow the counts that stay for ``partial_fit``, which may outweigh the model many times."""
    if not isinstance(counts, PairCounts) or counts.cells.max(initial=0) >= 2**32:
        return counts
    whole = counts.cells.astype(np.min_scalar_type(int(counts.cells.max(initial=0))))
    return replace(counts, cells=whole) if np.array_equal(whole, counts.cells) else counts


def _prepare(
    learner: BaseEstimator, X: Table, y: Any, sample_weight: Any, groups: Any, classes: Any
) -> Training:
    frame, by_name = as_frame(X._meta if is_partitioned(X) else X)
    options = (learner.discretizer or Discretizer()).get_params()
    binning = resolve_binning(list(frame.columns), **options)
    binning = learner._binning(replace(binning, missing_as_state=learner.missing == "state"))
    weights = scaled_weights(learner, sample_weight, len(frame))
    threads = count_threads(learner.n_jobs)
    if is_partitioned(X):
        X = without_class_column(X, y)
        return prepare_partitioned(
            X, y, weights, groups, binning, threads, finds_units=learner._finds_units
        )
    frame = without_class_column(frame, y)
    rows = read_training_rows(frame, y, weights, threads, groups)
    require_same_order(X=X, y=y, sample_weight=sample_weight, groups=groups)
    training = prepare(rows, classes, binning, by_name, threads, learner._finds_units)
    layout = {"decimal": ","} if frame.attrs.get("decimal") == "," else {}  # from `read_table`
    layout |= {key: frame.attrs[key] for key in ["percent"] if key in frame.attrs}
    return replace(training, schema=replace(training.schema, layout=layout))


@contextmanager
def _naming_largest_columns(training: Training) -> Iterator[None]:
    try:
        yield
    except TooManyCells as error:
        largest = sorted(training.variables, key=lambda variable: -len(variable.states))[:3]
        columns = ", ".join(f"{v.name!r} ({len(v.states):,})" for v in largest)
        raise ValueError(
            f"{error} Of {len(training.variables):,} columns, those with the most states are "
            f"{columns}. Drop or group such columns, use less data, or use NaiveBayes."
        ) from None


def with_training_scores(model: Model, columns: Sequence[Column], weights: Floats | None) -> Model:
    """Note the deciles of each class's probability, on a seeded sample if the rows are many."""
    n_rows = len(columns[0])
    drawn = np.random.default_rng(0).choice(n_rows, min(n_rows, MOST_ROWS), replace=False)
    drawn.sort()
    columns = columns if n_rows <= MOST_ROWS else [column.take(drawn) for column in columns]
    weights = np.ones(len(drawn)) if weights is None else weights[drawn]
    proba = posteriors(model.score_columns(columns)[0])
    return replace(model, scores=tuple(_deciles(column, weights) for column in proba.T))


def _deciles(values: Floats, weights: Floats) -> Histogram:
    distinct, places = np.unique(values.round(_DECIMALS), return_inverse=True)
    masses = np.bincount(places, weights)
    lasts = np.searchsorted(masses.cumsum(), masses.sum() * np.arange(1, _BINS) / _BINS)
    # A value that fills the last bin must not take the rows below it along.
    lasts = np.unique(np.minimum(lasts, len(distinct) - 2))[: len(distinct) - 1]
    cuts = distinct[lasts] / 2 + distinct[lasts + 1] / 2
    return Histogram(
        tuple(cuts.tolist()), tuple(np.add.reduceat(masses, np.r_[0, lasts + 1]).tolist())
    )


def fill_tables(
    training: Training,
    parents: Parents,
    alpha: float,
    parameters: str,
    counts: FamilyCounts | None = None,
) -> Model:
    """Fill the tables of parents that are joined: by boosting, or from their families' counts."""
    if parameters == "discriminative":
        rng = np.random.default_rng(0)
        rows = training.with_partitions(training.rows.merged(training.sample, rng))
        booster = Booster(rows, read_attributes(training.schema), rng, training.threads)
        return Model.of(training.schema, boost_within(booster, parents).network)
    counts = training.count_families(parents) if counts is None else counts
    return Model.of(training.schema, counted_network(parents, counts, alpha))
