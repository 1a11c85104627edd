"""Keogh and Pazzani's SuperParent search, for any score."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from pgm_tan._core.arrays import Floats, Ints
from pgm_tan._structure.holdout import Holdout
from pgm_tan._structure.scores import Score
from pgm_tan._support.kernels import spans, thread_map, worthwhile
from pgm_tan._support.limits import check_cells

_ROUNDING = 1e-12  # scores this close are equal
_CELLS_AT_ONCE = 131_072  # candidates are scored in batches that fit the processor's cache


class Step(NamedTuple):
    """An arc and the score reached with it. The first step, naive Bayes, has -1 at both ends."""

    parent: int
    child: int
    score: float


def search(holdout: Holdout, score: Score, min_gain: float, threads: int) -> Iterator[Step]:
    """Yield naive Bayes, then one arc after another for as long as the score improves."""
    joint = holdout.naive_bayes()
    current = float(score.of(joint[None].copy())[0])
    yield Step(-1, -1, current)

    # A tree's root is its only orphan, so a node's allowed children are the other trees' roots.
    nodes = np.arange(holdout.sample.n_attributes)
    root_of = nodes.copy()
    check_cells(len(nodes) * joint.size, "Searching (rows x columns x classes)")
    with_all_children = np.zeros((len(nodes), *joint.shape))
    parents, children = np.nonzero(nodes[:, None] != nodes)
    _add(holdout, with_all_children, parents, children, 1.0, threads)

    def with_superparents(parents: Ints) -> Floats:
        return with_all_children[parents[0] : parents[-1] + 1] + joint

    def with_arcs(children: Ints) -> Floats:
        joints = np.repeat(joint[None], len(children), axis=0)
        arcs = np.broadcast_arrays(np.arange(len(children)), parent, children)
        holdout.add_arcs(joints, np.column_stack(arcs))
        return joints

    while len(roots := np.unique(root_of)) > 1:
        parent, _ = _best(nodes, with_superparents, score, joint.size, threads)
        child, reached = _best(
            roots[roots != root_of[parent]], with_arcs, score, joint.size, threads
        )
        if score.sign * (reached - current) <= min_gain + _ROUNDING:
            return
        current = reached
        yield Step(parent, child, current)

        holdout.add_arcs(joint[None], np.array([[0, parent, child]]))
        grafted = root_of == child
        lost_child = np.where(grafted, root_of[parent], child)
        _add(holdout, with_all_children, nodes, lost_child, -1.0, threads)
        root_of[grafted] = root_of[parent]


def _add(
    holdout: Holdout, joints: Floats, parents: Ints, children: Ints, sign: float, threads: int
) -> None:
    """Add each arc to the log joint that belongs to its parent."""
    arcs = np.column_stack([parents, parents, children])
    threads = worthwhile(threads, len(arcs) * joints[0].size / 4)
    shares = [arcs[parents % threads == share] for share in range(threads)]
    thread_map(lambda share: holdout.add_arcs(joints, share, sign), shares, threads)


def _best(
    candidates: Ints, joints_of: Callable[[Ints], Floats], score: Score, size: int, threads: int
) -> tuple[int, float]:
    """Find the candidate with the best score, the earliest among equals, and that score."""
    batches = [candidates[span] for span in spans(len(candidates), max(1, _CELLS_AT_ONCE // size))]
    threads = worthwhile(min(threads, len(batches)), len(candidates) * size)
    scores = np.concatenate(thread_map(lambda batch: score.of(joints_of(batch)), batches, threads))
    merits = score.sign * scores
    best = np.argmax(merits >= merits.max() - _ROUNDING)
    return int(candidates[best]), float(scores[best])
