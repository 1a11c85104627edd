import itertools

import networkx as nx
import numpy as np
import pytest
from sklearn.metrics import mutual_info_score
from support import graph_of, random_sample

from pgm_tan._core.pairs import count_pairs
from pgm_tan._structure.information import pair_information
from pgm_tan._structure.spanning import _heaviest_forest, spanning_parents


def information_by_sklearn(sample, i, j):
    both = (sample.codes[[i, j]] != sample.n_states[[i, j], None]).all(axis=0)
    groups = [both & (sample.labels == c) for c in range(sample.n_classes)]
    total = sum(g.sum() * mutual_info_score(*sample.codes[[i, j]][:, g]) for g in groups)
    return total / both.sum(), both.sum()


def test_information_uses_the_rows_that_have_both_attributes():
    sample = random_sample(0, 300, classes=3)
    nats, rows = pair_information(count_pairs(sample))
    for i, j in itertools.permutations(range(4), 2):
        assert (nats[i, j], rows[i, j]) == pytest.approx(information_by_sklearn(sample, i, j))


@pytest.mark.parametrize("penalty", [None, "bic", "aic"])
@pytest.mark.parametrize("seed", range(4))
def test_no_other_forest_scores_more(seed, penalty):
    sample = random_sample(seed, 150, (2, 3, 4, 2, 3))
    merit = {}
    for i, j in itertools.combinations(range(5), 2):
        nats, rows = information_by_sklearn(sample, i, j)
        added = 2 * (sample.n_states[i] - 1) * (sample.n_states[j] - 1)
        price = added * (np.log(rows) / 2 if penalty == "bic" else 1)
        merit[i, j] = nats if penalty is None else nats * rows - price
    subsets = (edges for size in range(1, 5) for edges in itertools.combinations(merit, size))
    best = max(0, *(sum(map(merit.get, e)) for e in subsets if nx.is_forest(nx.Graph(e))))
    graph = graph_of(spanning_parents(count_pairs(sample), 3, penalty))
    assert nx.is_branching(graph) and graph.in_degree(3) == 0
    assert sum(merit[min(arc), max(arc)] for arc in graph.edges) == pytest.approx(best)


def test_batches_of_edges_give_the_same_tree_as_all_at_once():
    rng = np.random.default_rng(0)
    cluster = np.arange(90) // 30
    weights = np.triu(rng.random((90, 90)) + (cluster[:, None] == cluster), 1)
    expected = nx.maximum_spanning_tree(nx.from_numpy_array(weights + weights.T))
    found = _heaviest_forest(weights, np.ones((90, 90), bool))
    assert set(map(frozenset, found.edges)) == set(map(frozenset, expected.edges))
