"""Sahami's k-dependence graph."""

import math

import numpy as np

from pgm_tan._counting.pairs import MAX_ARC_CELLS, PairCounts
from pgm_tan._inference.chordal import Parents, parents_first
from pgm_tan._structure.arc_rules import ArcRules
from pgm_tan._structure.information import is_constant, pair_information, single_information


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
