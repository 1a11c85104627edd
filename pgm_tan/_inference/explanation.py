"""Splitting a row's log odds into one term an attribute."""

import numpy as np

from pgm_tan._inference.chordal import ChordalNetwork
from pgm_tan._inference.posteriors import log_joint
from pgm_tan._support.arrays import Codes, Floats, Ints


@np.errstate(divide="ignore", invalid="ignore")
def weights_of_evidence(
    network: ChordalNetwork, codes: Codes, label: Ints, against: Ints
) -> Floats:
    """Find how each attribute moves the log odds, once those before it are known.

    ``label`` and ``against`` give two classes for each row. The result has shape
    (attributes, rows), and is 0 at gaps. An attribute that rules one of the two classes out has
    an infinite term.
    """
    n_states = network.flat.n_states
    observed = codes != n_states[:, None]
    terms = np.zeros(codes.shape)
    for position, node in enumerate(network.order):
        family = [*network.parents[node], node]
        whole = observed[family].all(axis=0)

        # Given its parents, an attribute is independent of the others before it.
        cell, table = tuple(codes[family][:, whole]), network.tables[node]
        terms[node, whole] = np.log(table[(label[whole], *cell)] / table[(against[whole], *cell)])

        rows = np.flatnonzero(observed[node] & ~whole)
        if len(rows):
            known = codes.take(rows, axis=1)
            later = list(network.order[position + 1 :])
            known[later] = n_states[later, None]
            after = log_joint(network, known)
            known[node] = n_states[node]
            change, each = after - log_joint(network, known), np.arange(len(rows))
            terms[node, rows] = change[label[rows], each] - change[against[rows], each]
    return np.where(np.isnan(terms), 0.0, terms)  # where a class was ruled out already
