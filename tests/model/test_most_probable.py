import numpy as np
import pandas as pd
import pytest
from support import any_dag, messy_table

from pgm_tan import CITAN, KDB, BoostedNetwork, NaiveBayes, Scorecard, from_pgmpy
from pgm_tan._network.inference.factors import max_product

X, y = messy_table()
EVIDENCE = [
    None,
    {"colour": "red", "income": 0.3},
    {"buys": "yes", "size": None},
    {"income": slice(2, None), "colour": ["red", "blue"], "owner": {True: 0.1, False: 0.8}},
]


@pytest.mark.parametrize("seed", range(20))
def test_it_equals_enumeration_in_any_network(seed):
    dag, joint, _ = any_dag(seed)
    states, joint = max_product([f.given({dag.target: 2}) for f in dag.factors]), joint[2]
    if joint.any():
        assert joint[tuple(states[node] for node in range(7))] == pytest.approx(joint.max())
    else:
        assert states is None


@pytest.mark.filterwarnings("ignore:The range of")
@pytest.mark.parametrize("learner", [CITAN(), KDB(), BoostedNetwork(), Scorecard()], ids=repr)
def test_it_is_the_top_of_the_joint_given_any_evidence(learner):
    model = learner.fit(X, y)
    for evidence in EVIDENCE:
        found = model.most_probable(evidence)
        joint = model.query(list(found.index), evidence)
        assert joint[tuple(found)] == pytest.approx(joint.max())
        exact = {k: v for k, v in (evidence or {}).items() if np.isscalar(v) or v is None}
        assert {*found.index, *model.evidence(exact)} == {*model.discretize(X), "buys"}


def test_pgmpy_agrees():
    from pgmpy.inference import VariableElimination

    model, known = CITAN().fit(X, y), {"income": 3.1}
    found = VariableElimination(model.to_pgmpy()).map_query(
        ["colour", "rooms", "owner", "size", "buys"], model.evidence(known), show_progress=False
    )
    assert model.most_probable(known).to_dict() == found


def test_it_is_not_each_variables_own_best():
    rows = pd.DataFrame([("a", "no")] * 40 + [("b", "yes")] * 30 + [("c", "yes")] * 30)
    model = NaiveBayes().fit(rows[[0]], rows[1].rename("y"))
    assert model.query("y").idxmax() == "yes"
    assert model.most_probable().tolist() == ["a", "no"]
    assert model.most_probable({0: "a", "y": "no"}).empty


def test_impossible_evidence_is_refused():
    network = NaiveBayes().fit([["a"], ["b"]], ["no", "yes"]).to_pgmpy()
    network.get_cpds("x0").values = np.eye(2)
    with pytest.raises(ValueError, match="evidence is impossible"):
        from_pgmpy(network, "class").most_probable({"x0": "a", "class": "yes"})
