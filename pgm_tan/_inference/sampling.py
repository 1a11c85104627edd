"""Random rows from a network."""

import math
from collections.abc import Sequence

import numpy as np

from pgm_tan._inference.chordal import Parents, families_of, parents_first
from pgm_tan._support.arrays import Codes, Floats


def draw_rows(
    parents: Parents, tables: Sequence[Floats], n_rows: int, rng: np.random.Generator
) -> Codes:
    """Draw codes of shape (nodes, rows), the class last."""
    n_states = [table.shape[-1] for table in tables]
    codes = np.empty((len(parents), n_rows), np.min_scalar_type(max(n_states)))
    for node in parents_first(parents):
        table, size = tables[node], n_states[node]
        # The table's lines lie end to end, each of length 1, so that one search serves all rows.
        ends = table.reshape(-1, size).cumsum(axis=1) + np.arange(table.size // size)[:, None]
        lines = np.ravel_multi_index((*codes[list(parents[node])], 0), table.shape) // size
        found = np.searchsorted(ends.ravel(), lines + rng.random(n_rows), side="right")
        codes[node] = np.clip(found - lines * size, 0, size - 1)
    return codes


def shares(codes: Codes, nodes: Sequence[int], n_states: Sequence[int]) -> Floats:
    """Find the share of drawn rows in each joint state of some nodes."""
    shape = [n_states[node] for node in nodes]
    cells = np.ravel_multi_index(tuple(codes[list(nodes)]), shape)
    return np.bincount(cells, minlength=math.prod(shape)).reshape(shape) / len(cells)


def family_shares(codes: Codes, parents: Parents, n_states: Sequence[int]) -> list[Floats]:
    """Estimate `Dag.family_joints` from drawn rows."""
    return [shares(codes, family, n_states) for family in families_of(parents)]
