"""How a model scored its training rows, against which later scores show drift."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pgm_tan._inference.posteriors import posteriors
from pgm_tan._model.model import Histogram, Model
from pgm_tan._support.arrays import Floats
from pgm_tan._tables.columns import Column

MOST_ROWS = 4000
_BINS = 10
_DECIMALS = 12  # so that rounding cannot move tied rows across a cut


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
