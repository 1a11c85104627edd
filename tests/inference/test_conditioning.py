"""Missing values' posteriors and conditioned networks, against the enumerated joint."""

import numpy as np
import pytest
from support import any_dag, full_joint, random_codes, random_network

from pgm_tan._network.inference import conditioning
from pgm_tan._network.inference.chordal import families_of, log_of
from pgm_tan._network.inference.dag import Dag, draw_rows
from pgm_tan._network.inference.factors import Factor
from pgm_tan._network.inference.missing_values import missing_posteriors


def case(seed, route, monkeypatch):
    """A network, its joint with the class last, and rows with missing values."""
    if route == "chordal":
        network = random_network(seed, attributes=6)
        dag, joint, codes = Dag.of(network), full_joint(network), random_codes(network, seed)
    else:
        monkeypatch.setattr(
            "pgm_tan._network.inference.dag.MAX_CHORDAL_CELLS", 10**6 * (route == "folded")
        )
        dag, joint, codes = any_dag(seed)
    return dag, np.moveaxis(joint, 0, -1), codes[:, :20]


@pytest.mark.parametrize("route", ["chordal", "folded", "too large"])
@pytest.mark.parametrize("seed", range(8))
def test_posteriors_of_missing_values(seed, route, monkeypatch):
    dag, joint, codes = case(seed, route, monkeypatch)
    rng = np.random.default_rng(seed)
    codes = np.vstack([codes, rng.integers(0, dag.n_states[-1] + 1, codes.shape[1])])
    n_values = np.array([max(1, n - rng.integers(2)) for n in dag.n_states[:-1]])
    found = list(map(iter, missing_posteriors(dag, codes, n_values)))
    for row in codes.T:
        missing, limits = row == joint.shape, [*n_values, None]
        cell = (slice(limits[j]) if missing[j] else slice(k, k + 1) for j, k in enumerate(row))
        left = joint[tuple(cell)]
        for node in np.flatnonzero(missing[:-1]):
            expected = np.einsum(left, range(len(row)), [node]) / (left.sum() or 1)
            np.testing.assert_allclose(next(found[node]), expected, atol=1e-12)


@pytest.mark.parametrize("route", ["chordal", "folded", "too large"])
@pytest.mark.parametrize("seed", range(12))
def test_the_conditioned_network_is_the_posterior(seed, route, monkeypatch):
    dag, joint, _ = case(seed, route, monkeypatch)
    rng, nodes = np.random.default_rng(seed), list(range(joint.ndim))
    first, second, *others = rng.permutation(nodes).tolist()
    observed = {node: int(rng.integers(joint.shape[node])) for node in (first, second)}
    informed = others[: 1 + seed % 2]
    weights = rng.random([joint.shape[node] for node in informed])
    expected = np.einsum(joint, nodes, weights, informed, nodes)
    for node, state in observed.items():
        expected = np.einsum(expected, nodes, np.eye(joint.shape[node])[state], [node], nodes)
    given = conditioning.conditioned(dag, observed, [Factor(tuple(informed), log_of(weights))])
    if not expected.any():
        assert given is None
        return
    pairs = zip(given.tables, families_of(given.parents), strict=True)
    found = np.einsum(*(each for pair in pairs for each in pair), nodes)
    np.testing.assert_allclose(found, expected / expected.sum(), atol=1e-12)
    assert expected[tuple(draw_rows(given.parents, given.tables, 500, rng))].all()


def test_evidence_too_tangled_to_fold_is_met_by_rejection(monkeypatch):
    dag, joint, _ = case(0, "too large", monkeypatch)
    monkeypatch.setattr(conditioning, "MAX_CONDITIONED_CELLS", 0)
    rng, weights = np.random.default_rng(0), np.array([4.0, 1.0, 0.0])
    evidence = {0: 0}, [Factor((dag.target,), log_of(weights))]
    codes, counts = conditioning.draw_given(dag, *evidence, 40_000, rng), np.zeros(joint.shape)
    np.add.at(counts, tuple(codes), 1)
    expected = 40_000 * joint[0] * weights / (joint[0] * weights).sum()
    assert counts[0].sum() == 40_000
    assert (abs(counts[0] - expected) < 5 * np.sqrt(expected) + 2).all()
    monkeypatch.setattr(conditioning, "_MOST_TRIES", 1)
    with pytest.raises(ValueError, match="Give less evidence"):
        conditioning.draw_given(dag, *evidence, 10**6, rng)
