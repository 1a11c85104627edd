"""Mutual information of attributes, and Sahami's k-dependence graph, which ranks them by it."""

import math

import numpy as np
from scipy.special import rel_entr

from pgm_tan._learning.structure.arc_rules import ArcRules
from pgm_tan._learning.training.counts import FamilyCounts
from pgm_tan._learning.training.pairs import MAX_ARC_CELLS, PairCounts
from pgm_tan._network.inference.chordal import Parents, parents_first
from pgm_tan._support.kernels import bare_kernel
from pgm_tan._support.types import Bools, Floats, Ints


def pair_information(counts: PairCounts) -> tuple[Floats, Floats]:
    """Give I(first; second | class), unsmoothed, over the rows that have both, and their weight.

    Both are symmetric matrices of shape (attributes, attributes), with a zero diagonal.
    """
    nats, rows = np.zeros((2, *counts.offsets.shape))
    tables = counts.cells, counts.offsets, counts.n_states, counts.n_classes
    _measure(nats, rows, *tables, *np.empty((2, counts.n_states.max())))
    return nats + nats.T, rows + rows.T


def single_information(singles: FamilyCounts) -> Floats:
    """Compute each attribute's I(attribute; class), unsmoothed, over the rows that have it."""
    joints = (table[:, :-1] / (table[:, :-1].sum() or 1.0) for table in singles.tables)
    return np.array([rel_entr(p, np.outer(p.sum(axis=1), p.sum(axis=0))).sum() for p in joints])


def is_constant(singles: FamilyCounts) -> Bools:
    """Mark the attributes whose rows show one state at most, and so carry nothing."""
    return np.array([table[:, :-1].any(axis=0).sum() < 2 for table in singles.tables])


@bare_kernel
def _measure(
    nats: Floats,
    rows: Floats,
    cells: Floats,
    offsets: Ints,
    n_states: Ints,
    n_classes: int,
    first: Floats,
    second: Floats,
) -> None:
    """Fill the upper triangles with the sum of n(a, b, c) log(n(a, b, c) n(c) / n(a, c) n(b, c)).

    ``nats`` is that sum over ``rows``, the total count. ``cells`` and ``offsets`` are as in
    `PairCounts`, and ``first`` and ``second`` are scratch space for n(a, c) and n(b, c).
    """
    for i in range(len(n_states)):
        for j in range(i + 1, len(n_states)):
            if offsets[i, j] < 0:  # too large to be counted
                continue
            height, width = n_states[i], n_states[j]
            for c in range(n_classes):
                top, total = offsets[i, j] + c * (height + 1) * (width + 1), 0.0
                for k in range(max(height, width)):
                    first[k] = second[k] = 0.0
                for a in range(height):
                    for b in range(width):
                        count = cells[top + a * (width + 1) + b]
                        first[a] += count
                        second[b] += count
                        total += count
                for a in range(height):
                    for b in range(width):
                        count = cells[top + a * (width + 1) + b]
                        if count > 0:
                            nats[i, j] += count * np.log(count / first[a] * (total / second[b]))
                rows[i, j] += total
            nats[i, j] = max(0.0, nats[i, j] / rows[i, j]) if rows[i, j] > 0 else 0.0


def k_dependence_parents(counts: PairCounts, k: int, rules: ArcRules) -> tuple[Parents, set[int]]:
    """Give each attribute the k earlier ones that tell most about it beyond the class.

    Also returns the attributes at the arcs that were passed over, for the size of a table.
    """
    parents = list(rules.parents(len(counts.n_states)))
    order, allowed = _order(counts, tuple(parents)), rules.allowed(range(len(parents)))
    nats, crowded = pair_information(counts)[0].round(12), set[int]()
    for place, child in enumerate(order):
        earlier = [p for p in order[:place] if allowed[p, child] and p not in parents[child]]
        for parent in sorted(earlier, key=(-nats[child]).__getitem__):
            if len(parents[child]) == k:
                break
            family = [*parents[child], parent, child]
            if counts.n_classes * math.prod(counts.n_states[family].tolist()) <= MAX_ARC_CELLS:
                parents[child] += (parent,)
            else:
                crowded |= {parent, child}
    return tuple(parents), crowded


def _order(counts: PairCounts, required: Parents) -> list[int]:
    """Rank by information about the class, but hold an attribute back for its required parents."""
    merit = single_information(counts.singles).round(12) - is_constant(counts.singles)
    ranked = np.argsort(-merit, kind="stable").tolist()
    rank = {node: place for place, node in enumerate(ranked)}
    by_rank = tuple(tuple(rank[parent] for parent in required[node]) for node in ranked)
    return [ranked[place] for place in parents_first(by_rank)]
