import itertools

import networkx as nx
import numpy as np
import pytest
from sklearn.metrics import mutual_info_score
from support import graph_of, random_sample

from pgm_tan._learning.structure.arc_rules import ArcRules
from pgm_tan._learning.structure.information import pair_information
from pgm_tan._learning.structure.spanning import (
    _heaviest_forest,
    heaviest_branching,
    spanning_parents,
)
from pgm_tan._learning.training.pairs import count_pairs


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
    graph = graph_of(spanning_parents(count_pairs(sample), 3, penalty, ArcRules()))
    assert nx.is_branching(graph) and graph.in_degree(3) == 0
    assert sum(merit[min(arc), max(arc)] for arc in graph.edges) == pytest.approx(best)


def test_batches_of_edges_give_the_same_tree_as_all_at_once():
    rng = np.random.default_rng(0)
    cluster = np.arange(90) // 30
    weights = np.triu(rng.random((90, 90)) + (cluster[:, None] == cluster), 1)
    expected = nx.maximum_spanning_tree(nx.from_numpy_array(weights + weights.T))
    found = _heaviest_forest(weights, np.ones((90, 90), bool))
    assert set(map(frozenset, found.edges)) == set(map(frozenset, expected.edges))


@pytest.mark.parametrize("root", [None, 0])
@pytest.mark.parametrize("seed", range(3))
def test_no_other_tree_that_obeys_the_rules_scores_more(seed, root):
    counts = count_pairs(random_sample(seed, 150, (2, 3, 4, 2, 3, 3)))
    nats = pair_information(counts)[0]
    # Neighbours depend on each other, but 2 and 3 cannot be joined, as both have their parent.
    rules = ArcRules(((5, 2), (1, 3)), frozenset({(4, 5), (5, 4)}))
    choices = [[None, *(p for p in range(6) if (p, j) not in rules.forbidden)] for j in range(6)]
    choices[2], choices[3], choices[0] = [5], [1], choices[0] if root is None else [None]
    graphs = (
        [(p, j) for j, p in enumerate(c) if p is not None] for c in itertools.product(*choices)
    )
    ranked = sorted(graphs, key=lambda arcs: -sum(nats[arc] for arc in arcs))
    best = next(arcs for arcs in ranked if nx.is_branching(nx.DiGraph(arcs)))
    graph = graph_of(spanning_parents(counts, root, None, rules))
    assert nx.is_arborescence(graph) and set(rules.required) <= set(graph.edges)
    assert set(map(frozenset, graph.edges)) == set(map(frozenset, best))
    assert root is None or graph.in_degree(root) == 0


@pytest.mark.parametrize("seed", range(20))
def test_the_heaviest_branching_is_that_of_networkx(seed):
    rng = np.random.default_rng(seed)
    weights = rng.integers(1, 9, (9, 9)) * (rng.random((9, 9)) < 0.5) * (1 - np.eye(9))
    weights = weights + weights.T * (seed % 2)
    found = graph_of(heaviest_branching(np.where(weights, weights, -np.inf), np.zeros(9)))
    expected = nx.maximum_branching(nx.DiGraph(weights)).size("weight")
    assert nx.is_branching(found) and sum(weights[arc] for arc in found.edges) == expected
