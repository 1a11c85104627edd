import networkx as nx
import numpy as np
import pandas as pd
import pytest
from support import messy_table, pgmpy_posteriors

import pgm_tan
from pgm_tan import CITAN, PgmpyClassifier
from pgm_tan._estimators.base import model_of

X, y = messy_table(rows=400, classes=3)
DRAWN = [("colour", "buys"), ("rooms", "buys"), ("buys", "income"), ("size", "income")]


def assert_pgmpy_agrees(model):
    assert model.to_pgmpy().check_model()
    np.testing.assert_allclose(model.predict_proba(X[:20]), pgmpy_posteriors(model, X[:20]))


@pytest.mark.parametrize(
    "structure", ["tan", "chow-liu", "hc", "pc", DRAWN, nx.DiGraph([*DRAWN, ("owner", "size")]), []]
)
@pytest.mark.filterwarnings("ignore:The class 'buys' has no arcs")
def test_any_structure_agrees_with_pgmpy_and_can_be_saved(structure, tmp_path):
    model = PgmpyClassifier(structure).fit(X, y)
    assert_pgmpy_agrees(model)
    np.testing.assert_allclose(model.query("buys", X.iloc[0]), model.predict_proba(X[:1])[0])
    model.save(tmp_path / "model.json")
    loaded = pgm_tan.load(tmp_path / "model.json")
    np.testing.assert_array_equal(loaded.predict_proba(X[:20]), model.predict_proba(X[:20]))


def test_pgmpys_own_objects_see_the_users_names():
    from pgmpy.causal_discovery import ExpertKnowledge, HillClimbSearch
    from pgmpy.estimators import TreeSearch

    required = [("buys", column) for column in X]
    knowledge = ExpertKnowledge(required_edges=required)
    climber = HillClimbSearch(expert_knowledge=knowledge, return_type="dag", show_progress=False)
    assert set(required) <= set(PgmpyClassifier(climber).fit(X, y).to_pgmpy().edges())
    assert_pgmpy_agrees(PgmpyClassifier(HillClimbSearch(show_progress=False)).fit(X, y))

    def tree(data):
        return TreeSearch(data, root_node="size", n_jobs=1).estimate(show_progress=False)

    assert nx.is_arborescence(PgmpyClassifier(tree).fit(X, y).to_pgmpy())


@pytest.mark.parametrize("names", [["a", "b", "c"], [2, 0, 1]])
def test_hill_climbing_finds_several_parents_whatever_the_names(names):
    from pgmpy.causal_discovery import HillClimbSearch

    bits = np.random.default_rng(0).integers(0, 2, (600, 3))
    table, expected = pd.DataFrame(bits, columns=names), {(name, "class") for name in names}
    for structure in ("hc", HillClimbSearch("bic-d", show_progress=False)):
        network = PgmpyClassifier(structure).fit(table, bits.any(axis=1)).to_pgmpy()
        assert {frozenset(arc) for arc in network.edges()} >= set(map(frozenset, expected))


def test_the_same_graph_gets_the_same_tables_as_our_learner():
    ours = CITAN().fit(X, y)
    drawn = PgmpyClassifier(ours.to_pgmpy()).fit(X, y)
    np.testing.assert_allclose(drawn.predict_proba(X[:60]), ours.predict_proba(X[:60]))
    assert model_of(drawn).network.strengths() == pytest.approx(model_of(ours).network.strengths())


def test_pgmpys_tan_is_ours_on_complete_rows():
    complete = messy_table(missing=0)
    assert PgmpyClassifier("tan").fit(*complete).arcs_ == CITAN().fit(*complete).arcs_


def test_tables_without_the_class_and_of_the_class():
    table = pd.DataFrame({"a": list("uuv"), "b": list("sst")})
    model = PgmpyClassifier([("a", "b"), ("a", "class")]).fit(table, [0, 1, 1])
    np.testing.assert_allclose(model.table("b"), [[3 / 4, 1 / 4], [1 / 3, 2 / 3]])
    np.testing.assert_allclose(model.table("class"), [[2 / 4, 2 / 4], [1 / 3, 2 / 3]])


@pytest.mark.parametrize(
    ("structure", "message"),
    [
        ("best", "'chow-liu'"),
        ([("colour", "class")], "'class'.*'buys'"),
        ([("colour", "size"), ("size", "colour")], "cycle"),
        (["colour"], "pair"),
        (3, "structure must be"),
    ],
)
def test_a_bad_structure_is_named(structure, message):
    with pytest.raises((ValueError, TypeError), match=message):
        PgmpyClassifier(structure).fit(X, y)


def test_a_learner_of_pgmpy_needs_whole_weights():
    with pytest.raises(ValueError, match="whole numbers"):
        PgmpyClassifier().fit(X, y, np.full(len(X), 0.5))
