"""Random graphs for an ensemble, in which each attribute's parents are joined to each other."""

from dataclasses import replace

import numpy as np

from pgm_tan._counting.pairs import PairCounts, count_pairs
from pgm_tan._counting.sample import Sample
from pgm_tan._inference.chordal import Parents, parents_first
from pgm_tan._structure.arc_rules import ArcRules
from pgm_tan._structure.information import pair_information
from pgm_tan._support.arrays import Floats, Ints
from pgm_tan._support.kernels import kernel

MOST_PARENTS = 3
MOST_CELLS = 5_000  # in a table that has attribute parents
_BLOCK = 64  # attributes that may be joined, so that the time is linear in the columns
_NOISE = 0.5


def random_parents(
    sample: Sample, rng: np.random.Generator, rules: ArcRules, *, predictive: bool
) -> Parents:
    """Visit the attributes in random order, giving each some of one earlier attribute's family.

    Parents are preferred, with noise, for what they and the child tell about the class if
    ``predictive``, and otherwise for what they tell about the child beyond the class.
    The most preferred comes first. An attribute with a required parent gets no other.
    """
    n_states = sample.n_states
    joinable = (n_states > 1) & (2 * sample.n_classes * n_states <= MOST_CELLS)
    parents = list(rules.parents(sample.n_attributes))
    order = _after_parents(rng.permutation(np.flatnonzero(joinable)), tuple(parents))
    for block in np.array_split(order, -(-len(order) // _BLOCK)) if len(order) else ():
        counts = count_pairs(replace(sample, codes=sample.codes[block], n_states=n_states[block]))
        merit = class_information(counts) if predictive else _dependence(counts)
        merit = np.maximum(merit, 1e-9) * np.exp(_NOISE * rng.gumbel(size=merit.shape))
        free = np.array([not parents[child] for child in block])
        merit *= rules.allowed(block.tolist()) & free[:, None]
        chosen = _choose(merit, counts.n_states, sample.n_classes)
        for child, group in zip(block, chosen, strict=True):
            parents[child] += tuple(block[group[group >= 0]].tolist())
    return tuple(parents)


def class_information(counts: PairCounts) -> Floats:
    """Compute I(pair; class) times the weight of the rows that have both, for every pair."""
    lower = _class_information(counts.cells, counts.offsets, counts.n_states, counts.n_classes)
    return lower + lower.T


def _after_parents(order: Ints, parents: Parents) -> Ints:
    """Hold each attribute back until its ancestors have had their turn, so that no cycle arises."""
    turns = np.zeros(len(parents))
    turns[order] = np.arange(len(order))
    for child in parents_first(parents):
        turns[child] = max([turns[child], *(turns[parent] + 1 for parent in parents[child])])
    return order[np.argsort(turns[order])]


def _dependence(counts: PairCounts) -> Floats:
    nats, rows = pair_information(counts)
    return nats * rows


@kernel
def _class_information(cells: Floats, offsets: Ints, n_states: Ints, n_classes: int) -> Floats:
    """Fill the lower triangle with n * (H(class) - H(class | pair)), from `PairCounts` cells."""
    result = np.zeros(offsets.shape)
    for i in range(len(n_states)):
        for j in range(i + 1, len(n_states)):
            if offsets[i, j] < 0:  # too large to be counted
                continue
            size, classes = (n_states[i] + 1) * (n_states[j] + 1), np.zeros(n_classes)
            for a in range(n_states[i]):
                for b in range(n_states[j]):
                    first = offsets[i, j] + a * (n_states[j] + 1) + b
                    counts = cells[first : first + n_classes * size : size]
                    result[j, i] -= _summed_entropy(counts)
                    for c in range(n_classes):
                        classes[c] += counts[c]
            result[j, i] += _summed_entropy(classes)
    return result


@kernel
def _summed_entropy(counts: Floats) -> float:
    """Compute n * H in nats, where n is the sum of the counts."""
    total, entropy = counts.sum(), 0.0
    for count in counts:
        if 0 < count < total:
            entropy += count * (np.log(total) - np.log(count))
    return entropy


@kernel
def _choose(merit: Floats, n_states: Ints, n_classes: int) -> Ints:
    """Give each attribute the parents of most merit that one earlier family offers, or -1."""
    chosen = np.full((len(merit), MOST_PARENTS), -1)
    for child in range(len(merit)):
        ranked, best = np.argsort(-merit[child, :child]), 0.0
        for host in range(child):
            group, count = np.full(MOST_PARENTS, -1), 0
            cells, total = n_classes * n_states[child], 0.0
            for parent in ranked:
                offered = (parent == host or parent in chosen[host]) and merit[child, parent] > 0
                if offered and count < MOST_PARENTS and cells * n_states[parent] <= MOST_CELLS:
                    group[count], count = parent, count + 1
                    cells, total = cells * n_states[parent], total + merit[child, parent]
            if total > best:
                chosen[child], best = group, total
    return chosen
