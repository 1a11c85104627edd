"""Costs in any form, as one matrix over a model's classes."""

import os
from typing import Any

import numpy as np

from pgm_tan import decisions
from pgm_tan._model.model import Model
from pgm_tan._prediction.costs import read_costs
from pgm_tan._support.arrays import Floats


def cost_matrix(costs: Any, model: Model) -> Floats:
    """Read the costs of one case, from a file too, into shape (actions, classes)."""
    if isinstance(costs, str | os.PathLike):
        costs = read_costs(costs, model.schema.target)
    certain = np.eye(len(model.classes))[:, None]  # one row at a time, so no cost varies by row
    return np.vstack([decisions.expected_costs(p, costs, labels=model.classes) for p in certain]).T
