"""From the parents that a learner chose to its model."""

import numpy as np

from pgm_tan._boosting.bags import Booster
from pgm_tan._boosting.constraints import read_attributes
from pgm_tan._boosting.learning import boost_within
from pgm_tan._boosting.settings import Settings
from pgm_tan._counting.counts import FamilyCounts
from pgm_tan._inference.chordal import Parents
from pgm_tan._model.model import Model
from pgm_tan._parameters.smoothing import counted_network
from pgm_tan._training.training import Training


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
        booster = Booster(rows, read_attributes(training.schema), Settings(), rng, training.threads)
        return Model.of(training.schema, boost_within(booster, parents).network)
    counts = training.count_families(parents) if counts is None else counts
    return Model.of(training.schema, counted_network(parents, counts, alpha))
