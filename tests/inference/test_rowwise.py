import numpy as np
import pytest
from support import any_dag, joint_of_row

from pgm_tan._network.inference import rowwise
from pgm_tan._network.inference.dag import Dag


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.parametrize(("folded", "room"), [(10**6, 0), (0, 10**5), (0, 20)])
def test_every_route_equals_the_enumerated_joint(seed, folded, room, monkeypatch, eager_threads):
    monkeypatch.setattr("pgm_tan._network.inference.dag.MAX_CHORDAL_CELLS", folded)
    monkeypatch.setattr(rowwise, "ROW_CELLS", room)
    dag, joint, codes = any_dag(seed)
    expected = [joint_of_row(joint, row) for row in codes.T]
    np.testing.assert_allclose(np.exp(dag.class_scores(codes, 1 + seed % 3)).T, expected, 1e-10)


def test_only_rows_that_need_more_room_are_left_over(monkeypatch):
    dag, _, codes = any_dag(0)
    plan, missing = rowwise.make_plan(dag.factors), codes == np.array(dag.n_states)[:-1, None]
    assert not np.isnan(rowwise.eliminate_rows(plan, codes)).any()
    monkeypatch.setattr(rowwise, "ROW_CELLS", 3)
    left = np.isnan(rowwise.eliminate_rows(plan, codes)[0])
    assert left.any() and not left[~missing.any(axis=0)].any()


def test_thousands_of_nodes_do_not_underflow():
    count, flip = 3000, np.array([[0.9, 0.1], [0.1, 0.9]])
    chain = Dag((*((node + 1,) for node in range(count)), ()), (*[flip] * count, np.full(2, 0.5)))
    row = (np.arange(count) % 2).astype(np.uint8)
    row[-1] = 2  # so the class is two steps from a 0
    scores = rowwise.eliminate_rows(rowwise.make_plan(chain.factors), row[:, None])[:, 0]
    np.testing.assert_allclose(scores, np.log([0.41, 0.09]) + (count - 2) * np.log(0.1))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("cells", "tolerance"), [(10**6, 1e-12), (0, 0.005)])
def test_family_joints_are_exact_or_else_close(seed, cells, tolerance, monkeypatch):
    monkeypatch.setattr("pgm_tan._network.inference.dag.MAX_MARGINAL_CELLS", cells)
    dag, joint, _ = any_dag(seed)
    for node, found in enumerate(dag.family_joints()):
        expected = np.einsum(joint, [7, *range(7)], [*dag.parents[node], node])
        np.testing.assert_allclose(found, expected, atol=tolerance)
