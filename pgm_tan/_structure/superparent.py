"""Keogh and Pazzani's SuperParent strategy, for any score."""

from collections.abc import Iterator

import numpy as np

from pgm_tan._structure.greedy import Search, Step
from pgm_tan._support.arrays import Bools, Floats
from pgm_tan._support.kernels import thread_map, worthwhile
from pgm_tan._support.limits import check_cells


def superparent_arcs(search: Search) -> Iterator[Step]:
    """Find the best parent of all its possible children at once, and propose its best child."""
    joint, open_arcs = search.joint, search.open_arcs
    check_cells(len(open_arcs) * joint.size, "Searching (rows x columns x classes)")
    with_all_children = np.zeros((len(open_arcs), *joint.shape))
    _add(search, with_all_children, open_arcs, 1.0)
    while True:
        parents = search.contenders(
            np.flatnonzero(open_arcs.any(axis=1)), with_all_children.__getitem__
        )
        parent = parents[0]
        if len(parents) > 1:
            parent = parents[search.best(parents, lambda some: with_all_children[some] + joint)[0]]
        children, were_open = np.flatnonzero(open_arcs[parent]), open_arcs.copy()
        yield search.best_arc(np.column_stack(np.broadcast_arrays(parent, children)))
        _add(search, with_all_children, were_open & ~open_arcs, -1.0)


def _add(search: Search, joints: Floats, chosen: Bools, sign: float) -> None:
    """Add each chosen arc to the log joint that belongs to its parent."""
    parents, children = np.divmod(np.flatnonzero(chosen), len(chosen))
    arcs = np.column_stack([parents, parents, children])
    threads = worthwhile(search.threads, len(arcs) * joints[0].size / 4)
    shares = [arcs[parents % threads == share] for share in range(threads)]
    thread_map(lambda share: search.holdout.add_arcs(joints, share, sign), shares, threads)
