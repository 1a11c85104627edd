import numpy as np
import pytest
from support import full_joint, joint_of_row, random_codes, random_network

from pgm_tan._inference.chordal import ChordalNetwork, families_of, log_of, parents_are_joined
from pgm_tan._inference.elimination import Factor, elimination_order, sum_product
from pgm_tan._inference.folding import fold
from pgm_tan._inference.posteriors import log_joint


def fold_factors(bias, factors, reference, repairs=10):
    target, families = len(factors), families_of(reference.parents)
    named = [Factor((target, *family), f) for family, f in zip(families, factors, strict=True)]
    n_states = [*(factor.shape[-1] for factor in factors), len(bias)]
    return fold([*named, Factor((target,), bias)], n_states, reference, repairs)


def any_factors(seed):
    """Factors on random groups of nodes, with zeros, and their product with the class last."""
    rng = np.random.default_rng(seed)
    n_states = [*rng.integers(1, 4, 6).tolist(), 3]
    groups = [tuple(rng.permutation(7)[: rng.integers(4)].tolist()) for _ in range(8)]
    factors, operands = [], [np.ones(n_states), list(range(7))]
    for group in [*groups, *((node,) for node in range(7))]:
        table = np.array(rng.random([n_states[node] for node in group]))
        table.reshape(-1)[1:] *= rng.random(table.size - 1) > 0.2
        factors.append(Factor(group, log_of(table)))
        operands += [table, list(group)]
    return factors, n_states, np.einsum(*operands, list(range(7)))


def random_factors(seed):
    """A network, log factors of its shapes, and their normalised product by enumeration."""
    reference, rng = random_network(seed), np.random.default_rng(seed)
    bias = rng.normal(size=len(reference.prior))
    factors = [rng.normal(size=table.shape) for table in reference.tables]
    product = full_joint(
        ChordalNetwork(np.exp(bias), reference.parents, tuple(map(np.exp, factors)))
    )
    return reference, bias, factors, product / product.sum()


def marginal(joint, family):
    return joint.sum(axis=(0, *(j + 1 for j in range(joint.ndim - 1) if j not in family)))


@pytest.mark.parametrize("seed", range(12))
def test_without_repair_the_network_is_the_normalised_product(seed):
    reference, bias, factors, product = random_factors(seed)
    network = fold_factors(bias, factors, reference, repairs=0)
    np.testing.assert_allclose(full_joint(network), product, rtol=1e-10)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("repairs", [1, 5])
def test_repair_keeps_true_tables_and_the_posteriors_of_complete_rows(seed, repairs):
    reference, bias, factors, product = random_factors(seed)
    network = fold_factors(bias, factors, reference, repairs)
    for table in (network.prior, *network.tables):
        np.testing.assert_allclose(table.sum(axis=-1), 1)
    joint = full_joint(network)
    np.testing.assert_allclose(joint / joint.sum(axis=0), product / product.sum(axis=0), rtol=1e-10)


@pytest.mark.parametrize("seed", range(12))
def test_repair_converges_to_the_marginals_of_the_reference(seed):
    reference, bias, factors, _ = random_factors(seed)
    joint, wanted = full_joint(fold_factors(bias, factors, reference, 60)), full_joint(reference)
    for family in families_of(reference.parents):
        np.testing.assert_allclose(marginal(joint, family), marginal(wanted, family), atol=1e-7)


def test_thousands_of_remainders_do_not_underflow():
    count = 3000
    reference = ChordalNetwork(np.full(2, 0.5), ((),) * count, (np.full((2, 2), 0.5),) * count)
    factors = [np.array([[0.0, 0.0], [2.0, -2.0]])] * count  # class 1 starts 4,000 nats ahead
    network = fold_factors(np.zeros(2), factors, reference)
    row = (np.arange(count) >= 1501).astype(np.uint8)[:, None]
    assert np.diff(log_joint(network, row), axis=0).item() == pytest.approx(4.0)
    assert network.prior.min() > 1e-6


@pytest.mark.parametrize("seed", range(25))
def test_any_factors_with_zeros_fold_to_their_product(seed):
    factors, n_states, product = any_factors(seed)
    network, joint = fold(factors, n_states), np.moveaxis(product, -1, 0) / product.sum()
    assert parents_are_joined(network.parents)
    np.testing.assert_allclose(full_joint(network), joint, rtol=1e-10)
    codes = random_codes(network, seed)
    expected = [joint_of_row(joint, row) for row in codes.T]
    np.testing.assert_allclose(np.exp(log_joint(network, codes)).T, expected, rtol=1e-10)


@pytest.mark.parametrize("seed", range(25))
def test_elimination_equals_the_plain_sum(seed):
    factors, _, product = any_factors(seed)
    kept = np.random.default_rng(seed).permutation(6)[: seed % 3].tolist()
    given = [factor.given({6: 0}) for factor in factors]
    expected = np.einsum(product[..., 0], list(range(6)), kept)
    np.testing.assert_allclose(np.exp(sum_product(given, kept)), expected, rtol=1e-10)


def test_a_ring_is_closed_between_its_smallest_nodes_and_a_chordal_graph_not_at_all():
    def arcs(groups):
        order = elimination_order(groups, {0: 900, 1: 2, 2: 900, 3: 2})
        return {frozenset((node, other)) for node, others in order.items() for other in others}

    ring = [(0, 1), (1, 2), (2, 3), (3, 0)]
    assert arcs(ring) == set(map(frozenset, [*ring, (1, 3)]))
    assert arcs([*ring, (0, 2)]) == set(map(frozenset, [*ring, (0, 2)]))
