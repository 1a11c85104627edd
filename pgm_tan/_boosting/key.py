"""A categorical column that names the rows' units, such as a customer's number.

Held-out units cannot judge its effect, so it stays out of boosting. It then joins the network with
the class as its only parent. A known unit adds its own counts as evidence. A new one is summed out,
which leaves exactly the boosted answer.
"""

from bisect import bisect

import numpy as np
import pandas as pd

from pgm_tan._boosting.assembly import BandedNetwork
from pgm_tan._inference.chordal import ChordalNetwork
from pgm_tan._parameters.smoothing import backed_off
from pgm_tan._support.arrays import Floats
from pgm_tan._training.training import Training


def key_attribute(training: Training) -> int | None:
    """Find a categorical attribute whose values and the units correspond one to one."""
    if (groups := training.rows.units.groups) is None or len(training.variables) < 2:
        return None
    for node, variable in enumerate(training.variables):
        codes = training.sample.codes[node]
        if variable.cuts is None and (known := codes < variable.code_of_missing).mean() > 0.5:
            pairs = pd.DataFrame({"state": codes[known], "unit": groups[known]}).drop_duplicates()
            if pairs["state"].is_unique and pairs["unit"].is_unique:
                return node
    return None


def with_key(learned: BandedNetwork, key: int, counts: Floats) -> BandedNetwork:
    """Add the attribute to a network, given its counts of shape (classes, states + 1)."""
    by_state, network, place = counts[:, :-1].T, learned.network, bisect(learned.kept, key)
    joint = (backed_off(by_state) * (by_state.sum(axis=1, keepdims=True) + 0.5)).T

    def moved(nodes: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(node + (node >= place) for node in nodes)

    parents, tables = list(map(moved, network.parents)), list(network.tables)
    parents.insert(place, ())
    tables.insert(place, np.ascontiguousarray(joint / joint.sum(axis=1, keepdims=True)))
    return BandedNetwork(
        tuple(sorted((*learned.kept, key))),
        {node + (node >= place): groups for node, groups in learned.bands.items()},
        ChordalNetwork(network.prior, tuple(parents), tuple(tables)),
        {(a + (a >= place), b + (b >= place)): size for (a, b), size in learned.effects.items()},
    )
