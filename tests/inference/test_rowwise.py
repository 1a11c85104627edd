import numpy as np
import pytest
from support import joint_of_row

from pgm_tan._inference import rowwise
from pgm_tan._inference.dag import Dag


def any_dag(seed, nodes=8):
    """A network with zeros and with the class anywhere, its joint (class first), and some rows."""
    rng = np.random.default_rng(seed)
    n_states, order = np.r_[rng.integers(1, 4, nodes - 1), 3], rng.permutation(nodes).tolist()
    parents, tables, operands = [], [], []
    for node in range(nodes):
        group = rng.permutation(order[: order.index(node)])[: rng.integers(5)].tolist()
        group = sorted(group, key=lambda parent: parent != nodes - 1)
        table = rng.random(n_states[[*group, node]])
        table[..., 1:] *= rng.random(table[..., 1:].shape) > 0.2
        parents.append(tuple(group))
        tables.append(table / table.sum(axis=-1, keepdims=True))
        operands += [tables[-1], [*group, node]]
    codes = rng.integers(0, n_states[:-1, None], (nodes - 1, 60))
    codes = np.where(rng.random(codes.shape) < rng.random(60), n_states[:-1, None], codes)
    joint = np.einsum(*operands, [nodes - 1, *range(nodes - 1)])
    return Dag(tuple(parents), tuple(tables)), joint, codes.astype(np.uint8)


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.parametrize(("folded", "room"), [(10**6, 0), (0, 10**5), (0, 20)])
def test_every_route_equals_the_enumerated_joint(seed, folded, room, monkeypatch):
    monkeypatch.setattr("pgm_tan._inference.dag.MAX_FOLDED_CELLS", folded)
    monkeypatch.setattr(rowwise, "ROOM", room)
    monkeypatch.setattr("pgm_tan._support.kernels._STEPS_PER_THREAD", 1)
    dag, joint, codes = any_dag(seed)
    expected = [joint_of_row(joint, row) for row in codes.T]
    np.testing.assert_allclose(np.exp(dag.class_scores(codes, 1 + seed % 3)).T, expected, 1e-10)


def test_only_rows_that_need_more_room_are_left_over(monkeypatch):
    dag, _, codes = any_dag(0)
    plan, gaps = rowwise.make_plan(dag.factors), codes == np.array(dag.n_states)[:-1, None]
    assert not np.isnan(rowwise.eliminate_rows(plan, codes)).any()
    monkeypatch.setattr(rowwise, "ROOM", 3)
    left = np.isnan(rowwise.eliminate_rows(plan, codes)[0])
    assert left.any() and not left[~gaps.any(axis=0)].any()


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
    monkeypatch.setattr("pgm_tan._inference.dag.MAX_MARGINAL_CELLS", cells)
    dag, joint, _ = any_dag(seed)
    for node, found in enumerate(dag.family_joints()):
        expected = np.einsum(joint, [7, *range(7)], [*dag.parents[node], node])
        np.testing.assert_allclose(found, expected, atol=tolerance)
