"""The largest table that a learner may make by choosing an arc."""

from pgm_tan._support.arrays import Bools, Ints

MAX_ARC_CELLS = 1_000_000


def small_pairs(n_states: Ints, n_classes: int) -> Bools:
    """Mark the pairs whose table with the class is within the limit, shape (nodes, nodes)."""
    return n_states[:, None] <= MAX_ARC_CELLS // (n_classes * n_states)
