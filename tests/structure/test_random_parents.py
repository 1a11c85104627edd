import networkx as nx
import numpy as np
import pytest
from sklearn.metrics import mutual_info_score
from support import graph_of, random_sample

from pgm_tan._counting.pairs import count_pairs
from pgm_tan._counting.sample import Sample
from pgm_tan._inference.chordal import parents_are_joined
from pgm_tan._structure.arc_rules import ArcRules
from pgm_tan._structure.random_parents import MOST_CELLS, class_information, random_parents


@pytest.mark.parametrize("seed", range(10))
def test_parents_are_few_joined_and_keep_the_tables_small(seed):
    rng = np.random.default_rng(seed)
    states = rng.choice([1, 2, 3, 7, 40, 2000], rng.integers(20, 150))
    sample = random_sample(seed, states=tuple(states), classes=3)
    parents = random_parents(sample, rng, ArcRules(), predictive=seed % 2)
    assert nx.is_directed_acyclic_graph(graph_of(parents)) and parents_are_joined(parents)
    assert max(map(len, parents)) == 3
    assert all(3 * states[[*g, j]].prod() <= MOST_CELLS for j, g in enumerate(parents) if g)


def test_class_information_agrees_with_scikit_learn():
    sample = random_sample(0, 200, classes=3)
    found = class_information(count_pairs(sample))
    for i, j in zip(*np.nonzero(1 - np.eye(4)), strict=True):
        rows = (sample.codes[[i, j]] < sample.n_states[[i, j], None]).all(axis=0)
        pair = sample.codes[i, rows] * 10 + sample.codes[j, rows]
        expected = mutual_info_score(pair, sample.labels[rows]) * rows.sum()
        assert found[i, j] == pytest.approx(expected)


@pytest.mark.parametrize("predictive", [False, True])
def test_a_pair_that_acts_together_is_joined(predictive):
    codes = np.random.default_rng(0).integers(0, 2, (12, 2000))
    sample = Sample(codes.astype(np.uint8), codes[3] ^ codes[8], None, np.full(12, 2), 2)
    for seed in range(5):
        parents = random_parents(
            sample, np.random.default_rng(seed), ArcRules(), predictive=predictive
        )
        assert parents[3][:1] == (8,) or parents[8][:1] == (3,)
