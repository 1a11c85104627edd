"""The greedy search: add the best arc that keeps a forest, while the score improves.

Its two strategies, hill climbing and SuperParent, are Keogh and Pazzani's (1999), for any score.
"""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pgm_tan._learning.structure.arc_rules import ArcRules
from pgm_tan._learning.structure.holdout import Holdout
from pgm_tan._learning.structure.information import is_constant
from pgm_tan._learning.structure.scores import Bounds, Score
from pgm_tan._support.kernels import spans, thread_map, worthwhile
from pgm_tan._support.limits import check_cells
from pgm_tan._support.types import Bools, Floats, Ints

_ROUNDING = 1e-12  # scores this close are equal
_MARGIN = 1e-9  # on bounds, for the rounding of long sums
_CELLS_AT_ONCE = 131_072  # candidates are scored in batches that fit the processor's cache


class ScoredArc(NamedTuple):
    """An arc and the score reached with it. The start, naive Bayes, has -1 at both ends."""

    parent: int
    child: int
    score: float


@dataclass(frozen=True)
class Search:
    """The network so far, and how it is scored. Its arrays change as arcs are added."""

    holdout: Holdout
    score: Score
    threads: int
    odds: Floats  # (classes - 1, rows): each row's log odds against class 0
    open_arcs: Bools  # (parents, children): those that could be added next

    def scores(self, odds: Floats) -> Floats:
        """Score some networks' log odds, which with 0 for class 0 serve as their log joints."""
        return self.score.of(np.concatenate([np.zeros_like(odds[:, :1]), odds], axis=1))

    def best(self, candidates: Ints, odds_of: Callable[[Ints], Floats]) -> tuple[int, float]:
        """Find the place and the score of the best candidate, the earliest among equals."""
        size = self.odds.size + self.odds.shape[1]
        batches = [candidates[s] for s in spans(len(candidates), max(1, _CELLS_AT_ONCE // size))]
        threads = worthwhile(min(self.threads, len(batches)), len(candidates) * size)
        scores = np.concatenate(thread_map(lambda b: self.scores(odds_of(b)), batches, threads))
        merits = self.score.sign * scores
        best = int(np.argmax(merits >= merits.max() - _ROUNDING))
        return best, float(scores[best])

    def contenders(self, candidates: Ints, change_by: Callable[[Any], Floats]) -> Ints:
        """Drop the candidates that cannot be the best, given how each changes the log odds."""

        def measure(bounds: Bounds, candidate: Any) -> tuple[float, float]:
            return bounds(self.odds, change_by(candidate))

        for bounds in self.score.bounds:
            if len(candidates) > 1:
                found = thread_map(partial(measure, bounds), candidates, self.threads)
                least, most = np.transpose(found)
                candidates = candidates[most >= least.max() - _MARGIN]
        return candidates

    def best_arc(self, arcs: Ints) -> ScoredArc:
        """Try each of some arcs, shape (arcs, 2), on its own."""

        def with_each(batch: Ints) -> Floats:
            odds = np.repeat(self.odds[None], len(batch), axis=0)
            self.holdout.add_arcs(odds, np.column_stack([np.arange(len(batch)), batch]))
            return odds

        def change_by(arc: Ints) -> Floats:
            change = np.zeros((1, *self.odds.shape))
            self.holdout.add_arcs(change, np.array([[0, *arc]]))
            return change[0]

        arcs = self.contenders(arcs, change_by)
        best, reached = self.best(arcs, with_each)
        return ScoredArc(int(arcs[best, 0]), int(arcs[best, 1]), reached)


# Yields the arc to add next, each time it is asked. Some arc is then open.
Strategy: TypeAlias = Callable[[Search], Iterator[ScoredArc]]


def every_arc(search: Search) -> Iterator[ScoredArc]:
    """Propose the best of all open arcs: Keogh and Pazzani's hill climbing."""
    while True:
        yield search.best_arc(np.argwhere(search.open_arcs))


def climb(
    holdout: Holdout,
    score: Score,
    strategy: Strategy,
    rules: ArcRules,
    min_gain: float,
    threads: int,
) -> Iterator[ScoredArc]:
    """Yield naive Bayes, the required arcs, then one arc after another while the score improves."""
    odds, open_arcs = holdout.naive_bayes(), rules.allowed(range(holdout.sample.n_attributes))
    counts = reduce(operator.add, (fold.counts.singles for fold in holdout.folds))
    # A parent of one state leaves the score as it is. So as a SuperParent it would beat a useful
    # one that helps some children and harms others.
    open_arcs[is_constant(counts)] = False
    search = Search(holdout, score, threads, odds, open_arcs)
    root_of = np.arange(len(open_arcs))

    def add(step: ScoredArc) -> ScoredArc:
        holdout.add_arcs(odds[None], np.array([[0, step.parent, step.child]]))
        grafted, root = root_of == step.child, root_of[step.parent]
        root_of[grafted] = root
        open_arcs[:, step.child] = False  # a second parent
        open_arcs[grafted, root] = False  # a cycle
        return step

    yield (last := ScoredArc(-1, -1, float(search.scores(odds[None])[0])))
    for arc in rules.required:
        yield (last := add(search.best_arc(np.array([arc]))))
    proposals = strategy(search)
    while open_arcs.any():
        step = next(proposals)
        if score.sign * (step.score - last.score) <= min_gain + _ROUNDING:
            return
        yield (last := add(step))


def superparent_arcs(search: Search) -> Iterator[ScoredArc]:
    """Find the best parent of all its possible children at once, and propose its best child."""
    odds, open_arcs = search.odds, search.open_arcs
    check_cells(
        len(open_arcs) * (odds.size + odds.shape[1]), "Searching (rows x columns x classes)"
    )
    with_all_children = np.zeros((len(open_arcs), *odds.shape))
    _add(search, with_all_children, open_arcs, 1.0)
    while True:
        parents = search.contenders(
            np.flatnonzero(open_arcs.any(axis=1)), with_all_children.__getitem__
        )
        parent = parents[0]
        if len(parents) > 1:
            parent = parents[search.best(parents, lambda some: with_all_children[some] + odds)[0]]
        children, were_open = np.flatnonzero(open_arcs[parent]), open_arcs.copy()
        yield search.best_arc(np.column_stack(np.broadcast_arrays(parent, children)))
        _add(search, with_all_children, were_open & ~open_arcs, -1.0)


def _add(search: Search, odds: Floats, chosen: Bools, sign: float) -> None:
    """Add each chosen arc to the log odds that belong to its parent."""
    parents, children = np.divmod(np.flatnonzero(chosen), len(chosen))
    arcs = np.column_stack([parents, parents, children])
    threads = worthwhile(search.threads, len(arcs) * odds[0].size / 2)
    shares = [arcs[parents % threads == share] for share in range(threads)]
    thread_map(lambda share: search.holdout.add_arcs(odds, share, sign), shares, threads)
