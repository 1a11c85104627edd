import numpy as np
import pytest
from scipy.special import logsumexp
from support import full_joint, joint_of_row, random_codes, random_network

from pgm_tan._network.inference.chordal import (
    ChordalNetwork,
    family_marginals,
    parent_information,
    parents_are_joined,
)
from pgm_tan._network.inference.dag import Dag
from pgm_tan._network.inference.posteriors import log_joint, posteriors
from pgm_tan._network.model.reasons import weights_of_evidence


@pytest.mark.parametrize("most_parents", [0, 1, 3])
@pytest.mark.parametrize("seed", range(12))
def test_the_sweep_equals_enumeration(seed, most_parents):
    network = random_network(seed, 6, most_parents)
    codes, joint = random_codes(network, seed, missing=seed / 11), full_joint(network)
    expected = np.array([joint_of_row(joint, row) for row in codes.T])
    np.testing.assert_allclose(np.exp(log_joint(network, codes)).T, expected, rtol=1e-12)
    np.testing.assert_allclose(
        posteriors(log_joint(network, codes)), expected / expected.sum(axis=1, keepdims=True)
    )


def test_a_row_gets_the_same_answer_in_any_company_and_on_any_threads():
    network = random_network(3, 12)
    codes = random_codes(network, 0, rows=70_000, missing=0.2)
    together = log_joint(network, codes)
    np.testing.assert_array_equal(log_joint(network, codes, threads=3), together)
    for row in (0, 2047, 2048, 69_999):
        np.testing.assert_array_equal(log_joint(network, codes[:, [row]])[:, 0], together[:, row])


@pytest.mark.parametrize("seed", range(6))
def test_rows_whose_products_underflow_are_as_exact_as_the_others(seed):
    network = random_network(seed, 7)
    # The first state of each attribute is all but impossible, so a few of them underflow.
    tables = [t * np.r_[1e-170, np.ones(t.shape[-1] - 1)] for t in network.tables]
    tables = tuple(table / table.sum(axis=-1, keepdims=True) for table in tables)
    network = ChordalNetwork(network.prior, network.parents, tables)
    codes, dag = random_codes(network, seed, rows=200, missing=0.4), Dag.of(network)
    rows = ({j: k for j, k in enumerate(row) if k < dag.n_states[j]} for row in codes.T.tolist())
    expected = np.array([dag.log_marginal([dag.target], row) for row in rows])
    assert expected.min() < -700 < -50 < expected.max()
    np.testing.assert_allclose(log_joint(network, codes).T, expected, rtol=1e-12, atol=1e-12)


def test_two_classes_keep_their_tiny_posteriors():
    joint = np.array([[0.0, -700, -5000, -np.inf, -3], [-50, 0, 0, -1, -3]])
    expected = [[1, np.exp(-50)], [np.exp(-700), 1], [0, 1], [0, 1], [0.5, 0.5]]
    np.testing.assert_allclose(posteriors(joint), expected, rtol=1e-14)


def test_a_missing_parent_of_many_states_is_summed_out():
    rng = np.random.default_rng(0)
    shapes = [(3000, 2), (3, (2, 3000)), (2, (2, 3))]
    tables = tuple(rng.dirichlet(np.ones(states), above) for states, above in shapes)
    network = ChordalNetwork(np.array([0.3, 0.7]), ((), (0,), (1,)), tables)
    codes = np.array([[3000] * 200, rng.integers(0, 4, 200), rng.integers(0, 3, 200)], np.uint16)
    joint = np.einsum("c,ca,cab,cbd->cabd", network.prior, *tables)
    expected = [joint_of_row(joint, row) for row in codes.T]
    np.testing.assert_allclose(np.exp(log_joint(network, codes)).T, expected)


def test_a_missing_hub_of_thousands_of_children_does_not_underflow():
    child = np.array([[[0.99, 0.01], [0.01, 0.99]], [[0.9, 0.1], [0.2, 0.8]]])
    hub = np.full((2, 2), 0.5)
    network = ChordalNetwork(np.array([0.5, 0.5]), ((), *[(0,)] * 2001), (hub, *[child] * 2001))
    codes = np.array([2, *[0] * 1000, *[1] * 1001], np.uint8)[:, None]
    by_hand = logsumexp(np.log(0.25) + np.log(child) @ [1000, 1001], axis=1)
    np.testing.assert_allclose(log_joint(network, codes)[:, 0], by_hand)


@pytest.mark.parametrize("seed", range(10))
def test_each_weight_of_evidence_is_the_change_on_observing_the_attribute(seed):
    network = random_network(seed)
    codes, joint = random_codes(network, seed), full_joint(network)
    rows = codes.shape[1]
    terms = weights_of_evidence(network, codes, np.ones(rows, int), np.zeros(rows, int))
    for row in range(rows):
        known = list(joint.shape[1:])
        for node in network.order:
            before = np.log(joint_of_row(joint, known))
            known[node] = codes[node, row]
            change = np.log(joint_of_row(joint, known)) - before
            assert terms[node, row] == pytest.approx(change[1] - change[0], abs=1e-12)


@pytest.mark.parametrize("seed", range(10))
def test_family_marginals_equal_enumeration(seed):
    network = random_network(seed)
    joint = full_joint(network)
    for node, marginal in enumerate(family_marginals(network)):
        axes = [0, *(1 + j for j in (*network.parents[node], node))]
        np.testing.assert_allclose(marginal, np.einsum(joint, range(joint.ndim), axes))


def test_information_of_a_copy_in_one_class_of_two():
    joint = np.array([np.eye(2) / 4, np.full((2, 2), 1 / 8)])
    assert parent_information(joint, 1) == pytest.approx(np.log(2) / 2)


def test_parents_must_be_joined():
    assert parents_are_joined(((), (0,), (0, 1)))
    assert not parents_are_joined(((), (), (0, 1)))
