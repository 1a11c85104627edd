"""Hard facts: values whose rows all have one value in another attribute, as a city has a country.

They are few rows, so no measure of a whole table notices them. Bands keep their states apart, and
the graph search counts each one that a graph would lose.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
import pandas as pd

from pgm_tan._counting.distinct_rows import DistinctRows
from pgm_tan._support.arrays import Floats, Ints

_FEWEST_ROWS = 30
_PURITY = 0.98  # of a value's rows, which allows for a stray one
_MANY_STATES = 120  # past which a few values' facts would take the bands that the class needs
_MOST_STATES, _MOST_BINS = 1_000, 10  # of a category; of a number, whose bins are then its values


@dataclass(frozen=True)
class Facts:
    """Each line of ``found`` has an attribute, its state, and the attribute and state implied."""

    found: Ints = field(default_factory=lambda: np.empty((0, 4), np.int64))

    @classmethod
    def of(cls, rows: DistinctRows, nodes: Ints, n_ordered: Ints) -> "Facts":
        """Look at every pair of some attributes, which the result numbers by their places."""
        n_states, found = rows.n_states[nodes], [np.empty((0, 4), np.int64)]
        discrete = (n_states > 1) & (n_states <= _MOST_STATES) & (n_ordered <= _MOST_BINS)
        for a, b in combinations(np.flatnonzero(discrete).tolist(), 2):
            cells = rows.codes[nodes[a]] * (n_states[b] + 1) + rows.codes[nodes[b]]
            counts = np.bincount(cells, rows.weights, (n_states[a] + 1) * (n_states[b] + 1))
            counts = counts.reshape(n_states[a] + 1, -1)[:-1, :-1]
            for first, second, own in ((a, b, counts), (b, a, counts.T)):
                pairs = _implied_pairs(own.astype(np.float64))
                found += [np.array([[first, state, second, implied]]) for state, implied in pairs]
        return cls(np.concatenate(found))

    def in_bands(self, maps: Sequence[Ints]) -> "Facts":
        """Say the same of bands, given each attribute's band for each state."""
        lines = [(a, maps[a][i], b, maps[b][j]) for a, i, b, j in self.found.tolist()]
        return Facts(np.unique(np.array(lines, np.int64).reshape(-1, 4), axis=0))

    def kinds(self, node: int, n_states: int) -> Ints:
        """Number an attribute's states so that merging those of one number loses no fact."""
        roles: list[list[tuple[int, ...]]] = [[] for _ in range(n_states)]
        for first, state, second, implied in self.found.tolist():
            if first == node:
                roles[state].append((second, implied))
            if second == node:
                roles[implied].append((implied,))
        return pd.factorize(np.fromiter(map(frozenset, roles), object))[0]


def _implied_pairs(counts: Floats) -> list[list[int]]:
    """Pair each row of a table with the column that it implies, unless half of all have that."""
    sizes, implied = counts.sum(axis=1), counts.argmax(axis=1)
    pure = counts.max(axis=1) > _PURITY * sizes
    repeats = (sizes - 1).clip(0)
    # Where nearly all values settle the other attribute, a rare one does not do so by chance.
    functional = repeats[pure].sum() > max(0.9 * repeats.sum(), _FEWEST_ROWS * counts.shape[1] / 2)
    large = (sizes >= _FEWEST_ROWS) & (np.count_nonzero(sizes) <= _MANY_STATES)
    pure &= (counts.sum(axis=0)[implied] < sizes.sum() / 2) & (functional | large)
    return np.c_[np.flatnonzero(pure), implied[pure]].tolist()
