"""Random rows from a network."""

import numpy as np

from pgm_tan._core.arrays import Codes, Floats
from pgm_tan._core.dag import Dag
from pgm_tan._core.network import families_of, parents_first


def draw_rows(dag: Dag, n_rows: int, rng: np.random.Generator) -> Codes:
    """Draw codes of shape (nodes, rows), the class last."""
    codes = np.empty((len(dag.parents), n_rows), np.min_scalar_type(max(dag.n_states)))
    for node in parents_first(dag.parents):
        table, size = dag.tables[node], dag.n_states[node]
        # The table's lines lie end to end, each of length 1, so that one search serves all rows.
        ends = table.reshape(-1, size).cumsum(axis=1) + np.arange(table.size // size)[:, None]
        lines = np.ravel_multi_index((*codes[list(dag.parents[node])], 0), table.shape) // size
        found = np.searchsorted(ends.ravel(), lines + rng.random(n_rows), side="right")
        codes[node] = np.clip(found - lines * size, 0, size - 1)
    return codes


def family_shares(dag: Dag, codes: Codes) -> list[Floats]:
    """Estimate `Dag.family_joints` from drawn rows."""
    shares = []
    for family, table in zip(families_of(dag.parents), dag.tables, strict=True):
        cells = np.ravel_multi_index(tuple(codes[list(family)]), table.shape)
        shares.append(np.bincount(cells, minlength=table.size).reshape(table.shape) / len(cells))
    return shares
