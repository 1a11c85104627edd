import numpy as np
import pytest
from support import full_joint, random_network

from pgm_tan._core.inference import log_joint
from pgm_tan._core.network import Network, families_of
from pgm_tan._parameters.folding import fold_factors


def random_factors(seed):
    """A network, log factors of its shapes, and their normalised product by enumeration."""
    reference, rng = random_network(seed), np.random.default_rng(seed)
    bias = rng.normal(size=len(reference.prior))
    factors = [rng.normal(size=table.shape) for table in reference.tables]
    product = full_joint(Network(np.exp(bias), reference.parents, tuple(map(np.exp, factors))))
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
    reference = Network(np.full(2, 0.5), ((),) * count, (np.full((2, 2), 0.5),) * count)
    factors = [np.array([[0.0, 0.0], [2.0, -2.0]])] * count  # class 1 starts 4,000 nats ahead
    network = fold_factors(np.zeros(2), factors, reference)
    row = (np.arange(count) >= 1501).astype(np.uint8)[:, None]
    assert np.diff(log_joint(network, row), axis=0).item() == pytest.approx(4.0)
    assert network.prior.min() > 1e-6
