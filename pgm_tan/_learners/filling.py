"""From the parents that a learner chose to its model."""

import numpy as np

from pgm_tan._counting.counts import FamilyCounts
from pgm_tan._inference.chordal import Parents
from pgm_tan._model.model import Model
from pgm_tan._parameters.discriminative import draft_network, finish_together
from pgm_tan._parameters.smoothing import counted_network
from pgm_tan._training.training import Training


def fill_tables(
    training: Training,
    parents: Parents,
    alpha: float,
    parameters: str,
    counts: FamilyCounts | None = None,
) -> Model:
    """Fill the tables of parents that are joined, counting their families unless that is done."""
    counts = training.count_families(parents) if counts is None else counts
    if parameters == "discriminative":
        rows = training.rows.merged(training.sample, np.random.default_rng(0))
        (network,) = finish_together([draft_network(parents, counts, rows, alpha)], 1)
    else:
        network = counted_network(parents, counts, alpha)
    return Model.of(training.schema, network)
