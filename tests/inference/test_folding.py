import numpy as np
import pytest
from support import full_joint, joint_of_row, random_codes

from pgm_tan._network.inference.chordal import log_of, parents_are_joined
from pgm_tan._network.inference.factors import Factor, elimination_order, normalise, sum_product
from pgm_tan._network.inference.posteriors import log_joint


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


@pytest.mark.parametrize("seed", range(25))
def test_any_factors_with_zeros_fold_to_their_product(seed):
    factors, n_states, product = any_factors(seed)
    network, joint = normalise(factors, n_states), np.moveaxis(product, -1, 0) / product.sum()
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
