from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pgmpy import causal_discovery, metrics
from pgmpy.base import DAG
from pgmpy.causal_discovery import ExpertKnowledge
from sklearn.base import clone
from support import messy_table

from pgm_tan import CITAN, ClassifierSearch, PgmpyClassifier
from pgm_tan._estimators.classifier_search import _turned

CHAIN = [("a", "b"), ("b", "c"), ("c", "d")]
FROM_CLASS = [("y", name) for name in "abcd"]


def chain(rows=1500):
    rng = np.random.default_rng(0)
    columns = {"y": rng.integers(0, 2, rows), "a": rng.integers(0, 3, rows)}
    for parent, child in CHAIN:
        noise = rng.integers(0, 3, rows)
        columns[child] = np.where(rng.random(rows) < 0.7, columns[parent] + columns["y"], noise) % 3
    return pd.DataFrame(columns).map("s{}".format).astype("category")


TABLE = chain()


def arcs(learner="ci-tan", **knowledge):
    search = ClassifierSearch("y", learner, expert_knowledge=ExpertKnowledge(**knowledge))
    return set(clone(search).fit(TABLE).causal_graph_.edges())


def test_it_has_pgmpys_protocol():
    search = ClassifierSearch("y", CITAN(root="a")).fit(TABLE)
    truth = DAG([*CHAIN, *FROM_CLASS])
    assert search.score(true_graph=truth) == 0
    assert search.adjacency_matrix_.loc["b"].to_dict() == {"y": 0, "a": 0, "b": 0, "c": 1, "d": 0}
    assert search.score(TABLE) == metrics.CorrelationScore()(TABLE, truth)
    bic = metrics.StructureScore()(TABLE, truth)
    assert search.score(TABLE, metric="structure_score") == pytest.approx(bic)
    assert search.classifier_.score(TABLE, TABLE["y"]) > 0.7 and not hasattr(
        search.learner, "arcs_"
    )


@pytest.mark.filterwarnings("ignore:.*identifier")
@pytest.mark.parametrize("learner", ["nb", "auc-sp", "kdb", "boosted", "scorecard", "pgmpy-hc"])
def test_the_graph_is_over_a_raw_tables_own_columns(learner):
    X, y = messy_table()
    days = pd.Timestamp("2020") + pd.to_timedelta(X["income"] * 400, "D").dt.round("h")
    table = X.assign(day=days, key=[f"k{n}" for n in range(len(X))], buys=y)
    search = ClassifierSearch("buys", learner).fit(table)
    graph = search.causal_graph_
    assert type(graph) is DAG and list(graph) == list(table) and nx.is_directed_acyclic_graph(graph)
    assert graph.degree("buys") and not graph.degree("key")
    assert 0 <= search.score(table) <= 1


@pytest.mark.parametrize("learner", ["ci-tan", "auc-sp", "kdb", "boosted"])
def test_knowledge_is_obeyed(learner):
    assert ("d", "a") in arcs(learner, required_edges=[("d", "a"), ("y", "a")])
    assert not {("b", "c"), ("c", "b")} & arcs(learner, forbidden_edges=[("b", "c"), ("c", "b")])
    assert arcs(learner, search_space=[*FROM_CLASS, ("c", "b")]) == {*FROM_CLASS, ("c", "b")}
    order = ["y", "a", "d", "b", "c"]
    found = arcs(learner, temporal_order=[[name] for name in order])
    assert all(order.index(a) < order.index(b) for a, b in found) and len(found) > 4


def test_an_edge_that_is_forbidden_one_way_is_turned():
    backwards = {*FROM_CLASS, *((b, a) for a, b in CHAIN)}
    assert arcs(CITAN(root="a"), forbidden_edges=[("c", "d")]) == backwards


@pytest.mark.parametrize(
    ("learner", "knowledge", "message"),
    [
        ("nb", {"required_edges": [("a", "b")]}, r"NaiveBayes cannot have \('a', 'b'\)"),
        ("ci-tan", {"temporal_order": [list("abcd"), ["y"]]}, r"do without \('y', 'a'\)"),
        ("ci-tan", {"search_space": CHAIN}, "its edges in a search space"),
        ("ci-tan", {"required_edges": [("a", "c"), ("b", "c")]}, "'c' more parents"),
        ("ci-tan", {"required_edges": CHAIN, "forbidden_edges": CHAIN[:1]}, "both requires"),
        ("ci-tan", {"forbidden_edges": [("a", "e")]}, "column in expert_knowledge: 'e'"),
        ("aode", {}, "does not learn a single network"),
    ],
)
def test_what_cannot_be_obeyed_is_refused_by_name(learner, knowledge, message):
    with pytest.raises(ValueError, match=message):
        arcs(learner, **knowledge)


@pytest.mark.parametrize("seed", range(60))
def test_turning_finds_an_equivalent_graph_if_any_order_has_one(seed):
    rng = np.random.default_rng(seed)
    graph = nx.DiGraph([pair for pair in combinations(range(5), 2) if rng.random() < 0.6])
    forbidden = {pair for pair in permutations(range(5), 2) if rng.random() < 0.15}

    def v_structures(edges):
        into = ((a, b, c) for a, c in edges for b, d in edges if c == d and a < b)
        return {(a, b, c) for a, b, c in into if not graph.has_edge(a, b)}

    orders = permutations(range(5))
    every = ([tuple(sorted(e, key=order.index)) for e in graph.edges] for order in orders)
    exists = any(
        v_structures(e) == v_structures(graph.edges) and not forbidden & {*e} for e in every
    )
    found = _turned(graph, forbidden)
    assert v_structures(found) == v_structures(graph.edges) and len(found) == len(graph.edges)
    assert exists == (not forbidden & set(found))
    assert set(_turned(graph, set())) == set(graph.edges)


@pytest.mark.parametrize(("name", "n_arcs"), [("tan", 7), ("chow-liu", 1)])
def test_pgmpys_newer_tree_learners_are_used_once_they_exist(name, n_arcs, monkeypatch):
    class ChowLiu(causal_discovery.PC):
        def __init__(self, root_node, n_jobs, show_progress):
            self.root_node, self.n_jobs, self.show_progress = root_node, n_jobs, show_progress

        def fit(self, data):
            self.causal_graph_ = DAG([(self.root_node, 1)])
            return self

    class TAN(ChowLiu):
        def __init__(self, class_node, root_node, n_jobs, show_progress):
            super().__init__(root_node, n_jobs, show_progress)
            self.class_node = class_node

        def fit(self, data):
            self.causal_graph_ = DAG([(self.root_node, node) for node in (1, 2, 3)])
            return self

    monkeypatch.setattr(causal_discovery, "TAN", TAN, raising=False)
    monkeypatch.setattr(causal_discovery, "ChowLiu", ChowLiu, raising=False)
    monkeypatch.delattr("pgmpy.estimators.TreeSearch")
    model = PgmpyClassifier(name).fit(TABLE.drop(columns="y"), TABLE["y"])
    assert len(model.to_pgmpy().edges) == n_arcs
