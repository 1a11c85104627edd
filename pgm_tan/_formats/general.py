"""Inference in a network of any shape, where the one sweep does not apply."""

import numpy as np

from pgm_tan._core.arrays import Bools, Codes, Floats
from pgm_tan._core.network import families_of
from pgm_tan._data.variables import count_states
from pgm_tan._formats.labelled import LabelledNetwork


def class_scores(network: LabelledNetwork, codes: Codes) -> Floats:
    """Compute log posteriors up to a constant for each row, shape (classes, rows).

    Rows that have the class's whole Markov blanket need only the tables in which it appears.
    """
    blanket = [
        node for node, family in enumerate(families_of(network.parents)) if network.target in family
    ]
    scores, whole = _observed_terms(network, codes, blanket)
    rows = np.flatnonzero(~whole.all(axis=0))
    if len(rows):
        distinct, copies = np.unique(codes[:, rows], axis=1, return_inverse=True)
        scores[:, rows] = general_log_joint(network, distinct)[:, copies.ravel()]
    return scores


def general_log_joint(network: LabelledNetwork, codes: Codes) -> Floats:
    """Compute log P(class, observed attributes), shape (classes, rows)."""
    joint, whole = _observed_terms(network, codes, list(range(len(network.tables))))
    for row in np.flatnonzero(~whole.all(axis=0)):
        joint[:, row] += _summed_out(
            network, codes[:, row], np.flatnonzero(~whole[:, row]).tolist()
        )
    return joint


def _observed_terms(
    network: LabelledNetwork, codes: Codes, nodes: list[int]
) -> tuple[Floats, Bools]:
    """Sum some nodes' log probabilities over the rows that have their whole family, marked too."""
    n_states, families = count_states(network.variables), families_of(network.parents)
    classes = np.arange(n_states[-1])[:, None]
    total = np.zeros((len(classes), codes.shape[1]))
    whole = np.empty((len(nodes), codes.shape[1]), bool)
    for line, node in enumerate(nodes):
        attributes = [member for member in families[node] if member != network.target]
        whole[line] = (codes[attributes] != n_states[attributes, None]).all(axis=0)
        cells = [classes if m == network.target else codes[m, whole[line]] for m in families[node]]
        total[:, whole[line]] += np.log(network.tables[node])[tuple(cells)]
    return total, whole


def _summed_out(network: LabelledNetwork, row: Codes, nodes: list[int]) -> Floats:
    """Have pgmpy sum the gaps out of some nodes' tables, scaled so that they do not underflow."""
    from pgmpy.factors import factor_sum_product
    from pgmpy.factors.discrete import DiscreteFactor

    n_states = count_states(network.variables)
    hidden = np.append(row == n_states[:-1], True)
    logs: dict[tuple[int, ...], Floats] = {(network.target,): np.zeros(n_states[-1])}
    for node in nodes:
        family = (*network.parents[node], node)
        scope = tuple(member for member in family if hidden[member])
        part = network.tables[node][tuple(slice(None) if hidden[m] else row[m] for m in family)]
        logs[scope] = logs.get(scope, 0.0) + np.log(part)
    factors = [DiscreteFactor(s, log.shape, np.exp(log - log.max())) for s, log in logs.items()]
    sums = factor_sum_product([network.target], factors).values
    if not sums.max() > 1e-290:
        raise ValueError("pgmpy underflows on a row with gaps. Use fewer columns, or CITAN.")
    return np.log(np.maximum(sums, 5e-324)) + sum(log.max() for log in logs.values())
