"""What the values of one column, or of two, do to the log odds."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from pgm_tan._model.common_cuts import member_states, spread, with_common_cuts
from pgm_tan._model.labelled import LabelledNetwork
from pgm_tan._model.model import Model
from pgm_tan._model.queries import states_index
from pgm_tan._schema.variables import Variable
from pgm_tan._support.arrays import Floats, Ints
from pgm_tan._support.limits import check_cells
from pgm_tan._support.messages import listing


class Effect(NamedTuple):
    """The partial dependence of the log odds on some variables, with a row for each joint state."""

    variables: tuple[Variable, ...]  # of an ensemble, with the cuts of all its members
    log_odds: pd.DataFrame  # of each class against the mean of the others; 0 is their mean
    shares: pd.Series  # how probable the model holds each joint state to be


def effect(model: Model, names: Sequence[Hashable]) -> Effect:
    """Set some columns, or parts of dates, to each of their states, and average over the rest."""
    nodes = [model.schema.position(name) for name in names]
    if len(set(nodes)) < len(nodes) or max(nodes) >= len(model.schema.observed):
        raise ValueError(f"Name different columns, and no class or band, not {listing(names)}.")
    variables = with_common_cuts(model, nodes)
    shape, n_classes = [len(v.states) for v in variables], len(model.classes)
    check_cells(np.prod(shape, dtype=float) * n_classes, f"The effect of {listing(names)}")
    scores, shares = np.zeros((*shape, n_classes)), np.zeros(shape)
    for network in model.networks:
        own = member_states(variables, network.schema)
        scores += _mean_scores(network, dict(zip(nodes, np.ix_(*own), strict=True)))
        shares += spread(np.exp(network.dag.log_marginal(nodes, {})), own)
    scores, shares = scores.reshape(-1, n_classes), shares.ravel() / shares.sum()
    scores = (scores - shares @ scores) / len(model.networks)
    log_odds = (scores - scores.mean(axis=1, keepdims=True)) * n_classes / max(1, n_classes - 1)
    index = states_index(variables)
    return Effect(
        variables,
        pd.DataFrame(log_odds, index, states_index([model.schema.target])),
        pd.Series(shares, index, name="share"),
    )


def _mean_scores(network: LabelledNetwork, states: dict[int, Ints]) -> Floats:
    """Add up the tables that hold some nodes, at these states and averaged over the others."""
    for node, band in enumerate(variable.band for variable in network.schema.nodes):
        if band and band.fine in states:
            states = states | {node: np.array(band.groups)[states[band.fine]]}
    moved = np.zeros(1)
    for term in network.terms:
        if not states.keys().isdisjoint(nodes := term.nodes.tolist()):
            moved = moved + term.means[tuple(states.get(n, -1) for n in nodes)]
    return moved
