"""Random rows from a network."""

import math
from collections.abc import Sequence

import numpy as np

from pgm_tan._inference.chordal import Parents, families_of, parents_first
from pgm_tan._support.arrays import Codes, Floats, Ints
from pgm_tan._support.kernels import bare_kernel


def draw_rows(
    parents: Parents, tables: Sequence[Floats], n_rows: int, rng: np.random.Generator
) -> Codes:
    """Draw codes of shape (nodes, rows), each node from its table given its parents' codes."""
    n_states = np.array([table.shape[-1] for table in tables], np.int64)
    codes = np.empty((len(parents), n_rows), np.min_scalar_type(n_states.max()))
    for node in parents_first(parents):
        ends, group = tables[node].cumsum(axis=-1).ravel(), np.array(parents[node], np.int64)
        _draw_node(codes, node, group, n_states, ends, rng.random(n_rows))
    return codes


@bare_kernel
def _draw_node(
    codes: Codes, node: int, parents: Ints, n_states: Ints, ends: Floats, uniforms: Floats
) -> None:
    """Bisect each row's line of the table for the first running sum above its uniform number."""
    size = n_states[node]
    for row in range(len(uniforms)):
        line = 0
        for k in range(len(parents)):
            line = line * n_states[parents[k]] + codes[parents[k], row]
        cell, left = line * size, size
        # Scaled to the line's own sum, so that rounding never reaches a state of probability 0.
        drawn = uniforms[row] * ends[cell + size - 1]
        while left > 1:
            half = left // 2
            cell += half * (ends[cell + half - 1] <= drawn)
            left -= half
        codes[node, row] = cell - line * size


def shares(codes: Codes, nodes: Sequence[int], n_states: Sequence[int]) -> Floats:
    """Find the share of drawn rows in each joint state of some nodes."""
    shape = [n_states[node] for node in nodes]
    cells = np.ravel_multi_index(tuple(codes[list(nodes)]), shape)
    return np.bincount(cells, minlength=math.prod(shape)).reshape(shape) / len(cells)


def family_shares(codes: Codes, parents: Parents, n_states: Sequence[int]) -> list[Floats]:
    """Estimate `Dag.family_joints` from drawn rows."""
    return [shares(codes, family, n_states) for family in families_of(parents)]
